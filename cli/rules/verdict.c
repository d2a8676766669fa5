#include "rules/verdict.h"

#include "model/work.h"
#include "rules/judging.h"
#include "util/memory.h"

#include <inttypes.h>
#include <string.h>

/* What the pass over the regions learns about the whole. */
struct survey {
    struct judging judging;
    struct index series;    /* by region name, under `gpuflight scale` */
    struct entry_use *uses; /* one for each entry of the budget */
    size_t unbudgeted;      /* the warning that lists regions with no entry */
    size_t unbudgeted_count;
    bool judged_any, judged_work, skipped_work, minimum_given;
};

struct entry_use {
    const struct region *region; /* the last that the entry judged, or NULL */
    struct counts max;
    bool in_question; /* one of its regions did not pass */
};

static bool marked_regions_hold_work(const struct report *report)
{
    for (size_t i = 0; i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        if (!region_is_program(region) &&
            (counts_hold_work(&region->total) || region->skipped_work))
            return true;
    }
    return false;
}

/* A program that never touched the GPU has no visit, yet that is just what a minimum is for. */
static bool is_idle_program(const struct report *report, const struct region *region,
                            const struct rule *rule)
{
    return region_is_program(region) && !region->visits && !region->skipped &&
           rule->min_kernels > 0 && program_ended_well(&report->program);
}

static void list_unbudgeted(struct survey *survey, const struct region *region)
{
    struct report *report = survey->judging.report;
    if (survey->unbudgeted_count++ == 0) {
        survey->unbudgeted = report->warnings.count;
        report_add_finding(report, &report->warnings, "no-budget-entry",
                           "the budget has no entry for these regions; --update adds them");
    }
    if (survey->unbudgeted_count <= MOST_DETAILS)
        report_add_detail(report, &report->warnings.items[survey->unbudgeted], "%s", region->name);
}

static void note_budget_use(struct survey *survey, const struct region *region,
                            const struct rule *rule)
{
    if (!rule->entry) {
        list_unbudgeted(survey, region);
        return;
    }
    struct entry_use *use = &survey->uses[rule->entry - survey->judging.policy->budget->entries];
    use->region = region;
    use->in_question |= region->verdict != VERDICT_PASS;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        use->max.of[kind] = larger_of(use->max.of[kind], region_judged_max(region, kind));
}

static void judge_region(struct survey *survey, struct region *region, const struct rule *rule)
{
    struct judging *judging = &survey->judging;
    size_t failures = judging->failures.count, doubts = judging->doubts.count;
    limits_judge(judging, region, rule);
    size_t series = index_find_text(&survey->series, region->name);
    if (series != NOT_INDEXED)
        growth_judge(judging, region, &judging->report->growth.series[series]);
    if (region->unfinished)
        judging_add(judging, &judging->doubts, "unfinished-visit", region,
                    "%" PRIu64 " of %" PRIu64 " visits %s cut short, so the counts may be too low",
                    region->unfinished, region->visits, region->unfinished == 1 ? "was" : "were");

    if (judging->failures.count > failures)
        region->verdict = VERDICT_FAIL;
    else if (judging->doubts.count > doubts || judging->report->doubts.count)
        region->verdict = VERDICT_INCONCLUSIVE;
    else
        region->verdict = VERDICT_PASS;
    survey->judged_any = true;
    survey->judged_work |= counts_hold_work(&region->total);
    if (judging->policy->budget)
        note_budget_use(survey, region, rule);
}

static void judge_regions(struct survey *survey)
{
    struct report *report = survey->judging.report;
    const struct policy *policy = survey->judging.policy;
    bool stand_in = !policy->selector_count && !marked_regions_hold_work(report);
    report->judged_program_instead = false;
    for (size_t i = 0; i < report->region_count; i++) {
        struct region *region = &report->regions[i];
        struct rule rule = policy_rule(policy, region->name);
        region->verdict = VERDICT_NOT_JUDGED;
        if (!rule.selected && !(stand_in && region_is_program(region)))
            continue;
        report->judged_program_instead |= !rule.selected;
        survey->skipped_work |= region->skipped_work;
        survey->minimum_given |= rule.min_kernels != NO_LIMIT;
        if (region->visits || is_idle_program(report, region, &rule))
            judge_region(survey, region, &rule);
    }
}

/* Reports a selector, or a budget's entry, that matches nothing judged in that range of regions. */
static void require_match(struct judging *judging, const struct budget_entry *pattern, size_t from,
                          size_t to, bool from_budget)
{
    struct report *report = judging->report;
    uint64_t skipped = 0;
    for (size_t i = from; i < to; i++) {
        const struct region *region = &report->regions[i];
        if (!budget_entry_matches(pattern, region->name))
            continue;
        if (region->verdict != VERDICT_NOT_JUDGED)
            return;
        skipped = saturating_add(skipped, region->skipped);
    }
    const char *cause = "--region names it, but it did not run";
    if (skipped)
        cause = "every visit was skipped; skip fewer, or run more";
    else if (strcmp(pattern->name, STEP_REGION) == 0)
        cause = "it did not run; it needs a --step-kernel that matches a kernel";
    else if (from_budget)
        cause = "the budget names it, but it did not run; if it is gone, remove its entry";
    report_add_finding(report, &judging->doubts, "no-match", "%s", cause)->region =
        report_strdup(report, pattern->name);
}

static void require_matches(struct survey *survey)
{
    struct judging *judging = &survey->judging;
    const struct policy *policy = judging->policy;
    for (size_t i = 0; i < policy->selector_count; i++)
        require_match(judging, &(struct budget_entry){.name = policy->selectors[i]}, 0,
                      judging->report->region_count, false);
    if (!policy->budget)
        return;

    struct index names = {0};
    struct report *report = judging->report;
    for (size_t i = 0; i < report->region_count; i++)
        index_add_text(&names, report->regions[i].name);
    for (size_t i = 0; i < policy->budget->entry_count; i++) {
        const struct budget_entry *entry = &policy->budget->entries[i];
        if (survey->uses[i].region ||
            (policy->selector_count && !policy_selects(policy, entry->name)))
            continue;
        /* A plain name needs no search, which would take quadratic time. */
        size_t from = 0, to = report->region_count;
        if (!budget_entry_is_glob(entry)) {
            from = index_find_text(&names, entry->name);
            to = from == NOT_INDEXED ? from : from + 1;
        }
        require_match(judging, entry, from, to, true);
    }
    index_clear(&names);
}

static void require_work(struct survey *survey)
{
    struct report *report = survey->judging.report;
    struct findings *doubts = &survey->judging.doubts;
    bool all_skipped = survey->skipped_work && !survey->judged_any;
    if (survey->judged_work || (survey->minimum_given && !all_skipped))
        return;
    if (survey->skipped_work)
        report_add_finding(report, doubts, "no-gpu-work",
                           "all GPU work was in skipped visits; skip fewer, or run more");
    else if (counts_hold_work(&report->total))
        report_add_finding(report, doubts, "no-gpu-work",
                           "no GPU work in the judged regions; check where the markers are");
    else
        report_add_finding(report, doubts, "no-gpu-work",
                           "no GPU work was seen; if none is expected, pass --min-kernels 0");
    for (size_t i = 0; i < report->region_count; i++)
        if (report->regions[i].verdict == VERDICT_PASS)
            report->regions[i].verdict = VERDICT_INCONCLUSIVE;
}

static void suggest_tightening(struct survey *survey, const struct budget_entry *entry,
                               const struct entry_use *use)
{
    struct report *report = survey->judging.report;
    struct finding *finding = NULL;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        int64_t limit = entry->settings.max[kind];
        if (limit == NO_LIMIT || use->max.of[kind] >= (uint64_t)limit)
            continue;
        if (!finding) {
            finding = report_add_finding(report, &report->warnings, "tighten",
                                         "under its budget; --update tightens the limits");
            finding->region = report_strdup(report, entry->name);
        }
        report_add_detail(report, finding, "%s: %" PRIu64 ", where the budget allows %" PRId64,
                          count_name(kind), use->max.of[kind], limit);
    }
}

static void warn_of_budget(struct survey *survey)
{
    struct report *report = survey->judging.report;
    const struct budget *budget = survey->judging.policy->budget;
    if (survey->unbudgeted_count > MOST_DETAILS)
        report_add_detail(report, &report->warnings.items[survey->unbudgeted], "and %zu more",
                          survey->unbudgeted_count - MOST_DETAILS);
    for (size_t i = 0;
         survey->judged_work && program_ended_well(&report->program) && i < budget->entry_count;
         i++)
        if (survey->uses[i].region && !survey->uses[i].in_question)
            suggest_tightening(survey, &budget->entries[i], &survey->uses[i]);

    bool same_gpu = !budget->gpu || !report->device_count;
    for (size_t i = 0; !same_gpu && i < report->device_count; i++)
        same_gpu = strcmp(report->devices[i].name, budget->gpu) == 0;
    if (!same_gpu)
        report_add_finding(
            report, &report->warnings, "other-gpu",
            "the budget was recorded on %s, and this ran on %s; libraries may pick other kernels",
            budget->gpu, report->devices[0].name);
}

static void warn_of_run(struct report *report, const struct policy *policy)
{
    const struct loop *loop = &report->outside.loop;
    bool program_judged =
        report->judged_program_instead || policy_rule(policy, PROGRAM_REGION).selected;
    if (loop_is_loop(loop) && !program_judged &&
        policy->flags.loop_threshold != LOOP_THRESHOLD_OFF) {
        struct finding *finding =
            report_add_finding(report, &report->warnings, "loop-outside",
                               "a loop of small launches outside all regions (%" PRIu64
                               " of %" PRIu64 " operations) is not judged",
                               loop->repeated, loop->operations);
        finding->site = loop_site(&report->outside);
        finding->rank = report->outside.loop_rank;
    }
    if (report->threads_overlap)
        report_add_finding(report, &report->warnings, "threads-overlap",
                           "visits of different threads overlap, and each counts the work of all; "
                           "--scope thread counts them apart");
}

static void explain_failed_program(struct report *report)
{
    const struct program *program = &report->program;
    struct finding *finding;
    if (program->timed_out)
        finding = report_add_finding(report, &report->reasons, "timeout",
                                     "the program ran past --timeout and was ended");
    else if (program->signal)
        finding = report_add_finding(report, &report->reasons, "program-failed",
                                     "the program was killed by signal %d (%s)", program->signal,
                                     strsignal(program->signal));
    else
        finding = report_add_finding(report, &report->reasons, "program-failed",
                                     "the program exited with status %d", program->exit_code);
    if (program->has_rank)
        finding->rank = program->rank;
}

static void copy_findings(struct report *report, struct findings *to, const struct findings *from)
{
    for (size_t i = 0; i < from->count; i++)
        report_copy_finding(report, to, &from->items[i]);
}

static void conclude(struct judging *judging)
{
    struct report *report = judging->report;
    bool ended_well = program_ended_well(&report->program);
    if (!ended_well)
        explain_failed_program(report);
    copy_findings(report, &report->reasons, &judging->failures);
    copy_findings(report, &report->reasons, &report->doubts);
    copy_findings(report, &report->reasons, &judging->doubts);
    if (!ended_well)
        report->verdict = VERDICT_PROGRAM_FAILED;
    else if (judging->failures.count)
        report->verdict = VERDICT_FAIL;
    else
        report->verdict = report->reasons.count ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}

void verdict_judge(struct report *report, const struct policy *policy)
{
    struct policy *previous = report->policy;
    report->policy = policy_retain(policy);
    policy_free(previous);
    report->reasons = report->warnings = (struct findings){0};
    copy_findings(report, &report->warnings, &report->notes);

    struct survey survey = {
        .judging = {.report = report, .policy = policy},
        .uses = must_calloc(policy->budget ? policy->budget->entry_count : 0, sizeof *survey.uses),
        .minimum_given = policy->flags.min_kernels != NO_LIMIT,
    };
    for (size_t i = 0; i < report->growth.series_count; i++)
        index_add_text(&survey.series, report->growth.series[i].region);
    judge_regions(&survey);
    require_matches(&survey);
    require_work(&survey);
    if (policy->budget)
        warn_of_budget(&survey);
    warn_of_run(report, policy);
    conclude(&survey.judging);
    index_clear(&survey.series);
    free(survey.uses);
}
