/* A warning that points at one entry of a region's work. */
#ifndef GPUFLIGHT_WORK_WARNING_H
#define GPUFLIGHT_WORK_WARNING_H

#include "rules/rule.h"

/* Whether the entry is part of what the warning is about. */
typedef bool work_test(const struct region *region, const struct work *work);

/* What a warning is about, summed: its busiest entry, or NULL for none. */
struct suspects {
    const struct region *region;
    work_test *test;
    const struct work *busiest;
    uint64_t times; /* the steps or visits that the figures are shared among */
    uint64_t host_ns, blocked_ns;
};

/* `region` may be the steady part of a judged one. */
struct suspects suspects_find(const struct region *region, work_test *test);
/* Gives the warning its line, and a culprit with the work on that line and this cost in all. */
void suspects_blame(struct report *report, struct finding *finding, const struct suspects *suspects,
                    uint64_t cost_ns, const char *advice);
/* Whether the busiest was asked for from Python. */
bool suspects_are_python(const struct suspects *suspects);

#endif
