#include "rules/growth.h"

#include "model/work.h"
#include "rules/judging.h"
#include "util/memory.h"

#include <inttypes.h>

enum {
    /* A library may take a kernel or two more at each larger size. */
    TOLERATED_RISE = 4
};

static double slope(const uint64_t *sizes, const uint64_t *counts, size_t from, size_t to)
{
    return ((double)counts[to] - (double)counts[from]) / (double)(sizes[to] - sizes[from]);
}

bool growth_rule(const uint64_t *sizes, const uint64_t *counts, size_t size_count)
{
    size_t last = size_count - 1;
    for (size_t i = 0; i < last; i++)
        if (counts[i + 1] <= counts[i])
            return false;
    return counts[last] - counts[0] > TOLERATED_RISE &&
           slope(sizes, counts, last - 1, last) > slope(sizes, counts, 0, 1) / 2;
}

uint64_t *series_counts(const struct series *series, enum count_kind kind)
{
    uint64_t *counts = must_calloc(series->point_count, sizeof *counts);
    for (size_t i = 0; i < series->point_count; i++)
        counts[i] = series->points[i].of[kind];
    return counts;
}

/* "2 launches for each unit of n", or "1 launch for each 32 units of n". */
static char *describe_slope(const struct growth *growth, const uint64_t *counts,
                            enum count_kind kind)
{
    double rate = slope(growth->sizes, counts, 0, growth->size_count - 1);
    if (rate < 0.995)
        return must_format(1 / rate < 100 ? "1 %s for each %.3g units of n"
                                          : "1 %s for each %.0f units of n",
                           count_noun(kind, 1), 1 / rate);
    return must_format(rate < 100 ? "%.3g %s for each unit of n" : "%.0f %s for each unit of n",
                       rate, count_noun(kind, rate < 1.005 ? 1 : 2));
}

static uint64_t trend_rise(const struct trend *trend)
{
    uint64_t first = trend->points[0], last = trend->points[trend->point_count - 1];
    return last > first ? last - first : 0;
}

static void name_what_grows(struct report *report, struct finding *finding,
                            const struct series *series, enum count_kind kind)
{
    size_t named = 0;
    for (size_t i = 0; i < series->trend_count; i++) {
        const struct trend *trend = &series->trends[i];
        if (!work_counts_as(&trend->work, kind) || !trend_rise(trend) || named++ >= MOST_DETAILS)
            continue;
        if (named == 1)
            finding->site = trend->work.site;
        AUTO_FREE char *rate = describe_slope(&report->growth, trend->points, kind);
        AUTO_FREE char *place = site_place(trend->work.site);
        report_add_detail(report, finding, "%s: %s%s%s", work_label(&trend->work), rate,
                          place ? ", from " : "", place ? place : "");
    }
    if (named > MOST_DETAILS)
        report_add_detail(report, finding, "and %zu more that grow", named - MOST_DETAILS);
}

void growth_judge(struct judging *judging, const struct region *region, const struct series *series)
{
    static const char *const codes[] = {"growth-launches", "growth-kernels", "growth-copies",
                                        "growth-memsets", "growth-syncs"};
    const struct growth *growth = &judging->report->growth;
    size_t last = growth->size_count - 1;
    bool launches_grow = false;

    if (region_count_is_lower_bound(region, COUNT_COPIES))
        judging_add(judging, &judging->doubts, "lower-bound", region,
                    "a graph decides on the GPU what it runs, so the growth of its copies is not "
                    "known; limit launches with 'gpuflight run' instead");
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        AUTO_FREE uint64_t *counts = series_counts(series, kind);
        if (!growth_rule(growth->sizes, counts, growth->size_count) ||
            (kind == COUNT_KERNELS && launches_grow))
            continue;
        launches_grow |= kind == COUNT_LAUNCHES;
        bool fails = kind != COUNT_KERNELS && kind != COUNT_MEMSETS;
        AUTO_FREE char *rate = describe_slope(growth, counts, kind);
        struct finding *finding = judging_add(
            judging, fails ? &judging->failures : &judging->report->warnings, codes[kind], region,
            "%s grow with n: %s (%" PRIu64 " at n=%" PRIu64 ", %" PRIu64 " at n=%" PRIu64 ")",
            count_name(kind), rate, counts[0], growth->sizes[0], counts[last], growth->sizes[last]);
        finding_set_limit(finding, saturating_add(counts[0], TOLERATED_RISE), counts[last]);
        finding->rank = region->max_rank[kind];
        name_what_grows(judging->report, finding, series, kind);
    }
}

struct gathering {
    struct report *const *runs;
    const uint64_t *sizes;
    size_t size_count;
    struct report *last;
    struct index *names; /* of each run's regions */
};

static int steepest_first(const void *a, const void *b)
{
    const struct trend *first = a, *second = b;
    if (trend_rise(first) != trend_rise(second))
        return trend_rise(first) > trend_rise(second) ? -1 : 1;
    return strcmp(work_label(&first->work), work_label(&second->work));
}

static void add_trends(struct gathering *gathering, struct series *series, struct index *trends,
                       const struct region *region, size_t run)
{
    struct report *report = gathering->last;
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        const struct site *site = site_intern(&report->places, work->site);
        work_key(trends, work, work_label(work));
        index_key_number(trends, (uintptr_t)site);
        size_t number = index_add(trends);
        if (!series->trends || number == series->trend_count)
            *ARENA_APPEND(report->memory, series->trends, series->trend_count) = (struct trend){
                .work = work_adopt(report, work),
                .points = report_alloc(report, gathering->size_count, sizeof(uint64_t)),
                .point_count = gathering->size_count,
            };
        uint64_t *count = &series->trends[number].points[run];
        *count = saturating_add(*count, work->max_per_visit);
    }
}

static void keep_rising_trends(struct series *series)
{
    size_t kept = 0;
    for (size_t i = 0; i < series->trend_count; i++)
        if (trend_rise(&series->trends[i]))
            series->trends[kept++] = series->trends[i];
    series->trend_count = kept;
    if (kept)
        qsort(series->trends, kept, sizeof *series->trends, steepest_first);
}

static const struct region *region_in_run(const struct gathering *gathering, size_t run,
                                          const char *name)
{
    size_t number = index_find_text(&gathering->names[run], name);
    const struct region *region =
        number == NOT_INDEXED ? NULL : &gathering->runs[run]->regions[number];
    return region && region->visits ? region : NULL;
}

static void doubt_absence(struct gathering *gathering, const char *name, size_t run)
{
    struct report *report = gathering->last;
    report_add_finding(report, &report->doubts, "no-match",
                       "no judged visit at n=%" PRIu64 ", so its growth is not known",
                       gathering->sizes[run])
        ->region = report_strdup(report, name);
}

static void gather_series(struct gathering *gathering, const char *name)
{
    struct report *report = gathering->last;
    struct series series = {.region = name,
                            .points =
                                report_alloc(report, gathering->size_count, sizeof(struct counts)),
                            .point_count = gathering->size_count};
    AUTO_FREE uint64_t *visits = must_calloc(gathering->size_count, sizeof *visits);
    struct index trends = {0};
    for (size_t run = 0; run < gathering->size_count; run++) {
        const struct region *region = region_in_run(gathering, run, name);
        if (!region) {
            doubt_absence(gathering, name, run);
            index_clear(&trends);
            return;
        }
        series.points[run] = region->max;
        visits[run] = region->visits;
        add_trends(gathering, &series, &trends, region, run);
    }
    index_clear(&trends);
    keep_rising_trends(&series);
    *ARENA_APPEND(report->memory, report->growth.series, report->growth.series_count) = series;
    if (growth_rule(gathering->sizes, visits, gathering->size_count))
        report_add_finding(report, &report->notes, "growth-visits",
                           "the number of visits grows with n, but each is judged alone; to judge "
                           "their sum, mark the code around them")
            ->region = name;
}

static void carry_doubts(struct gathering *gathering, size_t run)
{
    struct report *report = gathering->last;
    const struct report *earlier = gathering->runs[run];
    for (size_t i = 0; i < earlier->reasons.count; i++) {
        struct finding *copy = finding_adopt(report, &report->doubts, &earlier->reasons.items[i]);
        copy->message =
            report_format(report, "at n=%" PRIu64 ": %s", gathering->sizes[run], copy->message);
    }
    for (size_t i = 0; i < earlier->region_count; i++) {
        const struct region *region = &earlier->regions[i];
        bool first_seen = run == 0 || !region_in_run(gathering, run - 1, region->name);
        if (region->verdict != VERDICT_NOT_JUDGED && first_seen &&
            !region_in_run(gathering, gathering->size_count - 1, region->name))
            doubt_absence(gathering, region->name, gathering->size_count - 1);
    }
}

void growth_gather(struct report *const *runs, const uint64_t *sizes, size_t size_count)
{
    struct report *last = runs[size_count - 1];
    AUTO_FREE struct index *names = must_calloc(size_count, sizeof *names);
    struct gathering gathering = {
        .runs = runs, .sizes = sizes, .size_count = size_count, .last = last, .names = names};
    for (size_t run = 0; run < size_count; run++)
        for (size_t i = 0; i < runs[run]->region_count; i++)
            index_add_text(&names[run], runs[run]->regions[i].name);

    last->growth =
        (struct growth){.sizes = arena_copy(last->memory, sizes, size_count, sizeof *sizes),
                        .size_count = size_count};
    for (size_t run = 0; run + 1 < size_count; run++)
        carry_doubts(&gathering, run);
    for (size_t i = 0; i < last->region_count; i++)
        if (last->regions[i].verdict != VERDICT_NOT_JUDGED)
            gather_series(&gathering, last->regions[i].name);

    for (size_t run = 0; run < size_count; run++)
        index_clear(&names[run]);
}
