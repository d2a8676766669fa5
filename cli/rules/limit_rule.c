/* Maxima and the minimum, from flags and budgets. */
#include "policy/entry_use.h"
#include "rules/regression.h"
#include "rules/rule.h"
#include "words/phrases.h"

#include <inttypes.h>

static const struct site *top_site(const struct breach *breach, enum count_kind kind)
{
    const struct work *top = NULL;
    ARRAY_EACH (const struct work, work, breach->visits->work, breach->visits->work_count)
        if ((!top || work_most(work, kind) > work_most(top, kind)) && work_counts_as(work, kind) &&
            !entry_allows(breach->entry, work, kind))
            top = work;
    return top ? top->site : NULL;
}

static bool exceeds(const struct region *visits, enum count_kind kind, int64_t limit)
{
    return visits && limit != NO_LIMIT && region_judged_max(visits, kind) != COUNT_UNKNOWN &&
           region_judged_max(visits, kind) > (uint64_t)limit;
}

/* Rounding must not make the two look equal. */
static const char *word_beside(struct arena *memory, enum count_kind kind, uint64_t count,
                               uint64_t other)
{
    const char *text = phrase_count(memory, kind, count);
    return strcmp(text, phrase_count(memory, kind, other)) == 0
               ? arena_format(memory, "%" PRIu64 " B", count)
               : text;
}

/* One reason for each count: the maximum after warm-up if that is broken, else the other. */
static struct finding *fail_maximum(struct judging *judging, const struct breach *breach,
                                    const struct terms *terms, enum count_kind kind)
{
    struct report *report = judging->report;
    bool steady = exceeds(breach->region->steady, kind, terms->steady_max[kind]);
    const struct region *judged = steady ? breach->region->steady : breach->region;
    uint64_t limit = (uint64_t)(steady ? terms->steady_max : terms->max)[kind];
    uint64_t actual = region_judged_max(judged, kind);
    bool only_warm_up = judged->steady && !exceeds(judged->steady, kind, (int64_t)limit);
    bool from_budget = judging->policy->flags.max[kind] == NO_LIMIT;
    struct finding *finding = judging_fail(
        judging, count_table[kind].limit_code, breach->region,
        "%s %s in a visit%s, over the %s of %s%s", word_beside(report->memory, kind, actual, limit),
        count_noun(kind, actual), steady ? " after warm-up" : "", from_budget ? "budget" : "limit",
        word_beside(report->memory, kind, limit, actual), only_warm_up ? " (only in warm-up)" : "");
    finding_set_limit(finding, limit, actual);
    finding->rank = judged->max_rank[kind];
    finding->site = top_site(breach, kind);
    regression_explain(finding, breach, kind);
    return finding;
}

/* `said` is the first count that failed, or COUNT_KINDS. */
static void fail_maxima(struct judging *judging, const struct breach *breach,
                        const struct terms *terms, enum count_kind *said)
{
    struct finding *last = NULL;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (!(breach->broken & 1U << kind))
            continue;
        /* Kernels mostly repeat what launches said, and equal details are shown once. */
        bool opens =
            *said == COUNT_KINDS || (last && *said == COUNT_LAUNCHES && kind == COUNT_KERNELS);
        last = fail_maximum(judging, breach, terms, kind);
        if (opens)
            regression_say_what_fell(last, breach);
        if (*said == COUNT_KINDS)
            *said = kind;
    }
}

static void doubt_maximum(struct judging *judging, const struct region *region,
                          const struct terms *terms, enum count_kind kind)
{
    int64_t limit = terms->max[kind] == NO_LIMIT ? terms->steady_max[kind] : terms->max[kind];
    uint64_t actual = region_judged_max(region, kind);
    bool knows_warm_up = region->max.of[COUNT_BUILDS] != COUNT_UNKNOWN;
    if (limit == NO_LIMIT)
        return;
    if (actual == COUNT_UNKNOWN) {
        judging_doubt(
            judging, INCOMPLETE_REPORT, region,
            "the saved report is from a release that did not count %s; run the program again",
            count_name(kind));
    } else if (!knows_warm_up && exceeds(region, kind, terms->steady_max[kind])) {
        judging_doubt(
            judging, INCOMPLETE_REPORT, region,
            "the saved report is from a release that did not count %s after warm-up apart; "
            "run the program again",
            count_name(kind));
    } else if (region_count_is_lower_bound(region, kind)) {
        struct finding *finding =
            judging_doubt(judging, "lower-bound", region,
                          "%s are only a lower bound (%" PRIu64
                          "), as a graph decides on the GPU what it runs; limit launches instead",
                          count_name(kind), actual);
        finding_set_limit(finding, (uint64_t)limit, actual);
        finding->rank = region->max_rank[kind];
    }
}

static void warn_of_short_run(struct judging *judging, const struct region *region,
                              const struct terms *terms)
{
    bool matters = false;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        matters |= exceeds(region, kind, terms->steady_max[kind]);
    if (matters && !region->steady && region->max.of[COUNT_BUILDS] != COUNT_UNKNOWN)
        judging_warn(judging, "only-warm-up", region,
                     "no visit came after warm-up, so the steady maxima held nothing; run more");
}

/* Growth that a tuner's other choice of kernels explains. */
struct excuse {
    const struct breach *breach; /* or NULL for none */
    enum count_kind kind;
    uint64_t limit;
};

/* A flag's limit is meant exactly. `first` keeps the first growth that was excused. */
static void note_breach(const struct judging *judging, struct breach *breach, enum count_kind kind,
                        int64_t limit, struct excuse *first)
{
    uint64_t excess = region_judged_max(breach->visits, kind) - (uint64_t)limit;
    if (judging->policy->flags.max[kind] != NO_LIMIT ||
        !regression_is_tuners_choice(breach, kind, excess))
        breach->broken |= 1U << kind;
    else if (!first->breach)
        *first = (struct excuse){breach, kind, (uint64_t)limit};
}

static void warn_of_tuners_choice(struct judging *judging, struct excuse excuse)
{
    struct breach with_tuned = *excuse.breach;
    with_tuned.without_tuned = false;
    uint64_t actual = region_judged_max(with_tuned.visits, excuse.kind);
    struct finding *finding =
        judging_warn(judging, "kernels-changed", with_tuned.region,
                     "%" PRIu64 " %s in a visit, over the budget of %" PRIu64
                     "; only work that a tuner picks grew, so this was taken for its choice",
                     actual, count_noun(excuse.kind, actual), excuse.limit);
    finding_set_limit(finding, excuse.limit, actual);
    regression_list(finding, &with_tuned, excuse.kind);
}

static void judge_maxima(struct judging *judging, const struct region *region,
                         const struct terms *terms)
{
    const struct region *steady = region->steady;
    bool is_recorded = terms->entry && terms->entry->recorded.visits;
    struct breach recurring = {judging->report, region, steady, terms->entry,
                               .without_tuned = is_recorded && steady};
    struct breach other = recurring;
    other.visits = region;
    other.without_compilers = is_recorded && region->compiled;
    struct excuse excuse = {0};
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (exceeds(steady, kind, terms->steady_max[kind]))
            note_breach(judging, &recurring, kind, terms->steady_max[kind], &excuse);
        bool recurs = steady && region_judged_max(steady, kind) == region_judged_max(region, kind);
        if (!(recurring.broken & 1U << kind) && exceeds(region, kind, terms->max[kind]))
            note_breach(judging, recurs ? &recurring : &other, kind, terms->max[kind], &excuse);
        if (!((recurring.broken | other.broken) & 1U << kind))
            doubt_maximum(judging, region, terms, kind);
    }
    /* What recurs comes first: a new kernel's first use also loads and allocates. */
    enum count_kind said = COUNT_KINDS;
    fail_maxima(judging, &recurring, terms, &said);
    fail_maxima(judging, &other, terms, &said);
    if (excuse.breach)
        warn_of_tuners_choice(judging, excuse);
    warn_of_short_run(judging, region, terms);
}

static void judge_minimum(struct judging *judging, const struct region *region, uint64_t limit)
{
    uint64_t actual = region->min_kernels;
    if (actual >= limit || (region->visits && region->visits == region->unfinished))
        return;
    struct finding *finding;
    if (region->lower_bound || judging->report->doubts.count)
        finding = judging_doubt(judging, "lower-bound", region,
                                "%" PRIu64 " %s seen in a visit, under the minimum of %" PRIu64
                                ", but more may have run",
                                actual, count_noun(COUNT_KERNELS, actual), limit);
    else
        finding = judging_fail(judging, "min-kernels", region,
                               "%" PRIu64 " %s in a visit, under the minimum of %" PRIu64 "%s",
                               actual, count_noun(COUNT_KERNELS, actual), limit,
                               actual ? "" : "; did the work run on the CPU?");
    finding_set_limit(finding, limit, actual);
    finding->rank = region->min_rank;
}

/* With no source lines, loops are guessed, and a step can hold other work than it does with them.
 */
static bool is_cut_otherwise(const struct judging *judging, const struct region *region,
                             const struct terms *terms)
{
    const struct site *loop = judging->report->steps.site;
    if (!terms->entry || !judging->report->steps.judged || strcmp(region->name, STEP_REGION) != 0)
        return false;
    bool had_lines = judging->policy->budget->cuts.loop.file;
    return site_is_guessed_loop(loop) ? had_lines : !had_lines && terms->entry->recorded.visits;
}

void judge_limits(struct judging *judging, struct region *region, const struct terms *terms)
{
    size_t passed = judging->failures.count;
    struct region seen =
        terms->entry && terms->entry->recorded.visits ? region_outside_compilers(region) : *region;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (judging->policy->flags.max[kind] != NO_LIMIT)
            seen.max.of[kind] = region->max.of[kind];
    if (judging->policy->flags.max[COUNT_SYNCS] != NO_LIMIT)
        seen.max_syncs_judged = region->max_syncs_judged;
    judge_maxima(judging, &seen, terms);
    if (terms->min_kernels != NO_LIMIT)
        judge_minimum(judging, region, (uint64_t)terms->min_kernels);
    if (judging->failures.count == passed || !is_cut_otherwise(judging, region, terms))
        return;
    judging->failures.count = passed;
    judging_doubt(judging, "other-steps", region,
                  "%s; but only one of this program and the budget's had source lines, so their "
                  "steps may be cut apart differently; build both with -g, and do not strip them",
                  judging->failures.items[passed].message);
}
