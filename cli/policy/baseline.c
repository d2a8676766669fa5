/* A budget's baseline: the work of a visit at the last update, which explains a regression. */
#include "model/comparison.h"
#include "policy/budget.h"
#include "policy/digest.h"
#include "util/files.h"

struct recording {
    struct arena *memory;
    const struct report *report;
    struct baseline baseline;
    struct index items, paths;
};

/* The paths of one item that have one digest. */
struct path_sum {
    struct baseline_path most; /* of any region */
    size_t item;
    const struct region *visits; /* that `sum` is of */
    uint64_t sum;
};

uint16_t baseline_digest(const struct report *report, const struct path *path)
{
    uint64_t digest = DIGEST_START;
    for (const struct stack *stack = stack_numbered(&report->places, path->stack); stack;
         stack = stack->parent) {
        const struct frame *frame = stack->frame;
        const struct site *site = frame->site;
        if (frame->kind == FRAME_LOOP && !(frame->traits & LOOP_GUESSED))
            digest = digest_text(digest, "for");
        else if (frame->kind == FRAME_BACKWARD)
            digest = digest_text(digest, "backward");
        else if (frame->kind == FRAME_CALL && site && site->function)
            digest = digest_text(digest, site->function);
        else if (frame->kind == FRAME_CALL && site && site->module)
            digest = digest_text(digest, file_name(site->module));
    }
    return (uint16_t)(digest >> 32);
}

struct work baseline_work(const struct baseline_item *item, bool steady)
{
    struct work work = item->work;
    if (steady && item->steady != AS_IN_ANY_VISIT)
        work.max_per_visit = item->steady;
    if (steady && item->steady_bytes != AS_IN_ANY_VISIT)
        work.max_bytes = item->steady_bytes;
    if (!work.max_per_visit)
        work.max_bytes = 0;
    return work;
}

static int in_stable_order(const void *a, const void *b)
{
    const struct baseline_item *first = a, *second = b;
    int order = (int)first->work.kind - (int)second->work.kind;
    order = order ? order : strcmp(first->work.name, second->work.name);
    order =
        order ? order : strcmp(first->from ? first->from : "", second->from ? second->from : "");
    order = order ? order : first->work.in_graph - second->work.in_graph;
    order = order ? order : first->work.pageable - second->work.pageable;
    return order ? order : first->work.blocking - second->work.blocking;
}

static struct baseline_item *item_of(struct recording *recording, const struct work *work)
{
    struct baseline *baseline = &recording->baseline;
    const char *from = site_signature(work->site);
    work_key_form(&recording->items, work);
    index_key_text(&recording->items, from);
    size_t number = index_add(&recording->items);
    if (!baseline->items || number == baseline->count)
        *ARENA_APPEND(recording->memory, baseline->items, baseline->count) = (struct baseline_item){
            .work = {work->kind, work->in_graph, work->blocking, work->pageable,
                     .name = arena_strdup(recording->memory, work_label(work)),
                     .direction = work->direction},
            .from = arena_strdup(recording->memory, from),
        };
    return &baseline->items[number];
}

static void add_amounts(struct recording *recording, const struct region *visits, bool steady)
{
    AUTO_COMPARISON struct comparison counts = {arena_new(), 1, .by_form = true};
    AUTO_COMPARISON struct comparison bytes = {arena_new(), 1, .by_form = true, .in_bytes = true};
    for (size_t i = 0; i < visits->work_count; i++) {
        comparison_add(&counts, 0, &visits->work[i], NULL);
        comparison_add(&bytes, 0, &visits->work[i], NULL);
    }
    for (size_t i = 0; i < counts.line_count; i++) {
        const struct compared *line = &counts.lines[i];
        struct baseline_item *item = item_of(recording, line->work);
        bool is_limited = work_counts_as(line->work, COUNT_BYTES_TO_DEVICE) ||
                          work_counts_as(line->work, COUNT_BYTES_TO_HOST);
        struct work most = {.max_per_visit = line->most[0],
                            .max_of_name = counts.names[line->name].most[0],
                            .max_bytes = is_limited ? bytes.lines[i].most[0] : 0};
        work_add(&item->work, &most);
        if (steady) {
            item->steady = larger_of(item->steady, most.max_per_visit);
            item->steady_bytes = larger_of(item->steady_bytes, most.max_bytes);
        }
    }
}

static void add_paths(struct recording *recording, const struct region *visits, bool steady)
{
    ARRAY_EACH (const struct path, path, visits->paths, visits->path_count) {
        const struct baseline_item *item = item_of(recording, &visits->work[path->work]);
        if (item->steady && !steady)
            continue;
        size_t number = (size_t)(item - recording->baseline.items);
        uint16_t digest = baseline_digest(recording->report, path);
        index_key_number(&recording->paths, number << 16 | digest);
        struct path_sum *paths = index_value(&recording->paths, sizeof *paths);
        uint64_t sum =
            saturating_add(paths->visits == visits ? paths->sum : 0, path->max_per_visit);
        *paths =
            (struct path_sum){{digest, larger_of(paths->most.count, sum)}, number, visits, sum};
    }
}

static int by_digest(const void *a, const void *b)
{
    return ((const struct baseline_path *)a)->digest - ((const struct baseline_path *)b)->digest;
}

static void shorten_item(struct baseline_item *item)
{
    if (item->paths.count)
        qsort(item->paths.items, item->paths.count, sizeof *item->paths.items, by_digest);
    if (item->steady_bytes == item->work.max_bytes || !item->steady)
        item->steady_bytes = AS_IN_ANY_VISIT;
    if (item->steady == item->work.max_per_visit)
        item->steady = AS_IN_ANY_VISIT;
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

struct baseline baseline_record(struct arena *memory, const struct report *report,
                                struct region *const *regions, size_t region_count)
{
    struct recording recording = {memory, .report = report};
    bool any_steady = false;
    for (size_t i = 0; i < region_count; i++) {
        if (regions[i]->steady) {
            any_steady = true;
            add_amounts(&recording, regions[i]->steady, true);
            add_paths(&recording, regions[i]->steady, true);
        }
    }
    for (size_t i = 0; i < region_count; i++) {
        add_paths(&recording, regions[i], !any_steady);
        add_amounts(&recording, regions[i], !any_steady);
    }
    struct baseline baseline = recording.baseline;
    ARRAY_EACH (const struct path_sum, sum, (struct path_sum *)recording.paths.values,
                recording.paths.count) {
        struct baseline_paths *paths = &baseline.items[sum->item].paths;
        *ARENA_APPEND(memory, paths->items, paths->count) = sum->most;
    }
    index_clear(&recording.items);
    index_clear(&recording.paths);
    if (!baseline.items)
        return baseline;
    qsort(baseline.items, baseline.count, sizeof *baseline.items, in_stable_order);
    for (size_t i = 0; i < baseline.count; i++)
        shorten_item(&baseline.items[i]);
    drop_plain_sums(&baseline);
    return baseline;
}
