/* Checks each event, and hands it to the part that it concerns. */
#include "fold/incidents.h"
#include "fold/parts.h"

enum event_trait {
    USES_GPU = 1 << 0,   /* a rank that only allocates and loads has not shown that it does */
    IS_COUNTED = 1 << 1, /* until its process is stopped */
    HAS_THREAD = 1 << 2
};

static const struct {
    uint16_t least_bytes, traits;
} kinds[EVENT_KINDS] = {
    [EVENT_HELLO] = {sizeof(struct hello_event), 0},
    [EVENT_KERNEL... EVENT_SYNC] = {sizeof(struct work_event), USES_GPU | IS_COUNTED | HAS_THREAD},
    [EVENT_MEMORY... EVENT_POSITION] = {sizeof(struct work_event), IS_COUNTED | HAS_THREAD},
    [EVENT_BEGIN... EVENT_END] = {sizeof(struct marker_event), USES_GPU | IS_COUNTED},
    [EVENT_THREAD_END] = {sizeof(struct event_head), 0},
    [EVENT_DEFINE_DEVICE] = {sizeof(struct device_event), USES_GPU},
    [EVENT_DEFINE_KERNEL] = {sizeof(struct kernel_event), USES_GPU},
    [EVENT_DEFINE_STACK] = {sizeof(struct event_head) + sizeof(uint32_t), 0},
    [EVENT_GRAPH] = {sizeof(struct graph_event), USES_GPU},
    [EVENT_KERNEL_RAN] = {sizeof(struct ran_event), USES_GPU},
    [EVENT_QUERY] = {sizeof(struct query_event), USES_GPU},
    [EVENT_PROBE] = {sizeof(struct probe_event), HAS_THREAD},
    [EVENT_PROBE_TIME] = {sizeof(struct probe_time_event), USES_GPU},
    [EVENT_FAILURE] = {sizeof(struct failure_event), IS_COUNTED | HAS_THREAD},
    [EVENT_CAPTURE] = {sizeof(struct capture_event), IS_COUNTED | HAS_THREAD},
    [EVENT_TIMER] = {sizeof(struct timer_event), IS_COUNTED | HAS_THREAD},
    [EVENT_ARGUMENTS] = {sizeof(struct arguments_event), IS_COUNTED | HAS_THREAD},
    [EVENT_GLIMPSE] = {sizeof(struct glimpse_event), 0},
};

static void take_query(struct image *image, const struct query_event *query)
{
    free(image->query);
    image->query = must_strdup((const char *)(query + 1));
    image->query_ticket = query->ticket;
}

bool fold_event(struct image *image, const struct event_head *head)
{
    unsigned kind = head->kind;
    if (kind == 0 || kind >= EVENT_KINDS || head->bytes < kinds[kind].least_bytes ||
        (kind == EVENT_HELLO) != !image->process)
        return false;
    const void *event = head;
    if (!image->process) {
        fold_join_process(image, event);
        return true;
    }
    unsigned traits = kinds[kind].traits;
    if (traits & USES_GPU && !image->rank_is_reported)
        fold_report_rank(image);
    if (traits & IS_COUNTED && image->process->stopped)
        return true;
    struct thread *thread = image->last_thread;
    if (traits & HAS_THREAD && (!thread || thread->id != head->thread) &&
        !(thread = fold_thread(image, head->thread)))
        return true;

    if (kind >= EVENT_KERNEL && kind <= EVENT_POSITION)
        work_events_fold(thread, event);
    else if (kind == EVENT_BEGIN || kind == EVENT_END)
        return markers_fold(image, event);
    else if (kind == EVENT_GRAPH)
        return graphs_change(image, event);
    else if (kind == EVENT_FAILURE)
        return failures_fold(thread, event);
    else if (kind == EVENT_CAPTURE)
        return captures_fold(thread, event);
    else if (kind == EVENT_TIMER)
        timers_fold(thread, event);
    else if (kind == EVENT_ARGUMENTS)
        arguments_fold(thread, event);
    else if (kind == EVENT_PROBE)
        samples_add_probe(&image->samples, event, &thread->probe);
    else if (kind == EVENT_PROBE_TIME)
        samples_add_probe_time(&image->samples, event);
    else if (kind == EVENT_GLIMPSE)
        samples_add_glimpse(&image->samples, event, image->definitions->glimpsed);
    else if (kind == EVENT_KERNEL_RAN)
        gpu_time_record(image, event);
    else if (kind == EVENT_QUERY)
        take_query(image, event);
    else if (kind == EVENT_THREAD_END)
        fold_end_thread(image, head->thread);
    return true;
}
