#include "rules/culprits.h"

#include "rules/advice.h"
#include "rules/savings.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    CULPRIT_SITES = 6,
    CYCLES_A_REASON = 3,
    LINES_A_REASON = 3,
    NAMES_A_LINE = 4,
    /* A cycle with less than this part of the first one's work is left out. */
    MINOR_CYCLE = 10
};

/* Whether `work` adds to a count. COUNT_KINDS stands for the loop rule's operations. */
static bool adds_to(const struct work *work, enum count_kind kind)
{
    return kind == COUNT_KINDS ? work_is_operation(work) : work_counts_as(work, kind);
}

bool culprit_shows(const struct culprit *culprit, const struct site *site)
{
    for (size_t i = 0; i < culprit->site_count; i++)
        if (culprit->sites[i] == site)
            return true;
    return false;
}

static void add_site(struct arena *memory, struct culprit *culprit, const struct site *site)
{
    if (site && culprit->site_count < CULPRIT_SITES && !culprit_shows(culprit, site))
        *ARENA_APPEND(memory, culprit->sites, culprit->site_count) = site;
}

struct culprit *culprits_add(struct report *report, struct finding *finding,
                             const struct site *site)
{
    struct culprit *culprit =
        ARENA_APPEND(report->memory, finding->culprits, finding->culprit_count);
    *culprit = (struct culprit){0};
    add_site(report->memory, culprit, site);
    return culprit;
}

static void add_cycle(struct report *report, struct finding *finding, const struct region *region,
                      const struct cycle *cycle)
{
    struct culprit *culprit = culprits_add(report, finding, NULL);
    struct work kernels = {0};
    ARRAY_EACH (const struct cycle_step, step, cycle->steps, cycle->step_count)
        if (region->work[step->work].kind == WORK_KERNEL)
            work_add(&kernels, &region->work[step->work]);
    culprit->what = phrase_cycle(report->memory, region, cycle);
    culprit->blocks = phrase_blocks(report->memory, &kernels);
    culprit->advice = advice_for_cycle(region, cycle);
    /* The kinds of site are declared from the most telling to the least. */
    for (enum site_kind kind = SITE_SOURCE; kind <= SITE_NOT_SAMPLED; kind++) {
        ARRAY_EACH (const struct cycle_step, step, cycle->steps, cycle->step_count) {
            const struct site *site = region->work[step->work].site;
            if (site && site->kind == kind && (kind != SITE_NOT_SAMPLED || !culprit->site_count))
                add_site(report->memory, culprit, site);
        }
    }
}

/* The cycles that hold at least `least` of the count and, if given, `site`. Returns how many. */
static size_t add_cycles(struct report *report, struct finding *finding,
                         const struct region *region, enum count_kind kind, uint64_t least,
                         const struct site *site)
{
    size_t added = 0;
    ARRAY_EACH (const struct cycle, cycle, region->loop.cycles, region->loop.cycle_count) {
        uint64_t weight = 0;
        bool passes_site = !site;
        ARRAY_EACH (const struct cycle_step, step, cycle->steps, cycle->step_count) {
            passes_site |= region->work[step->work].site == site;
            if (adds_to(&region->work[step->work], kind))
                weight += step->repeats * cycle->times *
                          (kind == COUNT_COPIES ? larger_of(step->batch, 1) : 1);
        }
        if (!weight || weight < least || !passes_site || added == CYCLES_A_REASON)
            continue;
        add_cycle(report, finding, region, cycle);
        if (!added++)
            least = larger_of(least, weight / MINOR_CYCLE);
    }
    return added;
}

/* The copy that this sync of the same line waits for, or NULL. */
static const struct work *copy_before(const struct region *region, const struct work *sync)
{
    AUTO_FREE uint64_t *shared = waits_shared_with_syncs(region);
    for (size_t i = 0; i < region->work_count; i++)
        if (region->work[i].site == sync->site && shared[i] == sync->count &&
            shared[i] == region->work[i].count)
            return &region->work[i];
    return NULL;
}

static uint32_t busiest_stack(const struct region *region, const struct site *site,
                              const bool *shown)
{
    const struct path *top = NULL;
    ARRAY_EACH (const struct path, path, region->paths, region->path_count)
        if (shown[path->work] && region->work[path->work].site == site &&
            (!top || path->max_per_visit > top->max_per_visit))
            top = path;
    return top ? top->stack : 0;
}

struct culprit *culprits_add_line(struct report *report, struct finding *finding,
                                  const struct region *region, const struct site *site,
                                  const bool *shown)
{
    struct arena *memory = report->memory;
    const struct work *sync = NULL;
    for (size_t i = 0; site && !sync && i < region->work_count; i++)
        if (shown[i] && region->work[i].site == site && region->work[i].kind == WORK_SYNC)
            sync = &region->work[i];
    const struct work *copy = sync ? copy_before(region, sync) : NULL;

    struct culprit *culprit = culprits_add(report, finding, site);
    culprit->stack = busiest_stack(region, site, shown);
    /* Kernels that differ only in their shapes or templates read the same, so they are one part. */
    struct line_part {
        const char *name;
        uint64_t most;
    } parts[NAMES_A_LINE] = {0};
    AUTO_INDEX struct index names = {0};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (work->site != site || !shown[work - region->work] || work == copy)
            continue;
        const char *name = phrase_work(memory, work);
        if (copy && work == sync)
            name = arena_format(memory, "wait (%s, %s)", phrase_work(memory, copy), name);
        if (work->in_graph)
            name = arena_format(memory, "%s in a graph", name);
        index_key_text(&names, work->name);
        index_key_text(&names, name);
        size_t number = index_add(&names);
        if (number >= NAMES_A_LINE)
            continue;
        /* Their busiest visits need not be the same one. */
        uint64_t most = saturating_add(parts[number].most, work->max_per_visit);
        parts[number] = (struct line_part){
            name, work->max_at_site ? smaller_of(most, work->max_at_site) : most};
    }
    for (size_t i = 0; i < smaller_of(names.count, NAMES_A_LINE); i++)
        culprit->what =
            phrase_join(memory, culprit->what, ", ",
                        arena_format(memory, "%" PRIu64 " x %s", parts[i].most, parts[i].name));
    if (names.count > NAMES_A_LINE)
        culprit->what =
            arena_format(memory, "%s and %zu more", culprit->what, names.count - NAMES_A_LINE);
    return culprit;
}

static void add_line(struct report *report, struct finding *finding, const struct region *region,
                     enum count_kind kind, const struct site *site)
{
    AUTO_FREE bool *shown = must_calloc(region->work_count, sizeof *shown);
    for (size_t i = 0; i < region->work_count; i++)
        shown[i] = adds_to(&region->work[i], kind);
    if (!culprits_add_line(report, finding, region, site, shown)->what)
        finding->culprit_count--;
}

struct line_share {
    const struct site *site;
    uint64_t count;
    size_t order; /* of its first work, to settle ties */
};

static int by_share(const void *left, const void *right)
{
    const struct line_share *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->order, b->order);
}

static void add_busiest_lines(struct report *report, struct finding *finding,
                              const struct region *region, enum count_kind kind,
                              const struct budget_entry *entry)
{
    AUTO_FREE struct line_share *shares = must_calloc(region->work_count, sizeof *shares);
    AUTO_INDEX struct index lines = {0};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if (!adds_to(work, kind) || entry_allows(entry, work, kind))
            continue;
        size_t line = index_add_number(&lines, (uintptr_t)work->site);
        uint64_t most = kind == COUNT_KINDS ? work->max_per_visit : work_most(work, kind);
        shares[line] = (struct line_share){work->site, shares[line].count + most, line};
    }
    qsort(shares, lines.count, sizeof *shares, by_share);
    for (size_t i = 0; i < lines.count && i < LINES_A_REASON; i++)
        add_line(report, finding, region, kind, shares[i].site);
}

void culprits_of_share(struct report *report, struct finding *finding, const struct region *region)
{
    if (!add_cycles(report, finding, region, COUNT_KINDS, 0, NULL))
        add_busiest_lines(report, finding, region, COUNT_KINDS, NULL);
}

struct culprit *culprits_add_loop(struct report *report, struct finding *finding,
                                  const struct region *region, const struct source_loop *loop)
{
    struct culprit *culprit = culprits_add(report, finding, loop->site);
    add_site(report->memory, culprit, loop->busiest);
    culprit->what = loop->body ? loop->body : "";
    culprit->blocks = loop->blocks;
    culprit->advice = loop->advice;
    culprit->stack = loop->stack;
    savings_price(
        report, region, culprit,
        (struct removal){.beneath = stack_numbered(&report->places, loop->stack),
                         .but_loops_of = loop->kind == LOOP_WAITS && loop->stack ? region : NULL,
                         .by_graph = loop->kind == LOOP_CHAIN || loop->kind == LOOP_SOLVER});
    return culprit;
}

bool culprits_of_repeats(struct report *report, struct finding *finding,
                         const struct region *region, enum count_kind kind, uint32_t stack)
{
    const struct stack *node = stack_numbered(&report->places, stack);
    for (node = node ? node->loop : NULL; node; node = node->loop)
        for (size_t i = 0; i < region->loop_count && region->loops[i].kind >= LOOP_CHAIN; i++)
            if (region->loops[i].stack == node->number)
                return culprits_add_loop(report, finding, region, &region->loops[i]);
    /* A cycle explains a broken limit only when it holds much of the excess: a model repeats its
     * layers whether or not it is within its budget. */
    uint64_t least = (finding->actual - finding->limit) / 2;
    return count_table[kind].unit != UNIT_BYTES &&
           add_cycles(report, finding, region, kind, least, finding->site);
}

void culprits_of_count(struct report *report, struct finding *finding, const struct region *region,
                       enum count_kind kind, const struct budget_entry *entry)
{
    if (culprits_of_repeats(report, finding, region, kind, 0))
        return;
    /* Details name what grew; beside them, lines that were always busy would mislead. */
    if (finding->site && finding->detail_count)
        add_line(report, finding, region, kind, finding->site);
    else
        add_busiest_lines(report, finding, region, kind, entry);
}
