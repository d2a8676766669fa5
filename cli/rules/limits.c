#include "model/work.h"
#include "rules/judging.h"

#include <inttypes.h>

static const char *const limit_codes[] = {"max-launches", "max-kernels", "max-copies",
                                          "max-memsets", "max-syncs"};

struct finding *judging_add(struct judging *judging, struct findings *list, const char *code,
                            const struct region *region, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(judging->report->memory, format, arguments);
    va_end(arguments);
    struct finding finding = {
        .code = code, .message = message, .region = region->name, .rank = NO_RANK};
    report_copy_finding(judging->report, list, &finding);
    return &list->items[list->count - 1];
}

void finding_set_limit(struct finding *finding, uint64_t limit, uint64_t actual)
{
    finding->has_limit = true;
    finding->limit = limit;
    finding->actual = actual;
}

static const struct site *top_site(const struct region *region, const struct rule *rule,
                                   enum count_kind kind)
{
    const struct work *top = NULL;
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        if (!work_counts_as(work, kind) || (top && work->max_per_visit <= top->max_per_visit))
            continue;
        if (kind != COUNT_SYNCS ||
            !policy_allows(rule->allowed_syncs, work->name, work->full_name, work->site))
            top = work;
    }
    return top ? top->site : NULL;
}

const struct site *loop_site(const struct region *region)
{
    if (!region->loop.cycle_count || !region->loop.cycles[0].step_count)
        return NULL;
    const struct cycle *cycle = &region->loop.cycles[0];
    for (size_t i = 0; i < cycle->step_count; i++)
        if (region->work[cycle->steps[i].work].kind != WORK_SYNC)
            return region->work[cycle->steps[i].work].site;
    return region->work[cycle->steps[0].work].site;
}

static void judge_maximum(struct judging *judging, const struct region *region,
                          const struct rule *rule, enum count_kind kind)
{
    uint64_t limit = (uint64_t)rule->max[kind], actual = region_judged_max(region, kind);
    struct finding *finding;
    if (actual > limit) {
        bool from_budget = judging->policy->flags.max[kind] == NO_LIMIT;
        finding = judging_add(judging, &judging->failures, limit_codes[kind], region,
                              "%" PRIu64 " %s in a visit, over the %s of %" PRIu64, actual,
                              count_noun(kind, actual), from_budget ? "budget" : "limit", limit);
        finding->site = top_site(region, rule, kind);
        if (rule->entry && rule->entry->baseline_count)
            baseline_explain(judging->report, finding, region, rule->entry, kind);
    } else if (region_count_is_lower_bound(region, kind)) {
        finding =
            judging_add(judging, &judging->doubts, "lower-bound", region,
                        "%s are only a lower bound (%" PRIu64
                        "), as a graph decides on the GPU what it runs; limit launches instead",
                        count_name(kind), actual);
    } else {
        return;
    }
    finding_set_limit(finding, limit, actual);
    finding->rank = region->max_rank[kind];
}

static void judge_minimum(struct judging *judging, const struct region *region, uint64_t limit)
{
    uint64_t actual = region->min_kernels;
    if (actual >= limit || (region->visits && region->visits == region->unfinished))
        return;
    struct finding *finding;
    if (region->lower_bound || judging->report->doubts.count)
        finding = judging_add(judging, &judging->doubts, "lower-bound", region,
                              "%" PRIu64 " %s seen in a visit, under the minimum of %" PRIu64
                              ", but more may have run",
                              actual, count_noun(COUNT_KERNELS, actual), limit);
    else
        finding = judging_add(judging, &judging->failures, "min-kernels", region,
                              "%" PRIu64 " %s in a visit, under the minimum of %" PRIu64 "%s",
                              actual, count_noun(COUNT_KERNELS, actual), limit,
                              actual ? "" : "; did the work run on the CPU?");
    finding_set_limit(finding, limit, actual);
    if (region->has_min_rank)
        finding->rank = region->min_rank;
}

static void judge_loop(struct judging *judging, const struct region *region)
{
    const struct loop *loop = &region->loop;
    struct finding *finding;
    if (loop->size_unknown)
        judging_add(judging, &judging->doubts, "unknown-device", region,
                    "the driver did not tell how many SMs the GPU has, so small launches cannot be "
                    "told from large ones; give --sms");
    if (loop_is_loop(loop))
        finding = judging_add(judging, &judging->failures, "loop", region,
                              "a loop of small launches (%" PRIu64 " of %" PRIu64 " operations)",
                              loop->repeated, loop->operations);
    else if (loop->repeated)
        finding =
            judging_add(judging, &judging->report->warnings, "repeats", region,
                        "small launches repeat, but are no more than half of the work (%" PRIu64
                        " of %" PRIu64 " operations)",
                        loop->repeated, loop->operations);
    else
        return;
    finding_set_limit(finding, loop->operations / 2, loop->repeated);
    finding->site = loop_site(region);
    finding->rank = region->loop_rank;
}

void limits_judge(struct judging *judging, const struct region *region, const struct rule *rule)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (rule->max[kind] != NO_LIMIT)
            judge_maximum(judging, region, rule, kind);
    if (rule->min_kernels != NO_LIMIT)
        judge_minimum(judging, region, (uint64_t)rule->min_kernels);
    if (rule->loop_rule)
        judge_loop(judging, region);
}
