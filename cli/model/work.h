/* Questions about work and sites that judging, budgets, merging and comparing share. */
#ifndef GPUFLIGHT_WORK_H
#define GPUFLIGHT_WORK_H

#include "model/report.h"
#include "util/index.h"

/* "1 kernel", "2 kernels". */
const char *count_noun(enum count_kind kind, uint64_t count);

/* The count that a maximum is compared with. */
static inline uint64_t region_judged_max(const struct region *region, enum count_kind kind)
{
    return kind == COUNT_SYNCS ? region->max_syncs_judged : region->max.of[kind];
}

static inline bool region_count_is_lower_bound(const struct region *region, enum count_kind kind)
{
    return region->lower_bound && kind != COUNT_LAUNCHES && kind != COUNT_SYNCS;
}

/* Whether it adds to that count. */
bool work_counts_as(const struct work *work, enum count_kind kind);
/* Its name, and for a copy the direction: "mul", "device-to-host copy". */
const char *work_label(const struct work *work);
/* Adds what the work is to the key being built: not its geometry, nor its site. */
void work_key(struct index *index, const struct work *work, const char *label);

/* A copy whose text and site belong to the report. */
struct work work_adopt(struct report *report, const struct work *work);
struct finding *finding_adopt(struct report *report, struct findings *list,
                              const struct finding *finding);

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}

static inline uint64_t larger_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif
