/* The page of `gpuflight diff`: two reports side by side. */
#ifndef GPUFLIGHT_COMPARISON_PAGE_H
#define GPUFLIGHT_COMPARISON_PAGE_H

#include "model/report.h"

#include <stdio.h>

struct region_pair {
    const struct region *sides[2]; /* the side that lacks the region has one with no name */
};

struct compared_reports {
    struct report *const *reports; /* before and after */
    char *const *paths;
    const struct region_pair *pairs;
    size_t pair_count;
};

void render_comparison_page(const struct compared_reports *compared, FILE *out);

#endif
