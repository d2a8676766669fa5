/* Which of a program's loops is its step loop. docs/verdicts.md says it in words. */
#include "fold/steps.h"

enum {
    MOST_LAYERS = 64,
    FEW_TURNS = 8
};

/* A loop of a later rank goes before all of an earlier one. */
enum step_rank {
    NO_STEPS,
    BATCH_STEPS,  /* a long body whose turns do not need each other */
    NATIVE_STEPS, /* its source cannot show what its kernels write */
    SHORT_STEPS,  /* a short body that needs the last turn, or fills the GPU */
    LONG_STEPS,   /* a long one that does; or it takes from a data loader */
    TRAINING_STEPS
};

static bool is_part_of_a_model(const struct candidate *loop)
{
    unsigned traits = loop->frame->traits;
    const struct stack_facts *facts = loop->facts;
    return loop_is_over_layers(traits) || traits & LOOP_OVER_PARAMETERS ||
           facts->known.roles & ROLE_SETS_UP || facts->recursive || facts->eager_call ||
           facts->compiles || loop->frame->origin == ORIGIN_GENERATED;
}

static bool has_long_body(const struct candidate *loop)
{
    return larger_of(loop->operations, loop->kernels) > SHORT_BODY_OPERATIONS * loop->turns;
}

/* Layers that are written as a loop over weights look like any other few, short turns. */
static bool may_be_layers(const struct candidate *loop)
{
    return !(loop->frame->traits & (LOOP_IGNORES_ITS_ITEM | LOOP_FROM_LOADER)) && !loop->compiled &&
           !has_long_body(loop) && loop->most_turns <= MOST_LAYERS;
}

static enum step_rank rank_if_repeated(const struct candidate *loop)
{
    bool in_macro = loop->frame->traits & LOOP_GUESSED && loop->frame->site->file;
    if (!loop->launches || in_macro || loop->frame->known.roles & ROLE_HANDS_OUT)
        return NO_STEPS;
    if (loop->trains)
        return TRAINING_STEPS;
    if (loop->frame->traits & LOOP_FROM_LOADER)
        return LONG_STEPS;
    if (is_part_of_a_model(loop))
        return NO_STEPS;
    if (loop->frame->traits & (LOOP_CARRIES | LOOP_IGNORES_ITS_ITEM) ||
        loop->small <= loop->operations / 2)
        return has_long_body(loop) ? LONG_STEPS : SHORT_STEPS;
    if (!loop->frame->python)
        return NATIVE_STEPS;
    return has_long_body(loop) ? BATCH_STEPS : NO_STEPS;
}

bool step_choice_admits(const struct candidate *loop)
{
    return rank_if_repeated(loop) != NO_STEPS;
}

static enum step_rank step_rank_of(const struct candidate *loop)
{
    return loop->most_turns < 2 ? NO_STEPS : rank_if_repeated(loop);
}

static bool lies_in(const struct candidate *loop, const struct candidate *outer)
{
    while (loop && loop->outer != outer)
        loop = loop->outer;
    return loop != NULL;
}

/* Whether `outer` only repeats `inner`, as epochs do batches. It then holds more distinct work,
 * such as evaluation, and yet nobody would call its turn a step. */
static bool is_repeated_by(const struct candidate *inner, const struct candidate *outer)
{
    enum step_rank rank = step_rank_of(inner);
    /* A loop of micro-batches repeats the backward pass, but not the optimiser. */
    if (outer->trains)
        return rank == TRAINING_STEPS && 2 * __builtin_popcountll(inner->training_calls) >
                                             __builtin_popcountll(outer->training_calls);
    if (inner->operations <= outer->operations / 2 || outer->frame->traits & LOOP_FROM_LOADER)
        return false;
    /* With no source, calls of a function in a row look like turns of a loop in it. */
    if (inner->frame->traits & LOOP_GUESSED)
        return rank != NO_STEPS && inner->most_turns > outer->most_turns;
    if (rank < SHORT_STEPS || may_be_layers(inner))
        return false;
    return inner->frame->traits & LOOP_FROM_LOADER ||
           (inner->most_turns > outer->most_turns &&
            inner->distinct * (rank == LONG_STEPS ? 3 : 2) > outer->distinct);
}

/* Of the loop of many turns that did most. */
static uint64_t most_operations(const struct candidate *first)
{
    uint64_t most = 0;
    for (const struct candidate *loop = first; loop; loop = loop->hh.next)
        if (loop->turns > FEW_TURNS && loop->launches && !is_part_of_a_model(loop))
            most = larger_of(most, loop->operations);
    return most;
}

/* A few turns of set-up are no steps, even beside a loop that does not look like steps either. */
static enum step_rank rank_beside(const struct candidate *loop, uint64_t largest)
{
    bool is_set_up = loop->turns <= FEW_TURNS && loop->operations < largest && !loop->trains &&
                     !(loop->frame->traits & LOOP_FROM_LOADER) && !has_long_body(loop);
    return is_set_up ? NO_STEPS : step_rank_of(loop);
}

/* Of loops with nearly the same work in a turn, such as a warm-up and the real run, the busiest. */
static const struct candidate *richest(const struct candidate *first)
{
    uint64_t largest = most_operations(first);
    unsigned best = 0;
    uint64_t most = 0;
    for (const struct candidate *loop = first; loop; loop = loop->hh.next) {
        unsigned own = rank_beside(loop, largest);
        if (own > best || (own == best && loop->distinct > most)) {
            best = own;
            most = loop->distinct;
        }
    }
    const struct candidate *chosen = NULL;
    for (const struct candidate *loop = first; best && loop; loop = loop->hh.next)
        if (rank_beside(loop, largest) == best && loop->distinct >= most - most / 4 &&
            (!chosen || loop->operations > chosen->operations))
            chosen = loop;
    /* What ran eagerly before a graph was captured only warmed it up. */
    for (const struct candidate *loop = chosen; loop; loop = loop->hh.next)
        if (step_rank_of(loop) && loop->kernels > 2 * loop->launches &&
            loop->kernels > chosen->kernels && !chosen->compiled && !lies_in(chosen, loop))
            chosen = loop;
    while (chosen && may_be_layers(chosen) && !chosen->trains && chosen->outer &&
           step_rank_of(chosen->outer) && 2 * chosen->operations > chosen->outer->operations)
        chosen = chosen->outer;
    return chosen;
}

const struct candidate *step_choice(const struct candidate *first)
{
    const struct candidate *chosen = NULL;
    for (const struct candidate *next = richest(first); next != chosen;) {
        chosen = next;
        for (const struct candidate *loop = chosen->hh.next; loop; loop = loop->hh.next)
            if (step_rank_of(loop) && is_repeated_by(loop, chosen) && lies_in(loop, chosen) &&
                (next == chosen || loop->operations > next->operations))
                next = loop;
    }
    return chosen;
}
