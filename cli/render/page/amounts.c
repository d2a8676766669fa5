#include "render/page/amounts.h"

#include "util/array.h"
#include "util/memory.h"

static unsigned measures_of(const struct work *work)
{
    bool waits = work_counts_as(work, COUNT_SYNCS) || work_counts_as(work, COUNT_STALLS);
    return (unsigned)work_counts_as(work, COUNT_LAUNCHES) << MEASURE_LAUNCHES |
           (unsigned)work_counts_as(work, COUNT_COPIES) << MEASURE_COPIES |
           (unsigned)work_counts_as(work, COUNT_MEMSETS) << MEASURE_MEMSETS |
           (unsigned)waits << MEASURE_WAITS | 1U << MEASURE_TIME;
}

/* A copy that stalls and the sync after it on its line, as in tensor.cuda(), are one wait. */
unsigned *amounts_measures(const struct region *region)
{
    AUTO_FREE struct line_waits {
        uint64_t syncs, stalling_copies;
    } *lines = must_calloc(region->work_count, sizeof *lines);
    struct index numbers = {0};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        index_key_number(&numbers, (uintptr_t)work->site);
        struct line_waits *line = &lines[index_add(&numbers)];
        if (work->kind == WORK_SYNC)
            line->syncs = saturating_add(line->syncs, work->count);
        else if (work->pageable)
            line->stalling_copies = saturating_add(line->stalling_copies, work->count);
    }
    unsigned *measures = must_calloc(region->work_count, sizeof *measures);
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        index_key_number(&numbers, (uintptr_t)work->site);
        const struct line_waits *line = &lines[index_add(&numbers)];
        measures[i] = measures_of(work);
        if (work->pageable && work->site && work->site->kind == SITE_SOURCE &&
            line->syncs >= line->stalling_copies)
            measures[i] &= ~(1U << MEASURE_WAITS);
    }
    index_clear(&numbers);
    return measures;
}

void amounts_add(struct amounts *sum, unsigned measures, const struct path *path)
{
    for (int measure = 0; measure < MEASURES; measure++)
        if (measures >> measure & 1)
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
