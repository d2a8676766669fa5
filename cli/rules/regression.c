#include "rules/regression.h"

#include "model/comparison.h"
#include "model/stack_facts.h"
#include "rules/culprits.h"
#include "rules/rule.h"
#include "rules/savings.h"
#include "words/phrases.h"

enum {
    BEFORE,
    NOW,
    MOST_FALLS = 3,
    MOST_LINES = 3,
    /* A line with less than this part of the first one's rise is no culprit. */
    MINOR_RISE = 10,
    /* Of a visit's kernels, what a tuner's other choice may add. */
    TUNED_PART = 3
};

static uintptr_t call_of(const struct report *report, const struct path *path)
{
    const struct stack *stack = stack_numbered(&report->places, path->stack);
    return stack ? (uintptr_t)stack->frame : 0;
}

static void add_calls_that_time(struct index *calls, const struct report *report,
                                const struct region *region)
{
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        const struct work *work = &region->work[path->work];
        if (is_timing_wait(work) && work->indirect && path->count >= TUNING_WAITS)
            index_add_number(calls, call_of(report, path));
    }
}

/* A library or a compiler that picks its kernels by timing them may pick others in the next run.
 * Counts then differ though the program does not. */
static void mark_tuned(const struct breach *breach, bool *tuned)
{
    const struct report *report = breach->report;
    const struct region *visits = breach->visits;
    AUTO_INDEX struct index always = {0}, at_first = {0};
    add_calls_that_time(&always, report, region_after_warm_up(breach->region));
    add_calls_that_time(&at_first, report, breach->region);
    add_calls_that_time(&at_first, report, &report->rest);
    for (size_t i = 0; i < visits->work_count; i++)
        tuned[i] = frameworks_of_kernel(visits->work[i].full_name, NULL, 0).roles & ROLE_CHOSEN;
    ARRAY_EACH (const struct path, path, visits->paths, visits->path_count) {
        uintptr_t call = call_of(report, path);
        tuned[path->work] |= index_find_number(&at_first, call) != NOT_INDEXED &&
                             index_find_number(&always, call) == NOT_INDEXED;
    }
}

/* Builds the key of a line of the comparison. */
static struct index *key_line(struct index *index, const struct work *work, const char *from)
{
    work_key_name(index, work);
    index_key_text(index, work->site ? site_signature(work->site) : from);
    return index;
}

/* The baseline has no file names, so this run tells which of its lines do not count. */
static struct index lines_left_out(const struct breach *breach, enum count_kind kind)
{
    const struct region *visits = breach->visits;
    AUTO_FREE bool *left_out = must_calloc(visits->work_count, sizeof *left_out);
    if (breach->without_tuned)
        mark_tuned(breach, left_out);
    ARRAY_EACH (const struct path, path, visits->paths, visits->path_count)
        if (breach->without_compilers && kind != COUNT_BUILDS &&
            stack_facts_of(stack_numbered(&breach->report->places, path->stack)).compiles)
            left_out[path->work] = true;
    struct index lines = {0};
    for (size_t i = 0; i < visits->work_count; i++)
        if (left_out[i] || entry_allows(breach->entry, &visits->work[i], kind))
            index_add(key_line(&lines, &visits->work[i], NULL));
    return lines;
}

static struct comparison compare(const struct breach *breach, enum count_kind kind)
{
    struct comparison comparison = {arena_new(), 2,
                                    .in_bytes = count_table[kind].unit == UNIT_BYTES};
    if (!breach->entry || !breach->entry->baseline.count)
        return comparison;
    const struct baseline *baseline = &breach->entry->baseline;
    AUTO_INDEX struct index left_out = lines_left_out(breach, kind);
    ARRAY_EACH (const struct baseline_item, item, baseline->items, baseline->count) {
        struct work *work = arena_alloc(comparison.memory, 1, sizeof *work);
        *work = baseline_work(item, breach->visits != breach->region);
        if (work_counts_as(work, kind) &&
            index_find(key_line(&left_out, work, item->from)) == NOT_INDEXED)
            comparison_add(&comparison, BEFORE, work, item->from);
    }
    ARRAY_EACH (const struct work, work, breach->visits->work, breach->visits->work_count)
        if (work_counts_as(work, kind) &&
            index_find(key_line(&left_out, work, NULL)) == NOT_INDEXED)
            comparison_add(&comparison, NOW, work, NULL);
    return comparison;
}

static uint64_t side_total(const struct comparison *comparison, int side)
{
    uint64_t total = 0;
    ARRAY_EACH (const struct compared, name, comparison->names, comparison->name_count)
        total = saturating_add(total, name->most[side]);
    return total;
}

/* What a line gained, or what a name lost. */
struct shift {
    const struct compared *row;
    uint64_t amount;
};

struct shifts {
    struct shift *items; /* the largest first, in the comparison's memory */
    size_t count;
};

static int largest_first(const void *a, const void *b)
{
    const struct shift *first = a, *second = b;
    return first->amount != second->amount ? COMPARE(second->amount, first->amount)
                                           : COMPARE(first->row, second->row);
}

/* Sorts them, and drops those that are empty. */
static struct shifts ranked(struct shifts shifts)
{
    qsort(shifts.items, shifts.count, sizeof *shifts.items, largest_first);
    while (shifts.count && !shifts.items[shifts.count - 1].amount)
        shifts.count--;
    return shifts;
}

static uint64_t gain(const struct compared *row, int from, int to)
{
    return row->most[to] - smaller_of(row->most[from], row->most[to]);
}

static struct shifts shifts_of(struct arena *memory, const struct compared *rows, size_t count,
                               int from, int to)
{
    struct shift *items = arena_alloc(memory, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = (struct shift){&rows[i], gain(&rows[i], from, to)};
    return ranked((struct shifts){items, count});
}

/* An edit can move work to another line, so the lines share out only what their name gained. */
static struct shifts rises_of(const struct comparison *comparison)
{
    if (!comparison->names)
        return (struct shifts){0};
    struct shifts rises =
        shifts_of(comparison->memory, comparison->lines, comparison->line_count, BEFORE, NOW);
    AUTO_FREE uint64_t *given = must_calloc(comparison->name_count, sizeof *given);
    ARRAY_EACH (struct shift, rise, rises.items, rises.count) {
        size_t name = rise->row->name;
        rise->amount =
            smaller_of(rise->amount, gain(&comparison->names[name], BEFORE, NOW) - given[name]);
        given[name] += rise->amount;
    }
    return ranked(rises);
}

static void list_shifts(struct report *report, struct finding *finding,
                        const struct comparison *comparison, enum count_kind kind, bool rises)
{
    struct arena *memory = report->memory;
    struct shifts shifts = rises ? rises_of(comparison)
                                 : shifts_of(comparison->memory, comparison->names,
                                             comparison->name_count, NOW, BEFORE);
    size_t shown = smaller_of(shifts.count, rises ? MOST_DETAILS - 1 : MOST_FALLS);
    bool is_rest = strcmp(finding->region, REST_REGION) == 0;
    ARRAY_EACH (const struct shift, shift, shifts.items, shown) {
        const struct work *work = shift->row->work;
        const uint64_t *most = comparison->names[shift->row->name].most;
        AUTO_FREE char *place = rises ? site_place(work->site) : NULL;
        report_add_detail(report, finding, "%c%s %s (%s -> %s%s)%s%s", rises ? '+' : '-',
                          phrase_count(memory, kind, shift->amount), work_label(work),
                          phrase_count(memory, kind, most[BEFORE]),
                          phrase_count(memory, kind, most[NOW]), is_rest ? "" : " a visit",
                          place ? " from " : "", place ? place : "");
    }
    uint64_t others = 0;
    for (size_t i = shown; i < shifts.count; i++)
        others = saturating_add(others, shifts.items[i].amount);
    if (others)
        report_add_detail(report, finding, "%c%s in %zu more that %s", rises ? '+' : '-',
                          phrase_count(memory, kind, others), shifts.count - shown,
                          rises ? "grew" : "fell");
}

bool regression_list(struct finding *finding, const struct breach *breach, enum count_kind kind)
{
    AUTO_COMPARISON struct comparison comparison = compare(breach, kind);
    struct shifts rises = rises_of(&comparison);
    if (!rises.count)
        return false;
    finding->site = rises.items[0].row->work->site;
    list_shifts(breach->report, finding, &comparison, kind, true);
    list_shifts(breach->report, finding, &comparison, kind, false);
    return true;
}

/* Over all the broken counts, so that a line reads the same in each reason and is shown once. The
 * caller frees it. */
static bool *work_that_grew(const struct breach *breach)
{
    const struct region *visits = breach->visits;
    bool *grown = must_calloc(visits->work_count, sizeof *grown);
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (!(breach->broken & 1U << kind))
            continue;
        AUTO_COMPARISON struct comparison comparison = compare(breach, kind);
        struct shifts rises = rises_of(&comparison);
        AUTO_INDEX struct index lines = {0};
        ARRAY_EACH (const struct shift, rise, rises.items, rises.count)
            index_add(key_line(&lines, rise->row->work, NULL));
        for (size_t i = 0; i < visits->work_count; i++)
            grown[i] |= work_counts_as(&visits->work[i], kind) &&
                        index_find(key_line(&lines, &visits->work[i], NULL)) != NOT_INDEXED;
    }
    return grown;
}

/* For each side, how much of that work came through the same functions. */
static uint64_t *amounts_on_path(struct index *paths, const struct work *work, uint16_t digest)
{
    work_key_form(paths, work);
    index_key_number(paths, digest);
    return index_value(paths, 2 * sizeof(uint64_t));
}

struct path_growth {
    uint32_t stack;  /* of the path that grew most, or 0 */
    bool mostly_new; /* over half of that path's work */
};

/* It sets `shares`: for each stack, how much of its work is new. */
static struct path_growth path_growth_at(const struct breach *breach, const struct site *site,
                                         const bool *grown, double *shares)
{
    const struct region *visits = breach->visits;
    const struct baseline *baseline = &breach->entry->baseline;
    AUTO_INDEX struct index paths = {0};
    ARRAY_EACH (const struct baseline_item, item, baseline->items, baseline->count) {
        if (!same_text(item->from, site_signature(site)) ||
            !baseline_work(item, visits != breach->region).max_per_visit)
            continue;
        ARRAY_EACH (const struct baseline_path, path, item->paths.items, item->paths.count) {
            uint64_t *amounts = amounts_on_path(&paths, &item->work, path->digest);
            amounts[BEFORE] = saturating_add(amounts[BEFORE], path->count);
        }
    }
    struct path_growth growth = {0};
    uint64_t top_rise = 0, top_count = 0;
    /* The first pass adds up the paths that have one digest. */
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_EACH (const struct path, path, visits->paths, visits->path_count) {
            const struct work *work = &visits->work[path->work];
            if (!grown[path->work] || work->site != site)
                continue;
            uint64_t *amounts =
                amounts_on_path(&paths, work, baseline_digest(breach->report, path));
            if (pass == 0) {
                amounts[NOW] = saturating_add(amounts[NOW], path->max_per_visit);
                continue;
            }
            uint64_t rise = amounts[NOW] - smaller_of(amounts[BEFORE], amounts[NOW]);
            shares[path->stack] = (double)rise / (double)larger_of(amounts[NOW], 1);
            if (rise > top_rise || (rise == top_rise && path->max_per_visit > top_count)) {
                growth = (struct path_growth){path->stack, rise > amounts[NOW] / 2};
                top_rise = rise;
                top_count = path->max_per_visit;
            }
        }
    }
    return growth;
}

/* True if a loop took the line's place. */
static bool blame_line(struct finding *finding, const struct breach *breach, enum count_kind kind,
                       const struct site *site, const bool *grown)
{
    struct report *report = breach->report;
    AUTO_FREE double *shares = must_calloc(report->places.node_count + 1, sizeof *shares);
    struct path_growth growth = path_growth_at(breach, site, grown, shares);
    /* One more operation in a loop that was always there is not the loop's fault. */
    bool repeats = !finding->culprit_count && (growth.mostly_new || !growth.stack) &&
                   culprits_of_repeats(report, finding, breach->region, kind, growth.stack);
    if (repeats && site && !culprit_shows(finding->culprits, site)) {
        finding->culprit_count = 0;
        repeats = false;
    }
    if (repeats && finding->culprits->stack)
        return true;
    struct culprit *culprit = repeats
                                  ? finding->culprits
                                  : culprits_add_line(report, finding, breach->visits, site, grown);
    culprit->stack = growth.stack;
    /* What only warm-up pays must not outrank what each step pays. */
    if (!breach->visits->steady)
        savings_price(report, breach->region, culprit,
                      (struct removal){.shares = shares, .doings = ~0U, .ends_waits = true});
    return repeats;
}

/* A baseline may lack bytes, and the kinds of work that its budget has no maximum for. */
static bool baseline_knows(const struct budget_entry *entry, enum count_kind kind)
{
    bool knows = !count_has(kind, ADDED_LATER) || entry->recorded.visits ||
                 entry->settings.max[kind] == 0 || entry->settings.steady_max[kind] == 0;
    ARRAY_EACH (const struct baseline_item, item, entry->baseline.items, entry->baseline.count)
        knows |= work_counts_as(&item->work, kind) && work_most(&item->work, kind);
    return knows;
}

void regression_explain(struct finding *finding, const struct breach *breach, enum count_kind kind)
{
    if (!breach->entry || !baseline_knows(breach->entry, kind) ||
        !regression_list(finding, breach, kind)) {
        culprits_of_count(breach->report, finding, breach->region, kind, breach->entry);
        return;
    }
    AUTO_COMPARISON struct comparison comparison = compare(breach, kind);
    if (side_total(&comparison, NOW) != finding->actual)
        report_add_detail(breach->report, finding,
                          "visits differ: each figure is from its own worst one");
    AUTO_FREE bool *grown = work_that_grew(breach);
    AUTO_INDEX struct index sites = {0};
    struct shifts rises = rises_of(&comparison);
    ARRAY_EACH (const struct shift, rise, rises.items, rises.count) {
        const struct site *site = rise->row->work->site;
        if (index_add_number(&sites, (uintptr_t)site) == MOST_LINES ||
            rise->amount < rises.items[0].amount / MINOR_RISE ||
            (sites.was_new && blame_line(finding, breach, kind, site, grown)))
            return;
    }
}

bool regression_is_tuners_choice(const struct breach *breach, enum count_kind kind, uint64_t excess)
{
    const struct region *visits = breach->visits;
    if (!breach->without_tuned || !breach->entry->baseline.count ||
        count_table[kind].unit == UNIT_BYTES || excess > visits->max.of[COUNT_KERNELS] / TUNED_PART)
        return false;
    AUTO_FREE bool *is_tuned = must_calloc(visits->work_count, sizeof *is_tuned);
    mark_tuned(breach, is_tuned);
    uint64_t tuned = 0;
    for (size_t i = 0; i < visits->work_count; i++)
        tuned += is_tuned[i] ? visits->work[i].max_per_visit : 0;
    AUTO_COMPARISON struct comparison comparison = compare(breach, kind);
    return excess <= tuned && !rises_of(&comparison).count;
}

void regression_say_what_fell(struct finding *finding, const struct breach *breach)
{
    struct report *report = breach->report;
    const struct region *region = breach->region;
    const char *list = NULL;
    for (int kind = 0; breach->entry && kind < COUNT_KINDS; kind++) {
        const struct settings *settings = &breach->entry->settings;
        bool steady = region->steady && settings->steady_max[kind] != NO_LIMIT;
        struct breach view = {report, region, steady ? region->steady : region,
                              .entry = breach->entry};
        int64_t limit = steady ? settings->steady_max[kind] : settings->max[kind];
        uint64_t now = region_judged_max(view.visits, kind);
        if (limit == NO_LIMIT || now >= (uint64_t)limit)
            continue;
        /* A limit may be set by hand, and a baseline joins several visits: each can be too high. */
        AUTO_COMPARISON struct comparison comparison = compare(&view, kind);
        uint64_t before = smaller_of((uint64_t)limit, side_total(&comparison, BEFORE));
        if (now < before)
            list = phrase_join(report->memory, list, ", ",
                               report_format(report, "%s %s -> %s", count_name(kind),
                                             phrase_count(report->memory, kind, before),
                                             phrase_count(report->memory, kind, now)));
    }
    if (list)
        report_add_detail(report, finding, "fell: %s", list);
}

struct kernel_change regression_compare_kernels(const struct breach *breach)
{
    AUTO_COMPARISON struct comparison comparison = compare(breach, COUNT_KERNELS);
    struct kernel_change change = {side_total(&comparison, BEFORE),
                                   .now = side_total(&comparison, NOW)};
    ARRAY_EACH (const struct compared, name, comparison.names, comparison.name_count) {
        change.gone |= name->most[BEFORE] && !name->most[NOW];
        change.added |= !name->most[BEFORE] && name->most[NOW];
        *(name->most[BEFORE] ? &change.known_runs : &change.new_runs) += name->count;
    }
    return change;
}
