/* The union of intervals of time that come roughly in order, in bounded memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    /* When there are this many, the earlier half is forgotten but for its length. */
    MAX_INTERVALS = 1 << 16
};

/* Starts as {0}. Its owner frees `items`. */
struct intervals {
    uint64_t length; /* of the union */
    struct interval {
        uint64_t start, end;
    } * items; /* in order, and apart */
    size_t count;
    uint64_t forgotten_until, forgotten_gaps;
};

/* Gives what it adds to the length. A part that lies in forgotten time is taken to fill the gaps
 * there, as long as any are left. */
uint64_t intervals_add(struct intervals *set, uint64_t start, uint64_t end);
/* How much of this time it holds. Forgotten time counts as held. */
uint64_t intervals_within(const struct intervals *set, uint64_t start, uint64_t end);
