/* A region's work by call path and by line, in the measures that a reader compares. */
#pragma once

#include "model/region.h"

/* The page's scripts have them in the same order. */
enum measure {
    MEASURE_LAUNCHES,
    MEASURE_COPIES,
    MEASURE_MEMSETS,
    MEASURE_WAITS, /* syncs and stalls */
    MEASURE_TIME,
    MEASURES
};

/* Some calls of one work. */
struct amount {
    const struct work *work;
    uint32_t stack; /* or 0 */
    uint64_t count;
    uint64_t of[MEASURES];
};

/* The caller frees the arrays. */

/* One for each path, and one with no stack for each work that those do not cover in full. */
struct amount *amounts_by_path(const struct region *region, size_t *count);
/* One for each line that waits for the GPU, the highest count first. Its work is the line's first
 * copy, if it has any: that is what a sync there is for. */
struct amount *amounts_of_waits(const struct region *region, bool only_in_steps, size_t *count);
