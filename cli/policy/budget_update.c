/* Makes a budget fit a run. */
#include "policy/entry_use.h"

enum {
    /* A warm-up with this many more launches than later visits may be timing kernels. */
    TUNING_LAUNCHES = 16,
    /* On a GPU that is shared, far fewer launches fit into the same time. */
    TUNING_HEADROOM = 32
};

struct update {
    struct settings *settings;
    const struct entry_use *use;
    bool is_partial; /* the entry may cover regions that --region left out */
    bool only_rises; /* for that reason, or as other ranks or writers have a say */
};

static uint64_t timing_waits(const struct region *visits, bool by_library)
{
    uint64_t waits = 0;
    ARRAY_EACH (const struct work, work, visits->work, visits->work_count)
        if (is_timing_wait(work) && work->indirect == by_library)
            waits = saturating_add(waits, work->max_per_visit);
    return waits;
}

static bool warm_up_times_kernels(const struct region *region, bool by_library)
{
    const struct region *steady = region->steady;
    return steady &&
           region->max.of[COUNT_LAUNCHES] > steady->max.of[COUNT_LAUNCHES] + TUNING_LAUNCHES &&
           timing_waits(region, by_library) >= timing_waits(steady, by_library) + TUNING_WAITS &&
           (by_library || region->max.of[COUNT_BUILDS] > steady->max.of[COUNT_BUILDS]);
}

/* A power of two, so that it seldom changes from one update to the next. */
static uint64_t with_headroom(uint64_t count)
{
    uint64_t limit = 1;
    while (limit / TUNING_HEADROOM < count && limit <= INT64_MAX / 2)
        limit *= 2;
    return larger_of(limit, count);
}

/* A library tries a fixed list of kernels, and a compiler's work is not counted, though it leaves
 * other memory and modules behind. The program's own tuner may run each kernel for a set time. */
static uint64_t warm_up_limit(const struct entry_use *use, enum count_kind kind)
{
    uint64_t most = use->max.of[kind];
    if (use->compiled && count_is_upkeep(kind))
        return budget_loose_limit(kind, most);
    for (size_t i = 0; !use->compiled && most > use->steady_max.of[kind] && i < use->count; i++)
        if (warm_up_times_kernels(use->regions[i], false))
            return with_headroom(most);
    for (size_t i = 0; most > use->steady_max.of[kind] && i < use->count; i++)
        if (warm_up_times_kernels(use->regions[i], true))
            return budget_loose_limit(kind, most);
    return most;
}

/* Bytes that differ from visit to visit follow the data. Their total is limited all the same. */
static bool is_steady(const struct entry_use *use, enum count_kind kind)
{
    for (size_t i = 0; count_table[kind].unit == UNIT_BYTES && i < use->count; i++) {
        const struct region *later = region_after_warm_up(use->regions[i]);
        if (later->min.of[kind] != later->max.of[kind])
            return false;
    }
    return true;
}

static bool has_maxima(const struct settings *settings)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (settings->max[kind] != NO_LIMIT || settings->steady_max[kind] != NO_LIMIT)
            return true;
    return false;
}

static int64_t refreshed(const struct update *update, int64_t limit, uint64_t count)
{
    return update->only_rises && limit > (int64_t)count ? limit : (int64_t)count;
}

/* Without `fill`, only a count that has a maximum gets one: the user took the others out. */
static void refresh_maximum(const struct update *update, enum count_kind kind, bool fill)
{
    const struct entry_use *use = update->use;
    int64_t *max = &update->settings->max[kind], *steady_max = &update->settings->steady_max[kind];
    /* With no maximum of their own, this also held the visits after warm-up. */
    int64_t old_max = *max;
    bool steady = is_steady(use, kind), exact = !use->lower_bound || !count_has(kind, IN_GRAPHS);
    if (old_max != NO_LIMIT || (fill && steady && exact))
        *max = refreshed(update, old_max, warm_up_limit(use, kind));
    if (!use->run.steady_visits || (*steady_max == NO_LIMIT && (*max == NO_LIMIT || !steady)))
        return;
    *steady_max = refreshed(update, *steady_max == NO_LIMIT ? old_max : *steady_max,
                            use->steady_max.of[kind]);
    if (*max != NO_LIMIT && *steady_max >= *max)
        *steady_max = NO_LIMIT;
}

/* The minimum guards against a fall back to the CPU. Set to the count itself, it would fail every
 * improvement; lowered to 0, it would accept that very fall. */
static void refresh_minimum(const struct update *update)
{
    int64_t *minimum = &update->settings->min_kernels, fewest = (int64_t)update->use->min_kernels;
    if (fewest && *minimum == NO_LIMIT && !update->is_partial)
        *minimum = 1;
    else if (fewest && *minimum > fewest)
        *minimum = fewest;
}

/* The counts hold only for the skip and scope that they were taken with. */
static void record_flags(const struct policy *policy, struct budget_entry *entry)
{
    struct settings settings = policy->defaults, flags = policy->flags;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        flags.max[kind] = NO_LIMIT;
    settings_overlay(&settings, &entry->settings);
    settings_overlay(&settings, &flags);
    entry->settings = settings;
}

static void refresh_entry(struct budget *budget, const struct report *report,
                          struct budget_entry *entry, const struct update *update)
{
    const struct entry_use *use = update->use;
    const struct settings before = entry->settings;
    bool fill = !has_maxima(&before);
    for (int kind = 0; kind < COUNT_KINDS && !(fill && update->is_partial); kind++)
        if (use->max.of[kind] != COUNT_UNKNOWN)
            refresh_maximum(update, kind, fill);
    refresh_minimum(update);
    if (update->only_rises && settings_have_same_maxima(&before, &entry->settings))
        return;
    entry->baseline = baseline_record(budget->memory, report, use->regions, use->count);
    if (update->is_partial)
        return;
    struct counts total = entry->recorded.total;
    entry->recorded = use->run;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (total.of[kind] == COUNT_UNKNOWN)
            entry->recorded.total.of[kind] = COUNT_UNKNOWN;
    ARRAY_EACH (const struct visit_size, size, use->history.sizes, use->history.size_count)
        *ARENA_APPEND(budget->memory, entry->recorded.sizes, entry->recorded.size_count) =
            size->launches;
}

static void refresh_rest(struct budget *budget, struct report *report, bool only_rises)
{
    struct budget_rest *rest = budget->rest;
    if (!rest)
        rest = budget->rest = arena_alloc(budget->memory, 1, sizeof *rest);
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (rest->total.of[kind] != COUNT_UNKNOWN)
            rest->total.of[kind] =
                larger_of(report->rest.total.of[kind], only_rises ? rest->total.of[kind] : 0);
    rest->outside_tuning = only_rises ? (struct counts){0} : rest_outside_tuning(&report->rest);
    rest->stopped_early = report->program.stopped_after;
    rest->baseline = baseline_record(budget->memory, report, &(struct region *){&report->rest}, 1);
}

/* A region of which nothing was judged needs one if the gate passes only with the flag that saw to
 * that. */
static bool needs_entry(const struct policy *policy, const struct report *report,
                        const struct region *region)
{
    if (region->visits)
        return region->verdict != VERDICT_NOT_JUDGED;
    if (region_is_program(region))
        return report->judged_program_instead && policy->flags.min_kernels == 0;
    return region->skipped && policy_terms(policy, region->name).selected;
}

static void add_missing_entries(const struct policy *policy, const struct report *report)
{
    struct budget *budget = policy->budget;
    ARRAY_EACH (const struct region, region, report->regions, report->region_count) {
        if (!needs_entry(policy, report, region) || budget_find(budget, region->name))
            continue;
        struct budget_entry entry = {NO_SETTINGS, arena_strdup(budget->memory, region->name),
                                     .optional = !region->visits};
        entry.literal = budget_entry_is_glob(&entry);
        record_flags(policy, budget_add(budget, &entry));
    }
    budget_index(budget);
}

/* A budget's counts hold only for the visits that they were taken from. So it remembers how the
 * program was cut into visits, and a gate needs no flag but --budget. */
static void record_cuts(struct budget *budget, const struct report *report)
{
    struct cuts *cuts = &budget->cuts;
    const struct stack *loop = stack_numbered(&report->places, report->steps.stack);
    cuts_adopt_globs(cuts, budget->memory, &report->cuts);
    if (report->steps.judged && loop && loop->frame->site) {
        cuts->loop = loop_name_of(budget->memory, loop->frame, report->steps.nth);
        cuts->step_kernel = NULL;
        /* A loop with no name, as in a stripped program, has to be found again. */
        cuts->steps = !loop_name_is_given(&cuts->loop);
    } else if (report->cuts.step_kernel) {
        cuts->loop = (struct loop_name){0};
        cuts->steps = false;
    }
    if (report->pinned_sms)
        budget->sms = report->pinned_sms;
}

void budget_update(const struct policy *policy, struct report *report)
{
    struct budget *budget = policy->budget;
    add_missing_entries(policy, report);
    const struct entry_use *uses = entry_uses(budget, report);
    bool lacks_ranks = report->rank_count < (size_t)report->world_size;
    bool is_shared = lacks_ranks; /* with other runs, whose rest must pass too */
    for (size_t i = 0; i < budget->entry_count; i++) {
        struct budget_entry *entry = &budget->entries[i];
        is_shared |= entry->contested || (!uses[i].count && entry->recorded.visits);
        if (!uses[i].count)
            continue;
        bool is_partial = policy_narrows(policy, entry);
        record_flags(policy, entry);
        refresh_entry(budget, report, entry,
                      &(struct update){&entry->settings, &uses[i], is_partial,
                                       is_partial || entry->contested || lacks_ranks});
    }
    if (policy_judges_rest(policy, report) && report->rest.visits)
        refresh_rest(budget, report, is_shared);
    record_cuts(budget, report);
    if (report->device_count)
        budget->gpu = arena_strdup(budget->memory, report->devices[0].name);
}
