/* Tells a process's warm-up visits of a region from its steady ones. */
#ifndef GPUFLIGHT_WARM_UP_H
#define GPUFLIGHT_WARM_UP_H

#include "model/tally.h"

/* One process's visits of one region. Starts as all zeros. */
struct warm_up {
    const void *region;
    uint64_t opened, closed;
    bool warm;
    struct tally first_uses; /* the allocations and builds of its warm-up */
    UT_hash_handle hh;
};

/* For each visit as it closes. The first is warm-up, and so are those right after it, up to a few,
 * that allocate or build from a new stack. What recurs in each visit is soon not new. */
bool warm_up_is_over(struct warm_up *warm_up, const struct tally *visit);
void warm_up_release(struct warm_up *warm_up);

#endif
