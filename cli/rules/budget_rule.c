/* Whether the budget still fits the program. These are warnings; limit_rule.c holds the limits. */
#include "rules/rule.h"
#include "words/phrases.h"

#include <inttypes.h>

struct entry_use {
    struct counts max, steady_max;
    bool used, has_steady;
    bool in_question; /* one of its regions did not pass */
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
        if (limit == NO_LIMIT || most >= (uint64_t)limit || (steady && !use->has_steady))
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

static void note_use(struct entry_use *use, const struct region *region)
{
    use->used = true;
    use->has_steady |= region->steady != NULL;
    use->in_question |= region->verdict != VERDICT_PASS;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        use->max.of[kind] = larger_of(use->max.of[kind], region_judged_max(region, kind));
        if (region->steady)
            use->steady_max.of[kind] =
                larger_of(use->steady_max.of[kind], region_judged_max(region->steady, kind));
    }
}

static void warn_of_other_gpu(struct report *report, const struct budget *budget)
{
    bool same_gpu = !budget->gpu || !report->device_count;
    for (size_t i = 0; !same_gpu && i < report->device_count; i++)
        same_gpu = strcmp(report->devices[i].name, budget->gpu) == 0;
    if (!same_gpu)
        report_add_finding(
            report, &report->warnings, "other-gpu",
            "the budget was recorded on %s, and this ran on %s; libraries may pick other kernels",
            budget->gpu, report->devices[0].name);
}

static void judge_fit(struct judging *judging)
{
    struct report *report = judging->report;
    const struct budget *budget = judging->policy->budget;
    if (!budget)
        return;
    AUTO_FREE struct entry_use *uses = must_calloc(budget->entry_count, sizeof *uses);
    struct finding *unlisted = NULL;
    size_t unlisted_count = 0;
    bool any_work = false;
    for (size_t i = 0; i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        if (region->verdict == VERDICT_NOT_JUDGED)
            continue;
        any_work |= counts_hold_work(&region->total);
        const struct budget_entry *entry = budget_find(budget, region->name);
        if (entry) {
            note_use(&uses[entry - budget->entries], region);
            continue;
        }
        if (!unlisted)
            unlisted =
                report_add_finding(report, &report->warnings, "no-budget-entry",
                                   "the budget has no entry for these regions; --update adds them");
        if (++unlisted_count <= MOST_DETAILS)
            report_add_detail(report, unlisted, "%s", region->name);
    }
    if (unlisted_count > MOST_DETAILS)
        report_add_detail(report, unlisted, "and %zu more", unlisted_count - MOST_DETAILS);
    for (size_t i = 0; any_work && program_ended_well(&report->program) && i < budget->entry_count;
         i++)
        if (uses[i].used && !uses[i].in_question)
            suggest_tightening(report, &budget->entries[i], &uses[i]);
    warn_of_other_gpu(report, budget);
}

const struct rule budget_rule = {.judge_run = judge_fit};
