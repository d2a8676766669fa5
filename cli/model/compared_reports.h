/* Two reports, with their regions paired by name. */
#ifndef GPUFLIGHT_COMPARED_REPORTS_H
#define GPUFLIGHT_COMPARED_REPORTS_H

#include "model/report.h"

enum side {
    BEFORE,
    AFTER,
    SIDES
};

struct region_pair {
    const struct region *sides[SIDES]; /* the side that lacks the region has one with no name */
};

struct compared_reports {
    struct report *const *reports; /* before and after */
    char *const *paths;
    const struct region_pair *pairs;
    size_t pair_count;
};

static inline const char *region_pair_name(const struct region_pair *pair)
{
    return pair->sides[pair->sides[AFTER]->name ? AFTER : BEFORE]->name;
}

#endif
