/* Lays the runs of `gpuflight scale` side by side, and judges what grows. */
#include "rules/growth.h"

#include "model/comparison.h"
#include "rules/culprits.h"
#include "rules/loops.h"

#include <inttypes.h>

enum {
    /* A library may take a kernel or two more at each larger size. */
    TOLERATED_RISE = 4
};

static double slope(const uint64_t *sizes, const uint64_t *counts, size_t from, size_t to)
{
    return ((double)counts[to] - (double)counts[from]) / (double)(sizes[to] - sizes[from]);
}

bool counts_grow(const uint64_t *sizes, const uint64_t *counts, size_t size_count)
{
    size_t last = size_count - 1;
    for (size_t i = 0; i < last; i++)
        if (counts[i + 1] <= counts[i])
            return false;
    return counts[last] - counts[0] > TOLERATED_RISE &&
           slope(sizes, counts, last - 1, last) > slope(sizes, counts, 0, 1) / 2;
}

/* One count at each size. */
static const uint64_t *counts_at_sizes(struct report *report, const struct counts *points,
                                       enum count_kind kind)
{
    uint64_t *counts = report_alloc(report, report->growth.size_count, sizeof *counts);
    for (size_t i = 0; i < report->growth.size_count; i++)
        counts[i] = points[i].of[kind];
    return counts;
}

/* "(2 at n=64, 32 at n=1024)". */
static const char *describe_ends(struct report *report, const uint64_t *counts)
{
    const uint64_t *sizes = report->growth.sizes;
    size_t last = report->growth.size_count - 1;
    return report_format(report, "(%" PRIu64 " at n=%" PRIu64 ", %" PRIu64 " at n=%" PRIu64 ")",
                         counts[0], sizes[0], counts[last], sizes[last]);
}

/* "2 launches for each unit of n", or "1 launch for each 32 units of n". */
static const char *describe_slope(struct report *report, const uint64_t *counts,
                                  enum count_kind kind)
{
    double rate = slope(report->growth.sizes, counts, 0, report->growth.size_count - 1);
    if (rate < 0.995)
        return report_format(report,
                             1 / rate < 100 ? "1 %s for each %.3g units of n"
                                            : "1 %s for each %.0f units of n",
                             count_noun(kind, 1), 1 / rate);
    return report_format(report,
                         rate < 100 ? "%.3g %s for each unit of n" : "%.0f %s for each unit of n",
                         rate, count_noun(kind, rate < 1.005 ? 1 : 2));
}

static uint64_t trend_rise(const struct trend *trend)
{
    uint64_t first = trend->points[0], last = trend->points[trend->point_count - 1];
    return last > first ? last - first : 0;
}

static int steepest_first(const void *a, const void *b)
{
    const struct trend *first = a, *second = b;
    int order = COMPARE(trend_rise(second), trend_rise(first));
    return order ? order : strcmp(work_label(&first->work), work_label(&second->work));
}

/* The region of that name in each run; NULL where it had no visit. */
static const struct region **in_each_run(struct index *regions, const char *name, size_t runs)
{
    index_key_text(regions, name);
    return index_value(regions, runs * sizeof(void *));
}

static void doubt_absence(struct report *report, const char *name, size_t run)
{
    report_add_finding(report, &report->doubts, "no-match",
                       "no judged visit at n=%" PRIu64 ", so its growth is not known",
                       report->growth.sizes[run])
        ->region = report_strdup(report, name);
}

static void gather_series(struct report *report, const char *name, const struct region **regions)
{
    size_t runs = report->growth.size_count;
    struct series series = {name, report_alloc(report, runs, sizeof(struct counts)),
                            .point_count = runs};
    AUTO_FREE uint64_t *visits = must_calloc(runs, sizeof *visits);
    AUTO_COMPARISON struct comparison comparison = {arena_new(), runs, .by_site = true,
                                                    .by_form = true};
    for (size_t run = 0; run < runs; run++) {
        if (!regions[run]) {
            doubt_absence(report, name, run);
            return;
        }
        series.points[run] = regions[run]->max;
        visits[run] = regions[run]->visits;
        ARRAY_EACH (const struct work, work, regions[run]->work, regions[run]->work_count)
            comparison_add(&comparison, run, work, NULL);
    }
    ARRAY_EACH (const struct compared, line, comparison.lines, comparison.line_count)
        if (compared_change(&comparison, line) > 0)
            *ARENA_APPEND(report->memory, series.trends, series.trend_count) = (struct trend){
                work_adopt(&report->places, line->first),
                arena_copy(report->memory, line->most, runs, sizeof *line->most), runs};
    if (series.trends)
        qsort(series.trends, series.trend_count, sizeof *series.trends, steepest_first);
    *ARENA_APPEND(report->memory, report->growth.series, report->growth.series_count) = series;
    if (counts_grow(report->growth.sizes, visits, runs))
        report_add_finding(report, &report->notes, "growth-visits",
                           "the number of visits grows with n, but each is judged alone; to judge "
                           "their sum, mark the code around them")
            ->region = name;
}

/* `run` warns of a loop there; this is for growth that is no loop of small launches. */
static void warn_of_growth_outside(struct report *report, const struct counts *points)
{
    if (report->judged_program_instead || policy_terms(report->policy, PROGRAM_REGION).selected ||
        loop_rule_find(report, &(struct findings){0}, &report->outside,
                       policy_loop_rule(report->policy, NULL), "", "%s"))
        return;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        const uint64_t *counts = counts_at_sizes(report, points, kind);
        if (!count_has(kind, GROWTH_FAILS) ||
            !counts_grow(report->growth.sizes, counts, report->growth.size_count))
            continue;
        struct finding *finding =
            report_add_finding(report, &report->notes, "growth-outside",
                               "outside all regions, %s grow with n %s and are not judged",
                               count_name(kind), describe_ends(report, counts));
        ARRAY_EACH (const struct work, work, report->outside.work, report->outside.work_count)
            if (!finding->site && work_counts_as(work, kind))
                finding->site = work->site;
        return;
    }
}

static void carry_doubts(struct report *report, const struct report *earlier, size_t run,
                         struct index *regions)
{
    size_t last = report->growth.size_count - 1;
    ARRAY_EACH (const struct finding, reason, earlier->reasons.items, earlier->reasons.count)
        report_adopt_finding(report, &report->doubts, reason)->message = report_format(
            report, "at n=%" PRIu64 ": %s", report->growth.sizes[run], reason->message);
    ARRAY_EACH (const struct region, region, earlier->regions, earlier->region_count) {
        const struct region **seen = in_each_run(regions, region->name, last + 1);
        if (region->verdict != VERDICT_NOT_JUDGED && (run == 0 || !seen[run - 1]) && !seen[last])
            doubt_absence(report, region->name, last);
    }
}

void growth_gather(struct report *const *runs, const uint64_t *sizes, size_t size_count)
{
    struct report *last = runs[size_count - 1];
    last->growth = (struct growth){arena_copy(last->memory, sizes, size_count, sizeof *sizes),
                                   .size_count = size_count};
    AUTO_INDEX struct index regions = {0};
    AUTO_FREE struct counts *outside = must_calloc(size_count, sizeof *outside);
    for (size_t run = 0; run < size_count; run++) {
        outside[run] = runs[run]->outside.max;
        ARRAY_EACH (const struct region, region, runs[run]->regions, runs[run]->region_count)
            if (region->visits)
                in_each_run(&regions, region->name, size_count)[run] = region;
    }
    for (size_t run = 0; run + 1 < size_count; run++)
        carry_doubts(last, runs[run], run, &regions);
    ARRAY_EACH (const struct region, region, last->regions, last->region_count)
        if (region->verdict != VERDICT_NOT_JUDGED)
            gather_series(last, region->name, in_each_run(&regions, region->name, size_count));
    warn_of_growth_outside(last, outside);
}

static void name_what_grows(struct report *report, struct finding *finding,
                            const struct series *series, enum count_kind kind)
{
    size_t named = 0;
    ARRAY_EACH (const struct trend, trend, series->trends, series->trend_count) {
        if (!work_counts_as(&trend->work, kind) || !trend_rise(trend) || named++ >= MOST_DETAILS)
            continue;
        if (named == 1)
            finding->site = trend->work.site;
        AUTO_FREE char *place = site_place(trend->work.site);
        report_add_detail(report, finding, "%s: %s%s%s", work_label(&trend->work),
                          describe_slope(report, trend->points, kind), place ? ", from " : "",
                          place ? place : "");
    }
    if (named > MOST_DETAILS)
        report_add_detail(report, finding, "and %zu more that grow", named - MOST_DETAILS);
}

static struct series *series_of(struct growth *growth, const char *region)
{
    for (size_t i = growth->series_numbers.count; i < growth->series_count; i++)
        index_add_text(&growth->series_numbers, growth->series[i].region);
    size_t number = index_find_text(&growth->series_numbers, region);
    return number == NOT_INDEXED ? NULL : &growth->series[number];
}

void judge_growth(struct judging *judging, struct region *region, UNUSED const struct terms *terms)
{
    struct report *report = judging->report;
    struct series *series = series_of(&report->growth, region->name);
    if (!series)
        return;
    const struct growth *growth = &report->growth;
    if (region_count_is_lower_bound(region, COUNT_COPIES))
        judging_doubt(judging, "lower-bound", region,
                      "a graph decides on the GPU what it runs, so the growth of its copies is not "
                      "known; limit launches with 'gpuflight run' instead");
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        const uint64_t *counts = counts_at_sizes(report, series->points, kind);
        /* Bytes are meant to grow with the size. */
        if (count_table[kind].unit == UNIT_BYTES ||
            !counts_grow(growth->sizes, counts, growth->size_count) ||
            (kind == COUNT_KERNELS && series->growing & 1U << COUNT_LAUNCHES))
            continue;
        series->growing |= 1U << kind;
        bool fails = count_has(kind, GROWTH_FAILS);
        struct finding *finding = judging_add(
            judging, fails ? &judging->failures : &report->warnings, count_table[kind].growth_code,
            region, "%s grow with n: %s %s", count_name(kind), describe_slope(report, counts, kind),
            describe_ends(report, counts));
        finding_set_limit(finding, saturating_add(counts[0], TOLERATED_RISE),
                          counts[growth->size_count - 1]);
        finding->rank = region->max_rank[kind];
        name_what_grows(report, finding, series, kind);
        if (fails)
            culprits_of_count(report, finding, region, kind, NULL);
    }
}
