#include "findings/amounts.h"

#include "util/memory.h"

static struct amount amount_of(const struct region *region, const uint64_t *shared_with_syncs,
                               const struct path *path)
{
    const struct work *work = &region->work[path->work];
    bool waits = work_counts_as(work, COUNT_SYNCS) || (work_counts_as(work, COUNT_STALLS) &&
                                                       shared_with_syncs[path->work] < work->count);
    return (struct amount){work, path->stack, path->count,
                           .of = {work_counts_as(work, COUNT_LAUNCHES) * path->count,
                                  work_counts_as(work, COUNT_COPIES) * path->count,
                                  work_counts_as(work, COUNT_MEMSETS) * path->count,
                                  waits * path->count, path->host_ns}};
}

struct amount *amounts_by_path(const struct region *region, size_t *count)
{
    struct amount *amounts = must_calloc(region->path_count + region->work_count, sizeof *amounts);
    AUTO_FREE uint64_t *shared = waits_shared_with_syncs(region);
    AUTO_FREE struct path *rest = must_calloc(region->work_count, sizeof *rest);
    for (size_t i = 0; i < region->work_count; i++)
        rest[i] = (struct path){
            .work = i, .count = region->work[i].count, .host_ns = region->work[i].host_ns};
    *count = 0;
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        rest[path->work].count -= smaller_of(rest[path->work].count, path->count);
        rest[path->work].host_ns -= smaller_of(rest[path->work].host_ns, path->host_ns);
        amounts[(*count)++] = amount_of(region, shared, path);
    }
    ARRAY_EACH (const struct path, path, rest, region->work_count)
        if (path->count)
            amounts[(*count)++] = amount_of(region, shared, path);
    return amounts;
}

static int highest_first(const void *left, const void *right)
{
    const struct amount *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->work, b->work);
}

struct amount *amounts_of_waits(const struct region *region, bool only_in_steps, size_t *count)
{
    struct amount *waits = must_calloc(region->work_count, sizeof *waits);
    AUTO_FREE uint64_t *shared = waits_shared_with_syncs(region);
    AUTO_INDEX struct index lines = {0};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (!work_waits(work) || (only_in_steps && !work->each_step_of))
            continue;
        bool has_line = work->site && work->site->kind == SITE_SOURCE;
        struct amount *wait =
            &waits[index_add_number(&lines, has_line ? (uintptr_t)work->site : (uintptr_t)work)];
        if (!wait->work || (wait->work->kind == WORK_SYNC && work->kind == WORK_COPY))
            wait->work = work;
        wait->count = saturating_add(wait->count, work->count - shared[work - region->work]);
    }
    qsort(waits, *count = lines.count, sizeof *waits, highest_first);
    return waits;
}
