/* A thread's way through the program's loops. */
#pragma once

#include "model/tally.h"
#include "protocol/protocol.h"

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
    const struct stack *last_stack;
};

/* A work_event, with what folding knows of it. */
struct move {
    const struct work_event *event;
    const struct operation *operation; /* NULL where it only made an autograd node */
    const struct operation *loop;      /* the innermost that it is in, or NULL */
    const struct stack *stack;
    uint64_t size; /* of the call */
    /* The frames down to this depth are another thread's, whose loops this one does not turn. */
    uint32_t borrowed_depth;
    uint32_t renewed_depth; /* of the Python node that began again, or 0 */

    /* From turns_follow(). */
    uint64_t seen;                      /* when the thread last had the operation, as `now`; or 0 */
    bool first_time;                    /* on this thread */
    const struct operation *turned;     /* the loop that has begun its next turn, or NULL */
    const struct operation *timed_loop; /* that the time since the last event was spent in */
};

/* Whether the thread has no Python frames, as in a framework's tear-down at exit. It cannot be in
 * the loops and calls that it was in before. */
static inline bool move_has_left_python(const struct move *move)
{
    return move->borrowed_depth && move->operation && !move->operation->facts.backward;
}
