#include "render/amounts.h"

#include "util/memory.h"

static unsigned measures_of(const struct work *work, uint64_t shared_with_syncs)
{
    bool waits = work_counts_as(work, COUNT_SYNCS) ||
                 (work_counts_as(work, COUNT_STALLS) && shared_with_syncs < work->count);
    return (unsigned)work_counts_as(work, COUNT_LAUNCHES) << MEASURE_LAUNCHES |
           (unsigned)work_counts_as(work, COUNT_COPIES) << MEASURE_COPIES |
           (unsigned)work_counts_as(work, COUNT_MEMSETS) << MEASURE_MEMSETS |
           (unsigned)waits << MEASURE_WAITS | 1U << MEASURE_TIME;
}

unsigned *amounts_measures(const struct region *region)
{
    AUTO_FREE uint64_t *shared = waits_shared_with_syncs(region);
    unsigned *measures = must_calloc(region->work_count, sizeof *measures);
    for (size_t i = 0; i < region->work_count; i++)
        measures[i] = measures_of(&region->work[i], shared[i]);
    return measures;
}

void amounts_add(struct amounts *sum, unsigned measures, const struct path *path)
{
    for (int measure = 0; measure < MEASURES; measure++)
        if (measures >> measure & 1)
            sum->of[measure] = saturating_add(
                sum->of[measure], measure == MEASURE_TIME ? path->host_ns : path->count);
}

struct path *amounts_paths(const struct region *region, bool with_graph_nodes, size_t *count)
{
    struct path *paths = must_calloc(region->path_count + region->work_count, sizeof *paths);
    AUTO_FREE struct path *rest = must_calloc(region->work_count, sizeof *rest);
    for (size_t i = 0; i < region->work_count; i++)
        rest[i] = (struct path){
            .work = i, .count = region->work[i].count, .host_ns = region->work[i].host_ns};
    *count = 0;
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        rest[path->work].count -= smaller_of(rest[path->work].count, path->count);
        rest[path->work].host_ns -= smaller_of(rest[path->work].host_ns, path->host_ns);
        if (with_graph_nodes || !region->work[path->work].in_graph)
            paths[(*count)++] = *path;
    }
    for (size_t i = 0; i < region->work_count; i++)
        if (rest[i].count && (with_graph_nodes || !region->work[i].in_graph))
            paths[(*count)++] = rest[i];
    return paths;
}
