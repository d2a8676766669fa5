#include "model/region.h"

const char *const verdict_names[] = {"pass",           "fail",       "error", "inconclusive",
                                     "program-failed", "not-judged", NULL};
const char *const scope_names[] = {"process", "thread", NULL};

const char *const loop_rule_names[] = {"off", "share", "source", NULL};

#define AS_NO_RANK(...) NO_RANK,
static struct work no_work[1];
const struct region empty_region = {.max_rank = {COUNT_TABLE(AS_NO_RANK)},
                                    .loop_rank = NO_RANK,
                                    .min_rank = NO_RANK,
                                    .work = no_work,
                                    .verdict = VERDICT_NOT_JUDGED};

static int compare_loops(const struct loop *a, const struct loop *b)
{
    if (loop_is_loop(a) != loop_is_loop(b))
        return loop_is_loop(a) ? 1 : -1;
    return a->repeated != b->repeated ? COMPARE(a->repeated, b->repeated)
                                      : COMPARE(a->operations, b->operations);
}

static void add_minima(struct region *sum, const struct region *more)
{
    bool first = sum->visits == sum->unfinished;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        uint64_t *least = &sum->min.of[kind];
        if (first || more->min.of[kind] == COUNT_UNKNOWN ||
            (more->min.of[kind] < *least && *least != COUNT_UNKNOWN))
            *least = more->min.of[kind];
    }
    if (first ||
        takes_blame(COMPARE(sum->min_kernels, more->min_kernels), more->min_rank, sum->min_rank)) {
        sum->min_kernels = more->min_kernels;
        sum->min_rank = more->min_rank;
    }
}

static void add_maxima(struct region *sum, const struct region *more)
{
    for (int kind = 0; (sum->compiled || more->compiled) && kind < COUNT_KINDS; kind++)
        sum->max_outside_compilers.of[kind] =
            larger_of(region_max_outside_compilers(sum)->of[kind],
                      region_max_outside_compilers(more)->of[kind]);
    sum->compiled |= more->compiled;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        uint64_t most = region_judged_max(more, kind);
        if (most && takes_blame(COMPARE(most, region_judged_max(sum, kind)), more->max_rank[kind],
                                sum->max_rank[kind]))
            sum->max_rank[kind] = more->max_rank[kind];
        sum->max.of[kind] = larger_of(sum->max.of[kind], more->max.of[kind]);
    }
    sum->max_syncs_judged = larger_of(sum->max_syncs_judged, more->max_syncs_judged);
}

static bool add_loop(struct region *sum, const struct region *more)
{
    struct loop *loop = &sum->loop, before = *loop;
    bool worse = more->work_count &&
                 (!sum->work_count ||
                  takes_blame(compare_loops(&more->loop, loop), more->loop_rank, sum->loop_rank));
    if (worse) {
        *loop = more->loop;
        sum->loop_rank = more->loop_rank;
    }
    loop->visits = saturating_add(before.visits, more->loop.visits);
    loop->holds_nested = before.holds_nested || more->loop.holds_nested;
    loop->size_unknown = before.size_unknown || more->loop.size_unknown;
    return worse;
}

bool region_add(struct region *sum, const struct region *more)
{
    bool worse = add_loop(sum, more);
    add_maxima(sum, more);
    if (more->visits > more->unfinished)
        add_minima(sum, more);
    counts_add(&sum->total, &more->total);
    sum->visits = saturating_add(sum->visits, more->visits);
    sum->unfinished = saturating_add(sum->unfinished, more->unfinished);
    sum->skipped = saturating_add(sum->skipped, more->skipped);
    sum->host_ns = saturating_add(sum->host_ns, more->host_ns);
    sum->busy_ns = saturating_add(sum->busy_ns, more->busy_ns);
    sum->span_ns = saturating_add(sum->span_ns, more->span_ns);
    sum->lower_bound |= more->lower_bound;
    sum->skipped_work |= more->skipped_work;
    return worse;
}

void loop_renumber(struct loop *loop, const size_t *positions)
{
    for (size_t i = 0; i < loop->sequence_length; i++)
        loop->sequence[i] = (uint32_t)positions[loop->sequence[i]];
    for (size_t i = 0; i < loop->cycle_count; i++)
        for (size_t j = 0; j < loop->cycles[i].step_count; j++)
            loop->cycles[i].steps[j].work = positions[loop->cycles[i].steps[j].work];
}

static int highest_count_first(const void *a, const void *b, void *list)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    const struct work *work = list;
    int order = work_is_upkeep(&work[first]) - work_is_upkeep(&work[second]);
    order = order ? order : COMPARE(work[second].count, work[first].count);
    return order ? order : COMPARE(first, second);
}

void region_sort_work(struct region *region)
{
    size_t count = region->work_count;
    AUTO_FREE size_t *order = must_calloc(count, sizeof *order);
    AUTO_FREE size_t *positions = must_calloc(count, sizeof *positions);
    AUTO_FREE struct work *unsorted = must_calloc(count, sizeof *unsorted);
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
        unsorted[i] = region->work[i];
    }
    qsort_r(order, count, sizeof *order, highest_count_first, unsorted);
    for (size_t i = 0; i < count; i++) {
        region->work[i] = unsorted[order[i]];
        positions[order[i]] = i;
    }
    loop_renumber(&region->loop, positions);
    for (size_t i = 0; i < region->path_count; i++)
        region->paths[i].work = positions[region->paths[i].work];
}

uint64_t *waits_shared_with_syncs(const struct region *region)
{
    uint64_t *shared = must_calloc(region->work_count, sizeof *shared);
    AUTO_FREE uint64_t *syncs = must_calloc(region->work_count, sizeof *syncs);
    AUTO_FREE size_t *line = must_calloc(region->work_count, sizeof *line);
    AUTO_INDEX struct index lines = {0};
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        line[i] = index_add_number(&lines, (uintptr_t)work->site);
        if (work->kind == WORK_SYNC && work->site && work->site->kind == SITE_SOURCE)
            syncs[line[i]] = saturating_add(syncs[line[i]], work->count);
    }
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        if (work->kind == WORK_COPY && !work->blocking && (work_waits(work) || work->pageable))
            shared[i] = smaller_of(work->count, syncs[line[i]]);
        syncs[line[i]] -= shared[i];
    }
    return shared;
}
