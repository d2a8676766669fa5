/* Counts the entries and turns of a thread's loops. The shim sees the turns of Python's loops. A
 * native loop has turned when an operation comes again that its current turn has had already. */
#include "fold/parts.h"

struct sighting {
    const struct operation *operation;
    uint64_t when, size, host_address;
    uint32_t path; /* the shim's id of the stack, which tells apart the calls of one line */
    struct sighting *follower; /* that came after it last time */
    UT_hash_handle hh;
};

void turns_release(struct turns *turns)
{
    HASH_RELEASE(turns->sightings, free);
    free(turns->open);
}

/* All zeros if the thread has not had the operation. */
static inline struct sighting *sighting_of(struct turns *turns, const struct operation *operation)
{
    struct sighting *last = turns->last_sighting, *next = last ? last->follower : NULL;
    if (!next || next->operation != operation)
        HASH_GET(turns->sightings, operation, operation, next);
    if (last)
        last->follower = next;
    return turns->last_sighting = next;
}

static void note_recurrence(const struct turns *turns, struct tally_entry *entry, uint64_t seen)
{
    for (uint32_t depth = 0; seen && depth < entry->operation->loop_depth && depth < LOOPS_WATCHED;
         depth++)
        entry->recurred[depth] += seen < turns->open[depth].turn_began;
}

/* sum(f(x) for x in xs) adds outside the generator, between two turns of its loop. */
static bool is_between_turns(const struct turns *turns, const struct move *move)
{
    const struct stack *loop = turns->depth ? turns->open[turns->depth - 1].loop->stack : NULL;
    if (!loop || !loop->frame->python || move->renewed_depth || move->borrowed_depth ||
        !move->stack)
        return false;
    const struct stack *consumer = loop;
    while (consumer && consumer->frame->kind == FRAME_LOOP)
        consumer = consumer->parent;
    return consumer == move->stack && loop->frame->function &&
           strstr(loop->frame->function, "<genexpr>");
}

static bool is_macro(const struct frame *loop)
{
    return loop->traits & LOOP_GUESSED && loop->site->kind == SITE_SOURCE;
}

static bool is_next_turn(const struct move *move)
{
    return move->event->renewed & RENEWED_NEXT_TURN;
}

/* Closes the loops that the thread has left, or has entered anew. */
static void close_left_loops(struct turns *turns, const struct move *move)
{
    uint32_t last_kept =
        move->renewed_depth ? move->renewed_depth - !is_next_turn(move) : UINT32_MAX;
    const struct operation *loop = move->loop;
    while (loop && (loop->loop_depth >= turns->depth ||
                    turns->open[loop->loop_depth].loop != loop || loop->stack->depth > last_kept))
        loop = loop->loop;
    /* A macro that was the first to do anything in a turn, and comes again, begins the next. */
    if (loop && loop->loop && is_macro(loop->stack->frame) &&
        turns->open[loop->loop_depth].turn_began == turns->open[loop->loop_depth - 1].turn_began)
        loop = loop->loop;
    turns->depth = loop ? loop->loop_depth + 1 : 0;
}

static void begin_turn(const struct turns *turns, struct open_loop *open, const struct move *move,
                       struct tally *loops)
{
    struct tally_entry *entry = tally_entry(loops, open->loop);
    entry->calls += open->turns++ == 0;
    entry->work.count++;
    entry->work.size_max = larger_of(entry->work.size_max, open->turns);
    open->turn_began = turns->now;
    open->opener = move->operation;
    open->arm = 0;
}

static void open_new_loops(struct turns *turns, const struct move *move, struct activity *activity)
{
    uint32_t depth = move->loop ? move->loop->loop_depth + 1 : 0;
    while (turns->capacity < depth)
        (void)APPEND(turns->open, turns->capacity);
    for (const struct operation *loop = move->loop; loop && loop->loop_depth >= turns->depth;
         loop = loop->loop)
        turns->open[loop->loop_depth] = (struct open_loop){.loop = loop};
    for (; turns->depth < depth; turns->depth++) {
        struct open_loop *open = &turns->open[turns->depth];
        if (open->loop->stack->depth <= move->borrowed_depth)
            continue;
        begin_turn(turns, open, move, &activity->loops);
        struct sighting *sighting = sighting_of(turns, open->loop);
        note_recurrence(turns, tally_entry(&activity->loops, open->loop), sighting->when);
        sighting->when = turns->now;
    }
}

/* Whether, in the function where two stacks part, the second is at a later line. */
static bool goes_forward(const struct stack *from, const struct stack *to)
{
    while (from && to && from->parent != to->parent) {
        if (from->depth > to->depth)
            from = from->parent;
        else
            to = to->parent;
    }
    const struct site *left = from ? from->frame->site : NULL, *met = to ? to->frame->site : NULL;
    return left && met && same_text(left->file, met->file) && left->line < met->line;
}

/* Of the innermost loop that the thread has stayed in. */
static bool has_turned(const struct turns *turns, const struct move *move,
                       const struct sighting *before, bool same_call)
{
    const struct open_loop *kept = &turns->open[turns->depth - 1];
    const struct stack *node = kept->loop->stack;
    if (node->depth <= move->borrowed_depth)
        return false;
    if (node->frame->python)
        return kept->paused || (is_next_turn(move) && node->depth == move->renewed_depth);
    uint32_t arm = move->operation && move->loop == kept->loop ? move->operation->facts.arm : 0;
    if (arm != kept->arm && arm / ARMS == kept->arm / ARMS)
        return true;
    if (!before || before->when < kept->turn_began)
        return false;
    /* A compiler that merges the ends of two branches gives their calls one line. The second is
     * another instruction, and is reached going forward, where a new turn would go back. */
    if (move->event->stack != before->path && move->operation != kept->opener &&
        goes_forward(turns->last_stack, move->stack))
        return false;
    /* A library repeats operations by itself; only its first shows that it was called again. */
    return !same_call || move->operation == turns->call_opener;
}

static void note_sighting(struct turns *turns, const struct move *move, struct sighting *sighting,
                          struct tally_entry *entry)
{
    const struct stack *call = move->operation->facts.library_call;
    uint64_t host_address = move->event->head.kind == EVENT_COPY ? move->event->host_address : 0;
    bool in_backward_node = call && call->depth <= move->borrowed_depth;
    if (sighting->when) {
        entry->work.rises += move->size > sighting->size;
        entry->work.falls += move->size < sighting->size;
        entry->inner += call && (sighting->when >= turns->call_began || in_backward_node);
        entry->moved += host_address != sighting->host_address;
    }
    entry->openings += turns->call_began == turns->now;
    sighting->host_address = host_address;
    if (!move->borrowed_depth)
        note_recurrence(turns, entry, sighting->when);
    sighting->when = turns->now;
    sighting->size = move->size;
    sighting->path = move->event->stack;
}

void turns_follow(struct thread *thread, struct move *move)
{
    struct turns *turns = &thread->turns;
    struct activity *activity = &thread->work;
    const struct operation *operation = move->operation;
    turns->now++;
    struct sighting *sighting = operation ? sighting_of(turns, operation) : NULL;
    const struct stack *call = operation ? operation->facts.library_call : NULL;
    bool same_call = call && call == turns->call && !move->renewed_depth;
    bool pauses = is_between_turns(turns, move);

    if (!pauses)
        close_left_loops(turns, move);
    struct open_loop *kept = turns->depth ? &turns->open[turns->depth - 1] : NULL;
    move->timed_loop = move->borrowed_depth ? move->loop : kept ? kept->loop : NULL;
    move->seen = sighting ? sighting->when : 0;
    move->first_time = sighting && !sighting->when;
    bool turned = kept && !pauses && has_turned(turns, move, sighting, same_call);
    move->turned = turned ? kept->loop : NULL;
    if (thread->image->fold->options->cuts.function_count)
        calls_follow(thread, move);
    loop_turns_follow(thread, move);
    if (turned)
        begin_turn(turns, kept, move, &activity->loops);
    if (kept)
        kept->paused = pauses;
    if (!pauses)
        open_new_loops(turns, move, activity);

    if (operation && operation->facts.arm && turns->open)
        turns->open[turns->depth - 1].arm = operation->facts.arm;
    if (turned || !same_call) {
        turns->call = call;
        turns->call_opener = operation;
        turns->call_began = turns->now;
    }
    turns->last_stack = move->stack;
    if (sighting)
        note_sighting(turns, move, sighting, tally_entry(&activity->tally, operation));
}
