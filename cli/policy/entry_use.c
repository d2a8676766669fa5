#include "policy/entry_use.h"

struct region region_outside_compilers(const struct region *region)
{
    struct region seen = *region;
    seen.max = *region_max_outside_compilers(region);
    seen.max_syncs_judged = smaller_of(seen.max_syncs_judged, seen.max.of[COUNT_SYNCS]);
    return seen;
}

static uint64_t work_total(const struct work *work, enum count_kind kind)
{
    if (!work_counts_as(work, kind))
        return 0;
    return count_table[kind].unit == UNIT_BYTES ? work->size_total : work->count;
}

uint64_t entry_counts_work(const struct budget_entry *entry, const struct work *work,
                           enum count_kind kind)
{
    return entry_allows(entry, work, kind) ? 0 : work_total(work, kind);
}

static uint64_t count_loops(const struct places *places, const struct region *visits)
{
    AUTO_INDEX struct index loops = {0};
    ARRAY_EACH (const struct path, path, visits->paths, visits->path_count) {
        const struct stack *stack = stack_numbered(places, path->stack);
        for (const struct stack *loop = stack ? stack->loop : NULL; loop; loop = loop->loop)
            index_add_number(&loops, loop->number);
    }
    return loops.count;
}

static void add_to_run(struct entry_use *use, const struct budget_entry *entry,
                       const struct report *report, const struct region *region)
{
    struct recorded *run = &use->run;
    const struct region *steady = region->steady;
    run->visits = saturating_add(run->visits, saturating_add(region->visits, region->skipped));
    run->tuned = saturating_add(run->tuned, region->history.tuned);
    run->ranks = report->rank_count > 1 ? report->rank_count : 0;
    run->loops = larger_of(run->loops, count_loops(&report->places, region_after_warm_up(region)));
    if (!steady)
        return;
    run->steady_visits = saturating_add(run->steady_visits, steady->visits);
    ARRAY_EACH (const struct work, work, steady->work, steady->work_count)
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            run->total.of[kind] =
                saturating_add(run->total.of[kind], entry_counts_work(entry, work, kind));
    ARRAY_EACH (const struct visit_size, size, region->history.sizes, region->history.size_count)
        history_add_size(&use->history, report->memory, *size);
}

static void raise_to(struct counts *max, const struct region *visits)
{
    for (int kind = 0; visits && kind < COUNT_KINDS; kind++)
        max->of[kind] = larger_of(max->of[kind], region_judged_max(visits, kind));
}

struct entry_use *entry_uses(const struct budget *budget, const struct report *report)
{
    struct entry_use *uses = arena_alloc(report->memory, budget->entry_count, sizeof *uses);
    ARRAY_EACH (struct region, region, report->regions, report->region_count) {
        const struct budget_entry *entry = budget_find(budget, region->name);
        if (!entry || region->verdict == VERDICT_NOT_JUDGED || !region->visits)
            continue;
        struct entry_use *use = &uses[entry - budget->entries];
        struct region seen = region_outside_compilers(region);
        raise_to(&use->max, &seen);
        raise_to(&use->steady_max, region->steady);
        use->min_kernels =
            use->count ? smaller_of(use->min_kernels, region->min_kernels) : region->min_kernels;
        use->lower_bound |= region->lower_bound;
        use->compiled |= region->compiled;
        use->in_question |= region->verdict != VERDICT_PASS;
        add_to_run(use, entry, report, region);
        *ARENA_APPEND(report->memory, use->regions, use->count) = region;
    }
    return uses;
}

struct counts rest_outside_tuning(const struct region *rest)
{
    AUTO_INDEX struct index tuning = {0};
    ARRAY_EACH (const struct work, work, rest->work, rest->work_count)
        if (is_timing_wait(work) && work->indirect && work->count >= TUNING_WAITS)
            index_add_number(&tuning, (uintptr_t)work->site);
    struct counts counts = {0};
    for (size_t i = 0; tuning.count && i < rest->work_count; i++) {
        bool is_outside = index_find_number(&tuning, (uintptr_t)rest->work[i].site) == NOT_INDEXED;
        for (int kind = 0; is_outside && kind < COUNT_KINDS; kind++)
            counts.of[kind] = saturating_add(counts.of[kind], work_total(&rest->work[i], kind));
    }
    return counts;
}
