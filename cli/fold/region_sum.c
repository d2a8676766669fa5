#include "fold/region_sum.h"

#include "rules/cycles.h"

void stretch_merge(struct stretch *stretch, const struct stretch *other, bool ruled)
{
    tally_merge(&stretch->tally, &other->tally, ruled);
    sequence_extend(&stretch->sequence, other->sequence.items, other->sequence.length);
    stretch->sequence.cut |= other->sequence.cut;
}

void stretch_clear(struct stretch *stretch)
{
    tally_clear(&stretch->tally);
    sequence_clear(&stretch->sequence);
    stretch->holds_nested = false;
}

void stretch_release(struct stretch *stretch)
{
    tally_release(&stretch->tally);
    free(stretch->sequence.items);
}

void region_sum_start(struct region_sum *sum, const char *name, struct rule rule)
{
    *sum = (struct region_sum){.rule = rule};
    sum->region = (struct region){.name = name,
                                  .loop_rank = NO_RANK,
                                  .skip = rule.skip,
                                  .scope = rule.scope,
                                  .loop_threshold = rule.loop_threshold,
                                  .bounded = rule_is_bounded(&rule),
                                  .allow_digest = policy_allow_digest(&rule),
                                  .verdict = VERDICT_NOT_JUDGED};
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        sum->region.max_rank[kind] = NO_RANK;
}

void region_sum_release(struct region_sum *sum)
{
    tally_release(&sum->work);
    free(sum->worst);
    free(sum->worst_sequence.items);
}

static bool is_allowed(const struct allow_list *list, const struct operation *operation)
{
    return list && policy_allows(list, operation_name(operation), operation_full_name(operation),
                                 operation->is.site);
}

/* Allowed work leaves the rule altogether; as mere operations it would water down a new loop. */
static bool is_ruled(const struct region_sum *sum, const struct tally_entry *entry)
{
    return entry->ruled && !is_allowed(sum->rule.allowed_repeats, entry->operation);
}

static bool repeats(const struct region_sum *sum, const struct tally_entry *entry)
{
    return entry->ruled_small && entry->operation->group->small > sum->rule.loop_threshold &&
           is_ruled(sum, entry);
}

static void keep_as_worst(struct region_sum *sum, const struct stretch *visit)
{
    sum->worst_count = visit->tally.count;
    sum->worst = must_realloc(sum->worst, sum->worst_count, sizeof *sum->worst);
    for (uint32_t i = 0; i < sum->worst_count; i++) {
        const struct tally_entry *entry = &visit->tally.entries[i];
        sum->worst[i] = (struct occurrence){entry->operation, entry->count, repeats(sum, entry)};
    }
    sequence_clear(&sum->worst_sequence);
    sequence_extend(&sum->worst_sequence, visit->sequence.items, visit->sequence.length);
    sum->worst_sequence.cut = visit->sequence.cut;
}

static void measure_loop(struct region_sum *sum, const struct stretch *visit, int rank)
{
    const struct tally_entry *entries = visit->tally.entries, *end = entries + visit->tally.count;
    struct loop found = {0}, *worst = &sum->region.loop;
    uint64_t unsized = 0;
    for (const struct tally_entry *entry = entries; entry < end; entry++) {
        if (!is_ruled(sum, entry))
            continue;
        found.operations += entry->ruled;
        if (entry->ruled_small)
            entry->operation->group->small += entry->ruled_small;
        else if (entry->operation->is.kind == WORK_KERNEL && !entry->operation->small_below)
            unsized += entry->ruled;
    }
    for (const struct tally_entry *entry = entries; entry < end; entry++)
        found.repeated += repeats(sum, entry) ? entry->ruled_small : 0;

    worst->size_unknown |= unsized > sum->rule.loop_threshold;
    worst->visits += loop_is_loop(&found);
    worst->holds_nested |= visit->holds_nested;
    if (!sum->worst || loop_is_worse(&found, worst)) {
        worst->operations = found.operations;
        worst->repeated = found.repeated;
        sum->region.loop_rank = rank;
        keep_as_worst(sum, visit);
    }
    for (const struct tally_entry *entry = entries; entry < end; entry++) {
        if (entry->ruled_small)
            entry->operation->group->small = 0;
    }
}

static uint64_t count_allowed_syncs(const struct region_sum *sum, const struct tally *tally)
{
    uint64_t allowed = 0;
    for (uint32_t i = 0; sum->rule.allowed_syncs && i < tally->count; i++) {
        const struct operation *operation = tally->entries[i].operation;
        if ((operation->is.kind == WORK_SYNC || operation->is.blocking) &&
            is_allowed(sum->rule.allowed_syncs, operation))
            allowed += tally->entries[i].count;
    }
    return allowed;
}

void region_sum_add(struct region_sum *sum, const struct stretch *visit, bool finished, int rank)
{
    struct region *region = &sum->region;
    struct counts counts = {0};
    tally_count(&visit->tally, &counts);

    bool first_finished = region->visits == region->unfinished;
    if (finished && (first_finished || counts.of[COUNT_KERNELS] < region->min_kernels)) {
        region->min_kernels = counts.of[COUNT_KERNELS];
        region->has_min_rank = rank != NO_RANK;
        region->min_rank = rank;
    }
    region->visits++;
    region->unfinished += !finished;
    if (!visit->tally.count)
        return;

    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        region->total.of[kind] += counts.of[kind];
        if (counts.of[kind] > region->max.of[kind]) {
            region->max.of[kind] = counts.of[kind];
            region->max_rank[kind] = rank;
        }
    }
    uint64_t syncs = counts.of[COUNT_SYNCS] - count_allowed_syncs(sum, &visit->tally);
    if (syncs > region->max_syncs_judged)
        region->max_syncs_judged = syncs;
    region->lower_bound |= visit->tally.lower_bound;
    tally_merge(&sum->work, &visit->tally, false);
    measure_loop(sum, visit, rank);
}

void region_sum_skip(struct region_sum *sum, const struct stretch *visit)
{
    struct counts counts = {0};
    tally_count(&visit->tally, &counts);
    sum->region.skipped++;
    sum->region.skipped_work |= counts_hold_work(&counts);
}

static struct work work_of(const struct tally_entry *entry)
{
    const struct operation *operation = entry->operation;
    struct work work = {.kind = (enum work_kind)operation->is.kind,
                        .in_graph = operation->is.in_graph,
                        .blocking = operation->is.blocking,
                        .name = operation_name(operation),
                        .full_name = operation_full_name(operation),
                        .site = operation->is.site,
                        .count = entry->count,
                        .max_per_visit = entry->max_per_visit,
                        .size_min = entry->size_min,
                        .size_max = entry->size_max,
                        .size_total = entry->size_total,
                        .gpu_ns = entry->gpu_ns};
    if (work.kind == WORK_COPY)
        work.direction = (enum direction)operation->is.detail;
    if (operation->is.kernel) {
        const struct kernel_shape *shape = &operation->is.kernel->is.shape;
        work.geometry = (struct geometry){.shared_bytes = shape->shared_bytes,
                                          .sms = shape->sms,
                                          .blocks_per_sm = shape->blocks_per_sm,
                                          .warps_per_sm = shape->warps_per_sm};
        memcpy(work.geometry.grid, entry->grid, sizeof entry->grid);
        memcpy(work.geometry.block, shape->block, sizeof shape->block);
    }
    return work;
}

static int highest_count_first(const void *left, const void *right, void *entries)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct tally_entry *entry = entries;
    if (entry[a].count != entry[b].count)
        return entry[a].count > entry[b].count ? -1 : 1;
    return a < b ? -1 : 1;
}

struct region region_sum_export(const struct region_sum *sum, struct report *report)
{
    struct region region = sum->region;
    const struct tally *tally = &sum->work;
    if (!tally->count)
        return region;

    AUTO_FREE uint32_t *order = must_calloc(tally->count, sizeof *order);
    AUTO_FREE uint32_t *place = must_calloc(tally->count, sizeof *place);
    for (uint32_t i = 0; i < tally->count; i++)
        order[i] = i;
    qsort_r(order, tally->count, sizeof *order, highest_count_first, tally->entries);
    region.work_count = tally->count;
    region.work = report_alloc(report, tally->count, sizeof *region.work);
    for (uint32_t i = 0; i < tally->count; i++) {
        region.work[i] = work_of(&tally->entries[order[i]]);
        place[order[i]] = i;
    }

    struct loop *loop = &region.loop;
    loop->sequence_length = sum->worst_sequence.length;
    loop->sequence_cut = sum->worst_sequence.cut;
    loop->sequence = report_alloc(report, loop->sequence_length, sizeof *loop->sequence);
    for (size_t i = 0; i < loop->sequence_length; i++)
        loop->sequence[i] = place[tally_find(tally, sum->worst_sequence.items[i]) - tally->entries];

    AUTO_FREE struct cycle_member *members = must_calloc(sum->worst_count, sizeof *members);
    size_t member_count = 0;
    for (uint32_t i = 0; i < sum->worst_count; i++) {
        const struct occurrence *worst = &sum->worst[i];
        if (!worst->operation->is.in_graph)
            members[member_count++] =
                (struct cycle_member){place[tally_find(tally, worst->operation) - tally->entries],
                                      worst->count, worst->repeats};
    }
    cycles_find(report, loop, members, member_count, region.work_count);
    return region;
}
