/* From a judged report to the budget, the outputs and the exit status. */
#include "commands/budget_file.h"
#include "commands/commands.h"
#include "findings/verdict.h"
#include "rules/loops.h"
#include "util/array.h"
#include "util/escape.h"
#include "words/phrases.h"

/* A rank that never used CUDA cannot meet a minimum, yet leaves no visit to fail it. So where a
 * minimum applies, and gpuflight is not itself one rank of many, a missing rank is a doubt. */
static void require_ranks_for_minimum(struct report *report, const struct policy *policy)
{
    size_t known = report->doubts.count;
    bool has_minimum = false;
    for (size_t i = 0; i < report->region_count && !has_minimum; i++)
        has_minimum = policy_terms(policy, report->regions[i].name).min_kernels > 0;
    if (has_minimum && report->launcher.rank == NO_RANK)
        report_require_all_ranks(report);
    if (report->doubts.count > known)
        report->doubts.items[known].message = report_format(
            report,
            "only %zu of %d ranks used the GPU here, so the others may be under the "
            "minimum; if they ran elsewhere, merge the reports with 'gpuflight report'",
            report->rank_count, report->world_size);
}

/* A maximum overrides the loop rule, so a budget recorded over a loop would hide it for good. */
static void warn_of_recorded_loops(const struct policy *policy, struct report *report)
{
    ARRAY_EACH (const struct region, region, report->regions, report->region_count) {
        if (region->verdict == VERDICT_NOT_JUDGED ||
            policy->flags.loop_threshold == LOOP_THRESHOLD_OFF)
            continue;
        enum loop_rule rule = policy_loop_rule(policy, budget_find(policy->budget, region->name));
        struct finding *finding = loop_rule_find(report, &report->warnings, region, rule,
                                                 "loop-in-budget", "the budget now accepts %s");
        if (finding)
            finding->region = region->name;
    }
}

static void warn_if_counts_vary(struct report *report, const struct region *region)
{
    const struct region *steady = region->steady;
    const char *list = NULL;
    for (int kind = 0; steady && kind < COUNT_KINDS; kind++) {
        uint64_t least = steady->min.of[kind], most = steady->max.of[kind];
        bool repeats_launches = kind == COUNT_KERNELS && least == steady->min.of[COUNT_LAUNCHES] &&
                                most == steady->max.of[COUNT_LAUNCHES];
        if (least < most && count_table[kind].unit != UNIT_BYTES && !repeats_launches)
            list = phrase_join(report->memory, list, ", ",
                               report_format(report, "%s %s", count_name(kind),
                                             phrase_range(report->memory, least, most)));
    }
    if (list)
        report_add_finding(report, &report->warnings, "counts-vary",
                           "counts vary from visit to visit (%s), and each maximum is the most "
                           "seen; if they follow random data, fix its seed, or raise the maxima",
                           list)
            ->region = region->name;
    if (region->history.tuned)
        report_add_finding(
            report, &report->warnings, "counts-vary",
            "launches and waits vary in %s that tuned or compiled; like warm-up, "
            "that sets no limit for the others",
            phrase_amount(report->memory, region->history.tuned, "later visit", "later visits"))
            ->region = region->name;
}

/* The name of a region that the file now wants counted in another way, or NULL. */
static const char *counted_otherwise(const struct report *report, const struct policy *before,
                                     const struct policy *now)
{
    ARRAY_EACH (const struct region, region, report->regions, report->region_count) {
        struct terms old = policy_terms(before, region->name);
        struct terms new = policy_terms(now, region->name);
        if (new.selected &&
            (old.skip != new.skip || old.scope != new.scope ||
             policy_folding(&old).allow_digest != policy_folding(&new).allow_digest))
            return region->name;
    }
    return NULL;
}

/* Refreshes the file as it is now, and judges the report by the result. Only if that passes is the
 * file written, and the result true. */
static bool update_budget(const struct options *options, struct report *report)
{
    struct held_budget held = budget_file_hold(options->budget_path, report->policy->budget);
    struct policy *policy = arena_copy(report->memory, report->policy, 1, sizeof *policy);
    policy->budget = held.budget;
    const char *stale = counted_otherwise(report, report->policy, policy);
    if (stale)
        report_add_finding(report, &report->doubts, "budget-changed",
                           "its skip, scope or an allow-list changed in the budget during the run; "
                           "run again")
            ->region = stale;
    verdict_judge(report, policy);
    budget_update(policy, report);
    if (options->command->id != FOR_REPORT)
        require_ranks_for_minimum(report, policy);
    verdict_judge(report, policy);
    bool passed = report->verdict == VERDICT_PASS;
    budget_file_release(&held, passed);
    if (passed)
        warn_of_recorded_loops(policy, report);
    for (size_t i = 0; passed && i < report->region_count; i++)
        if (report->regions[i].verdict != VERDICT_NOT_JUDGED)
            warn_if_counts_vary(report, &report->regions[i]);
    return passed;
}

static int exit_status(const struct options *options, const struct report *report)
{
    const struct program *program = &report->program;
    if (!options->report_only)
        return (int)report->verdict;
    if (program->timed_out)
        return VERDICT_PROGRAM_FAILED;
    if (program->stopped)
        return 0;
    return program->signal ? 128 + program->signal : program->exit_code;
}

int finish_command(struct options *options, struct report *report)
{
    bool updated = options->update && update_budget(options, report);
    FILE *text = outputs_write(report);
    if (options->update)
        escape_between(text, escape_terminal,
                       updated ? "\nWrote the budget "
                               : "\nOnly a run that passes updates the budget. Left as it was: ",
                       options->budget_path, "\n");
    int status = exit_status(options, report);
    observe_repeat_ctrl_c(&report->program);
    report_free(report);
    return status;
}

int finish_run(struct options *options, struct report *report)
{
    require_ranks_for_minimum(report, options->policy);
    verdict_judge(report, options->policy);
    return finish_command(options, report);
}
