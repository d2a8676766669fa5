#include "commands/update.h"

#include "commands/budget_file.h"
#include "commands/ranks.h"
#include "findings/verdict.h"
#include "rules/loop_rule.h"
#include "util/array.h"
#include "words/phrases.h"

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

/* Another run may have added entries for regions that only it has. */
static void excuse_new_entries(struct budget *budget, const struct budget *loaded)
{
    for (size_t i = 0; i < budget->entry_count; i++)
        budget->entries[i].excused = !budget_named(loaded, budget->entries[i].name);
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

bool update_budget(const char *path, struct report *report, bool whole_job)
{
    struct held_budget held = budget_file_hold(path, report->policy->budget);
    excuse_new_entries(held.budget, report->policy->budget);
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
    if (whole_job)
        ranks_require_for_minimum(report, policy);
    verdict_judge(report, policy);
    bool passed = report->verdict == VERDICT_PASS;
    if (passed) {
        budget_file_write(&held);
        warn_of_recorded_loops(policy, report);
        for (size_t i = 0; i < report->region_count; i++)
            if (report->regions[i].verdict != VERDICT_NOT_JUDGED)
                warn_if_counts_vary(report, &report->regions[i]);
    }
    budget_file_release(&held);
    return passed;
}
