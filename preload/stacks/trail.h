/* A thread's Python stack as it was at its last event, and what has changed since. */
#ifndef GPUFLIGHT_TRAIL_H
#define GPUFLIGHT_TRAIL_H

#include "protocol/stack_events.h"
#include "stacks/frame_memo.h"
#include "stacks/iterators.h"
#include "stacks/witnesses.h"

enum {
    MAX_TRAIL_LOOPS = 2048,
    /* So many of the innermost frames have their arguments compared. */
    WATCHED_CALLS = 3
};

struct trail_frame {
    const char *live; /* the interpreter's frame */
    struct frame_facts is;
    uint32_t path; /* chooses its memo */
    uint32_t node;
    uint32_t loops_end; /* the loops of this frame and of those outside it */
    uint32_t last_map;  /* the innermost frame up to this one that is at a SPOT_MAPS, from 1 */
};

struct sighting {
    struct progress progress;
    struct testimony testimony;
};

struct trail_loop {
    const struct python_loop *is;
    uint32_t frame, node;
    unsigned sources;
    struct sighting before, now;
    struct bookmark bookmark; /* of `now` */
    bool at_rest; /* its iterator and its frame are as they were, and `before` is not kept up */
    bool is_gone; /* its iterator may have been freed */
    bool unread;  /* `now` has the testimony of before */
    /* Since it was entered: */
    bool turned, items_changed;
    bool turn_awaits_body; /* it went back to its condition, which may yet end it */
};

struct trail {
    uint32_t frame_count, loop_count;
    /* What this stack shares with the last. The last shared frame may have moved. */
    uint32_t shared_frames, shared_loops;
    const struct spot *moved_from;       /* or NULL */
    const struct python_loop *loop_left; /* the outermost that the move has left, or NULL */
    uint32_t other_call;                 /* the outermost frame with new arguments, or UINT32_MAX */
    uint32_t events;
    struct watched_call {
        uint32_t frame, event;
        uint64_t arguments;
    } watched[WATCHED_CALLS + 1];
    struct trail_frame frames[MAX_PYTHON_FRAMES];
    struct trail_loop loops[MAX_TRAIL_LOOPS];
};

static ALWAYS_INLINE struct running_loop trail_running(const struct trail *trail,
                                                       const struct trail_loop *loop)
{
    return (struct running_loop){loop->is, trail->frames[loop->frame].is.code,
                                 trail->frames[loop->frame].live};
}

#endif
