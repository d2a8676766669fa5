/* A rule looks at what was observed and makes findings. Each has a file of its own. */
#pragma once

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

typedef void region_rule(struct judging *judging, struct region *region, const struct terms *terms);
region_rule judge_limits, judge_loops, judge_growth, doubt_unfinished;
region_rule warn_of_work, warn_if_launch_bound, judge_time, judge_advice;

/* These run once every judged region has its verdict. */
typedef void run_rule(struct judging *judging);
run_rule judge_incidents, judge_whole_run, judge_fit;
run_rule warn_of_outside, warn_of_overlap, warn_of_shapes;

static inline struct finding *finding_about(const struct region *region, struct finding *finding)
{
    finding->region = region->name;
    return finding;
}

/* Appends a finding about the region, with a message as printf() makes it. */
#define judging_add(judging, list, code, region, ...)                                              \
    finding_about(region, report_add_finding((judging)->report, list, code, __VA_ARGS__))
#define judging_fail(judging, ...) judging_add(judging, &(judging)->failures, __VA_ARGS__)
#define judging_doubt(judging, ...) judging_add(judging, &(judging)->doubts, __VA_ARGS__)
#define judging_warn(judging, ...) judging_add(judging, &(judging)->report->warnings, __VA_ARGS__)

static inline void finding_set_limit(struct finding *finding, uint64_t limit, uint64_t actual)
{
    finding->has_limit = finding->has_actual = true;
    finding->limit = limit;
    finding->actual = actual;
}

/* Whether a finding says already that the region launches too much. */
bool launches_are_blamed(const struct judging *judging, const struct region *region);
/* The only line that calls anything between two calls in one function; else NULL. `loop` has turned
 * meanwhile, or is NULL. */
const struct site *line_between(struct report *report, const struct site *before,
                                const struct site *after, const struct site *loop);
