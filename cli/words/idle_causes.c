#include "words/idle_causes.h"

#include "model/stack_facts.h"
#include "words/phrases.h"

#include <math.h>

enum {
    /* A smaller copy takes no longer than the round trip of its wait. */
    LARGE_COPY_BYTES = 256 << 10
};

const struct cause_words idle_causes[IDLE_CAUSES] = {
    [CAUSE_LAUNCHES] = {"launches", REMEDY_DO_IT_LESS, "other"},
    [CAUSE_WAIT] = {"a wait", REMEDY_WAIT_LESS, "wait"},
    [CAUSE_UPLOAD] = {"a copy to the device", REMEDY_HIDE_UPLOAD, "copy"},
    [CAUSE_DOWNLOAD] = {"a copy to the host", REMEDY_HIDE_DOWNLOAD, "copy"},
    [CAUSE_MEMORY] = {"the driver to allocate or free memory", REMEDY_KEEP_MEMORY, "away"},
    [CAUSE_COMPILER] = {"code to be compiled, loaded or tuned", REMEDY_BUILD_ONCE, "away"},
    [CAUSE_LOADER] = {"the data loader", REMEDY_FASTER_LOADER, "away"},
    [CAUSE_COLLECTOR] = {"Python's garbage collector", REMEDY_COLLECT_LESS, "away"},
    [CAUSE_HOST] = {"work on the host", REMEDY_HIDE_HOST_WORK, "away"},
};

static const struct stack *line_of(const struct stack *stack)
{
    const struct stack *users = stack_users_call(stack);
    while (!users && stack && !stack->frame->site)
        stack = stack->parent;
    return users ? users : stack;
}

static const struct stack *loop_line(const struct stack *loop)
{
    return loop->frame->origin <= ORIGIN_TYPED ? loop : line_of(loop);
}

/* The line on the way to `stack` in the function of `shared`, or in the first one beneath it. */
static const struct stack *line_beneath(const struct stack *stack, const struct stack *shared)
{
    const struct stack *line = NULL;
    for (; stack && stack != shared; stack = stack->parent) {
        if (stack->frame->kind == FRAME_BACKWARD)
            return NULL;
        if (stack->frame->kind == FRAME_CALL && stack->frame->origin <= ORIGIN_TYPED)
            line = stack;
    }
    return line;
}

/* The loop that has taken an item from a loader on the way from `shared` to `stack`, or NULL. */
static const struct stack *loader_entered(const struct stack *stack, const struct stack *shared)
{
    for (; stack && stack != shared; stack = stack->parent) {
        if (stack->frame->traits & LOOP_FROM_LOADER)
            return stack;
    }
    return NULL;
}

static enum idle_cause cause_seen(const struct places *places, const struct whereabouts *at)
{
    const struct stack *seen = stack_numbered(places, at->seen);
    const struct stack *loader = loader_entered(stack_numbered(places, at->after), NULL);
    if (at->doing == DOING_COLLECTION)
        return CAUSE_COLLECTOR;
    for (const struct stack *node = seen; node; node = node->parent) {
        if (node->frame->known.roles & ROLE_LOADS ||
            (loader && node->frame->site == loader->frame->site))
            return CAUSE_LOADER;
    }
    return stack_with_role(seen, ROLE_COMPILES) ? CAUSE_COMPILER : CAUSE_HOST;
}

static struct idle_place place_of_absence(const struct places *places, const struct whereabouts *at)
{
    const struct stack *shared = stack_numbered(places, at->stack);
    const struct stack *after = stack_numbered(places, at->after);
    bool turned = shared && at->doing == DOING_NEXT_TURN;
    const struct stack *loader = loader_entered(after, turned ? shared->parent : shared);
    if (loader)
        return (struct idle_place){CAUSE_LOADER, .line = loop_line(loader)};
    const struct stack *line = line_beneath(stack_numbered(places, at->before), shared);
    const struct stack *next = line_beneath(after, shared);
    if (line && next)
        return (struct idle_place){CAUSE_HOST, line, .next = next,
                                   .turned = turned ? shared : NULL};
    if (line || next)
        return (struct idle_place){CAUSE_HOST, .line = line ? line : next};
    return (struct idle_place){CAUSE_HOST, .line = turned ? loop_line(shared) : line_of(shared)};
}

static enum idle_cause cause_of_call(enum doing doing, const struct stack *stack, uint64_t bytes)
{
    static const enum idle_cause causes[] = {
        [DOING_LAUNCH] = CAUSE_LAUNCHES,   [DOING_UPLOAD] = CAUSE_UPLOAD,
        [DOING_DOWNLOAD] = CAUSE_DOWNLOAD, [DOING_WAIT] = CAUSE_WAIT,
        [DOING_ALLOCATION] = CAUSE_MEMORY, [DOING_FREE] = CAUSE_MEMORY,
        [DOING_BUILD] = CAUSE_COMPILER,    [DOING_FIRST_USE] = CAUSE_COMPILER};
    if (stack_facts_of(stack).compiles)
        return CAUSE_COMPILER;
    return doing_is_transfer(doing) && bytes < LARGE_COPY_BYTES ? CAUSE_WAIT : causes[doing];
}

struct idle_place idle_place_of(const struct places *places, const struct whereabouts *at,
                                uint64_t bytes)
{
    const struct stack *seen = stack_numbered(places, at->seen);
    const struct stack *stack = stack_numbered(places, at->after ? at->after : at->stack);
    if (seen)
        return (struct idle_place){cause_seen(places, at),
                                   line_of(stack_numbered(places, at->statement)),
                                   .inner = stack_users_call(seen), .stack = seen};
    if (at->doing < DOING_OTHER_WORK)
        return (struct idle_place){cause_of_call(at->doing, stack, bytes), line_of(stack),
                                   .stack = stack};
    struct idle_place place = place_of_absence(places, at);
    place.stack = stack;
    return place;
}

static struct named_slice name_slice(struct arena *arena, const struct places *places,
                                     const struct charge *slice)
{
    struct idle_place place = idle_place_of(places, &slice->at, slice->bytes);
    const struct site *site = place.line ? place.line->frame->site : NULL;
    bool backward = place.cause == CAUSE_LAUNCHES && stack_facts_of(place.stack).backward;
    const char *label = backward ? "backward launches" : idle_causes[place.cause].name;
    const char *line = phrase_site(arena, site, NULL);
    if (line)
        label = arena_format(arena, "%s%s %s", label, place.next ? " after" : ",", basename(line));
    return (struct named_slice){place.cause,
                                site,
                                label,
                                .length_ns = slice->host_ns,
                                .idle_ns = smaller_of(slice->idle_ns, slice->host_ns),
                                .is_mixed = slice->calls > 1};
}

static double idle_share(const struct named_slice *slice)
{
    return (double)slice->idle_ns / (double)larger_of(slice->length_ns, 1);
}

struct named_slices slices_name(struct arena *arena, const struct places *places,
                                const struct gpu_timing *timing)
{
    struct named_slices named = {0};
    struct named_slice *last = NULL;
    for (size_t i = 0; timing->steady && i < timing->lanes.count; i++) {
        struct named_slice next = name_slice(arena, places, &timing->lanes.slices[i]);
        next.start_ns = named.length_ns;
        named.length_ns = saturating_add(named.length_ns, next.length_ns);
        if (last && strcmp(last->label, next.label) == 0 &&
            fabs(idle_share(last) - idle_share(&next)) < 0.3) {
            last->length_ns = saturating_add(last->length_ns, next.length_ns);
            last->idle_ns = saturating_add(last->idle_ns, next.idle_ns);
            last->is_mixed = true;
        } else {
            *(last = ARENA_APPEND(arena, named.items, named.count)) = next;
        }
    }
    return named;
}
