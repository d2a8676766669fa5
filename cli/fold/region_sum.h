/* Sums up the visits of one region, and measures each by the batched-or-loop rule. */
#ifndef GPUFLIGHT_REGION_SUM_H
#define GPUFLIGHT_REGION_SUM_H

#include "fold/tally.h"
#include "policy/policy.h"

/* The work of one visit, or of one thread between two markers. */
struct stretch {
    struct tally tally;
    struct sequence sequence;
    bool holds_nested;
};

/* How often one operation occurred in the worst visit. */
struct occurrence {
    const struct operation *operation;
    uint64_t count;
    bool repeats;
};

struct region_sum {
    struct region region; /* without its arrays */
    struct rule rule;
    struct tally work;
    struct occurrence *worst; /* in order of first occurrence */
    uint32_t worst_count;
    struct sequence worst_sequence;
    UT_hash_handle hh;
};

void stretch_merge(struct stretch *stretch, const struct stretch *other, bool ruled);
void stretch_clear(struct stretch *stretch);
void stretch_release(struct stretch *stretch);

/* `name` must outlive it. */
void region_sum_start(struct region_sum *sum, const char *name, struct rule rule);
void region_sum_release(struct region_sum *sum);

void region_sum_add(struct region_sum *sum, const struct stretch *visit, bool finished, int rank);
void region_sum_skip(struct region_sum *sum, const struct stretch *visit);

/* The region as the report has it, with its arrays in that report. */
struct region region_sum_export(const struct region_sum *sum, struct report *report);

#endif
