/* What has changed since a budget's baseline, and which line is to blame. */
#pragma once

#include "policy/budget.h"

/* Some visits of a region, beside the entry that limits them. */
struct breach {
    struct report *report;
    const struct region *region;
    const struct region *visits;      /* the region, or its steady part */
    const struct budget_entry *entry; /* or NULL */
    unsigned broken;                  /* a bit for each count that is over its limit */
    /* Work that is left out of the comparison: what a tuner picked, and what compilers did. */
    bool without_tuned, without_compilers;
};

/* For comparing the kernels that the program chose. */
static inline struct breach breach_after_warm_up(struct report *report, const struct region *region,
                                                 const struct budget_entry *entry)
{
    return (struct breach){report, region, region_after_warm_up(region), entry,
                           .without_tuned = true};
}

/* Adds what rose and fell in this count, and points the finding at the line that rose most. False
 * if none did, as without a baseline. */
bool regression_list(struct finding *finding, const struct breach *breach, enum count_kind kind);
/* As that, and adds the culprits, by other means if no line rose. */
void regression_explain(struct finding *finding, const struct breach *breach, enum count_kind kind);
/* Whether only tuned work grew, and by no more than other kernels for the same job explain. */
bool regression_is_tuners_choice(const struct breach *breach, enum count_kind kind,
                                 uint64_t excess);
/* Adds which other counts fell: an improvement in one can cost a little in another. */
void regression_say_what_fell(struct finding *finding, const struct breach *breach);

/* The kernels of the visits, by name, against the baseline. All zeros without one. */
struct kernel_change {
    uint64_t before, now;          /* in a visit */
    bool gone, added;              /* some name */
    uint64_t known_runs, new_runs; /* over all visits */
};

struct kernel_change regression_compare_kernels(const struct breach *breach);
