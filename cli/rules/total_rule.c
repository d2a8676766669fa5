/* What limits on each visit leave open: how many visits there are, what they add up to, and the
 * rest of the run. Set-up varies and a run may be made longer, so only large growth fails. */
#include "policy/entry_use.h"
#include "rules/culprits.h"
#include "rules/regression.h"
#include "rules/rule.h"
#include "words/phrases.h"

#include <inttypes.h>

/* How much longer the run is than the budget's. */
struct lengths {
    uint64_t now, recorded;
};

static uint64_t limit_for(enum count_kind kind, uint64_t recorded, struct lengths lengths)
{
    double expected = (double)recorded;
    if (lengths.recorded && lengths.now > lengths.recorded)
        expected *= (double)lengths.now / (double)lengths.recorded;
    return budget_loose_limit(kind, expected < 0x1p62 ? (uint64_t)expected : INT64_MAX);
}

static struct finding *fail_total(struct judging *judging, const struct region *region,
                                  const char *where, enum count_kind kind, uint64_t actual,
                                  uint64_t recorded, uint64_t limit)
{
    struct arena *memory = judging->report->memory;
    struct finding *finding =
        judging_fail(judging, count_table[kind].limit_code, region,
                     "%s %s %s, where the budget recorded %s and allows %s",
                     phrase_count(memory, kind, actual), count_noun(kind, actual), where,
                     phrase_count(memory, kind, recorded), phrase_count(memory, kind, limit));
    finding_set_limit(finding, limit, actual);
    return finding;
}

/* A maximum is set by the largest kind of visit, so that kind must not become the rule. */
static void judge_totals(struct judging *judging, const struct budget_entry *entry,
                         const struct entry_use *use)
{
    const struct recorded *recorded = &entry->recorded;
    struct lengths lengths = {use->run.steady_visits, recorded->steady_visits};
    for (int kind = 0; kind < COUNT_KINDS && counts_hold_work(&recorded->total); kind++) {
        uint64_t limit = limit_for(kind, recorded->total.of[kind], lengths), most = 0;
        if (use->run.total.of[kind] <= limit || judging->policy->flags.max[kind] != NO_LIMIT)
            continue;
        struct region *region = use->regions[0];
        const struct work *busiest = NULL;
        for (size_t i = 0; i < use->count; i++) {
            const struct region *steady = use->regions[i]->steady;
            for (size_t j = 0; steady && j < steady->work_count; j++) {
                uint64_t amount = entry_counts_work(entry, &steady->work[j], kind);
                if (amount > most)
                    most = amount, busiest = &steady->work[j], region = use->regions[i];
            }
        }
        struct finding *finding =
            fail_total(judging, region, "in all visits after warm-up", kind,
                       use->run.total.of[kind], recorded->total.of[kind], limit);
        finding->site = busiest ? busiest->site : NULL;
        report_add_detail(judging->report, finding,
                          "no visit is over its maximum, but the large ones come more often");
        culprits_of_count(judging->report, finding, region, kind, NULL);
        region->verdict = VERDICT_FAIL;
    }
}

static struct finding *doubt_length(struct judging *judging, const struct budget_entry *entry,
                                    const struct entry_use *use, const char *code,
                                    const char *cause)
{
    for (size_t i = 0; i < use->count; i++)
        use->regions[i]->verdict = VERDICT_INCONCLUSIVE;
    struct finding *finding = judging_doubt(
        judging, code, use->regions[0],
        "%" PRIu64 " %s, where the budget recorded %" PRIu64 "; %s; if that is meant, run --update",
        use->run.visits, use->run.visits == 1 ? "visit" : "visits", entry->recorded.visits, cause);
    finding_set_limit(finding, entry->recorded.visits, use->run.visits);
    return finding;
}

/* A step or a call shows only by its GPU work. A marker's visit shows without, and meets the
 * minimum. */
static bool shows_only_by_work(const struct cuts *cuts, const char *region)
{
    bool is_call = false;
    for (size_t i = 0; i < cuts->function_count; i++)
        is_call |= function_glob_matches(cuts->functions[i], region);
    return is_call || strcmp(region, STEP_REGION) == 0;
}

static uint64_t visits_of_new_sizes(const struct recorded *recorded, const struct entry_use *use)
{
    uint64_t visits = 0;
    ARRAY_EACH (const struct visit_size, size, use->history.sizes, use->history.size_count)
        visits += recorded_has_size(recorded, size->launches) ? 0 : size->visits;
    return recorded->size_count ? visits : 0;
}

/* What tells the many more visits from a longer run of the same ones, or NULL. */
static const char *sign_of_other_visits(struct report *report, const struct budget_entry *entry,
                                        const struct entry_use *use)
{
    const struct recorded *recorded = &entry->recorded;
    if (region_is_program(use->regions[0]))
        return "each is a process with GPU work of its own";
    if (visits_of_new_sizes(recorded, use) > recorded->visits)
        return "most are of a size that it never saw, as when a new inner loop cuts each one apart";
    if (use->run.loops > recorded->loops)
        return "they come from a loop that it never saw";
    struct breach steady = breach_after_warm_up(report, use->regions[0], entry);
    struct kernel_change change = regression_compare_kernels(&steady);
    return change.new_runs > change.known_runs ? "they mostly run kernels that it never saw" : NULL;
}

static void judge_length(struct judging *judging, const struct budget_entry *entry,
                         const struct entry_use *use)
{
    struct report *report = judging->report;
    const struct recorded *recorded = &entry->recorded;
    if (recorded_is_twice(recorded, use->run.visits, use->run.ranks) &&
        shows_only_by_work(&report->cuts, entry->name) && !report->program.stopped_after &&
        program_ended_well(&report->program)) {
        doubt_length(judging, entry, use, "fewer-steps", "the others may have run on the CPU")
            ->site = report->steps.site;
    } else if (recorded_is_twice(&use->run, recorded->visits, recorded->ranks)) {
        const char *sign = sign_of_other_visits(report, entry, use);
        const struct region *region = use->regions[0];
        if (sign)
            doubt_length(judging, entry, use, "other-steps", sign)->site =
                region->work_count ? region->work[0].site : NULL;
        else
            judging_warn(judging, "longer-run", region,
                         "%" PRIu64 " visits, where the budget recorded %" PRIu64
                         "; they are like those, so this was taken for a longer run",
                         use->run.visits, recorded->visits);
    }
}

/* Gives whether all is well. */
static bool hold_rest(struct judging *judging, const struct counts *now,
                      const struct counts *recorded, struct lengths lengths, const char *where)
{
    struct report *report = judging->report;
    const struct budget_rest *rest = judging->policy->budget->rest;
    const struct region *region = &report->rest;
    const struct budget_entry entry = {NO_SETTINGS, .recorded.visits = 1,
                                       .baseline = rest->baseline};
    struct breach breach = {report, region, region, .entry = &entry};
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (now->of[kind] > limit_for(kind, recorded->of[kind], lengths) &&
            rest->total.of[kind] != COUNT_UNKNOWN)
            breach.broken |= 1U << kind;
    if (breach.broken && rest->stopped_early && lengths.now > lengths.recorded) {
        judging_doubt(
            judging, "other-steps", region,
            "the budget was recorded with --stop-after, and lacks much that this run went "
            "on to do; gate with the same --stop-after, or run --update without it");
        return false;
    }
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (!(breach.broken & 1U << kind))
            continue;
        struct finding *finding =
            fail_total(judging, region, where, kind, now->of[kind], recorded->of[kind],
                       limit_for(kind, recorded->of[kind], lengths));
        regression_explain(finding, &breach, kind);
    }
    return !breach.broken;
}

static void fail_rest(struct judging *judging, const struct budget_rest *rest,
                      struct lengths lengths)
{
    struct report *report = judging->report;
    const char *where =
        report->steps.judged ? "in warm-up and outside the steps" : "outside the judged visits";
    if (!hold_rest(judging, &report->rest.total, &rest->total, lengths, where) ||
        !counts_hold_work(&rest->outside_tuning))
        return;
    struct counts now = rest_outside_tuning(&report->rest);
    hold_rest(judging, &now, &rest->outside_tuning, lengths,
              report_format(report, "%s, tuning aside", where));
}

static void judge_rest(struct judging *judging, struct lengths lengths)
{
    struct report *report = judging->report;
    const struct budget_rest *rest = judging->policy->budget->rest;
    if (!rest && counts_hold_work(&report->rest.total) && !report->judged_program_instead)
        report_add_finding(report, &report->warnings, "unjudged",
                           "the budget sets no limit on the rest of the run (%s), nor on the "
                           "number of visits; --update adds both",
                           phrase_main_counts(report->memory, &report->rest.total));
    else if (rest && !report->rest.visits && !report->judged_program_instead)
        report_add_finding(report, &judging->doubts, INCOMPLETE_REPORT,
                           "the saved report lacks the rest of the run, which the budget limits; "
                           "run the program again");
    else if (rest && report->rest.visits)
        fail_rest(judging, rest, lengths);
}

void judge_whole_run(struct judging *judging)
{
    const struct policy *policy = judging->policy;
    if (!policy->budget || policy->updating)
        return;
    const struct entry_use *uses = entry_uses(policy->budget, judging->report);
    struct lengths lengths = {0};
    for (size_t i = 0; i < policy->budget->entry_count; i++) {
        const struct budget_entry *entry = &policy->budget->entries[i];
        if (!entry->recorded.visits || !uses[i].count || policy_narrows(policy, entry))
            continue;
        lengths.now = saturating_add(lengths.now, uses[i].run.visits);
        lengths.recorded = saturating_add(lengths.recorded, entry->recorded.visits);
        if (uses[i].in_question)
            continue;
        judge_length(judging, entry, &uses[i]);
        judge_totals(judging, entry, &uses[i]);
    }
    /* Where a region was not found, or its steps were cut otherwise, its work lies in the rest. */
    if (policy_judges_rest(policy, judging->report) && !judging->doubts.count &&
        !judging->report->doubts.count)
        judge_rest(judging, lengths);
}
