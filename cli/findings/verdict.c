#include "findings/verdict.h"

#include "findings/allow.h"
#include "model/work.h"
#include "rules/loops.h"
#include "util/memory.h"

#include <string.h>

/* What the pass over the regions learns about the whole. */
struct survey {
    struct judging judging;
    bool *entries_used; /* for each entry of the budget */
    bool judged_any, judged_work, skipped_work, minimum_given;
};

/* In the order of their findings. */
static region_rule *const region_rules[] = {judge_limits,     judge_loops,  judge_growth,
                                            doubt_unfinished, warn_of_work, warn_if_launch_bound,
                                            judge_time,       judge_advice};
static run_rule *const run_rules[] = {judge_incidents, judge_whole_run, judge_fit,
                                      warn_of_outside, warn_of_overlap, warn_of_shapes};

static bool marked_regions_hold_work(const struct report *report)
{
    ARRAY_EACH (const struct region, region, report->regions, report->region_count)
        if (!region_is_program(region) &&
            (counts_hold_work(&region->total) || region->skipped_work))
            return true;
    return false;
}

/* A program that never touched the GPU has no visit, yet that is just what a minimum is for. */
static bool is_idle_program(const struct report *report, const struct region *region,
                            const struct terms *terms)
{
    return region_is_program(region) && !region->visits && !region->skipped &&
           terms->min_kernels > 0 && program_ended_well(&report->program);
}

/* Of the failures and doubts from these positions on. */
static void accept_allowed(struct judging *judging, size_t failures, size_t doubts)
{
    for (size_t i = failures; i < judging->failures.count; i++)
        judging->failures.items[i].fails = true;
    allow_accept(judging->report, &judging->failures, failures);
    allow_accept(judging->report, &judging->doubts, doubts);
}

static void judge_region(struct survey *survey, struct region *region, const struct terms *terms)
{
    struct judging *judging = &survey->judging;
    size_t failures = judging->failures.count, doubts = judging->doubts.count;
    for (size_t i = 0; i < COUNT_OF(region_rules); i++)
        region_rules[i](judging, region, terms);
    accept_allowed(judging, failures, doubts);

    if (judging->failures.count > failures)
        region->verdict = VERDICT_FAIL;
    else if (judging->doubts.count > doubts || judging->report->doubts.count)
        region->verdict = VERDICT_INCONCLUSIVE;
    else
        region->verdict = VERDICT_PASS;
    survey->judged_any = true;
    survey->judged_work |= counts_hold_work(&region->total);
    if (terms->entry)
        survey->entries_used[terms->entry - judging->policy->budget->entries] = true;
}

static void judge_regions(struct survey *survey)
{
    struct report *report = survey->judging.report;
    const struct policy *policy = survey->judging.policy;
    bool stand_in = !policy->selector_count && !marked_regions_hold_work(report);
    report->judged_program_instead = false;
    ARRAY_EACH (struct region, region, report->regions, report->region_count) {
        struct terms terms = policy_terms(policy, region->name);
        region->verdict = VERDICT_NOT_JUDGED;
        region->loop_rule = LOOP_RULE_NONE;
        if (!terms.selected && !(stand_in && region_is_program(region)))
            continue;
        report->judged_program_instead |= !terms.selected;
        survey->skipped_work |= region->skipped_work;
        survey->minimum_given |= terms.min_kernels != NO_LIMIT;
        if (region->visits || is_idle_program(report, region, &terms))
            judge_region(survey, region, &terms);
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
    /* Folding has said why it found no steps. */
    if (!skipped && strcmp(pattern->name, STEP_REGION) == 0 &&
        findings_find(&report->doubts, "no-match"))
        return;
    const char *cause = "--region names it, but it did not run";
    if (skipped)
        cause = "every visit was skipped; skip fewer, or run more";
    else if (strcmp(pattern->name, STEP_REGION) == 0)
        cause = "it did not run; it needs --steps, or a --step-kernel that matches a kernel";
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

    AUTO_INDEX struct index names = {0};
    struct report *report = judging->report;
    for (size_t i = 0; i < report->region_count; i++)
        index_add_text(&names, report->regions[i].name);
    for (size_t i = 0; i < policy->budget->entry_count; i++) {
        const struct budget_entry *entry = &policy->budget->entries[i];
        if (survey->entries_used[i] || entry->optional || entry->excused ||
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
}

static void require_work(struct survey *survey)
{
    struct report *report = survey->judging.report;
    struct findings *doubts = &survey->judging.doubts;
    bool all_skipped = survey->skipped_work && !survey->judged_any;
    if (survey->judged_work || (survey->minimum_given && !all_skipped))
        return;
    /* Work that CUDA refused is why there is none. */
    if (findings_find(doubts, "cuda-error"))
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
    /* Where calls failed, the counts are not the program's, and vary with when it learnt of it. */
    bool is_dead = findings_find(&judging->doubts, "cuda-error");
    if (!is_dead)
        copy_findings(report, &report->reasons, &judging->failures);
    copy_findings(report, &report->reasons, &report->doubts);
    copy_findings(report, &report->reasons, &judging->doubts);
    for (size_t i = 0; is_dead && i < judging->failures.count; i++)
        if (strcmp(judging->failures.items[i].code, "escapes-capture") == 0)
            report_copy_finding(report, &report->reasons, &judging->failures.items[i]);
    bool escapes = findings_find(&judging->failures, "escapes-capture");
    ARRAY_EACH (struct region, region, report->regions, report->region_count)
        if (region->verdict != VERDICT_NOT_JUDGED &&
            (is_dead || (escapes && region_is_program(region))))
            region->verdict = is_dead ? VERDICT_INCONCLUSIVE : VERDICT_FAIL;
    if (!ended_well)
        report->verdict = VERDICT_PROGRAM_FAILED;
    else if (judging->failures.count && !is_dead)
        report->verdict = VERDICT_FAIL;
    else
        report->verdict = report->reasons.count ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}

void verdict_judge(struct report *report, const struct policy *policy)
{
    report->policy = policy;
    report->reasons = report->warnings = report->allowed = (struct findings){0};
    copy_findings(report, &report->warnings, &report->notes);

    struct survey survey = {
        .judging = {.report = report, .policy = policy},
        .entries_used = must_calloc(policy->budget ? policy->budget->entry_count : 0, sizeof(bool)),
        .minimum_given = policy->flags.min_kernels != NO_LIMIT,
    };
    loop_table_apply(report);
    judge_regions(&survey);
    require_matches(&survey);
    for (size_t i = 0; i < COUNT_OF(run_rules); i++)
        run_rules[i](&survey.judging);
    accept_allowed(&survey.judging, 0, 0);
    require_work(&survey);
    allow_accept(report, &report->warnings, 0);
    allow_check_comments(report);
    conclude(&survey.judging);
    free(survey.entries_used);
}
