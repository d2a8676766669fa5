/* Finds graphs whose kernels the program went on to launch one by one. */
#include "fold/incidents.h"
#include "fold/parts.h"

enum {
    GRAPHS_KEPT = 64,
    /* Fewer can be a check of the graph's result, or a warm-up. */
    FEWEST_ROUNDS = 5
};

struct built {
    const struct site *site;
    uint64_t moment; /* by fold->work_seen */
    struct tally nodes;
};

struct built_graphs {
    struct built graphs[GRAPHS_KEPT];
    size_t count;
    /* Eager launches since the last build, as earlier ones warm up for it; and all replayed. */
    struct tally eager, replayed;
};

void unused_graphs_built(struct thread *thread, uint64_t exec)
{
    struct image *image = thread->image;
    const struct operation *build = thread->last_work;
    const struct graph_content *content =
        build && build->is.kind == WORK_BUILD ? graphs_content(image, exec, NULL) : NULL;
    if (!content)
        return;
    if (!image->built_graphs)
        image->built_graphs = must_calloc(1, sizeof *image->built_graphs);
    struct built_graphs *all = image->built_graphs;
    struct built *built = &all->graphs[all->count++ % GRAPHS_KEPT];
    built->site = build->is.site;
    built->moment = image->fold->work_seen;
    tally_clear(&built->nodes);
    tally_merge(&built->nodes, &content->work, false);
    tally_clear(&all->eager);
}

void unused_graphs_follow(struct built_graphs *built, const struct operation *launch,
                          const struct tally *nodes)
{
    if (nodes)
        tally_merge(&built->replayed, nodes, false);
    else
        tally_entry(&built->eager, launch)->work.count++;
}

/* A kernel goes by its name: another batch size may give it another shape. */
struct kernel_use {
    uint64_t eager, replayed, in_graph;
    const struct tally_entry *busiest;
};

static struct kernel_use *use_of(struct index *uses, const struct tally_entry *entry)
{
    index_key_number(uses, (uintptr_t)entry->operation->kernel);
    return index_value(uses, sizeof(struct kernel_use));
}

/* Its count is 0 unless nine in ten of the graph's kernels mostly ran outside any graph. */
static struct incident measure(struct index *uses, const struct built *built)
{
    uint64_t kernels = 0, covered = 0, rounds = UINT64_MAX;
    const struct tally_entry *busiest = NULL;
    TALLY_EACH (node, &built->nodes)
        if (node->operation->is.kind == WORK_KERNEL)
            use_of(uses, node)->in_graph += node->work.count;
    TALLY_EACH (node, &built->nodes) {
        struct kernel_use *use = use_of(uses, node);
        uint64_t nodes = use->in_graph;
        use->in_graph = 0;
        kernels += nodes;
        if (!nodes || use->eager / nodes < FEWEST_ROUNDS || use->eager / 2 <= use->replayed)
            continue;
        covered += nodes;
        rounds = smaller_of(rounds, use->eager / nodes);
        busiest =
            busiest && busiest->work.count >= use->busiest->work.count ? busiest : use->busiest;
    }
    /* A graph of one kernel saves nothing, and any other code may launch its like. */
    if (!busiest || kernels < 2 || covered < kernels - kernels / 10)
        return (struct incident){0};
    struct incident unused = incident_of_work(INCIDENT_UNUSED, busiest->operation);
    unused.other = built->site;
    unused.count = rounds;
    return unused;
}

void unused_graphs_find(const struct image *image, uint64_t since, struct incidents *list,
                        struct places *places)
{
    const struct built_graphs *all = image->built_graphs;
    if (!all)
        return;
    AUTO_INDEX struct index uses = {0};
    TALLY_EACH (entry, &all->replayed)
        use_of(&uses, entry)->replayed += entry->work.count;
    TALLY_EACH (entry, &all->eager) {
        struct kernel_use *use = use_of(&uses, entry);
        use->eager += entry->work.count;
        if (!use->busiest || entry->work.count > use->busiest->work.count)
            use->busiest = entry;
    }
    /* Graphs for several sizes hold the same kernels, so the newest speaks for all. */
    struct incident unused = {0};
    for (size_t age = 1; !unused.count && age <= smaller_of(all->count, GRAPHS_KEPT); age++) {
        const struct built *built = &all->graphs[(all->count - age) % GRAPHS_KEPT];
        if (built->moment >= since)
            unused = measure(&uses, built);
    }
    unused.rank = image->process->rank;
    if (unused.count)
        incidents_add(list, places, unused);
}

void unused_graphs_end_image(struct image *image)
{
    struct built_graphs *all = image->built_graphs;
    if (!all)
        return;
    struct report *report = image->fold->report;
    unused_graphs_find(image, 0, &report->incidents, &report->places);
    for (size_t i = 0; i < GRAPHS_KEPT; i++)
        tally_release(&all->graphs[i].nodes);
    tally_release(&all->eager);
    tally_release(&all->replayed);
    free(all);
}
