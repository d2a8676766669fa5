/* Sums up the visits of one region, and has the rules measure each. */
#ifndef GPUFLIGHT_REGION_SUM_H
#define GPUFLIGHT_REGION_SUM_H

#include "model/tally.h"
#include "policy/policy.h"

struct region_sum {
    struct region region; /* without its arrays */
    struct terms terms;
    struct tally work;
    struct activity worst; /* by the share rule */
    UT_hash_handle hh;
};

/* `name` must outlive it. */
void region_sum_start(struct region_sum *sum, const char *name, struct terms terms);
void region_sum_release(struct region_sum *sum);
void region_sum_add(struct region_sum *sum, struct activity *visit, bool finished, int rank);
void region_sum_skip(struct region_sum *sum, const struct activity *visit);

/* The region as the report has it, with its arrays in that report. */
struct region region_sum_export(const struct region_sum *sum, struct report *report);

#endif
