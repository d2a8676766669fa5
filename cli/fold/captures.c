/* Follows each stream capture to its end, and its graph to its launches. */
#include "fold/catalog.h"
#include "fold/incidents.h"

#include <utlist.h>

enum {
    MAX_OPEN_CAPTURES = 64,
    MAX_OUTSIDE = 256, /* of a capture, and of a graph */
    /* CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED to _WRONG_THREAD. */
    FIRST_CAPTURE_ERROR = 900,
    CAPTURE_INVALIDATED = 901, /* it only reports an earlier error */
    LAST_CAPTURE_ERROR = 908
};

/* Work that ran while a capture was open. Whose it was shows only at the end. */
struct outside {
    struct outside_key {
        const struct operation *operation;
        uint64_t thread; /* in a backward pass, the one that ran the forward line */
    } is;
    enum stream_kind stream;
};

struct capture {
    uint64_t id, stream;
    const struct site *began;
    uint32_t beginning_thread, ending_thread;
    struct index threads; /* the one that began it, and those that put work into it */
    struct index outside;
    /* The first error that only captures cause; the first work of its own threads that failed. */
    struct incident breaker, suspect;
    struct capture *next;
};

/* What a graph, or an executable one, lacks. */
struct losses {
    uint64_t graph;
    struct incident *escapes;
    size_t count;
    UT_hash_handle hh;
};

struct captures {
    struct capture *open; /* the newest first */
    struct losses *losses;
    uint32_t *makers; /* for each id of a forward line's stack, the last thread that ran it */
    size_t maker_count;
};

static bool has_thread(struct capture *capture, uint64_t thread)
{
    return index_find_number(&capture->threads, thread) != NOT_INDEXED;
}

static struct losses *losses_of(const struct captures *all, uint64_t graph)
{
    struct losses *losses;
    HASH_FIND(hh, all->losses, &graph, sizeof graph, losses);
    return losses;
}

static void free_losses(struct losses *losses)
{
    free(losses->escapes);
    free(losses);
}

static void add_loss(struct captures *all, uint64_t graph, struct incident escape)
{
    struct losses *losses;
    HASH_GET(all->losses, graph, graph, losses);
    ARRAY_EACH (const struct incident, known, losses->escapes, losses->count)
        if (known->site == escape.site && (known->site || known->work == escape.work))
            return;
    if (losses->count < MAX_OUTSIDE)
        *APPEND(losses->escapes, losses->count) = escape;
}

static void close_capture(struct captures *all, struct capture *capture)
{
    LL_DELETE(all->open, capture);
    index_clear(&capture->threads);
    index_clear(&capture->outside);
    free(capture);
}

static void tell_broken(struct image *image, const struct site *began, struct incident cause)
{
    cause.kind = INCIDENT_BROKEN;
    cause.other = began;
    incidents_tell(image, cause);
}

static void begin(struct thread *thread, const struct capture_event *event)
{
    struct captures *all = thread->image->captures;
    /* A stream that is destroyed in mid-capture leaves that open. */
    struct capture *oldest = all->open;
    for (int count = 1; oldest && count < MAX_OPEN_CAPTURES; count++)
        oldest = oldest->next;
    if (oldest)
        close_capture(all, oldest);
    struct capture *capture = must_calloc(1, sizeof *capture);
    *capture = (struct capture){event->capture, event->stream,
                                incident_of_call(thread->image, INCIDENT_BROKEN, event->place).site,
                                .beginning_thread = thread->id};
    index_add_number(&capture->threads, thread->id);
    LL_PREPEND(all->open, capture);
}

/* The one whose end the thread has asked for, or NULL. */
static struct capture *ending_capture(const struct thread *thread)
{
    struct capture *capture;
    LL_SEARCH_SCALAR(thread->image->captures->open, capture, ending_thread, thread->id);
    return capture;
}

static void end(struct captures *all, struct capture *capture, uint64_t graph)
{
    ARRAY_EACH (const struct outside, work, capture->outside.values, capture->outside.count) {
        struct incident escape = incident_of_work(INCIDENT_ESCAPE, work->is.operation);
        escape.other = capture->began;
        escape.stream = work->stream;
        if (has_thread(capture, work->is.thread))
            add_loss(all, graph, escape);
    }
    close_capture(all, capture);
}

bool captures_fold(struct thread *thread, const struct capture_event *event)
{
    struct image *image = thread->image;
    if (event->head.detail >= CAPTURE_CHANGES || event->stream_kind >= STREAM_KINDS)
        return false;
    if (!image->captures)
        image->captures = must_calloc(1, sizeof *image->captures);
    struct captures *all = image->captures;
    struct losses *losses = losses_of(all, event->graph);
    struct capture *capture = all->open;
    switch (event->head.detail) {
    case CAPTURE_BEGIN:
        begin(thread, event);
        break;
    case CAPTURE_JOINED:
        for (; capture; capture = capture->next)
            if (capture->id == event->capture)
                index_add_number(&capture->threads, thread->id);
        break;
    case CAPTURE_OUTSIDE:
        thread->outside = *event;
        break;
    case CAPTURE_ENDING:
        while (capture &&
               (capture->stream != event->stream || (event->stream_kind == STREAM_PER_THREAD &&
                                                     capture->beginning_thread != thread->id)))
            capture = capture->next;
        if (capture)
            capture->ending_thread = thread->id;
        break;
    case CAPTURE_ENDED:
        if ((capture = ending_capture(thread)))
            end(all, capture, event->graph);
        break;
    case CAPTURE_GRAPH_COPIED:
        for (size_t i = 0; losses && i < losses->count; i++)
            add_loss(all, event->into, losses->escapes[i]);
        unused_graphs_built(thread, event->into);
        break;
    default:
        if (losses) {
            HASH_DEL(all->losses, losses);
            free_losses(losses);
        }
    }
    return true;
}

static void note_maker(struct captures *all, uint32_t stack, uint32_t thread)
{
    while (stack < MAX_IDS && all->maker_count <= stack)
        *APPEND(all->makers, all->maker_count) = 0;
    if (stack < all->maker_count)
        all->makers[stack] = thread;
}

/* A library that makes a handle or a plan fills the memory that it has just taken. One that must
 * run more than that first tells the driver that its calls are apart from any capture. */
static bool is_set_up(const struct thread *thread, const struct work *work)
{
    enum caller caller =
        definition_of(thread->image->definitions, thread->outside.place.caller)->caller;
    bool fills =
        work->kind == WORK_MEMSET || (work->kind == WORK_COPY && work->direction == HOST_TO_DEVICE);
    return (caller != CALLER_USERS && thread->outside.relaxed) ||
           (caller == CALLER_NVIDIAS && fills && work->site == thread->allocating_site);
}

void captures_follow(struct thread *thread, const struct operation *operation,
                     const struct work_event *event)
{
    struct captures *all = thread->image->captures;
    if (!operation) {
        if (!event->forward)
            note_maker(all, event->stack, thread->id);
        return;
    }
    struct losses *losses = operation->is.kind == WORK_GRAPH ? losses_of(all, event->graph) : NULL;
    for (size_t i = 0; losses && i < losses->count; i++)
        incidents_tell(thread->image, losses->escapes[i]);
    if (operation->is.kind == WORK_ALLOCATION || operation->is.kind == WORK_BUILD)
        thread->allocating_site = operation->is.site;
    else if (operation->is.site != thread->allocating_site)
        thread->allocating_site = NULL;
    if (!thread->outside.head.kind || !work_is_operation(&operation->is))
        return;
    thread->outside.head.kind = 0;
    if (is_set_up(thread, &operation->is))
        return;
    /* Autograd's thread serves every other. */
    uint32_t maker =
        event->forward && event->forward < all->maker_count ? all->makers[event->forward] : 0;
    const struct outside_key key = {operation, maker ? maker : thread->id};
    /* Other threads' work must not crowd the capture's own out. */
    for (struct capture *capture = all->open; capture; capture = capture->next)
        if (!INDEX_FIND(&capture->outside, struct outside, key) &&
            capture->outside.count < (has_thread(capture, key.thread) ? 2U : 1U) * MAX_OUTSIDE)
            INDEX_GET(&capture->outside, struct outside, key)->stream = thread->outside.stream_kind;
}

bool captures_take_failure(struct thread *thread, const struct failure_event *event,
                           const struct incident *failure)
{
    int result = event->result;
    struct image *image = thread->image;
    bool is_of_capture = result >= FIRST_CAPTURE_ERROR && result <= LAST_CAPTURE_ERROR;
    bool is_cause = is_of_capture && result != CAPTURE_INVALIDATED;
    bool is_suspect = is_of_capture || event->head.detail != FAILED_OTHER;
    if (is_cause && failure->function && strstr(failure->function, "StreamBegin"))
        tell_broken(image, NULL, *failure);
    if (!image->captures)
        return is_of_capture;
    for (struct capture *capture = image->captures->open; capture; capture = capture->next) {
        struct incident *first = is_cause ? &capture->breaker : &capture->suspect;
        if (!first->error && (is_cause || (is_suspect && has_thread(capture, thread->id))))
            *first = *failure;
    }
    struct capture *ended = ending_capture(thread);
    if (ended) {
        tell_broken(image, ended->began, ended->breaker.error ? ended->breaker : ended->suspect);
        close_capture(image->captures, ended);
    }
    return is_of_capture;
}

void captures_end_image(struct image *image)
{
    struct captures *all = image->captures;
    if (!all)
        return;
    while (all->open) {
        if (all->open->breaker.error)
            tell_broken(image, all->open->began, all->open->breaker);
        close_capture(all, all->open);
    }
    HASH_RELEASE(all->losses, free_losses);
    free(all->makers);
    free(all);
}
