/* Checks each event, and hands it to the part that it concerns. */
#include "fold/definitions.h"
#include "fold/gpu_time.h"
#include "fold/graphs.h"
#include "fold/markers.h"
#include "fold/threads.h"
#include "fold/visits.h"

static const uint16_t least_bytes[] = {
    [EVENT_HELLO] = sizeof(struct hello_event),
    [EVENT_KERNEL] = sizeof(struct work_event),
    [EVENT_GRAPH_LAUNCH] = sizeof(struct work_event),
    [EVENT_COPY] = sizeof(struct work_event),
    [EVENT_MEMSET] = sizeof(struct work_event),
    [EVENT_SYNC] = sizeof(struct work_event),
    [EVENT_MEMORY] = sizeof(struct work_event),
    [EVENT_BUILD] = sizeof(struct work_event),
    [EVENT_POSITION] = sizeof(struct work_event),
    [EVENT_BEGIN] = sizeof(struct marker_event),
    [EVENT_END] = sizeof(struct marker_event),
    [EVENT_THREAD_END] = sizeof(struct event_head),
    [EVENT_DEFINE_DEVICE] = sizeof(struct device_event),
    [EVENT_DEFINE_KERNEL] = sizeof(struct kernel_event),
    [EVENT_DEFINE_STACK] = sizeof(struct event_head) + sizeof(uint32_t),
    [EVENT_GRAPH] = sizeof(struct graph_event),
    [EVENT_KERNEL_RAN] = sizeof(struct ran_event),
    [EVENT_QUERY] = sizeof(struct query_event),
};

static __attribute__((noinline)) const struct operation *
look_up_operation(struct image *image, const struct work_event *event)
{
    struct operation_key key = {0};
    switch (event->head.kind) {
    case EVENT_KERNEL:
        key.kind = WORK_KERNEL;
        key.kernel = definitions_kernel(image, event->kernel);
        break;
    case EVENT_GRAPH_LAUNCH:
        key.kind = WORK_GRAPH;
        break;
    case EVENT_COPY:
        key.kind = WORK_COPY;
        key.detail = direction_of(event->head.detail);
        key.blocking = event->head.detail & COPY_BLOCKING;
        break;
    case EVENT_MEMSET:
        key.kind = WORK_MEMSET;
        break;
    default:
        key.kind = WORK_SYNC;
        key.detail = event->head.detail % SYNC_KINDS;
    }
    key.site = definitions_place(image, event->stack, key.kernel).site;
    return definitions_operation(image, key);
}

static const struct operation *operation_of(struct image *image, const struct work_event *event)
{
    uint64_t ids = (uint64_t)event->stack << 32 | event->kernel;
    uint16_t kind_and_detail = (uint16_t)(event->head.kind << 8 | event->head.detail);
    uint64_t hash = (ids ^ (uint64_t)kind_and_detail << 16) * 0x9e3779b97f4a7c15ULL;
    struct recent_operation *recent = &image->recent[(hash >> 48) % RECENT_OPERATIONS];
    if (recent->ids != ids || recent->kind_and_detail != kind_and_detail)
        *recent = (struct recent_operation){ids, kind_and_detail, look_up_operation(image, event)};
    return recent->operation;
}

static const struct graph_content *
launched_graph(struct image *image, const struct work_event *event, const struct site *site)
{
    static const struct graph_content unknown = {.work.lower_bound = true};
    const struct graph_content *content = graphs_content(image, event->graph, site);
    if (!content)
        fold_doubt(image->fold, "unknown-function",
                   "a graph was launched whose making was not seen, so its nodes are not counted");
    return content ? content : &unknown;
}

static void fold_work(struct image *image, const struct work_event *event)
{
    const struct operation *operation = operation_of(image, event);
    struct thread *thread = threads_get(image, event->head.thread);
    if (!operation || !thread)
        return;
    image->time = event->time;

    enum work_kind kind = operation->is.kind;
    const struct graph_content *graph = NULL;
    uint64_t size = event->bytes;
    if (kind == WORK_KERNEL) {
        size = blocks_in(event->grid);
    } else if (kind == WORK_GRAPH) {
        graph = launched_graph(image, event, operation->is.site);
        size = graph->kernels;
    }
    if (graph ? graph->starts_step
              : kind == WORK_KERNEL && catalog_kernel_of(operation)->starts_step)
        visits_begin_step(image, thread->id);

    struct activity *work = threads_work(image, thread);
    struct tally_entry *entry = tally_entry(&work->tally, operation);
    tally_entry_add(entry, size, event->grid);
    unsigned batch = kind == WORK_COPY ? event->head.detail : 0;
    if (!(batch & COPY_BATCH_TAIL)) {
        sequence_append(&work->sequence, operation);
        entry->calls++;
    }
    if (kind != WORK_SYNC && !(batch & COPY_BATCH_TAIL)) {
        entry->ruled++;
        entry->ruled_small +=
            (batch & COPY_BATCH_HEAD ? event->batch_bytes : size) < operation->small_below;
        image->did_work = true;
        image->fold->work_seen++;
    }
    if (graph)
        tally_merge(&work->tally, &graph->work, false);
    if (image->device_may_launch && (graph || kind == WORK_KERNEL))
        work->tally.lower_bound = true;

    if (image->fold->options->verify && kind != WORK_SYNC)
        gpu_time_expect(image, event, operation, graph);
    if (image->fold->options->timeline)
        fold_tell(image, (struct moment){MOMENT_WORK, .thread = thread->id, .start = event->time,
                                         .work = &operation->is, .size = size});
}

static bool fold_rare_event(struct image *image, const struct event_head *event)
{
    struct thread *thread;
    switch (event->kind) {
    case EVENT_THREAD_END:
        threads_end(image, event->thread);
        return true;
    case EVENT_GRAPH:
        thread = threads_get(image, event->thread);
        return !thread || graphs_change(image, thread, (const struct graph_event *)event);
    case EVENT_KERNEL_RAN:
        gpu_time_record(image, (const struct ran_event *)event);
        return true;
    case EVENT_QUERY:
        free(image->query);
        image->query = must_strdup((const char *)event + sizeof(struct query_event));
        image->query_ticket = ((const struct query_event *)event)->ticket;
        return true;
    default:
        return definitions_add(image, event);
    }
}

bool fold_event(struct image *image, const struct event_head *event)
{
    unsigned kind = event->kind;
    if (kind == 0 || kind >= COUNT_OF(least_bytes) || event->bytes < least_bytes[kind] ||
        (kind == EVENT_HELLO) != !image->process)
        return false;
    if (kind == EVENT_HELLO)
        fold_join_process(image, (const struct hello_event *)event);
    else if (kind <= EVENT_SYNC)
        fold_work(image, (const struct work_event *)event);
    else if (kind <= EVENT_POSITION)
        return true;
    else if (kind <= EVENT_END)
        return markers_fold(image, (const struct marker_event *)event);
    else
        return fold_rare_event(image, event);
    return true;
}
