/* What changed between two reports, for the text and the page of `gpuflight diff`. */
#pragma once

#include "model/report.h"

enum side {
    BEFORE,
    AFTER,
    SIDES
};

struct region_pair {
    const char *name;
    const struct region *sides[SIDES]; /* the side that lacks the region has one with no name */
};

struct compared_reports {
    const struct report *reports[SIDES];
    const char *paths[SIDES];
    /* Those that failed, then those that were judged; among these, the worst change first. */
    struct region_pair *pairs;
    size_t pair_count;
};

struct change {
    const char *label;
    uint64_t amounts[SIDES];
    const char *(*word)(struct arena *arena, uint64_t amount);
    bool neutral;            /* more is no worse, or it differs from run to run */
    const struct site *site; /* or NULL */
    uint64_t scale;          /* the largest amount that it is to be compared with */
    size_t order;
};

struct changes {
    struct change *items;
    size_t count;
};

/* Pairs the regions that the policy selects, by name. The caller frees the pairs. */
void changes_pair_regions(struct compared_reports *compared, const struct policy *policy);
/* The counts of a visit that both sides know and either has, changed or not. */
struct changes changes_of_counts(struct arena *arena, const struct region_pair *pair, bool time);
/* The work that changed: what grew, then what fell, each by how much. Unless it is `by_line`, work
 * of one name is one change, at the line that changed most. */
struct changes changes_of_work(struct arena *arena, const struct region_pair *pair, bool by_line);
/* Whether they were counted with the same skip and scope. */
bool region_pair_is_alike(const struct region_pair *pair);

static inline bool change_grew(const struct change *change)
{
    return change->amounts[AFTER] > change->amounts[BEFORE];
}

static inline uint64_t change_distance(const struct change *change)
{
    const uint64_t *amounts = change->amounts;
    return change_grew(change) ? amounts[AFTER] - amounts[BEFORE]
                               : amounts[BEFORE] - amounts[AFTER];
}
