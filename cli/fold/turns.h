/* Follows one thread through the program's loops, and counts their entries and turns. */
#pragma once

#include "model/tally.h"

/* Starts as all zeros. */
struct turns {
    struct open_loop {
        const struct operation *loop;
        const struct operation *opener; /* of the current turn */
        uint64_t turns;
        uint64_t turn_began; /* as `now` */
        uint32_t arm;        /* of the last work that was in one */
        bool paused;         /* a generator, whose consumer is at work */
    } * open;                /* outermost first */
    uint32_t depth, capacity;
    uint64_t now; /* counts the thread's events */
    /* The native call of a library that is running, its first operation, and when that came. */
    const struct stack *call;
    const struct operation *call_opener;
    uint64_t call_began;
    struct sighting *sightings, *last_sighting;
};

/* What a move does to the thread's loops. */
struct crossing {
    uint32_t kept; /* how many it stays in; it leaves the others */
    bool turned;   /* the innermost of those */
    uint64_t seen; /* when the thread last had the operation, as `now`; or 0 */
};

/* Where a thread is now. */
struct move {
    const struct operation *operation; /* NULL where it only made an autograd node */
    const struct operation *loop;      /* the innermost that it is in, or NULL */
    const struct stack *stack;
    uint64_t size; /* of the operation */
    /* The frames down to this depth are another thread's, whose loops this one does not turn. */
    uint32_t borrowed_depth;
    uint32_t renewed_depth; /* of the Python node that began again, or 0 */
    bool next_turn;
    /* Is told before anything is added to the activity. */
    void (*watch)(void *watcher, const struct move *move, struct crossing crossing);
    void *watcher;
    uint64_t host_address; /* of a copy */
    uint32_t path;         /* the shim's id of the stack, which tells apart the calls of one line */
};

struct move_outcome {
    const struct operation
        *timed_loop;                /* that the time since the last event was spent in, or NULL */
    bool first_time;                /* on this thread */
    const struct operation *turned; /* the loop that has begun its next turn, or NULL */
};

/* Adds the entries and turns to the activity, and what they show of the operation to its entry. */
void turns_follow(struct turns *turns, const struct move *move, struct activity *activity,
                  struct move_outcome *outcome);
void turns_release(struct turns *turns);
