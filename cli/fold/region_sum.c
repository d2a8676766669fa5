#include "fold/region_sum.h"

struct region_sum *region_sum_new(const char *name, struct terms terms)
{
    struct region_sum *sum = must_calloc(1, sizeof *sum);
    *sum = (struct region_sum){empty_region, .terms = terms};
    sum->region.name = name;
    sum->region.folded = policy_folding(&terms);
    return sum;
}

void region_sum_free(struct region_sum *sum)
{
    if (!sum)
        return;
    tally_release(&sum->work);
    tally_release(&sum->paths);
    activity_release(&sum->worst);
    activity_release(&sum->peaks);
    region_sum_free(sum->steady);
    free(sum);
}

/* Work that a compiler's cache can spare, and that an autotuner repeats for a set time. What it
 * builds is loaded either way. */
static bool is_compilers_own(const struct operation *operation)
{
    return operation->facts.compiles && operation->is.kind != WORK_BUILD;
}

bool activity_drop_compilers(struct activity *visit)
{
    struct tally kept = {.lower_bound = visit->tally.lower_bound};
    bool compiled = false;
    TALLY_EACH (entry, &visit->tally) {
        compiled |= entry->operation->facts.compiles;
        if (entry->work.count && !is_compilers_own(entry->operation))
            *tally_entry(&kept, entry->operation) = *entry;
    }
    tally_release(&visit->tally);
    visit->tally = kept;
    if (compiled)
        sequence_clear(&visit->sequence);
    return compiled;
}

static void note_compilers(struct region *one, const struct tally *visit)
{
    TALLY_EACH (entry, visit) {
        one->compiled |= entry->operation->facts.compiles;
        if (!is_compilers_own(entry->operation))
            tally_count(&(struct tally){entry, .count = 1}, &one->max_outside_compilers);
    }
}

static void set_maxima(struct tally *visit)
{
    TALLY_EACH (entry, visit) {
        entry->operation->at_site->sum += entry->work.count;
        entry->operation->of_name->sum += entry->work.count;
    }
    TALLY_EACH (entry, visit) {
        entry->work.max_per_visit = entry->work.count;
        entry->work.max_bytes = entry->work.kind == WORK_COPY ? entry->work.size_total : 0;
        entry->work.max_at_site = entry->operation->at_site->sum;
        entry->work.max_of_name = entry->operation->of_name->sum;
    }
    TALLY_EACH (entry, visit)
        entry->operation->at_site->sum = entry->operation->of_name->sum = 0;
}

/* A region of that one visit, without its arrays. */
static struct region measure_visit(struct activity *visit, const struct terms *terms,
                                   const struct visit_end *end)
{
    struct region one = {.visits = 1,
                         .unfinished = !end->finished,
                         .host_ns = end->host_ns,
                         .loop_rank = end->rank,
                         .min_rank = end->rank,
                         .lower_bound = visit->tally.lower_bound,
                         .work_count = visit->tally.count,
                         .loop = repeats_measure(visit, terms)};
    tally_count(&visit->tally, &one.total);
    one.max = one.min = one.total;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        one.max_rank[kind] = end->rank;
    one.min_kernels = one.total.of[COUNT_KERNELS];
    TALLY_EACH (entry, &visit->tally)
        if (entry->operation->counted & 1U << COUNT_SYNCS &&
            !policy_allows(terms->allowed_syncs, &entry->work))
            one.max_syncs_judged += entry->work.count;
    set_maxima(&visit->tally);
    return one;
}

static void raise_peak(struct tally *peaks, const struct tally_entry *entry,
                       const struct visit_end *end)
{
    struct tally_entry *peak = tally_entry(peaks, entry->operation);
    struct visit_mark mark = {end->host_ns, end->rank, .later = peak->visit.later || !end->first};
    uint64_t had = peak->ruled_calls, has = entry->ruled_calls;
    bool ties_worse = entry->weight != peak->weight
                          ? entry->weight < peak->weight
                          : (unsigned)end->rank <= (unsigned)peak->visit.rank;
    if (has > had || (has == had && ties_worse)) {
        *peak = *entry;
        peak->visit = mark;
    }
    peak->visit.later = mark.later;
}

static void raise_peaks(struct region_sum *sum, struct activity *visit, const struct visit_end *end)
{
    sum->has_later_visit |= !end->first;
    TALLY_EACH (entry, &visit->tally)
        if (entry->ruled_calls)
            raise_peak(&sum->peaks.tally, entry, end);
    TALLY_EACH (entry, &visit->loops) {
        entry->ruled_calls = entry->work.count;
        raise_peak(&sum->peaks.loops, entry, end);
    }
}

static void add_work(struct region_sum *sum, const struct tally *by_site,
                     const struct tally *by_stack)
{
    tally_merge(&sum->work, by_site, false);
    sum->region.work_count = sum->work.count;
    TALLY_EACH (entry, by_stack) {
        entry->work.max_per_visit = entry->work.count;
        if (entry->operation->stack)
            work_add(&tally_entry(&sum->paths, entry->operation)->work, &entry->work);
    }
}

static void add_to_history(struct region_sum *sum, const struct counts *counts,
                           const struct visit_end *end, bool skipped)
{
    struct history *history = &sum->region.history;
    if (!sum->history_memory)
        return;
    history_add(history, sum->history_memory, end->number,
                &(struct bucket){1, skipped, !end->steady, *counts, end->host_ns});
    history->tuned += end->tuned;
    if (end->steady && !skipped)
        history_add_size(history, sum->history_memory,
                         (struct visit_size){counts->of[COUNT_LAUNCHES], 1});
}

/* The first idle visit of a rank may lower the minima. Those after it only add their time. */
static bool add_if_idle_again(struct region_sum *sum, const struct activity *visit,
                              const struct visit_end *end)
{
    if (!end->steady || !end->finished || visit->tally.count || visit->loops.count ||
        visit->tally.lower_bound || visit->holds_nested)
        return false;
    if (!sum->was_idle || sum->idle_rank != end->rank) {
        sum->was_idle = true;
        sum->idle_rank = end->rank;
        return false;
    }
    for (struct region_sum *each = sum; each; each = each->steady) {
        each->region.visits++;
        each->region.host_ns = saturating_add(each->region.host_ns, end->host_ns);
    }
    add_to_history(sum, &(struct counts){0}, end, false);
    return true;
}

void region_sum_add(struct region_sum *sum, struct activity *visit, const struct visit_end *end)
{
    if (add_if_idle_again(sum, visit, end))
        return;
    raise_peaks(sum, visit, end);
    /* Kept, so that a visit costs no allocation. */
    static struct tally by_site;
    tally_clear(&by_site);
    tally_merge_plain(&by_site, &visit->tally);
    struct activity plain = {by_site, .sequence = visit->sequence,
                             .holds_nested = visit->holds_nested};
    struct region one = measure_visit(&plain, &sum->terms, end);
    if (!end->steady)
        note_compilers(&one, &visit->tally);
    if (region_add(&sum->region, &one))
        activity_copy(&sum->worst, &plain);
    add_work(sum, &by_site, &visit->tally);
    add_to_history(sum, &one.total, end, false);
    if (!end->steady)
        return;

    if (!sum->steady)
        sum->steady = region_sum_new(sum->region.name, sum->terms);
    one.loop = (struct loop){0};
    region_add(&sum->steady->region, &one);
    add_work(sum->steady, &by_site, &visit->tally);
}

void region_sum_skip(struct region_sum *sum, const struct counts *counts,
                     const struct visit_end *end)
{
    sum->region.skipped++;
    sum->region.skipped_work |= counts_hold_work(counts);
    add_to_history(sum, counts, end, true);
}

static size_t position_in(const struct tally *tally, const struct operation *operation)
{
    return (size_t)(tally_find(tally, operation) - tally->entries);
}

static void export_worst(const struct region_sum *sum, struct report *report, struct loop *loop)
{
    const struct activity *worst = &sum->worst;
    loop->sequence_length = worst->sequence.length;
    loop->sequence_cut = worst->sequence.cut;
    loop->sequence = report_alloc(report, loop->sequence_length, sizeof *loop->sequence);
    for (size_t i = 0; i < loop->sequence_length; i++)
        loop->sequence[i] = (uint32_t)position_in(&worst->tally, worst->sequence.items[i]);
    repeats_find_cycles(report->memory, loop, &worst->tally);
    AUTO_FREE size_t *positions = must_calloc(worst->tally.count, sizeof *positions);
    for (size_t i = 0; i < worst->tally.count; i++)
        positions[i] = position_in(&sum->work, worst->tally.entries[i].operation);
    loop_renumber(loop, positions);
}

struct region region_sum_export(struct region_sum *sum, struct report *report)
{
    struct region region = sum->region;
    region.work_count = sum->work.count;
    if (region_has_one_visit(&region))
        region.history = (struct history){0};
    if (sum->steady) {
        region.steady = report_alloc(report, 1, sizeof *region.steady);
        *region.steady = region_sum_export(sum->steady, report);
    }
    if (!region.work_count)
        return region;
    if (report->stacks && sum->peaks.tally.count)
        region.loop_tree = loop_tree_build(report, sum);
    region.work = report_alloc(report, region.work_count, sizeof *region.work);
    for (size_t i = 0; i < region.work_count; i++)
        region.work[i] = sum->work.entries[i].work;
    export_worst(sum, report, &region.loop);
    region.paths = report_alloc(report, sum->paths.count, sizeof *region.paths);
    TALLY_EACH (entry, &sum->paths)
        region.paths[region.path_count++] = (struct path){
            entry->operation->stack->number,
            position_in(&sum->work, entry->operation->plain),
            .count = entry->work.count,
            .max_per_visit = entry->work.max_per_visit,
            .host_ns = entry->work.host_ns,
            .arguments_change = arguments_change(&entry->operation->arguments) > ARGUMENTS_SAME};
    region_sort_work(&region);
    return region;
}

struct region region_of_visit(struct report *report, const char *name, struct terms terms,
                              struct activity *visit)
{
    struct region_sum *sum = region_sum_new(name, terms);
    region_sum_add(sum, visit, &(struct visit_end){.finished = true, .rank = NO_RANK});
    struct region region = region_sum_export(sum, report);
    region_sum_free(sum);
    return region;
}
