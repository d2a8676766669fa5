/* What the parts of judging share. Others use verdict.h. */
#ifndef GPUFLIGHT_JUDGING_H
#define GPUFLIGHT_JUDGING_H

#include "model/report.h"
#include "policy/budget.h"

/* A finding lists this many kernels or names, and then says how many more there are. */
#define MOST_DETAILS 8

struct judging {
    struct report *report;
    const struct policy *policy;
    struct findings failures; /* each makes the verdict fail */
    struct findings doubts;   /* each makes it inconclusive */
};

/* Appends a finding about the region. */
struct finding *judging_add(struct judging *judging, struct findings *list, const char *code,
                            const struct region *region, const char *format, ...) PRINTF_LIKE(5);
void finding_set_limit(struct finding *finding, uint64_t limit, uint64_t actual);

/* The limits, the loop rule and their warnings, for one region. */
void limits_judge(struct judging *judging, const struct region *region, const struct rule *rule);
/* The site of the first cycle's main work, or NULL. */
const struct site *loop_site(const struct region *region);

/* Adds to the finding which work grew since the entry's baseline, and points it at that line. */
void baseline_explain(struct report *report, struct finding *finding, const struct region *region,
                      const struct budget_entry *entry, enum count_kind kind);
/* Replaces the entry's baseline with the most that a visit of any of the regions held. */
void baseline_record(struct budget *budget, struct budget_entry *entry,
                     const struct region *const *regions, size_t region_count);

/* Fails each count of the series that grows with n. */
void growth_judge(struct judging *judging, const struct region *region,
                  const struct series *series);

#endif
