#include "render/tables.h"

#include "policy/policy.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAME_COLUMNS = 120,
    TITLE_COLUMNS = 40,
    SOURCE_COLUMNS = 160,
    BAR_COLUMNS = 40
};

/* A name or a number, a number, the counts and a verdict. */
static struct table table_of_counts(const struct view *view, struct column first,
                                    const char *second, struct row *rows, size_t row_count)
{
    struct column columns[TABLE_COLUMNS + 1] = {first, {second, .kind = COLUMN_NUMBER}};
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        columns[2 + kind] = (struct column){count_table[kind].many, COLUMN_NUMBER,
                                            !view->verbose && !count_has(kind, ALWAYS_SHOWN)};
    columns[2 + COUNT_KINDS] = (struct column){"verdict", .kind = COLUMN_WORD};
    return table_make(columns, rows, row_count);
}

static const struct column region_column = {"region", .kind = COLUMN_NAME};

static const char *count_cell(struct arena *arena, const struct region *region,
                              enum count_kind kind)
{
    const char *count = phrase_count(arena, kind, region->max.of[kind]);
    return count && region_count_is_lower_bound(region, kind) ? phrase_format(arena, "%s+", count)
                                                              : count;
}

static const char *regions_left_out(const struct view *view, size_t shown)
{
    size_t counts[VERDICT_NOT_JUDGED + 1] = {0};
    for (size_t i = shown; i < view->ranking.region_count; i++)
        counts[view->ranking.regions[i]->verdict]++;
    const char *list = NULL;
    for (size_t verdict = 0; verdict < COUNT_OF(counts); verdict++)
        if (counts[verdict])
            list = phrase_join(
                view->arena, list, ", ",
                phrase_format(view->arena, "%zu %s", counts[verdict], verdict_name(verdict)));
    return phrase_format(view->arena, "And %zu more: %s.", view->ranking.region_count - shown,
                         list);
}

/* The lesser counts are mostly those of start-up, so they wait until something turns on them. */
static bool is_of_interest(const struct view *view, enum count_kind kind)
{
    const struct policy *policy = view->report->policy;
    bool wanted = view->verbose || count_has(kind, IS_GPU_WORK) ||
                  (policy && policy->flags.max[kind] != NO_LIMIT);
    for (size_t i = 0; !wanted && i < view->report->reasons.count; i++)
        wanted = strstr(view->report->reasons.items[i].code, count_table[kind].limit_code);
    return wanted;
}

bool tables_regions_add_nothing(const struct view *view)
{
    const struct ranking *ranking = &view->ranking;
    if (ranking->region_count != 1 || ranking->regions[0]->lower_bound)
        return false;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (!count_has(kind, IS_GPU_WORK | ALWAYS_SHOWN) && is_of_interest(view, kind))
            return false;
    return view->report->verdict == VERDICT_PASS ||
           (view->report->steps.kind_count && region_is_program(ranking->regions[0]));
}

struct table tables_regions(const struct view *view, size_t limit)
{
    struct arena *arena = view->arena;
    size_t count = smaller_of(view->ranking.region_count, limit);
    bool shown[COUNT_KINDS] = {false}, verdicts = false, many_visits = false;
    for (size_t i = 0; i < count; i++) {
        const struct region *region = view->ranking.regions[i];
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            shown[kind] |= region->max.of[kind] && region->max.of[kind] != COUNT_UNKNOWN;
        verdicts |= region->verdict != view->report->verdict;
        many_visits |= region->visits > 1;
    }
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        shown[kind] = count_has(kind, ALWAYS_SHOWN) || (shown[kind] && is_of_interest(view, kind));

    struct row *rows = arena_alloc(arena, count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        const struct region *region = view->ranking.regions[i];
        const char **cells = rows[i].cells;
        cells[0] = phrase_clip(arena, region->name, NAME_COLUMNS);
        cells[1] = phrase_number(arena, region->visits);
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            cells[2 + kind] = shown[kind] ? count_cell(arena, region, kind) : NULL;
        cells[2 + COUNT_KINDS] = verdicts ? verdict_name(region->verdict) : NULL;
    }
    struct table table = table_of_counts(view, region_column, "visits", rows, count);
    if (count < view->ranking.region_count)
        table.caption = regions_left_out(view, count);
    if (many_visits)
        table.caption =
            phrase_join(arena, table.caption, " ", "Each count is the highest of any one visit.");
    return table;
}

/* "Waits in step (top 3 of 7, summed over 10 visits)". */
static const char *title_of(const struct view *view, const char *what, const struct region *region,
                            size_t shown, size_t all)
{
    struct arena *arena = view->arena;
    const char *sentences = shown < all ? phrase_format(arena, "%zu of %zu", shown, all) : NULL;
    if (region->visits > 1)
        sentences =
            phrase_join(arena, sentences, ", ",
                        phrase_format(arena, "summed over %" PRIu64 " visits", region->visits));
    const char *title =
        phrase_format(arena, "%s in %s", what, phrase_clip(arena, region->name, TITLE_COLUMNS));
    return sentences ? phrase_format(arena, "%s (%s)", title, sentences) : title;
}

struct table tables_growth(const struct view *view, size_t limit)
{
    const struct growth *growth = &view->report->growth;
    size_t all = growth->series_count * growth->size_count, count = all < limit ? all : limit;
    struct row *rows = arena_alloc(view->arena, count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        const struct series *series = &growth->series[i / growth->size_count];
        size_t point = i % growth->size_count;
        rows[i].cells[0] = phrase_clip(view->arena, series->region, NAME_COLUMNS);
        rows[i].cells[1] = phrase_number(view->arena, growth->sizes[point]);
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            rows[i].cells[2 + kind] =
                phrase_count(view->arena, kind, series->points[point].of[kind]);
    }
    struct table table = table_of_counts(view, region_column, "n", rows, count);
    table.title = "Counts of a visit at each size";
    if (count < all)
        table.caption = phrase_format(view->arena, "And %zu more rows.", all - count);
    return table;
}

struct table tables_kinds_of_step(const struct view *view)
{
    const struct step_loop *steps = &view->report->steps;
    struct row *rows = arena_alloc(view->arena, steps->kind_count, sizeof *rows);
    for (size_t i = 0; i < steps->kind_count; i++) {
        const struct kind_of_step *alike = &steps->kinds[i];
        rows[i].cells[0] = phrase_number(view->arena, alike->steps);
        rows[i].cells[1] =
            alike->host_ns ? phrase_duration(view->arena, kind_of_step_ns(alike)) : NULL;
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            if (alike->counts.of[kind])
                rows[i].cells[2 + kind] = phrase_count(view->arena, kind, alike->counts.of[kind]);
    }
    struct table table =
        table_of_counts(view, (struct column){.title = "steps"}, "time", rows, steps->kind_count);
    table.title = "Steps";
    table.caption = "Steps with equal counts share a row, and warm-up is left out. With --steps, "
                    "each step is drawn, and the call tree and source are those of a step.";
    return table;
}

static void add_chart(const struct view *view, struct lines *lines, const char *title,
                      const struct counts *points, enum count_kind kind)
{
    static const char bar[BAR_COLUMNS + 1] = "########################################";
    const struct growth *growth = &view->report->growth;
    uint64_t most = 1;
    for (size_t i = 0; i < growth->size_count; i++)
        most = larger_of(most, points[i].of[kind]);
    int size_digits =
        (int)strlen(phrase_number(view->arena, growth->sizes[growth->size_count - 1]));
    int count_digits = (int)strlen(phrase_number(view->arena, most));
    lines_add(view, lines, "");
    lines_add(view, lines, title);
    for (size_t i = 0; i < growth->size_count; i++) {
        uint64_t count = points[i].of[kind];
        /* A count of 2 should not look as heavy as one of 2,000. */
        int length = (int)((double)count * BAR_COLUMNS / (double)larger_of(most, BAR_COLUMNS));
        lines_add(view, lines,
                  phrase_format(view->arena, "  n=%-*" PRIu64 "  %*" PRIu64 "%s%.*s", size_digits,
                                growth->sizes[i], count_digits, count, count ? "  " : "",
                                length ? length : count > 0, bar));
    }
}

struct lines tables_charts(const struct view *view, size_t limit)
{
    const struct growth *growth = &view->report->growth;
    struct lines growing = {0}, level = {0};
    ARRAY_EACH (const struct series, series, growth->series, growth->series_count) {
        for (int kind = 0; kind < COUNT_KINDS; kind++) {
            bool grows = count_has(kind, GROWTH_FAILS) && series->growing & 1U << kind;
            struct lines *lines = grows ? &growing : &level;
            if ((grows || kind == COUNT_LAUNCHES) &&
                lines->count / (growth->size_count + 2) < limit)
                add_chart(view, lines,
                          phrase_format(view->arena, "%s: %s in a visit %s with n", series->region,
                                        count_name(kind), grows ? "grow" : "do not grow"),
                          series->points, kind);
        }
    }
    return growing.count ? growing : level;
}

/* Tables are wide as it is, so their files go without their folders. */
static const char *short_site(struct arena *arena, const struct site *site)
{
    const char *slash = site && site->file ? strrchr(site->file, '/') : NULL;
    if (!slash)
        return phrase_site(arena, site, NULL);
    struct site shortened = *site;
    shortened.file = slash + 1;
    return phrase_site(arena, &shortened, NULL);
}

/* The waits of one line. */
struct wait {
    const struct work *work; /* its first copy, if it has any: that is what the sync is for */
    uint64_t count;
};

static int most_waits_first(const void *left, const void *right)
{
    const struct wait *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->work, b->work);
}

static size_t gather_waits(const struct region *region, bool in_steps, struct wait *waits)
{
    AUTO_FREE uint64_t *shared = waits_shared_with_syncs(region);
    AUTO_INDEX struct index lines = {0};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (!work_waits(work) || (in_steps && !work->each_step_of))
            continue;
        bool has_line = work->site && work->site->kind == SITE_SOURCE;
        struct wait *wait =
            &waits[index_add_number(&lines, has_line ? (uintptr_t)work->site : (uintptr_t)work)];
        if (!wait->work || (wait->work->kind == WORK_SYNC && work->kind == WORK_COPY))
            wait->work = work;
        wait->count = saturating_add(wait->count, work->count - shared[work - region->work]);
    }
    qsort(waits, lines.count, sizeof *waits, most_waits_first);
    return lines.count;
}

static struct row wait_row(const struct view *view, const struct wait *wait)
{
    const struct work *work = wait->work;
    const char *source = phrase_source(work->site);
    return (struct row){.cells = {phrase_work(view->arena, work),
                                  phrase_number(view->arena, wait->count),
                                  view->verbose ? phrase_site(view->arena, work->site, view->folder)
                                                : short_site(view->arena, work->site),
                                  source ? phrase_clip(view->arena, source, SOURCE_COLUMNS) : NULL},
                        .work = work};
}

struct table tables_waits(const struct view *view, const struct region *region, size_t limit)
{
    static const struct column columns[] = {{"wait", .kind = COLUMN_WORD},
                                            {"count", .kind = COLUMN_NUMBER},
                                            {"line", .kind = COLUMN_PLACE},
                                            {"source", .kind = COLUMN_SOURCE},
                                            {NULL, .kind = COLUMN_WORD}};
    AUTO_FREE struct wait *waits = must_calloc(region->work_count, sizeof *waits);
    /* Those of set-up would outnumber the few that recur. */
    bool in_steps = !view->verbose && region_is_program(region) && view->report->steps.kind_count;
    size_t all = gather_waits(region, in_steps, waits), count = smaller_of(all, limit);
    struct row *rows = arena_alloc(view->arena, count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = wait_row(view, &waits[i]);
    struct table table = table_make(columns, rows, count);
    table.title =
        title_of(view, in_steps ? "Waits of all steps" : "Waits for the GPU", region, count, all);
    return table;
}

static const char *dimensions(struct arena *arena, const uint32_t size[3])
{
    const char *text = NULL;
    for (int axis = 0; size[0] && axis <= (size[2] > 1 ? 2 : size[1] > 1); axis++)
        text = phrase_join(arena, text, "x", phrase_number(arena, size[axis]));
    return text;
}

static const char *block_cell(struct arena *arena, const struct geometry *shape)
{
    uint64_t threads = geometry_threads(shape);
    const char *block = dimensions(arena, shape->block);
    return block && threads != shape->block[0] ? phrase_format(arena, "%s=%" PRIu64, block, threads)
                                               : block;
}

static const char *blocks_cell(struct arena *arena, const struct work *work)
{
    const char *blocks =
        work->size_max ? phrase_range(arena, work->size_min, work->size_max) : NULL;
    return blocks && work->geometry.sms
               ? phrase_format(arena, "%s/%" PRIu32, blocks, work->geometry.sms)
               : blocks;
}

/* What the driver did not tell stays empty. */
static struct row kernel_row(const struct view *view, const struct work *work)
{
    struct arena *arena = view->arena;
    const struct geometry *shape = &work->geometry;
    uint64_t warps = geometry_warps(shape), resident = shape->blocks_per_sm * warps;
    return (struct row){
        .cells = {phrase_clip(arena, phrase_name(work), NAME_COLUMNS),
                  phrase_number(arena, work->count), dimensions(arena, shape->grid),
                  block_cell(arena, shape), warps ? phrase_number(arena, warps) : NULL,
                  shape->shared_bytes ? phrase_bytes(arena, shape->shared_bytes) : NULL,
                  blocks_cell(arena, work),
                  resident && shape->warps_per_sm
                      ? phrase_share(arena, resident, shape->warps_per_sm)
                      : NULL,
                  work->gpu_ns ? phrase_duration(arena, work->gpu_ns) : NULL,
                  short_site(arena, work->site)},
        .work = work};
}

/* That of a whole program is mostly its start-up. */
static const char *busy_share(const struct view *view, const struct region *region)
{
    if (!region->span_ns || (region_is_program(region) && view->report->steps.kind_count))
        return NULL;
    const char *mostly = region_is_program(region)               ? ", start-up included"
                         : region->busy_ns > region->span_ns / 2 ? ": mostly computing"
                                                                 : ": mostly waiting to be fed";
    return phrase_format(view->arena, "The GPU was busy for %s of %s (%s)%s.",
                         phrase_duration(view->arena, region->busy_ns),
                         phrase_duration(view->arena, region->span_ns),
                         phrase_share(view->arena, region->busy_ns, region->span_ns), mostly);
}

struct table tables_kernels(const struct view *view, const struct region *region, size_t limit)
{
    const struct column columns[] = {{"kernel", .kind = COLUMN_NAME},
                                     {"count", .kind = COLUMN_NUMBER},
                                     {"grid", .kind = COLUMN_NUMBER},
                                     {"block", .kind = COLUMN_NUMBER},
                                     {"warps", COLUMN_NUMBER, !view->verbose},
                                     {"shared", COLUMN_NUMBER, !view->verbose},
                                     {"blocks/SMs", .kind = COLUMN_NUMBER},
                                     {"occ.", .kind = COLUMN_NUMBER},
                                     {"time", .kind = COLUMN_NUMBER},
                                     {"line", .kind = COLUMN_PLACE},
                                     {NULL, .kind = COLUMN_WORD}};
    struct row *rows = arena_alloc(view->arena, limit, sizeof *rows);
    AUTO_FREE bool *own = kernels_of_the_user(&view->report->places, region);
    /* --verify asks for each kernel's time. */
    bool of_libraries = view->verbose || region->span_ns;
    const struct work *slowest = NULL;
    size_t count = 0, all = 0;
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (work->kind != WORK_KERNEL || !(of_libraries || own[work - region->work]))
            continue;
        if (all++ < limit)
            rows[count++] = kernel_row(view, work);
        if (work->gpu_ns > (slowest ? slowest->gpu_ns : 0))
            slowest = work;
    }
    bool swapped = count && slowest && slowest > rows[count - 1].work;
    if (swapped)
        rows[count - 1] = kernel_row(view, slowest);
    struct table table = table_make(columns, rows, count);
    table.title = title_of(view,
                           swapped        ? "Most launched kernels, and the slowest,"
                           : of_libraries ? "Most launched kernels"
                                          : "Your kernels",
                           region, count, all);
    table.caption = busy_share(view, region);
    return table;
}
