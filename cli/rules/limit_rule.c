/* Maxima and the minimum, from flags and budgets. */
#include "model/comparison.h"
#include "rules/culprits.h"
#include "rules/rule.h"

#include <inttypes.h>

static bool adds_to(const struct work *work, enum count_kind kind, const struct terms *terms)
{
    return work_counts_as(work, kind) && !policy_allows(terms_allowed(terms, kind), work);
}

static const struct site *top_site(const struct region *region, const struct terms *terms,
                                   enum count_kind kind)
{
    const struct work *top = NULL;
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        if ((!top || work->max_per_visit > top->max_per_visit) && adds_to(work, kind, terms))
            top = work;
    }
    return top ? top->site : NULL;
}

static int largest_rise_first(const void *a, const void *b, void *comparison)
{
    const struct compared *first = a, *second = b;
    int64_t one = compared_change(comparison, first), other = compared_change(comparison, second);
    if (one != other)
        return one > other ? -1 : 1;
    return (first->work > second->work) - (first->work < second->work);
}

/* Adds which work grew since the baseline, and points the finding at that line. */
static void explain_rise(struct report *report, struct finding *finding,
                         const struct region *region, const struct terms *terms,
                         enum count_kind kind)
{
    const struct baseline *baseline = &terms->entry->baseline;
    AUTO_COMPARISON struct comparison comparison = {.sides = 2};
    for (size_t i = 0; i < baseline->count; i++)
        if (work_counts_as(&baseline->items[i].work, kind))
            comparison_add(&comparison, 0, &baseline->items[i].work, baseline->items[i].from);
    for (size_t i = 0; i < region->work_count; i++)
        if (adds_to(&region->work[i], kind, terms))
            comparison_add(&comparison, 1, &region->work[i], NULL);
    if (comparison.lines)
        qsort_r(comparison.lines, comparison.line_count, sizeof *comparison.lines,
                largest_rise_first, &comparison);

    size_t grown = 0;
    for (size_t i = 0; i < comparison.line_count; i++) {
        /* An edit can move work to another line, so only what its name gained counts. */
        const struct compared *line = &comparison.lines[i], *name = &comparison.names[line->name];
        int64_t on_line = compared_change(&comparison, line);
        int64_t in_all = compared_change(&comparison, name);
        if (on_line <= 0 || in_all <= 0 || grown++ >= MOST_DETAILS)
            continue;
        if (grown == 1)
            finding->site = line->work->site;
        AUTO_FREE char *place = site_place(line->work->site);
        report_add_detail(report, finding,
                          "+%" PRId64 " %s (%" PRIu64 " -> %" PRIu64 " a visit)%s%s",
                          on_line < in_all ? on_line : in_all, work_label(line->work),
                          name->most[0], name->most[1], place ? " from " : "", place ? place : "");
    }
    if (grown > MOST_DETAILS)
        report_add_detail(report, finding, "and %zu more that grew", grown - MOST_DETAILS);
}

static void judge_maximum(struct judging *judging, const struct region *region,
                          const struct terms *terms, enum count_kind kind)
{
    uint64_t limit = (uint64_t)terms->max[kind], actual = region_judged_max(region, kind);
    struct finding *finding;
    if (actual == COUNT_UNKNOWN) {
        judging_add(
            judging, &judging->doubts, INCOMPLETE_REPORT, region,
            "the saved report is from a release that did not count %s; run the program again",
            count_name(kind));
        return;
    }
    if (actual > limit) {
        bool from_budget = judging->policy->flags.max[kind] == NO_LIMIT;
        finding = judging_add(judging, &judging->failures, count_table[kind].limit_code, region,
                              "%" PRIu64 " %s in a visit, over the %s of %" PRIu64, actual,
                              count_noun(kind, actual), from_budget ? "budget" : "limit", limit);
        finding->site = top_site(region, terms, kind);
        finding_set_limit(finding, limit, actual);
        if (terms->entry && terms->entry->baseline.count)
            explain_rise(judging->report, finding, region, terms, kind);
        culprits_of_count(judging->report, finding, region, kind, terms_allowed(terms, kind));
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

    finding->rank = region->min_rank;
}

static void judge_limits(struct judging *judging, struct region *region, const struct terms *terms)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (terms->max[kind] != NO_LIMIT)
            judge_maximum(judging, region, terms, kind);
    if (terms->min_kernels != NO_LIMIT)
        judge_minimum(judging, region, (uint64_t)terms->min_kernels);
}

const struct rule limit_rule = {.judge_region = judge_limits};
