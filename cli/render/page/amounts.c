#include "render/page/amounts.h"

#include "util/array.h"
#include "util/memory.h"

bool measure_takes(enum measure measure, const struct work *work)
{
    if (measure == MEASURE_LAUNCHES)
        return work_counts_as(work, COUNT_LAUNCHES);
    if (measure == MEASURE_COPIES)
        return work_counts_as(work, COUNT_COPIES) || work_counts_as(work, COUNT_MEMSETS);
    if (measure == MEASURE_WAITS)
        return work_counts_as(work, COUNT_SYNCS) || work_counts_as(work, COUNT_STALLS);
    return true;
}

void amounts_add(struct amounts *sum, const struct work *work, const struct path *path)
{
    for (int measure = 0; measure < MEASURES; measure++)
        if (measure_takes(measure, work))
            sum->of[measure] = saturating_add(
                sum->of[measure], measure == MEASURE_TIME ? path->host_ns : path->count);
}

struct path *amounts_paths(const struct region *region, size_t *count)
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
        if (!region->work[path->work].in_graph)
            paths[(*count)++] = *path;
    }
    for (size_t i = 0; i < region->work_count; i++)
        if (rest[i].count && !region->work[i].in_graph)
            paths[(*count)++] = rest[i];
    return paths;
}
