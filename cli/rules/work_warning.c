#include "rules/work_warning.h"

#include "rules/advice.h"
#include "util/array.h"
#include "words/phrases.h"

enum {
    MOST_NAMES = 4
};

struct suspects suspects_find(const struct region *region, work_test *test)
{
    struct suspects suspects = {region, test, .times = larger_of(region->visits, 1)};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (!test(region, work))
            continue;
        if (!suspects.busiest || work->count > suspects.busiest->count)
            suspects.busiest = work;
        suspects.host_ns = saturating_add(suspects.host_ns, work->host_ns);
        suspects.blocked_ns = saturating_add(suspects.blocked_ns, work->blocked_ns);
    }
    if (suspects.busiest && suspects.busiest->each_step_of)
        suspects.times *= suspects.busiest->each_step_of;
    return suspects;
}

static uint32_t busiest_stack(const struct region *region, const struct work *work)
{
    const struct path *best = NULL;
    for (size_t i = 0; i < region->path_count; i++) {
        const struct path *path = &region->paths[i];
        if (&region->work[path->work] == work && (!best || path->count > best->count))
            best = path;
    }
    return best ? best->stack : 0;
}

/* Of the loop whose turns are the work's steps, or else of the whole visit. */
static uint64_t time_of_a_step(const struct suspects *suspects)
{
    const struct region *region = suspects->region;
    for (size_t i = 0; i < region->loop_count; i++) {
        const struct source_loop *loop = &region->loops[i];
        if (loop->kind == LOOP_STEPS && loop->all_turns &&
            loop->all_turns == suspects->busiest->each_step_of)
            return loop->host_ns / loop->all_turns;
    }
    return region->host_ns / suspects->times;
}

void suspects_blame(struct report *report, struct finding *finding, const struct suspects *suspects,
                    uint64_t cost_ns, const char *advice)
{
    const struct region *region = suspects->region;
    const struct site *site = finding->site = suspects->busiest->site;
    struct culprit culprit = {.advice = advice,
                              .stack = busiest_stack(region, suspects->busiest),
                              .cost_ns = cost_ns / suspects->times,
                              .out_of_ns = time_of_a_step(suspects),
                              .per_step = suspects->busiest->each_step_of};
    if (site)
        *ARENA_APPEND(report->memory, culprit.sites, culprit.site_count) = site;
    size_t names = 0;
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (work->site == site && names < MOST_NAMES && suspects->test(region, work)) {
            uint64_t each = (work->count + suspects->times / 2) / suspects->times;
            culprit.what = phrase_join(report->memory, culprit.what, ", ",
                                       phrase_step(report->memory, work, each, 1));
            names++;
        }
    }
    *ARENA_APPEND(report->memory, finding->culprits, finding->culprit_count) = culprit;
}

bool suspects_are_python(const struct suspects *suspects)
{
    struct makeup makeup = {0};
    makeup_add(&makeup, suspects->busiest);
    return makeup.python;
}
