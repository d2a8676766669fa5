#include "fold/samples.h"

enum {
    /* A launch that took longer ran its kernel, as under CUDA_LAUNCH_BLOCKING. */
    LONGEST_LAUNCH_NS = 50000,
    /* The driver takes a copy of so small an upload, and returns at once. */
    STAGED_BYTES = 64 << 10,
    /* The first samples of a run that has more are enough. */
    MAX_PIECES = 1 << 17,
    /* Probes are announced out of order, but by no more than this. */
    MOST_AHEAD = 2
};

/* The next place in a ring that grows up to `size`. */
#define NEXT_IN_RING(ring, count, size)                                                            \
    ((count) < (size) ? APPEND(ring, count) : &(ring)[(count)++ % (size)])

void samples_add_glimpse(struct samples *samples, const struct glimpse_event *event,
                         const struct stack *stack)
{
    if (stack)
        *NEXT_IN_RING(samples->glimpses, samples->glimpse_count, RECENT_GLIMPSES) =
            (struct glimpse){stack, event->head.detail, event->time, (double)event->stands_for_ns};
}

void samples_add_probe(struct samples *samples, const struct probe_event *event,
                       struct probe_event *pending)
{
    if (event->head.detail != PROBE_CLOCK)
        *pending = *event;
    if (!event->number || event->number > smaller_of(samples->probe_count + MOST_AHEAD, MAX_PIECES))
        return;
    while (samples->probe_count < event->number)
        (void)APPEND(samples->probes, samples->probe_count);
    samples->probes[event->number - 1] =
        (struct probe){event->context, .stream = event->stream, .recorded = event->recorded};
}

void samples_add_probe_time(struct samples *samples, const struct probe_time_event *event)
{
    if (!event->number || event->number > samples->probe_count)
        return;
    struct probe *probe = &samples->probes[event->number - 1];
    probe->has_passed = true;
    probe->passed = (uint64_t)event->time;
    probe->offset = (int64_t)(probe->passed - probe->recorded);
}

static const struct stack *shared_part(const struct stack *a, const struct stack *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? a : NULL;
}

/* Of the time between the last event and this call. */
static struct whereabouts whereabouts_before(const struct samples *samples, const struct move *move)
{
    uint32_t before = stack_number(samples->stack), after = stack_number(move->stack);
    if (move->operation && move->operation->is.kind == WORK_BUILD)
        return (struct whereabouts){DOING_BUILD, .stack = after};
    if (move->first_time)
        return (struct whereabouts){DOING_FIRST_USE, .stack = after};
    if (move->turned)
        return (struct whereabouts){DOING_NEXT_TURN, move->turned->stack->number, .before = before,
                                    .after = after};
    return (struct whereabouts){DOING_OTHER_WORK,
                                stack_number(shared_part(samples->stack, move->stack)),
                                .before = before, .after = after};
}

static void add_piece(struct samples *samples, struct piece piece)
{
    piece.from = samples->piece_began;
    piece.resumed = smaller_of(larger_of(piece.from, samples->resumed), piece.to);
    piece.sample = samples->sample;
    samples->piece_began = piece.to;
    if (samples->is_sampling && samples->piece_count < MAX_PIECES)
        *APPEND(samples->pieces, samples->piece_count) = piece;
}

static void add_absence(struct samples *samples, struct absence absence)
{
    absence.glimpses = samples->glimpse_count;
    *NEXT_IN_RING(samples->absences, samples->absence_count, RECENT_ABSENCES) = absence;
    if (!absence.waits)
        add_piece(samples, (struct piece){absence.at, .to = absence.to});
}

static uint64_t submitted_at(const struct move *move, const struct probe_event *probe,
                             uint64_t entered)
{
    if (move->event->call_us)
        return entered;
    bool ran_in_call = probe->entered && !move->first_time &&
                       probe->entered + LONGEST_LAUNCH_NS < move->event->time;
    return ran_in_call ? probe->entered : probe->recorded;
}

static void add_call(struct samples *samples, const struct move *move,
                     const struct probe_event *probe, uint64_t entered)
{
    const struct work *work = &move->operation->is;
    bool is_sampled = probe->head.kind && probe->head.detail != PROBE_NONE;
    bool is_long = samples->time - entered >= LONG_ABSENCE_NS;
    if (is_sampled || is_long) {
        struct whereabouts at = {doing_of(work), .stack = stack_number(move->stack)};
        bool is_small = move->size <= STAGED_BYTES;
        bool is_staged = at.doing == DOING_UPLOAD && !work->blocking && is_small;
        bool waits =
            work_counts_as(work, COUNT_SYNCS) || (work_counts_as(work, COUNT_STALLS) && !is_staged);
        if (doing_is_transfer(at.doing) && !waits && is_small)
            at.doing = DOING_LAUNCH;
        if (is_long)
            add_absence(samples, (struct absence){at, waits, entered, .to = samples->time});
        if (!samples->is_sampling)
            samples->piece_began = entered;
        samples->is_sampling = is_sampled;
        add_piece(samples, (struct piece){at, move->operation, move->size, .to = samples->time,
                                          .submitted = submitted_at(move, probe, entered),
                                          .probe = probe->number, .waits = waits});
    }
    samples->is_sampling = is_sampled;
    samples->sample += !is_sampled && work_is_operation(work);
}

/* Such as a thread that pins a loader's batches: it must not cut up the absence of the main one. */
static bool is_a_helpers(const struct move *move)
{
    return move->operation && move->operation->is.kind == WORK_ALLOCATION && move->stack &&
           move->stack->frame->python && !stack_users_call(move->stack);
}

void samples_add_event(struct samples *samples, const struct move *move,
                       struct probe_event *pending)
{
    if (is_a_helpers(move)) {
        *pending = (struct probe_event){0};
        return;
    }
    uint64_t from = larger_of(samples->time, samples->resumed);
    bool is_first = !samples->time;
    samples->time = larger_of(samples->time, move->event->time);
    uint64_t entered = samples->time - smaller_of(move->event->call_us * 1000ULL, samples->time);
    /* Another thread's call may have ended meanwhile. */
    entered = smaller_of(larger_of(entered, from), samples->time);
    if (!is_first && entered >= from + LONG_ABSENCE_NS)
        add_absence(samples, (struct absence){whereabouts_before(samples, move), .from = from,
                                              .to = entered});
    samples->stack = move->stack;
    if (!move->operation)
        return;
    add_call(samples, move, pending, entered);
    if (pending->head.kind) {
        samples->resumed = larger_of(samples->resumed, pending->left);
        *pending = (struct probe_event){0};
    }
}

void samples_add_marker(struct samples *samples, uint64_t time)
{
    uint64_t from = larger_of(samples->time, samples->resumed);
    uint32_t before = stack_number(samples->stack);
    if (samples->time && time >= from + LONG_ABSENCE_NS)
        add_absence(samples, (struct absence){
                                 {DOING_OTHER_WORK, .before = before}, .from = from, .to = time});
    samples->time = samples->piece_began = larger_of(samples->time, time);
}

void samples_release(struct samples *samples)
{
    free(samples->pieces);
    free(samples->probes);
    free(samples->absences);
    free(samples->glimpses);
}
