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

/* Either may be NULL. */
struct rule {
    void (*judge_region)(struct judging *judging, struct region *region, const struct terms *terms);
    /* Once every judged region has its verdict. */
    void (*judge_run)(struct judging *judging);
};

/* Every rule, in the order of their findings. */
/* clang-format off */
#define RULES(RULE)                                                                                \
    RULE(incident)                                                                                 \
    RULE(limit)                                                                                    \
    RULE(total)                                                                                    \
    RULE(budget)                                                                                   \
    RULE(loop)                                                                                     \
    RULE(growth)                                                                                   \
    RULE(visit)                                                                                    \
    RULE(work)                                                                                     \
    RULE(launch_bound)                                                                             \
    RULE(idle)                                                                                     \
    RULE(shape)                                                                                    \
    RULE(graph_advice)
/* clang-format on */

#define AS_DECLARATION(name) extern const struct rule name##_rule;
RULES(AS_DECLARATION)

static inline struct finding *finding_about(const struct region *region, struct finding *finding)
{
    finding->region = region->name;
    return finding;
}

/* Appends a finding about the region, with a message as printf() makes it. */
#define judging_add(judging, list, code, region, ...)                                              \
    finding_about(region, report_add_finding((judging)->report, list, code, __VA_ARGS__))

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
