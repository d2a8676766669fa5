/* The tables of a report. Each has at most `limit` rows, and none when there is nothing to show. */
#pragma once

#include "render/table.h"
#include "render/view.h"

struct table tables_regions(const struct view *view, size_t limit);
/* Whether the headline and the sentence on the steps say all that matters of that table. */
bool tables_regions_add_nothing(const struct view *view);
/* Bars of the counts that grow under `gpuflight scale`, or else of the launches. */
struct lines tables_charts(const struct view *view, size_t limit);
/* What it counted at each size. */
struct table tables_growth(const struct view *view, size_t limit);
/* For when the order of the steps is not kept, as it is only under --steps. */
struct table tables_kinds_of_step(const struct view *view);
/* Syncs, and copies that the host has to wait for: a row for each line. */
struct table tables_waits(const struct view *view, const struct region *region, size_t limit);
/* The most launched kernels with their geometry; in a brief view, only those that the user wrote.
 * Under --verify all count, and the slowest is always there. */
struct table tables_kernels(const struct view *view, const struct region *region, size_t limit);

enum changes_shown {
    CHANGES_ALONE,
    CHANGES_WITH_TIME,
    CHANGES_IN_DETAIL /* also the counts that stayed, and each line with its source */
};

/* A region's counts before and after, and then its work, with at most `limit` rows of that. */
struct table tables_changes(const struct view *view, const struct region_pair *pair,
                            enum changes_shown shown, size_t limit);
