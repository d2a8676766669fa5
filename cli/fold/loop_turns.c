/* Marks where each turn of a thread's loops begins and ends, and hands the turns to steps.c. */
#include "fold/steps.h"

/* Where a loop may have ended without a sign. A function with no source shows no end of its loop,
 * so work that is new to the thread may be what follows it, until work from an earlier turn comes
 * again. And a framework's own thread may fetch the results, with no word from the loop's thread.
 */
struct possible_end {
    struct effort effort;
    struct activity work;
    const struct operation *last;
    uint64_t time;
    uint64_t event; /* as turns.now */
};

static unsigned traits_of(const struct turn *turn)
{
    return turn->loop->stack->frame->traits;
}

static void begin_turn(struct thread *thread, struct turn *turn)
{
    turn->before = thread->image->effort;
    turn->began = thread->image->time;
    turn->training_calls = 0;
    turn->visit = turn->progress ? steps_begin_turn(thread, turn) : NULL;
}

static void forget_end(struct thread *thread, struct turn *turn)
{
    if (!turn->end)
        return;
    activity_release(&turn->end->work);
    free(turn->end);
    turn->end = NULL;
    thread->possible_ends--;
}

static void note_end(struct thread *thread, struct turn *turn)
{
    struct image *image = thread->image;
    turn->end = must_calloc(1, sizeof *turn->end);
    *turn->end = (struct possible_end){image->effort, .last = thread->last_operation,
                                       .time = image->time, .event = thread->turns.now};
    thread->possible_ends++;
    if (turn->visit) {
        visits_flush(image);
        activity_copy(&turn->end->work, &turn->visit->work);
    }
}

static void follow_ends(struct thread *thread, const struct move *move)
{
    for (uint32_t i = 0; i < thread->open_turn_count; i++) {
        struct turn *turn = &thread->open_turns[i];
        bool guessed = traits_of(turn) & LOOP_GUESSED;
        if (turn->end && (!guessed || (move->seen && move->seen < turn->end->event)))
            forget_end(thread, turn);
        else if (!turn->end && guessed && move->operation && !move->seen && turn->turns)
            note_end(thread, turn);
    }
}

static bool fetches_results(const struct operation *operation)
{
    return operation && !operation->facts.backward && operation->is.kind == WORK_COPY &&
           operation->is.direction == DEVICE_TO_HOST;
}

static void note_ends_of_all(struct image *image)
{
    for (struct thread *thread = image->threads; thread; thread = thread->hh.next)
        for (uint32_t i = 0; i < thread->open_turn_count; i++)
            if (!thread->open_turns[i].end && thread->open_turns[i].turns)
                note_end(thread, &thread->open_turns[i]);
}

static bool is_from_heading(const struct operation *operation, const struct stack *loop)
{
    const struct stack *node = operation ? operation->stack : NULL;
    while (node && node->parent != loop)
        node = node->parent;
    return node && node->frame->kind == FRAME_CALL && node->frame->site == loop->frame->site;
}

/* Whether a loop's last turn only found out that the loop is over, as `while (error() > x)` does.
 */
static bool only_tested(const struct turn *turn, const struct effort *spent,
                        const struct operation *last)
{
    if (!turn->turns || last == turn->ended_with || turn->training_calls)
        return false;
    const struct stack *loop = turn->loop->stack;
    if (is_from_heading(last, loop))
        return !is_from_heading(turn->ended_with, loop);
    return traits_of(turn) & (LOOP_GUESSED | LOOP_IGNORES_ITS_ITEM) &&
           spent->counts.of[COUNT_SYNCS] && 2 * spent->operations <= turn->fewest_operations;
}

static struct effort effort_since(const struct effort *now, const struct effort *then)
{
    struct effort spent;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        spent.counts.of[kind] = now->counts.of[kind] - then->counts.of[kind];
    spent.operations = now->operations - then->operations;
    spent.small = now->small - then->small;
    spent.compiled = now->compiled - then->compiled;
    spent.distinct = now->distinct - then->distinct;
    spent.first_uses = now->first_uses - then->first_uses;
    return spent;
}

static void end_turn(struct thread *thread, struct turn *turn, bool leaves, bool finished)
{
    struct image *image = thread->image;
    const struct possible_end *end = turn->end;
    const struct operation *last = end ? end->last : thread->last_operation;
    struct effort spent = effort_since(end ? &end->effort : &image->effort, &turn->before);
    turn->began = turn->began ? turn->began : image->process->first_time;
    turn->ended = end ? end->time : image->time;
    turn->finished = finished || end;
    if (end && turn->visit) {
        visits_flush(image);
        activity_copy(&turn->visit->work, &end->work);
    }
    /* In a function with no source, set-up that copies in a loop looks like turns too. */
    bool has_work = traits_of(turn) & LOOP_GUESSED
                        ? spent.counts.of[COUNT_LAUNCHES]
                        : spent.operations || spent.counts.of[COUNT_SYNCS];
    if (has_work && !(leaves && finished && only_tested(turn, &spent, last))) {
        if (turn->progress)
            steps_end_turn(image, turn, &spent);
        turn->turns++;
        turn->fewest_operations = smaller_of(turn->fewest_operations, spent.operations);
        turn->earlier_training_calls |= turn->training_calls;
        turn->ended_with = last;
    }
    if (turn->visit)
        visits_drop(image, turn->visit);
    forget_end(thread, turn);
}

void loop_turns_leave(struct thread *thread, uint32_t kept, bool finished)
{
    while (thread->open_turn_count > kept)
        end_turn(thread, &thread->open_turns[--thread->open_turn_count], true, finished);
}

static void enter_loops(struct thread *thread, const struct operation *innermost)
{
    uint32_t depth = innermost->loop_depth + 1, kept = thread->open_turn_count;
    while (thread->open_turn_capacity < depth)
        (void)APPEND(thread->open_turns, thread->open_turn_capacity);
    struct turn *turns = thread->open_turns;
    for (const struct operation *loop = innermost; loop && loop->loop_depth >= kept;
         loop = loop->loop)
        turns[loop->loop_depth] = (struct turn){loop, .fewest_operations = UINT64_MAX};
    for (size_t level = kept; level < depth; level++) {
        struct turn *turn = &turns[level];
        const struct turn *same = turn->loop->facts.recursive ? turns : turn;
        while (same < turn && same->loop->stack->frame != turn->loop->stack->frame)
            same++;
        if (same == turn)
            turn->progress = steps_progress_in(thread->image, turn->loop);
        begin_turn(thread, turn);
    }
    thread->open_turn_count = depth;
}

/* Each call of a backward pass or an optimiser has a bit. */
static void note_training(struct thread *thread, const struct operation *operation)
{
    struct fold *fold = thread->image->fold;
    const struct stack *caller = operation->stack;
    while (caller &&
           (caller->depth >= operation->facts.trains_at || caller->frame->kind == FRAME_LOOP))
        caller = caller->parent;
    uint32_t bit = 0;
    while (bit < fold->training_call_count && fold->training_calls[bit] != caller)
        bit++;
    if (bit == fold->training_call_count && bit < TRAINING_CALLS - 1)
        fold->training_calls[fold->training_call_count++] = caller;
    for (uint32_t i = 0; i < thread->open_turn_count; i++)
        if (thread->open_turns[i].loop->stack->depth < operation->facts.trains_at)
            thread->open_turns[i].training_calls |= 1ULL << bit;
}

void loop_turns_follow(struct thread *thread, const struct move *move)
{
    /* Backward work names the loops of its forward pass, but belongs to the running turn. */
    if (move->borrowed_depth) {
        if (move_has_left_python(move))
            loop_turns_leave(thread, 0, true);
        if (!move->seen && fetches_results(move->operation))
            note_ends_of_all(thread->image);
        return;
    }
    uint32_t kept = (uint32_t)smaller_of(thread->turns.depth, thread->open_turn_count);
    while (kept && thread->open_turns[kept - 1].loop != thread->turns.open[kept - 1].loop)
        kept--;
    loop_turns_leave(thread, kept, true);
    if (!move->seen || thread->possible_ends)
        follow_ends(thread, move);
    if (move->turned && kept == thread->turns.depth) {
        struct turn *turn = &thread->open_turns[kept - 1];
        end_turn(thread, turn, turn->end != NULL, true);
        begin_turn(thread, turn);
    }
    if (move->loop && move->loop->loop_depth >= kept)
        enter_loops(thread, move->loop);
    if (!move->operation)
        return;
    thread->last_operation = move->operation;
    if (move->operation->facts.trains_at)
        note_training(thread, move->operation);
}
