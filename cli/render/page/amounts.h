/* What the flame graph and the source are measured in. */
#ifndef GPUFLIGHT_PAGE_AMOUNTS_H
#define GPUFLIGHT_PAGE_AMOUNTS_H

#include "model/region.h"

/* assets/tree.js has them in the same order. */
enum measure {
    MEASURE_LAUNCHES,
    MEASURE_COPIES, /* and memsets */
    MEASURE_WAITS,  /* syncs and stalls */
    MEASURE_TIME,
    MEASURES
};

struct amounts {
    uint64_t of[MEASURES];
};

bool measure_takes(enum measure measure, const struct work *work);
void amounts_add(struct amounts *sum, const struct work *work, const struct path *path);

/* The region's paths, and one with no stack for each work that they do not cover in full. A graph's
 * nodes are left out, as the host did not submit them. The caller frees the array. */
struct path *amounts_paths(const struct region *region, size_t *count);

#endif
