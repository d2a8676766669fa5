#include "policy/baseline.h"

#include "model/comparison.h"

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

static void add_region(struct budget *budget, struct baseline *baseline, struct index *items,
                       const struct region *region)
{
    AUTO_COMPARISON struct comparison sums = {.sides = 1};
    for (size_t i = 0; i < region->work_count; i++)
        comparison_add(&sums, 0, &region->work[i], NULL);
    for (size_t i = 0; i < sums.line_count; i++) {
        const struct compared *line = &sums.lines[i];
        work_key_form(items, line->work);
        index_key_text(items, line->from);
        size_t number = index_add(items);
        if (!baseline->items || number == baseline->count)
            *ARENA_APPEND(budget->memory, baseline->items, baseline->count) =
                (struct baseline_item){
                    .work = {line->work->kind, line->work->in_graph, line->work->blocking,
                             .name = arena_strdup(budget->memory, work_label(line->work))},
                    .from = arena_strdup(budget->memory, line->from),
                };
        work_add(&baseline->items[number].work,
                 &(struct work){.max_per_visit = line->most[0],
                                .max_of_name = sums.names[line->name].most[0]});
    }
}

/* The file is shorter without the figures that its items add up to anyway. */
static void drop_plain_sums(struct baseline *baseline)
{
    for (size_t first = 0, end; first < baseline->count; first = end) {
        const struct work *name = &baseline->items[first].work;
        uint64_t sum = 0, most = 0;
        for (end = first; end < baseline->count; end++) {
            const struct work *work = &baseline->items[end].work;
            if (work->kind != name->kind || strcmp(work->name, name->name) != 0)
                break;
            sum = saturating_add(sum, work->max_per_visit);
            most = larger_of(most, work->max_of_name);
        }
        for (size_t i = first; i < end; i++)
            baseline->items[i].work.max_of_name = most < sum ? most : 0;
    }
}

struct baseline baseline_record(struct budget *budget, const struct region *const *regions,
                                size_t region_count)
{
    struct baseline baseline = {0};
    struct index items = {0};
    for (size_t i = 0; i < region_count; i++)
        add_region(budget, &baseline, &items, regions[i]);
    index_clear(&items);
    if (baseline.items)
        qsort(baseline.items, baseline.count, sizeof *baseline.items, in_stable_order);
    drop_plain_sums(&baseline);
    return baseline;
}
