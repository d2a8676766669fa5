/* Decides what has begun again between two events of a thread. */
#ifndef GPUFLIGHT_TURNS_H
#define GPUFLIGHT_TURNS_H

#include "stacks/trail.h"

struct renewal {
    enum {
        RENEWED_NOTHING,
        RENEWED_TURN,
        RENEWED_LOOP,
        RENEWED_CALL
    } kind;
    uint32_t index;      /* of the loop; or of the frame that made the call */
    uint32_t loops_kept; /* those past so many have been entered since the last event */
};

/* The trail's frames and loops are those of now. Reads the loops, and keeps what it read. */
struct renewal turns_find(struct trail *trail, struct iterators *iterators);

#endif
