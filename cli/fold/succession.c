/* Whether a loop's turns need each other. Python's bytecode tells. In native code the arguments of
 * its launches do, with the source or without; the source is asked only where they are not known.
 */
#include "fold/region_sum.h"

#define EACH_WORK(each) ARRAY_EACH (const struct tally_entry *const, each, work, count)

/* Whether it is given other data in most turns, other than by an inner loop. */
static bool moves_on(const struct tally_entry *entry, const struct loop_node *loop)
{
    const struct argument_facts *facts = &entry->operation->arguments;
    uint64_t moves = facts->changes[ARGUMENTS_SLICES] + facts->changes[ARGUMENTS_BUFFERS];
    uint64_t in_a_turn = larger_of(entry->ruled_calls / loop->all_turns, 1);
    if (entry->work.kind == WORK_COPY && entry->work.direction == HOST_TO_DEVICE &&
        in_a_turn == 1 && 2 * entry->moved > entry->ruled_calls)
        return true;
    return moves && 2 * moves * in_a_turn >= facts->compared &&
           (in_a_turn == 1 || 2 * moves < facts->compared || !loop->first_inner);
}

/* A turn that begins with new data is independent, unless it is also fed by the last. One that only
 * puts its results in a new place, as a time step may, is not. */
static bool read_arguments(const struct loop_node *loop, const struct tally_entry *const *work,
                           size_t count, enum succession *succession)
{
    const struct tally_entry *opener = NULL;
    bool fed = false, scalars = false, launches = false, pointers = false, resized = false;
    EACH_WORK (each) {
        const struct argument_facts *facts = &(*each)->operation->arguments;
        enum argument_change change = arguments_change(facts);
        resized |=
            (*each)->work.kind == WORK_KERNEL && (*each)->work.size_min != (*each)->work.size_max;
        if (change == ARGUMENTS_UNKNOWN || 4 * (*each)->ruled_calls < loop->all_turns)
            continue;
        if (!opener || (opener->work.kind == WORK_MEMSET && (*each)->work.kind != WORK_MEMSET))
            opener = *each;
        fed |= arguments_are_fed(facts) || facts->exchanges;
        scalars |= change != ARGUMENTS_SAME;
        pointers |= facts->pointers;
        launches |= (*each)->work.kind == WORK_KERNEL;
    }
    /* Uploads of a turn's scalars can come before its slices. */
    bool moves = opener && moves_on(opener, loop);
    for (size_t i = 0;
         opener && !moves && i < count && (!i || work[i - 1]->work.kind != WORK_KERNEL); i++)
        moves = (work[i]->work.kind != WORK_MEMSET || !launches) && moves_on(work[i], loop);
    *succession = fed                               ? TURNS_CARRY
                  : moves || (resized && !pointers) ? TURNS_INDEPENDENT
                  : scalars || resized              ? TURNS_UNCLEAR
                                                    : TURNS_REPEAT;
    /* Kernels with no pointers reach their data in ways that do not show. */
    return resized || (opener && (pointers || (loop->hidden && !scalars)));
}

static bool holds_state(const struct loop_node *loop)
{
    EACH_INNER (inner, loop) {
        if (inner->library && (inner->traits & LOOP_CARRIES_STATE || holds_state(inner)))
            return true;
    }
    return false;
}

static bool holds_chain(const struct loop_node *loop)
{
    EACH_INNER (inner, loop) {
        if ((inner->succession == TURNS_CARRY && !loop_is_over_layers(inner->traits)) ||
            holds_chain(inner))
            return true;
    }
    return false;
}

static enum succession read_source(const struct loop_node *loop, unsigned roles)
{
    if (loop->traits & LOOP_CARRIES || (loop->library && holds_state(loop)))
        return TURNS_CARRY;
    /* With new random numbers, each turn that is kept or worked out at length is a sample. */
    bool samples = roles & ROLE_RANDOM && (loop->traits & LOOP_COLLECTS || holds_chain(loop));
    return loop->traits & LOOP_IGNORES_ITS_ITEM && !samples ? TURNS_REPEAT : TURNS_INDEPENDENT;
}

static bool is_among(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (; *words; words = strchr(words, ' ') + 1)
        if (strncmp(words, word, length) == 0 && words[length] == ' ')
            return true;
    return false;
}

/* A function that is given nothing new and gives nothing back, yet computes, changes lasting state:
 * it takes a time step, or updates weights. One that only fills may be clearing up. */
static bool advances_state(const struct loop_node *loop, const struct tally_entry *const *work,
                           size_t count)
{
    const char *effects = loop->stack && !loop->hidden ? loop->stack->frame->effects : NULL;
    uint64_t kernels = 0;
    for (size_t i = 0; effects && i < count; i++) {
        const struct operation *operation = work[i]->operation;
        if (operation->is.kind != WORK_KERNEL || operation->facts.known.roles & ROLE_FILLS)
            continue;
        const struct stack *callee = NULL, *caller = NULL;
        for (const struct stack *node = operation->stack; node && node != loop->stack;
             node = node->parent) {
            if (node->frame->kind == FRAME_CALL) {
                callee = caller;
                caller = node;
            }
        }
        if (callee && callee->frame->function &&
            is_among(effects, function_last_part(callee->frame->function)))
            kernels += work[i]->ruled;
    }
    return 2 * kernels > loop->all_turns;
}

/* With no debug information, a library of templates shows only by those of its kernels. */
static bool waits_in_library(const struct tally_entry *const *work, size_t count)
{
    bool has_template = false, nameless = false;
    EACH_WORK (each) {
        const struct operation *operation = (*each)->operation;
        has_template |= operation->facts.known.roles & ROLE_LIBRARY &&
                        operation->is.kind == WORK_KERNEL && !operation->facts.known.framework;
        if (!entry_waits(*each))
            continue;
        if (operation->is.kind == WORK_COPY || !operation->is.site ||
            (!operation->facts.library_call && operation->is.site->file))
            return false;
        nameless |= !operation->facts.library_call;
    }
    return !nameless || has_template;
}

void succession_find(struct loop_node *loop, const struct tally_entry *const *work, size_t count)
{
    unsigned roles = 0;
    uint64_t waits = 0, timings = 0, launches = 0, compiled = 0, uncompiled = 0;
    const struct stack *compiled_call = NULL;
    EACH_WORK (each) {
        const struct operation *operation = (*each)->operation;
        roles |= 2 * (*each)->ruled > loop->all_turns ? operation->facts.known.roles : 0;
        waits += entry_waits(*each);
        timings = larger_of(timings, (*each)->ruled ? operation->arguments.timings : 0);
        uint64_t own = work_counts_as(&operation->is, COUNT_LAUNCHES) ? (*each)->ruled : 0;
        launches += own;
        uncompiled += operation->facts.known.roles & ROLE_UNCOMPILED ? own : 0;
        if (!compiled_call &&
            (operation->is.kind == WORK_GRAPH || operation->facts.known.roles & ROLE_COMPILED))
            compiled_call = operation->stack;
    }
    EACH_WORK (each)
        if ((*each)->operation->stack == compiled_call &&
            work_counts_as(&(*each)->work, COUNT_LAUNCHES))
            compiled += (*each)->ruled;
    loop->replays = compiled_call && 2 * compiled > launches;
    loop->uncompiled = loop->eager || 2 * uncompiled > launches;
    bool python = loop->stack && loop->stack->frame->python;
    if (python || !read_arguments(loop, work, count, &loop->succession))
        loop->succession =
            loop->hidden && !python && loop->replays ? TURNS_REPEAT : read_source(loop, roles);
    if (loop->succession == TURNS_INDEPENDENT && advances_state(loop, work, count))
        loop->succession = TURNS_CARRY;
    loop->library_waits = !python && waits_in_library(work, count);
    loop->times_turns = 2 * timings > loop->all_turns ||
                        (timings && loop->succession == TURNS_REPEAT && !waits) ||
                        (loop->traits & LOOP_READS_CLOCK && 2 * waits > loop->all_turns);
}
