#include "rules/regression.h"

#include "model/comparison.h"
#include "model/stack_facts.h"
#include "policy/baseline.h"
#include "rules/culprits.h"
#include "rules/rule.h"
#include "rules/savings.h"
#include "rules/tuned_work.h"
#include "util/array.h"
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

/* One count, now and in the baseline. */
struct difference {
    enum count_kind kind;
    struct comparison comparison;
    struct work *before;
    size_t *lines; /* for each work of the visits, its line or NOT_INDEXED */
    struct shifts rises, falls;
};

static void difference_release(struct difference *difference)
{
    comparison_release(&difference->comparison);
    free(difference->before);
    free(difference->lines);
}
#define AUTO_DIFFERENCE __attribute__((cleanup(difference_release)))

static void key_line(struct index *index, const struct work *work, const char *from)
{
    work_key_name(index, work);
    index_key_text(index, from);
}

/* The work that does not count against the maximum. The caller frees it. */
static bool *work_left_out(const struct breach *breach, enum count_kind kind)
{
    const struct region *visits = breach->visits;
    bool *left_out = must_calloc(visits->work_count, sizeof *left_out);
    for (size_t i = 0; i < visits->work_count; i++)
        left_out[i] = (breach->tuned && breach->tuned[i]) ||
                      policy_allows(terms_allowed(breach->terms, kind), &visits->work[i]);
    ARRAY_EACH (const struct path, path, visits->paths, visits->path_count)
        if (breach->without_compilers && kind != COUNT_BUILDS &&
            stack_facts_of(stack_numbered(breach->without_compilers, path->stack)).compiles)
            left_out[path->work] = true;
    return left_out;
}

static struct difference difference_in(const struct breach *breach, enum count_kind kind)
{
    const struct baseline *baseline = &breach->terms->entry->baseline;
    const struct region *visits = breach->visits;
    AUTO_FREE bool *left_out = work_left_out(breach, kind);
    struct difference difference = {
        .kind = kind,
        .comparison = {.sides = 2, .in_bytes = count_table[kind].unit == UNIT_BYTES},
        .before = must_calloc(baseline->count, sizeof *difference.before),
        .lines = must_calloc(visits->work_count, sizeof *difference.lines)};
    struct comparison *comparison = &difference.comparison;

    /* The baseline has no file names, so this run tells which of its lines are left out. */
    AUTO_INDEX struct index allowed = {0};
    for (size_t i = 0; i < visits->work_count; i++) {
        if (left_out[i]) {
            key_line(&allowed, &visits->work[i], site_signature(visits->work[i].site));
            index_add(&allowed);
        }
    }
    for (size_t i = 0; i < baseline->count; i++) {
        struct work *work = &difference.before[i];
        *work = baseline_work(&baseline->items[i], visits != breach->region);
        key_line(&allowed, work, baseline->items[i].from);
        if (index_find(&allowed) == NOT_INDEXED && work_counts_as(work, kind))
            comparison_add(comparison, BEFORE, work, baseline->items[i].from);
    }
    for (size_t i = 0; i < visits->work_count; i++) {
        const struct work *work = &visits->work[i];
        key_line(&allowed, work, site_signature(work->site));
        difference.lines[i] = index_find(&allowed) == NOT_INDEXED && work_counts_as(work, kind)
                                  ? comparison_add(comparison, NOW, work, NULL)
                                  : NOT_INDEXED;
    }
    difference.rises = comparison_rises(comparison);
    difference.falls = comparison_falls(comparison);
    return difference;
}

static uint64_t side_total(const struct comparison *comparison, int side)
{
    uint64_t total = 0;
    for (size_t i = 0; i < comparison->name_count; i++)
        total = saturating_add(total, comparison->names[i].most[side]);
    return total;
}

static void list_changes(struct report *report, struct finding *finding,
                         const struct difference *difference, bool rises)
{
    struct arena *memory = report->memory;
    enum count_kind kind = difference->kind;
    const struct shifts *changes = rises ? &difference->rises : &difference->falls;
    size_t shown = smaller_of(changes->count, rises ? MOST_DETAILS - 1 : MOST_FALLS);
    bool is_rest = strcmp(finding->region, REST_REGION) == 0;
    uint64_t rest = 0;
    for (size_t i = 0; difference->comparison.names && i < shown; i++) {
        const struct compared *row = changes->items[i].row;
        const struct compared *name = &difference->comparison.names[row->name];
        AUTO_FREE char *place = rises ? site_place(row->work->site) : NULL;
        report_add_detail(report, finding, "%c%s %s (%s -> %s%s)%s%s", rises ? '+' : '-',
                          phrase_count(memory, kind, changes->items[i].amount),
                          work_label(row->work), phrase_count(memory, kind, name->most[BEFORE]),
                          phrase_count(memory, kind, name->most[NOW]), is_rest ? "" : " a visit",
                          place ? " from " : "", place ? place : "");
    }
    for (size_t i = shown; i < changes->count; i++)
        rest = saturating_add(rest, changes->items[i].amount);
    if (rest)
        report_add_detail(report, finding, "%c%s in %zu more that %s", rises ? '+' : '-',
                          phrase_count(memory, kind, rest), changes->count - shown,
                          rises ? "grew" : "fell");
}

/* Over all the broken counts, so that a line reads the same in each reason and is shown once. The
 * caller frees it. */
static bool *work_that_grew(const struct breach *breach)
{
    bool *grown = must_calloc(breach->visits->work_count, sizeof *grown);
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (!(breach->broken & 1U << kind))
            continue;
        AUTO_DIFFERENCE struct difference difference = difference_in(breach, kind);
        AUTO_FREE bool *rose = must_calloc(difference.comparison.line_count, sizeof *rose);
        for (size_t i = 0; i < difference.rises.count; i++)
            rose[difference.rises.items[i].row - difference.comparison.lines] = true;
        for (size_t i = 0; i < breach->visits->work_count; i++)
            grown[i] |= difference.lines[i] != NOT_INDEXED && rose[difference.lines[i]];
    }
    return grown;
}

/* The comparison's lines are then the paths through the same functions. */
static size_t compare_path(struct comparison *comparison, struct arena *memory, size_t side,
                           struct work work, struct baseline_path path)
{
    work.site = NULL;
    work.max_at_site = work.max_of_name = 0;
    work.max_per_visit = path.count;
    return comparison_add(comparison, side, arena_copy(memory, &work, 1, sizeof work),
                          phrase_number(memory, path.digest));
}

struct path_growth {
    uint32_t stack;  /* of the path that grew most, or 0 */
    bool mostly_new; /* over half of that path's work */
    double *shares;  /* of each stack's work, what is new; the caller frees them */
};

static struct path_growth path_growth_at(const struct report *report, const struct breach *breach,
                                         const struct site *site, const bool *grown)
{
    const struct region *visits = breach->visits;
    const struct baseline *baseline = &breach->terms->entry->baseline;
    const char *from = site_signature(site);
    AUTO_COMPARISON struct comparison paths = {.sides = 2, .by_form = true};
    ARRAY_EACH (const struct baseline_item, item, baseline->items, baseline->count)
        if (same_text(item->from, from) &&
            baseline_work(item, visits != breach->region).max_per_visit)
            ARRAY_EACH (const struct baseline_path, path, item->paths.items, item->paths.count)
                compare_path(&paths, report->memory, BEFORE, item->work, *path);
    AUTO_FREE size_t *lines = must_calloc(visits->path_count, sizeof *lines);
    for (size_t i = 0; i < visits->path_count; i++) {
        const struct path *path = &visits->paths[i];
        lines[i] = NOT_INDEXED;
        if (grown[path->work] && visits->work[path->work].site == site)
            lines[i] =
                compare_path(&paths, report->memory, NOW, visits->work[path->work],
                             (struct baseline_path){
                                 baseline_digest(stack_numbered(&report->places, path->stack)),
                                 path->max_per_visit});
    }

    struct path_growth growth = {.shares =
                                     must_calloc(report->places.node_count + 1, sizeof(double))};
    uint64_t top_rise = 0, top_count = 0;
    for (size_t i = 0; paths.lines && i < visits->path_count; i++) {
        if (lines[i] == NOT_INDEXED)
            continue;
        const struct path *path = &visits->paths[i];
        const uint64_t *most = paths.lines[lines[i]].most;
        uint64_t rise = most[NOW] - smaller_of(most[BEFORE], most[NOW]);
        growth.shares[path->stack] = (double)rise / (double)larger_of(most[NOW], 1);
        if (rise > top_rise || (rise == top_rise && path->max_per_visit > top_count)) {
            growth = (struct path_growth){path->stack, rise > most[NOW] / 2, growth.shares};
            top_rise = rise;
            top_count = path->max_per_visit;
        }
    }
    return growth;
}

static bool shows_site(const struct culprit *culprit, const struct site *site)
{
    for (size_t i = 0; i < culprit->site_count; i++)
        if (culprit->sites[i] == site)
            return true;
    return !site;
}

/* True if a loop took the line's place. */
static bool blame_line(struct report *report, struct finding *finding, const struct breach *breach,
                       enum count_kind kind, const struct site *site, const bool *grown)
{
    const struct region *visits = breach->visits;
    struct path_growth growth = path_growth_at(report, breach, site, grown);
    AUTO_FREE double *shares = growth.shares;
    /* One more operation in a loop that was always there is not the loop's fault. */
    bool repeats = !finding->culprit_count && (growth.mostly_new || !growth.stack) &&
                   culprits_of_repeats(report, finding, breach->region, kind, growth.stack);
    if (repeats && !shows_site(finding->culprits, site)) {
        finding->culprit_count = 0;
        repeats = false;
    }
    if (repeats && finding->culprits->stack)
        return true;
    struct culprit *culprit = finding->culprits;
    if (!repeats) {
        culprit = ARENA_APPEND(report->memory, finding->culprits, finding->culprit_count);
        *culprit = culprit_of_line(report->memory, visits, site, grown);
    }
    culprit->stack = growth.stack;
    /* What only warm-up pays must not outrank what each step pays. */
    if (!visits->steady)
        savings_price(report, breach->region, culprit,
                      (struct removal){.shares = shares, .doings = ~0U, .ends_waits = true});
    return repeats;
}

static void blame_lines(struct report *report, struct finding *finding, const struct breach *breach,
                        const struct difference *difference)
{
    AUTO_FREE bool *grown = work_that_grew(breach);
    const struct shifts *rises = &difference->rises;
    const struct site *sites[MOST_LINES];
    size_t count = 0;
    for (size_t i = 0; i < rises->count && count < MOST_LINES; i++) {
        const struct site *site = rises->items[i].row->work->site;
        bool known = false;
        for (size_t j = 0; j < count; j++)
            known |= sites[j] == site;
        if (known || rises->items[i].amount < rises->items[0].amount / MINOR_RISE)
            continue;
        sites[count++] = site;
        if (blame_line(report, finding, breach, difference->kind, site, grown))
            return;
    }
}

static bool has_baseline(const struct breach *breach)
{
    return breach->terms->entry && breach->terms->entry->baseline.count;
}

/* A baseline may lack bytes, and the kinds of work that its budget has no maximum for. */
static bool baseline_knows(const struct breach *breach, enum count_kind kind)
{
    const struct budget_entry *entry = breach->terms->entry;
    bool knows = !count_has(kind, ADDED_LATER) || entry->recorded.visits ||
                 entry->settings.max[kind] == 0 || entry->settings.steady_max[kind] == 0;
    for (size_t i = 0; !knows && i < entry->baseline.count; i++) {
        const struct work *work = &entry->baseline.items[i].work;
        knows = work_counts_as(work, kind) && work_most(work, kind);
    }
    return knows;
}

bool regression_explain(struct report *report, struct finding *finding, const struct breach *breach,
                        enum count_kind kind)
{
    if (!has_baseline(breach) || !baseline_knows(breach, kind))
        return false;
    AUTO_DIFFERENCE struct difference difference = difference_in(breach, kind);
    if (!difference.rises.count)
        return false;
    finding->site = difference.rises.items[0].row->work->site;
    list_changes(report, finding, &difference, true);
    list_changes(report, finding, &difference, false);
    if (side_total(&difference.comparison, NOW) != finding->actual)
        report_add_detail(report, finding, "visits differ: each figure is from its own worst one");
    blame_lines(report, finding, breach, &difference);
    return true;
}

bool regression_is_tuners_choice(const struct breach *breach, enum count_kind kind, uint64_t excess)
{
    uint64_t tuned = 0, most = breach->visits->max.of[COUNT_KERNELS] / TUNED_PART;
    for (size_t i = 0; i < breach->visits->work_count; i++)
        tuned += breach->tuned[i] ? breach->visits->work[i].max_per_visit : 0;
    if (!has_baseline(breach) || count_table[kind].unit == UNIT_BYTES ||
        excess > smaller_of(tuned, most))
        return false;
    AUTO_DIFFERENCE struct difference difference = difference_in(breach, kind);
    return !difference.rises.count;
}

void regression_say_what_fell(struct report *report, struct finding *finding,
                              const struct breach *breach)
{
    struct arena *memory = report->memory;
    const char *list = NULL;
    for (int kind = 0; has_baseline(breach) && kind < COUNT_KINDS; kind++) {
        const struct settings *settings = &breach->terms->entry->settings;
        bool steady = breach->region->steady && settings->steady_max[kind] != NO_LIMIT;
        struct breach view = {breach->region, steady ? breach->region->steady : breach->region,
                              .terms = breach->terms};
        int64_t limit = steady ? settings->steady_max[kind] : settings->max[kind];
        uint64_t now = region_judged_max(view.visits, kind);
        if (limit == NO_LIMIT || now >= (uint64_t)limit)
            continue;
        /* A limit may be set by hand, and a baseline joins several visits: each can be too high. */
        AUTO_DIFFERENCE struct difference difference = difference_in(&view, kind);
        uint64_t before = smaller_of((uint64_t)limit, side_total(&difference.comparison, BEFORE));
        if (now < before)
            list = phrase_join(memory, list, ", ",
                               phrase_format(memory, "%s %s -> %s", count_name(kind),
                                             phrase_count(memory, kind, before),
                                             phrase_count(memory, kind, now)));
    }
    if (list)
        report_add_detail(report, finding, "fell: %s", list);
}

static struct difference difference_in_kernels(const struct report *report,
                                               const struct budget_entry *entry,
                                               const struct region *region)
{
    const struct region *visits = region->steady ? region->steady : region;
    AUTO_FREE bool *tuned = tuned_work_find(report, region, visits);
    return difference_in(
        &(struct breach){region, visits, &(struct terms){.entry = entry}, .tuned = tuned},
        COUNT_KERNELS);
}

struct kernel_change regression_compare_kernels(const struct report *report,
                                                const struct budget_entry *entry,
                                                const struct region *region)
{
    if (!entry->baseline.count)
        return (struct kernel_change){0};
    AUTO_DIFFERENCE struct difference difference = difference_in_kernels(report, entry, region);
    const struct comparison *comparison = &difference.comparison;
    const struct region *visits = region->steady ? region->steady : region;
    struct kernel_change change = {side_total(comparison, BEFORE),
                                   .now = side_total(comparison, NOW)};
    for (size_t i = 0; i < comparison->name_count; i++) {
        change.gone |= comparison->names[i].most[BEFORE] && !comparison->names[i].most[NOW];
        change.added |= !comparison->names[i].most[BEFORE] && comparison->names[i].most[NOW];
    }
    for (size_t i = 0; comparison->lines && i < visits->work_count; i++) {
        if (difference.lines[i] == NOT_INDEXED)
            continue;
        bool known = comparison->names[comparison->lines[difference.lines[i]].name].most[BEFORE];
        *(known ? &change.known_runs : &change.new_runs) += visits->work[i].count;
    }
    return change;
}

void regression_list_kernels(struct report *report, struct finding *finding,
                             const struct budget_entry *entry, const struct region *region)
{
    AUTO_DIFFERENCE struct difference difference = difference_in_kernels(report, entry, region);
    if (difference.rises.count)
        finding->site = difference.rises.items[0].row->work->site;
    list_changes(report, finding, &difference, true);
    list_changes(report, finding, &difference, false);
}
