#include "model/work.h"
#include "rules/judging.h"
#include "util/memory.h"

#include <inttypes.h>
#include <string.h>

/* One kind of work from one origin, in the baseline and now. */
struct change {
    const struct work *work; /* now, from its busiest site; NULL when it is gone */
    size_t label;            /* index into the totals */
    uint64_t before, now;
};

struct comparison {
    struct index origins, labels;
    struct change *changes;
    struct change *totals; /* by label alone, as edits change origins */
};

static struct change *find_change(struct comparison *comparison, const struct work *work,
                                  const char *label, const char *origin)
{
    size_t known = comparison->labels.count;
    work_key(&comparison->labels, work, label);
    size_t total = index_add(&comparison->labels);
    if (total == known)
        comparison->totals = memory_grow(comparison->totals, known, sizeof(struct change));

    known = comparison->origins.count;
    index_key_number(&comparison->origins, total);
    index_key_text(&comparison->origins, origin);
    size_t number = index_add(&comparison->origins);
    if (number == known)
        comparison->changes = memory_grow(comparison->changes, known, sizeof(struct change));
    comparison->changes[number].label = total;
    return &comparison->changes[number];
}

static void add_work(struct comparison *comparison, const struct work *work)
{
    struct change *change =
        find_change(comparison, work, work_label(work), site_signature(work->site));
    struct change *total = &comparison->totals[change->label];
    change->now = saturating_add(change->now, work->max_per_visit);
    total->now = saturating_add(total->now, work->max_per_visit);
    if (!change->work || work->max_per_visit > change->work->max_per_visit)
        change->work = work;
}

static void comparison_clear(struct comparison *comparison)
{
    index_clear(&comparison->origins);
    index_clear(&comparison->labels);
    free(comparison->changes);
    free(comparison->totals);
}

static uint64_t increase(const struct change *change)
{
    return change->now > change->before ? change->now - change->before : 0;
}

static int largest_increase_first(const void *a, const void *b)
{
    const struct change *first = a, *second = b;
    if (increase(first) != increase(second))
        return increase(first) > increase(second) ? -1 : 1;
    return (first->work > second->work) - (first->work < second->work);
}

static void compare(struct comparison *comparison, const struct region *region,
                    const struct budget_entry *entry, enum count_kind kind)
{
    for (size_t i = 0; i < entry->baseline_count; i++) {
        const struct baseline_item *item = &entry->baseline[i];
        if (!work_counts_as(&item->work, kind))
            continue;
        struct change *change = find_change(comparison, &item->work, item->work.name, item->from);
        struct change *total = &comparison->totals[change->label];
        change->before = saturating_add(change->before, item->work.max_per_visit);
        total->before = saturating_add(total->before, item->work.max_per_visit);
    }
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        bool allowed = kind == COUNT_SYNCS && policy_allows(&entry->allowed_syncs, work->name,
                                                            work->full_name, work->site);
        if (work_counts_as(work, kind) && !allowed)
            add_work(comparison, work);
    }
}

void baseline_explain(struct report *report, struct finding *finding, const struct region *region,
                      const struct budget_entry *entry, enum count_kind kind)
{
    struct comparison comparison = {0};
    compare(&comparison, region, entry, kind);
    if (comparison.changes)
        qsort(comparison.changes, comparison.origins.count, sizeof(struct change),
              largest_increase_first);

    size_t grown = 0;
    for (size_t i = 0; comparison.changes && i < comparison.origins.count; i++) {
        const struct change *change = &comparison.changes[i];
        const struct change *total = &comparison.totals[change->label];
        if (!increase(change) || !increase(total) || grown++ >= MOST_DETAILS)
            continue;
        if (grown == 1)
            finding->site = change->work->site;
        uint64_t more = increase(change) < increase(total) ? increase(change) : increase(total);
        AUTO_FREE char *place = site_place(change->work->site);
        report_add_detail(report, finding,
                          "+%" PRIu64 " %s (%" PRIu64 " -> %" PRIu64 " a visit)%s%s", more,
                          work_label(change->work), total->before, total->now,
                          place ? " from " : "", place ? place : "");
    }
    if (grown > MOST_DETAILS)
        report_add_detail(report, finding, "and %zu more that grew", grown - MOST_DETAILS);
    comparison_clear(&comparison);
}

static int in_stable_order(const void *a, const void *b)
{
    const struct baseline_item *first = a, *second = b;
    int order = (int)first->work.kind - (int)second->work.kind;
    if (!order)
        order = strcmp(first->work.name, second->work.name);
    if (!order)
        order = strcmp(first->from ? first->from : "", second->from ? second->from : "");
    if (!order)
        order = first->work.in_graph - second->work.in_graph;
    return order ? order : first->work.blocking - second->work.blocking;
}

void baseline_record(struct budget *budget, struct budget_entry *entry,
                     const struct region *const *regions, size_t region_count)
{
    struct index items = {0};
    entry->baseline = NULL;
    entry->baseline_count = 0;
    for (size_t r = 0; r < region_count; r++) {
        struct comparison sums = {0};
        for (size_t i = 0; i < regions[r]->work_count; i++)
            add_work(&sums, &regions[r]->work[i]);
        for (size_t i = 0; sums.changes && i < sums.origins.count; i++) {
            const struct work *work = sums.changes[i].work;
            work_key(&items, work, work_label(work));
            index_key_text(&items, site_signature(work->site));
            size_t number = index_add(&items);
            if (!entry->baseline || number == entry->baseline_count)
                *ARENA_APPEND(budget->memory, entry->baseline, entry->baseline_count) =
                    (struct baseline_item){
                        .work = {.kind = work->kind,
                                 .in_graph = work->in_graph,
                                 .blocking = work->blocking,
                                 .name = arena_strdup(budget->memory, work_label(work))},
                        .from = arena_strdup(budget->memory, site_signature(work->site)),
                    };
            uint64_t *count = &entry->baseline[number].work.max_per_visit;
            *count = larger_of(*count, sums.changes[i].now);
        }
        comparison_clear(&sums);
    }
    if (entry->baseline)
        qsort(entry->baseline, entry->baseline_count, sizeof *entry->baseline, in_stable_order);
    index_clear(&items);
}
