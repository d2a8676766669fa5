#include "render/tables.h"

#include "findings/amounts.h"
#include "policy/policy.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAME_COLUMNS = 120,
    TITLE_COLUMNS = 40,
    SOURCE_COLUMNS = 160,
    BAR_COLUMNS = 40,
    FIRST_COUNT = 2, /* the column */
    ALL_COUNTS = (1 << COUNT_KINDS) - 1
};

static struct row *add_row(const struct view *view, struct table *table)
{
    return ARENA_APPEND(view->arena, table->rows, table->row_count);
}

static struct cell name_cell(const struct view *view, const char *title, const char *name)
{
    return (struct cell){title, phrase_clip(view->arena, name, NAME_COLUMNS), .kind = CELL_NAME};
}

/* `shown` has a bit for each kind of count. */
static void set_counts(const struct view *view, struct row *row, const struct counts *counts,
                       unsigned shown)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        row->cells[FIRST_COUNT + kind] = (struct cell){
            count_table[kind].many,
            shown >> kind & 1 ? phrase_count(view->arena, kind, counts->of[kind]) : NULL,
            .optional = !view->verbose && !count_has(kind, ALWAYS_SHOWN)};
}

/* A bit for each that is known, and not 0. */
static unsigned counts_present(const struct counts *counts)
{
    unsigned present = 0;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        present |= (unsigned)(counts->of[kind] && counts->of[kind] != COUNT_UNKNOWN) << kind;
    return present;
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
                arena_format(view->arena, "%zu %s", counts[verdict], verdict_name(verdict)));
    return arena_format(view->arena, "And %zu more: %s.", view->ranking.region_count - shown, list);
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
    unsigned present = 0, shown = 0;
    bool verdicts = false, many_visits = false;
    for (size_t i = 0; i < count; i++) {
        const struct region *region = view->ranking.regions[i];
        present |= counts_present(&region->max);
        verdicts |= region->verdict != view->report->verdict;
        many_visits |= region->visits > 1;
    }
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (count_has(kind, ALWAYS_SHOWN) || (present >> kind & 1 && is_of_interest(view, kind)))
            shown |= 1U << kind;

    struct table table = {0};
    for (size_t i = 0; i < count; i++) {
        const struct region *region = view->ranking.regions[i];
        struct row *row = add_row(view, &table);
        row->cells[0] = name_cell(view, "region", region->name);
        row->cells[1] = number_cell("visits", phrase_number(arena, region->visits));
        set_counts(view, row, &region->max, shown);
        struct cell *cell = &row->cells[FIRST_COUNT];
        for (int kind = 0; kind < COUNT_KINDS; kind++, cell++)
            if (cell->text && region_count_is_lower_bound(region, kind))
                cell->text = arena_format(arena, "%s+", cell->text);
        if (verdicts)
            *cell = (struct cell){"verdict", verdict_name(region->verdict), .kind = CELL_WORD};
    }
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
    const char *sentences = shown < all ? arena_format(arena, "%zu of %zu", shown, all) : NULL;
    if (region->visits > 1)
        sentences =
            phrase_join(arena, sentences, ", ",
                        arena_format(arena, "summed over %" PRIu64 " visits", region->visits));
    const char *title =
        arena_format(arena, "%s in %s", what, phrase_clip(arena, region->name, TITLE_COLUMNS));
    return sentences ? arena_format(arena, "%s (%s)", title, sentences) : title;
}

struct table tables_growth(const struct view *view, size_t limit)
{
    const struct growth *growth = &view->report->growth;
    struct table table = {.title = "Counts of a visit at each size"};
    size_t all = growth->series_count * growth->size_count;
    for (size_t i = 0; i < all && i < limit; i++) {
        const struct series *series = &growth->series[i / growth->size_count];
        size_t point = i % growth->size_count;
        struct row *row = add_row(view, &table);
        row->cells[0] = name_cell(view, "region", series->region);
        row->cells[1] = number_cell("n", phrase_number(view->arena, growth->sizes[point]));
        set_counts(view, row, &series->points[point], ALL_COUNTS);
    }
    table.caption = view_left_out(view, all, limit);
    return table;
}

struct table tables_kinds_of_step(const struct view *view)
{
    const struct step_loop *steps = &view->report->steps;
    struct table table = {
        "Steps", .caption =
                     "Steps with equal counts share a row, and warm-up is left out. With --steps, "
                     "each step is drawn, and the call tree and source are those of a step."};
    ARRAY_EACH (const struct kind_of_step, alike, steps->kinds, steps->kind_count) {
        struct row *row = add_row(view, &table);
        row->cells[0] = number_cell("steps", phrase_number(view->arena, alike->steps));
        row->cells[1] = number_cell(
            "time", alike->host_ns ? phrase_duration(view->arena, kind_of_step_ns(alike)) : NULL);
        set_counts(view, row, &alike->counts, counts_present(&alike->counts));
    }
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
        lines_say(view, lines, "  n=%-*" PRIu64 "  %*" PRIu64 "%s%.*s", size_digits,
                  growth->sizes[i], count_digits, count, count ? "  " : "",
                  length ? length : count > 0, bar);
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
                          arena_format(view->arena, "%s: %s in a visit %s with n", series->region,
                                       count_name(kind), grows ? "grow" : "do not grow"),
                          series->points, kind);
        }
    }
    return growing.count ? growing : level;
}

struct table tables_waits(const struct view *view, const struct region *region, size_t limit)
{
    struct arena *arena = view->arena;
    /* Those of set-up would outnumber the few that recur. */
    bool in_steps = !view->verbose && region_is_program(region) && view->report->steps.kind_count;
    size_t all;
    AUTO_FREE struct amount *waits = amounts_of_waits(region, in_steps, &all);
    struct table table = {.title =
                              title_of(view, in_steps ? "Waits of all steps" : "Waits for the GPU",
                                       region, limit, all)};
    ARRAY_EACH (const struct amount, wait, waits, smaller_of(all, limit)) {
        const struct site *site = wait->work->site;
        const char *place =
            view->verbose ? phrase_site(arena, site, view->folder) : phrase_place(arena, site);
        *add_row(view, &table) = (struct row){
            .cells = {{"wait", phrase_work(arena, wait->work), .kind = CELL_WORD},
                      number_cell("count", phrase_number(arena, wait->count)),
                      {"line", place, .kind = CELL_PLACE},
                      {"source", phrase_clip(arena, phrase_source(site), SOURCE_COLUMNS),
                       .kind = CELL_NAME}}};
    }
    return table;
}

static const char *dimensions(struct arena *arena, const uint32_t size[3])
{
    const char *text = NULL;
    for (int axis = 0; size[0] && axis <= (size[2] > 1 ? 2 : size[1] > 1); axis++)
        text = phrase_join(arena, text, "x", phrase_number(arena, size[axis]));
    return text;
}

/* What the driver did not tell stays empty. */
static struct row kernel_row(const struct view *view, const struct work *work)
{
    struct arena *arena = view->arena;
    const struct geometry *shape = &work->geometry;
    uint64_t warps = geometry_warps(shape), resident = shape->blocks_per_sm * warps;
    const char *block = dimensions(arena, shape->block);
    if (block && geometry_threads(shape) != shape->block[0])
        block = arena_format(arena, "%s=%" PRIu64, block, geometry_threads(shape));
    const char *blocks =
        work->size_max ? phrase_range(arena, work->size_min, work->size_max) : NULL;
    if (blocks && shape->sms)
        blocks = arena_format(arena, "%s/%" PRIu32, blocks, shape->sms);
    const char *occupancy =
        resident && shape->warps_per_sm ? phrase_share(arena, resident, shape->warps_per_sm) : NULL;
    return (struct row){
        {name_cell(view, "kernel", phrase_name(work)),
         {"SMs reached", .kind = CELL_PICTURE},
         number_cell("count", phrase_number(arena, work->count)),
         number_cell("grid", dimensions(arena, shape->grid)),
         number_cell("block", block),
         {"warps", warps ? phrase_number(arena, warps) : NULL, .optional = !view->verbose},
         {"shared", shape->shared_bytes ? phrase_bytes(arena, shape->shared_bytes) : NULL,
          .optional = !view->verbose},
         number_cell("blocks/SMs", blocks),
         number_cell("occ.", occupancy),
         number_cell("time", work->gpu_ns ? phrase_duration(arena, work->gpu_ns) : NULL),
         {"line", phrase_place(arena, work->site), .kind = CELL_PLACE}},
        .kernel = work};
}

/* That of a whole program is mostly its start-up. */
static const char *busy_share(const struct view *view, const struct region *region)
{
    if (!region->span_ns || (region_is_program(region) && view->report->steps.kind_count))
        return NULL;
    const char *mostly = region_is_program(region)               ? ", start-up included"
                         : region->busy_ns > region->span_ns / 2 ? ": mostly computing"
                                                                 : ": mostly waiting to be fed";
    return arena_format(view->arena, "The GPU was busy for %s of %s (%s)%s.",
                        phrase_duration(view->arena, region->busy_ns),
                        phrase_duration(view->arena, region->span_ns),
                        phrase_share(view->arena, region->busy_ns, region->span_ns), mostly);
}

struct table tables_kernels(const struct view *view, const struct region *region, size_t limit)
{
    struct table table = {.caption = busy_share(view, region)};
    AUTO_FREE bool *own = kernels_of_the_user(&view->report->places, region);
    /* --verify asks for each kernel's time. */
    bool of_libraries = view->verbose || region->span_ns;
    const struct work *slowest = NULL;
    size_t all = 0;
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (work->kind != WORK_KERNEL || !(of_libraries || own[work - region->work]))
            continue;
        if (all++ < limit)
            *add_row(view, &table) = kernel_row(view, work);
        if (work->gpu_ns > (slowest ? slowest->gpu_ns : 0))
            slowest = work;
    }
    const char *what = of_libraries ? "Most launched kernels" : "Your kernels";
    struct row *last = table.row_count ? &table.rows[table.row_count - 1] : NULL;
    if (last && slowest && slowest > last->kernel) {
        *last = kernel_row(view, slowest);
        what = "Most launched kernels, and the slowest,";
    }
    table.title = title_of(view, what, region, limit, all);
    return table;
}

static void add_change(const struct view *view, struct table *table, const char *indent,
                       const struct change *change, bool detailed)
{
    struct arena *arena = view->arena;
    const struct site *site =
        change->site && change->site->kind != SITE_NOT_SAMPLED ? change->site : NULL;
    const char *label = phrase_clip(arena, change->label, detailed ? NAME_COLUMNS : TITLE_COLUMNS);
    const char *source = phrase_clip(arena, detailed ? phrase_source(site) : NULL, SOURCE_COLUMNS);
    const char *difference = arena_format(arena, "%c%s", change_grew(change) ? '+' : '-',
                                          change->word(arena, change_distance(change)));
    if (detailed || change_distance(change))
        *add_row(view, table) =
            (struct row){{{"in a visit", phrase_join(arena, indent, "", label), .kind = CELL_NAME},
                          number_cell("before", change->word(arena, change->amounts[BEFORE])),
                          number_cell("after", change->word(arena, change->amounts[AFTER])),
                          number_cell("change", change_distance(change) ? difference : NULL),
                          {"", .kind = CELL_PICTURE},
                          {"", phrase_site(arena, site, view->folder), .kind = CELL_PLACE},
                          {"", source, .kind = CELL_NAME}},
                         .change = change};
}

struct table tables_changes(const struct view *view, const struct region_pair *pair,
                            enum changes_shown shown, size_t limit)
{
    struct table table = {0};
    bool detailed = shown == CHANGES_IN_DETAIL;
    struct changes counts = changes_of_counts(view->arena, pair, shown != CHANGES_ALONE);
    ARRAY_EACH (const struct change, change, counts.items, counts.count)
        add_change(view, &table, "", change, detailed);

    /* What fell keeps some rows however much grew: it is often what the new work replaced. */
    struct changes work = changes_of_work(view->arena, pair, detailed);
    size_t grown = 0;
    while (grown < work.count && change_grew(&work.items[grown]))
        grown++;
    size_t grown_shown = smaller_of(grown, limit - smaller_of(work.count - grown, limit / 2));
    for (size_t i = 0; i < work.count; i++)
        if (i < grown_shown || (i >= grown && i - grown < limit - grown_shown))
            add_change(view, &table, "  ", &work.items[i], detailed);
    if (work.count > limit)
        table.caption = arena_format(view->arena, "and %zu more%s", work.count - limit,
                                     detailed ? "" : " (see --verbose)");
    return table;
}
