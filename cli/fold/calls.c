/* --function: makes a visit of each call of a named function, from the stacks alone. */
#include "fold/parts.h"

#include "util/text.h"

enum {
    NAMES_SUGGESTED = 3
};

/* A named function on some stack. Recursion gives only the outermost. */
struct call {
    const char *name;
    const struct stack *caller; /* or NULL */
    const struct call *outer;   /* or NULL */
};

struct open_call {
    const struct call *call;
    struct visit *visit; /* NULL past a limit */
    bool borrowed;       /* made by a backward pass */
};

static const char *name_of(const struct frame *frame)
{
    return frame->kind == FRAME_CALL ? frame->function : NULL;
}

static const struct call *match(struct fold *fold, const struct stack *node,
                                const struct call *outer)
{
    const struct cuts *cuts = &fold->options->cuts;
    const char *name = name_of(node->frame);
    bool named = false;
    for (size_t i = 0; i < cuts->function_count; i++)
        named |= function_glob_matches(cuts->functions[i], name);
    for (const struct call *call = outer; named && call; call = call->outer)
        named = strcmp(call->name, name) != 0;
    if (!named)
        return outer;
    const struct stack *caller = node->parent;
    while (caller && caller->frame->kind == FRAME_LOOP)
        caller = caller->parent;
    return arena_copy(fold->report->memory, &(struct call){name, caller, outer}, 1,
                      sizeof(struct call));
}

/* The innermost on the stack, or NULL. Parents have lower numbers, so theirs are known. */
static const struct call *call_on(struct fold *fold, const struct stack *stack)
{
    while (fold->call_count < stack_number(stack)) {
        const struct stack *node = fold->report->places.nodes[fold->call_count];
        const struct call *outer = node->parent ? fold->calls[node->parent->number - 1] : NULL;
        *APPEND(fold->calls, fold->call_count) = match(fold, node, outer);
    }
    return stack ? fold->calls[stack->number - 1] : NULL;
}

static uint32_t caller_depth(const struct call *call)
{
    return call->caller ? call->caller->depth : 0;
}

static bool is_among(const struct call *wanted, const struct call *call)
{
    while (call && (call->caller != wanted->caller || strcmp(call->name, wanted->name) != 0))
        call = call->outer;
    return call != NULL;
}

/* An optimiser turns a function's last call into a jump, and the function's own frame is gone. */
static bool is_tail_of(const struct call *call, const struct stack *stack)
{
    return call->caller && !call->caller->frame->python && stack_users_call(stack) == call->caller;
}

void calls_leave(struct thread *thread, size_t kept, bool finished)
{
    while (thread->open_call_count > kept) {
        struct visit *visit = thread->open_calls[--thread->open_call_count].visit;
        if (visit)
            visits_close(thread->image, visit, finished);
    }
}

static void open_calls(struct thread *thread, const struct call *call, uint32_t borrowed_depth)
{
    /* A backward pass does not run the functions of its forward pass. */
    if (!call || caller_depth(call) < borrowed_depth)
        return;
    for (size_t i = 0; i < thread->open_call_count; i++)
        if (strcmp(thread->open_calls[i].call->name, call->name) == 0)
            return;
    open_calls(thread, call->outer, borrowed_depth);
    struct image *image = thread->image;
    struct visit *visit = visits_open(image, call->name, VISIT_CALL, 0, thread->id);
    *APPEND(thread->open_calls, thread->open_call_count) =
        (struct open_call){call, visit, borrowed_depth != 0};
    if (borrowed_depth)
        image->has_borrowed_calls = true;
}

/* The thread of a backward pass says nothing when that ends; but its caller goes on only then. */
static void close_borrowed_calls(struct image *image)
{
    for (struct thread *thread = image->threads; thread; thread = thread->hh.next) {
        size_t kept = 0;
        while (kept < thread->open_call_count && !thread->open_calls[kept].borrowed)
            kept++;
        calls_leave(thread, kept, true);
    }
    image->has_borrowed_calls = false;
}

/* How many of its open calls the thread stays in. */
static size_t calls_kept(const struct thread *thread, const struct move *move,
                         const struct call *innermost)
{
    /* Calls from this node, or from deeper ones, are over. */
    uint32_t renewed = move->renewed_depth ? move->renewed_depth : UINT32_MAX;
    if (move->turned)
        renewed = smaller_of(renewed, move->turned->stack->depth);
    size_t kept = 0;
    for (; kept < thread->open_call_count; kept++) {
        const struct open_call *open = &thread->open_calls[kept];
        bool stays =
            move->borrowed_depth && !open->borrowed
                ? !move_has_left_python(move)
                : caller_depth(open->call) < renewed &&
                      (is_among(open->call, innermost) || is_tail_of(open->call, move->stack));
        if (!stays)
            break;
    }
    return kept;
}

static bool is_main_thread(const struct stack *stack)
{
    for (; stack; stack = stack->parent) {
        const char *name = name_of(stack->frame);
        if (name && (strcmp(name, "<module>") == 0 || strcmp(name, "main") == 0))
            return true;
    }
    return false;
}

/* A call shows only by its own work, so what it first hands to other threads comes before it is
 * seen. Between two calls, such work belongs to the next if it has ever come before one alone. */
static bool leads_a_call(struct image *image, bool follows_a_call)
{
    bool known = false;
    TALLY_EACH (entry, &image->handed.tally) {
        known |= tally_find(&image->leading, entry->operation) != NULL;
        if (!follows_a_call)
            tally_entry(&image->leading, entry->operation);
    }
    return known || !follows_a_call;
}

void calls_follow(struct thread *thread, const struct move *move)
{
    struct image *image = thread->image;
    if (image->has_borrowed_calls && !move->borrowed_depth)
        close_borrowed_calls(image);
    const struct call *innermost = call_on(image->fold, move->stack);
    bool was_helper = thread->is_helper;
    bool is_helper = !innermost && !move->borrowed_depth && !thread->is_caller &&
                     (was_helper || !is_main_thread(move->stack));
    thread->is_caller |= !is_helper && !move->borrowed_depth;
    is_helper = is_helper && !newest_visit_of(image, thread->id);
    if (is_helper != was_helper) {
        visits_flush(image);
        thread->is_helper = is_helper;
    }
    image->has_helped |= is_helper;
    if (is_helper)
        return;
    if (image->has_helped)
        visits_flush(image);
    image->has_helped = false;

    size_t kept = calls_kept(thread, move, innermost);
    bool opens = innermost && (!kept || !is_among(innermost, thread->open_calls[kept - 1].call));
    struct activity ahead = {0};
    if (image->handed.tally.count && opens && !was_helper &&
        leads_a_call(image, kept < thread->open_call_count)) {
        ahead = image->handed;
        image->handed = (struct activity){0};
    }
    calls_leave(thread, kept, true);
    open_calls(thread, innermost, move->borrowed_depth);
    if (ahead.tally.count) {
        activity_release(&image->handed);
        image->handed = ahead;
    }
    visits_take_handed(image);
}

/* Says so, with the nearest names, if the glob matches no function. */
static void check_glob(struct report *report, const char *glob)
{
    const struct places *places = &report->places;
    AUTO_FREE const char **names = must_calloc(places->frame_numbers.count + 1, sizeof *names);
    AUTO_INDEX struct index known = {0};
    size_t count = 0;
    for (size_t i = 0; i < places->frame_numbers.count; i++) {
        const char *name = name_of(places->frames[i]);
        if (function_glob_matches(glob, name))
            return;
        if (name && function_last_part(glob) == glob)
            name = function_last_part(name);
        if (name && *name != '<' && index_add_text(&known, name) == count)
            names[count++] = name;
    }
    const char *nearest = "";
    for (int i = 0; i < NAMES_SUGGESTED && count; i++) {
        const char *name = spelling_nearest(glob, names), **at = names;
        nearest = report_format(report, "%s%s'%s'", nearest, i ? ", " : "; nearest: ", name);
        while (*at != name)
            at++;
        *at = names[--count];
        names[count] = NULL;
    }
    report_add_finding(report, &report->doubts, "no-match",
                       "--function '%s' matches no function that did GPU work%s", glob, nearest);
}

void calls_finish(struct fold *fold)
{
    for (size_t i = 0; i < fold->options->cuts.function_count; i++)
        check_glob(fold->report, fold->options->cuts.functions[i]);
    free(fold->calls);
}
