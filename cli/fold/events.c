/* Checks each event, and hands it to the part that it concerns. */
#include "fold/gpu_time.h"
#include "fold/graphs.h"
#include "fold/incidents.h"
#include "fold/parts.h"

static const uint16_t least_bytes[] = {
    [EVENT_HELLO] = sizeof(struct hello_event),
    [EVENT_KERNEL... EVENT_POSITION] = sizeof(struct work_event),
    [EVENT_BEGIN... EVENT_END] = sizeof(struct marker_event),
    [EVENT_THREAD_END] = sizeof(struct event_head),
    [EVENT_DEFINE_DEVICE] = sizeof(struct device_event),
    [EVENT_DEFINE_KERNEL] = sizeof(struct kernel_event),
    [EVENT_DEFINE_STACK] = sizeof(struct event_head) + sizeof(uint32_t),
    [EVENT_GRAPH] = sizeof(struct graph_event),
    [EVENT_KERNEL_RAN] = sizeof(struct ran_event),
    [EVENT_QUERY] = sizeof(struct query_event),
    [EVENT_PROBE] = sizeof(struct probe_event),
    [EVENT_PROBE_TIME] = sizeof(struct probe_time_event),
    [EVENT_FAILURE] = sizeof(struct failure_event),
    [EVENT_CAPTURE] = sizeof(struct capture_event),
    [EVENT_ARGUMENTS] = sizeof(struct arguments_event),
    [EVENT_GLIMPSE] = sizeof(struct glimpse_event),
    [EVENT_TIMER] = sizeof(struct timer_event),
};

static bool fold_rare_event(struct image *image, const struct event_head *event)
{
    struct thread *thread;
    switch (event->kind) {
    case EVENT_THREAD_END:
        fold_end_thread(image, event->thread);
        return true;
    case EVENT_GRAPH:
        return graphs_change(image, (const struct graph_event *)event);
    case EVENT_KERNEL_RAN:
        gpu_time_record(image, (const struct ran_event *)event);
        return true;
    case EVENT_PROBE:
        thread = fold_thread(image, event->thread);
        if (thread)
            samples_add_probe(&image->samples, (const struct probe_event *)event, &thread->probe);
        return true;
    case EVENT_GLIMPSE:
        samples_add_glimpse(&image->samples, (const struct glimpse_event *)event,
                            image->definitions->glimpsed);
        return true;
    case EVENT_PROBE_TIME:
        samples_add_probe_time(&image->samples, (const struct probe_time_event *)event);
        return true;
    case EVENT_FAILURE ... EVENT_ARGUMENTS:
        thread = fold_thread(image, event->thread);
        return !thread || image->process->stopped || incidents_fold(thread, event);
    case EVENT_QUERY:
        free(image->query);
        image->query = must_strdup((const char *)event + sizeof(struct query_event));
        image->query_ticket = ((const struct query_event *)event)->ticket;
        return true;
    default:
        return true;
    }
}

/* A rank that only allocates and loads has not shown that it runs on the GPU. */
static bool is_only_setting_up(unsigned kind)
{
    return kind == EVENT_HELLO || kind == EVENT_MEMORY || kind == EVENT_BUILD ||
           kind == EVENT_POSITION || kind == EVENT_DEFINE_STACK || kind == EVENT_THREAD_END ||
           kind == EVENT_PROBE || kind >= EVENT_FAILURE;
}

bool fold_event(struct image *image, const struct event_head *event)
{
    unsigned kind = event->kind;
    if (kind == 0 || kind >= COUNT_OF(least_bytes) || event->bytes < least_bytes[kind] ||
        (kind == EVENT_HELLO) != !image->process)
        return false;
    if (!image->rank_is_reported && !is_only_setting_up(kind))
        fold_report_rank(image);
    if (kind == EVENT_HELLO) {
        fold_join_process(image, (const struct hello_event *)event);
        return true;
    }
    if (kind > EVENT_END)
        return fold_rare_event(image, event);
    if (image->process->stopped)
        return true;
    if (kind > EVENT_POSITION)
        return markers_fold(image, (const struct marker_event *)event);
    struct thread *thread = image->last_thread;
    if ((thread && thread->id == event->thread) || (thread = fold_thread(image, event->thread)))
        work_events_fold(thread, (const struct work_event *)event);
    return true;
}
