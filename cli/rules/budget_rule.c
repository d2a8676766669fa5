/* Whether the budget still fits the program. These are warnings; limit_rule.c holds the limits. */
#include "policy/entry_use.h"
#include "rules/regression.h"
#include "rules/rule.h"
#include "words/phrases.h"

enum {
    SAME_NUMBER_WITHIN = 10 /* a tenth */
};

static void suggest_tightening(struct report *report, const struct budget_entry *entry,
                               const struct entry_use *use)
{
    struct finding *finding = NULL;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        /* Beside a steady maximum, the other is for a warm-up, which a warm cache shortens. */
        bool steady = entry->settings.steady_max[kind] != NO_LIMIT;
        int64_t limit = steady ? entry->settings.steady_max[kind] : entry->settings.max[kind];
        uint64_t most = steady ? use->steady_max.of[kind] : use->max.of[kind];
        if (limit == NO_LIMIT || most >= (uint64_t)limit ||
            (steady ? !use->run.steady_visits : use->compiled && count_is_upkeep(kind)))
            continue;
        if (!finding) {
            finding = report_add_finding(report, &report->warnings, "tighten",
                                         "under its budget; --update tightens the limits");
            finding->region = report_strdup(report, entry->name);
        }
        report_add_detail(report, finding, "%s: %s%s, where the budget allows %s", count_name(kind),
                          phrase_count(report->memory, kind, most), steady ? " after warm-up" : "",
                          phrase_count(report->memory, kind, (uint64_t)limit));
    }
}

/* Counts cannot tell a slower kernel from a faster one, as when TF32 is switched off. */
static bool warn_of_other_kernels(struct judging *judging, const struct budget_entry *entry,
                                  const struct region *region)
{
    struct breach steady = breach_after_warm_up(judging->report, region, entry);
    struct kernel_change change = regression_compare_kernels(&steady);
    uint64_t fewer = smaller_of(change.before, change.now);
    /* A product may be split into two kernels, or no longer be. */
    if (!change.gone || !change.added ||
        larger_of(change.before, change.now) - fewer > fewer / SAME_NUMBER_WITHIN)
        return false;
    struct finding *finding = judging_warn(
        judging, "kernels-changed", region,
        "about as many kernels as the budget recorded, but other ones, which may be slower");
    regression_list(finding, &steady, COUNT_KERNELS);
    return true;
}

static bool is_other_gpu(const struct report *report, const struct budget *budget)
{
    ARRAY_EACH (const struct device, device, report->devices, report->device_count)
        if (budget->gpu && strcmp(device->name, budget->gpu) == 0)
            return false;
    return budget->gpu && report->device_count;
}

/* Gives whether any judged region held GPU work. */
static bool warn_of_unlisted(struct report *report, const struct budget *budget)
{
    struct finding *unlisted = NULL;
    size_t count = 0;
    bool any_work = false;
    ARRAY_EACH (const struct region, region, report->regions, report->region_count) {
        if (region->verdict == VERDICT_NOT_JUDGED)
            continue;
        any_work |= counts_hold_work(&region->total);
        if (budget_find(budget, region->name) ||
            (region_is_program(region) && cuts_are_given(&budget->cuts)))
            continue;
        if (!unlisted)
            unlisted =
                report_add_finding(report, &report->warnings, "no-budget-entry",
                                   "the budget has no entry for these regions; --update adds them");
        if (++count <= MOST_DETAILS)
            report_add_detail(report, unlisted, "%s", region->name);
    }
    if (count > MOST_DETAILS)
        report_add_detail(report, unlisted, "and %zu more", count - MOST_DETAILS);
    return any_work;
}

void judge_fit(struct judging *judging)
{
    struct report *report = judging->report;
    const struct budget *budget = judging->policy->budget;
    if (!budget)
        return;
    bool ran_well = warn_of_unlisted(report, budget) && program_ended_well(&report->program);
    bool other_gpu = is_other_gpu(report, budget);
    const struct entry_use *uses = entry_uses(budget, report);
    for (size_t i = 0; ran_well && i < budget->entry_count; i++) {
        const struct budget_entry *entry = &budget->entries[i];
        if (uses[i].count && !uses[i].in_question &&
            (other_gpu || uses[i].count > 1 ||
             !warn_of_other_kernels(judging, entry, uses[i].regions[0])))
            suggest_tightening(report, entry, &uses[i]);
    }
    if (other_gpu)
        report_add_finding(
            report, &report->warnings, "other-gpu",
            "the budget was recorded on %s, and this ran on %s; libraries may pick other kernels",
            budget->gpu, report->devices[0].name);
}
