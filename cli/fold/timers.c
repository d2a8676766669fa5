#include "fold/incidents.h"
#include "fold/parts.h"

enum {
    /* Of a longer span, the end is looked at. */
    REMEMBERED = 16384,
    LONGEST_SPAN = 1024
};

struct timer {
    uint64_t event, recorded_at;
};

struct timers {
    struct index events;
    uint64_t operations;
    const struct operation *recent[REMEMBERED];
    struct tally span;
};

void timers_follow(struct timers *timers, const struct operation *operation)
{
    timers->recent[timers->operations++ % REMEMBERED] = operation;
}

static void count_span(struct timers *timers, uint64_t start, uint64_t end)
{
    for (uint64_t at = end;
         at-- > start && end - at <= LONGEST_SPAN && timers->operations - at <= REMEMBERED;) {
        const struct operation *operation = timers->recent[at % REMEMBERED];
        facts_to_fill(operation)->timings += !tally_entry(&timers->span, operation)->calls++;
    }
    tally_clear(&timers->span);
}

void timers_fold(struct thread *thread, const struct timer_event *event)
{
    struct image *image = thread->image;
    thread->timing_site = incident_of_call(image, INCIDENT_REFUSAL, event->place).site;
    if (!image->timers)
        image->timers = must_calloc(1, sizeof *image->timers);
    struct timers *timers = image->timers;
    if (event->head.detail != TIMER_READ) {
        INDEX_GET(&timers->events, struct timer, event->end)->recorded_at = timers->operations;
        return;
    }
    const struct timer *start = INDEX_FIND(&timers->events, struct timer, event->start);
    const struct timer *end = INDEX_FIND(&timers->events, struct timer, event->end);
    if (start && end)
        count_span(timers, start->recorded_at, end->recorded_at);
}

void timers_release(struct image *image)
{
    if (!image->timers)
        return;
    index_clear(&image->timers->events);
    tally_release(&image->timers->span);
    free(image->timers);
}
