/* Folds the events of work: their counts, and the host's time. */
#include "fold/catalog.h"
#include "fold/incidents.h"
#include "fold/parts.h"

#include <math.h>

enum {
    /* An operation's first occurrence that takes longer is loading, tuning or compiling. */
    FIRST_USE_NS = 200000,
    /* A wait costs this much on an idle GPU. The rest of it is earlier work running. */
    ROUND_TRIP_NS = 25000
};

/* Lists the thread among those whose work the next marker will take in. */
static inline void expect_work(struct image *image, struct thread *thread)
{
    if (image->with_work && (image->with_work != thread || thread->next_with_work)) {
        /* While a visit is still noting the order of work, threads hand theirs over in order. */
        const struct visit *youngest = image->newest ? image->newest : &image->process->outside;
        if (!youngest->work.sequence.cut && youngest->region->terms.scope == SCOPE_PROCESS)
            visits_flush(image);
    }
    if (!thread->has_work) {
        thread->has_work = true;
        thread->next_with_work = image->with_work;
        image->with_work = thread;
    }
}

static inline void follow(struct thread *thread, const struct recent_operation *recent,
                          struct move *move)
{
    struct image *image = thread->image;
    const struct stack *renewed =
        definitions_place(image, move->event->renewed & ~RENEWED_NEXT_TURN).stack;
    if (renewed && renewed->depth > recent->dropped_depth)
        move->renewed_depth = recent->borrowed_depth + renewed->depth - recent->dropped_depth;
    turns_follow(thread, move);
    /* A visit may have taken in its work meanwhile. */
    expect_work(image, thread);
    const struct turns *turns = &thread->turns;
    if (recent->starts_pass) {
        bool repeats = move->loop && turns->depth && turns->open[turns->depth - 1].turns > 1;
        image->repeated_pass = repeats ? move->event->stack : ID_NONE;
    }
}

static bool is_next_line(const struct site *site, const struct site *next)
{
    return site && next && site->file && next->file && next->line == site->line + 1 &&
           strcmp(site->file, next->file) == 0;
}

/* With a line in between, the host may have filled the buffer anew. */
static bool is_sent_back(struct thread *thread, const struct work_event *event,
                         const struct work *work)
{
    const struct last_read *read = &thread->last_read;
    bool is_copy = work->kind == WORK_COPY && !(event->head.detail & COPY_BATCH_HEAD);
    bool back = is_copy && work->direction == HOST_TO_DEVICE && read->bytes == event->bytes &&
                !work->indirect &&
                ((read->address && read->address == event->host_address &&
                  is_next_line(read->site, work->site)) ||
                 (read->site && read->site == work->site));
    if (is_copy && work->direction == DEVICE_TO_HOST)
        thread->last_read = (struct last_read){event->bytes, event->host_address, work->site};
    else if (work->kind == WORK_SYNC && is_next_line(read->site, work->site))
        thread->last_read.site = work->site;
    else if (work_is_operation(work))
        thread->last_read.bytes = 0;
    return back;
}

/* One clock serves all threads of the process, so that the times add up to the visit's. `work` is
 * NULL for an event that is no work. */
static inline void spend_time(struct thread *thread, const struct move *move, struct work *work)
{
    struct image *image = thread->image;
    const struct work_event *event = move->event;
    if (event->time <= image->time)
        return;
    uint64_t spent = image->time ? event->time - image->time : 0;
    uint64_t blocked = smaller_of(event->call_us * 1000ULL, spent);
    image->time = event->time;
    if (!image->process->first_time)
        image->process->first_time = event->time;
    bool waits = work && (work_waits(work) || work_counts_as(work, COUNT_STALLS));
    if (work && move->first_time && spent - (waits ? blocked : 0) > FIRST_USE_NS) {
        work->first_use_ns += spent;
        return;
    }
    /* With nothing submitted since the last wait, a free's time is all its own. */
    if (work && work->kind == WORK_FREE && !image->has_work_pending)
        blocked = 0;
    if (work) {
        work->host_ns += spent;
        work->blocked_ns += blocked;
    }
    if (move->timed_loop) {
        struct work *loop = &tally_entry(&thread->work.loops, move->timed_loop)->work;
        loop->host_ns += spent;
        loop->blocked_ns += waits && blocked > ROUND_TRIP_NS ? blocked - ROUND_TRIP_NS : 0;
    }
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

static bool may_launch_unseen(const struct image *image, const struct kernel_name *kernel,
                              const struct graph_content *graph)
{
    if (!graph)
        return kernel && (image->device_may_launch || kernel->launches_kernels);
    for (uint32_t i = 0; image->definitions->has_launching_kernel && i < graph->work.count; i++) {
        const struct kernel_name *node = graph->work.entries[i].operation->kernel;
        if (node && node->launches_kernels)
            return true;
    }
    return image->device_may_launch;
}

static double weight_of_graph(const struct tally *nodes)
{
    double weight = nodes->lower_bound ? INFINITY : 0;
    TALLY_EACH (node, nodes)
        weight +=
            (double)node->work.count *
            sizes_weigh(node->operation, node->work.size_total / larger_of(node->work.count, 1));
    return weight;
}

static void count_call(struct thread *thread, const struct move *move, struct tally_entry *entry,
                       const struct graph_content *graph)
{
    const struct operation *operation = move->operation;
    entry->calls++;
    entry->last = ++thread->image->fold->calls_seen;
    entry->first = entry->ruled_calls++ ? entry->first : entry->last;
    entry->work.sent_back +=
        is_sent_back(thread, move->event, &operation->is) && !move->borrowed_depth;
    spend_time(thread, move, &entry->work);
    samples_add_event(&thread->image->samples, move, &thread->probe);
    if (!work_is_upkeep(&operation->is))
        sequence_append(&thread->work.sequence, operation->plain);
    if (!work_is_operation(&operation->is))
        return;
    entry->ruled++;
    entry->ruled_small += move->size < operation->small_below;
    entry->weight += graph ? weight_of_graph(&graph->work) : sizes_weigh(operation, move->size);
}

/* `graph` is NULL unless it launches one. */
static void add_effort(struct effort *effort, const struct operation *operation, uint64_t size,
                       const struct graph_content *graph, bool first_time)
{
    for (uint32_t kinds = operation->counted; kinds; kinds &= kinds - 1) {
        enum count_kind kind = __builtin_ctz(kinds);
        effort->counts.of[kind] += count_table[kind].unit == UNIT_BYTES ? size : 1;
    }
    if (graph)
        tally_count(&graph->work, &effort->counts);
    if (work_is_operation(&operation->is)) {
        effort->operations++;
        effort->compiled += graph || operation->facts.known.roles & ROLE_COMPILED;
        effort->small += size < operation->small_below;
        if (first_time)
            effort->distinct += graph ? graph->work.count : 1;
    } else if (first_time) {
        effort->first_uses +=
            operation->is.kind == WORK_ALLOCATION || operation->is.kind == WORK_BUILD;
    }
}

/* Tells the parts that wait for what follows a rarer event. */
static void tell_watchers(struct thread *thread, const struct operation *operation,
                          const struct work_event *event, const struct graph_content *graph)
{
    struct image *image = thread->image;
    if (thread->refusal.count && operation)
        failures_settle(thread, operation, event->renewed);
    if (image->captures)
        captures_follow(thread, operation, event);
    if (!operation)
        return;
    thread->last_work = operation;
    if (image->timers)
        timers_follow(image->timers, operation);
    if (operation->is.kind > WORK_GRAPH)
        return;
    image->last_launch = operation;
    if (image->built_graphs)
        unused_graphs_follow(image->built_graphs, operation, graph ? &graph->work : NULL);
}

void work_events_fold(struct thread *thread, const struct work_event *event)
{
    struct image *image = thread->image;
    const struct recent_operation *recent = catalog_recall(thread, event);
    const struct operation *operation = recent->operation;
    struct move move = {event, operation, recent->loop, recent->stack,
                        .borrowed_depth = recent->borrowed_depth};
    if (!operation) {
        tell_watchers(thread, NULL, event, NULL);
        expect_work(image, thread);
        follow(thread, recent, &move);
        spend_time(thread, &move, NULL);
        samples_add_event(&image->samples, &move, NULL);
        return;
    }

    enum work_kind kind = operation->is.kind;
    const struct kernel_name *kernel = operation->kernel;
    thread->is_tuner |= recent->borrows && kernel && kernel->known.roles & ROLE_COMPILES;
    const struct graph_content *graph =
        kind == WORK_GRAPH ? launched_graph(image, event, operation->is.site) : NULL;
    tell_watchers(thread, operation, event, graph);
    uint64_t size = kernel ? blocks_in(event->grid) : graph ? graph->kernels : event->bytes;
    if (graph ? graph->starts_step : kernel && kernel->starts_step)
        visits_begin_step(image, thread->id, event->time);

    /* A batch of copies is one call, and its head comes last. */
    unsigned batch = kind == WORK_COPY ? event->head.detail : 0;
    move.size = batch & COPY_BATCH_HEAD ? event->batch_bytes : size;
    expect_work(image, thread);
    if (!(batch & COPY_BATCH_TAIL))
        follow(thread, recent, &move);
    struct tally *tally = &thread->work.tally;
    struct tally_entry *entry = tally_entry(tally, operation);
    tally_entry_add(entry, size, event->grid);
    if (!(batch & COPY_BATCH_TAIL))
        count_call(thread, &move, entry, graph);
    if (work_waits(&operation->is) || kind == WORK_FREE)
        image->has_work_pending = false;
    else if (work_is_operation(&operation->is))
        image->has_work_pending = true;
    if (graph)
        tally_merge(tally, &graph->work, false);
    add_effort(&image->effort, operation, size, graph, move.first_time);
    tally->lower_bound |= may_launch_unseen(image, kernel, graph);

    if (work_is_operation(&operation->is)) {
        image->fold->work_seen++;
        if (image->fold->options->verify)
            gpu_time_expect(image, event, operation->plain, graph);
    }
    if (image->fold->options->timeline)
        fold_tell(image, (struct moment){MOMENT_WORK, .thread = thread->id, .start = event->time,
                                         .work = &operation->is, .size = size});
}
