#include "rules/step_choice.h"

#include "rules/loop_survey.h"

enum {
    OUTERMOST_PATIENCE = 100,
    NESTED_PATIENCE = 1000
};

static unsigned traits_of(const struct loop_figures *loop)
{
    return loop->loop->stack->frame->traits;
}

static bool is_part_of_a_model(const struct loop_figures *loop)
{
    unsigned traits = traits_of(loop);
    return (traits & LOOP_CARRIES && traits & LOOP_CALLS_ITS_ITEM) ||
           traits & LOOP_OVER_PARAMETERS || loop->loop->facts.sets_up ||
           loop->loop->facts.recursive || loop_survey_is_jaxs(loop->loop) ||
           loop->loop->stack->frame->origin == ORIGIN_GENERATED;
}

enum step_rank step_rank_of(const struct loop_figures *loop)
{
    if (loop->most_turns < 2 || !loop->launches)
        return NO_STEPS;
    if (loop->trains)
        return TRAINING_STEPS;
    if (traits_of(loop) & LOOP_FROM_LOADER)
        return LONG_STEPS;
    if (is_part_of_a_model(loop))
        return NO_STEPS;
    if (traits_of(loop) & (LOOP_CARRIES | LOOP_IGNORES_ITS_ITEM) ||
        loop->small <= loop->operations / 2)
        return loop->operations > SHORT_BODY_OPERATIONS * loop->turns ? LONG_STEPS : SHORT_STEPS;
    return loop->loop->stack->frame->python ? NO_STEPS : NATIVE_STEPS;
}

static bool lies_in(const struct loop_figures *loop, const struct loop_figures *outer)
{
    while (loop && loop->outer != outer)
        loop = loop->outer;
    return loop != NULL;
}

/* Whether `outer` only repeats `inner`, as epochs do batches. It then holds more distinct work,
 * such as evaluation, and yet nobody would call its turn a step. */
static bool is_repeated_by(const struct loop_figures *inner, const struct loop_figures *outer)
{
    enum step_rank rank = step_rank_of(inner);
    /* A loop of micro-batches repeats the backward pass, but not the optimiser. */
    if (outer->trains)
        return rank == TRAINING_STEPS && 2 * __builtin_popcountll(inner->training_calls) >
                                             __builtin_popcountll(outer->training_calls);
    if (inner->operations <= outer->operations / 2 || traits_of(outer) & LOOP_FROM_LOADER)
        return false;
    /* With no source, calls of a function in a row look like turns of a loop in it. */
    if (traits_of(inner) & LOOP_GUESSED)
        return rank != NO_STEPS && inner->most_turns > outer->most_turns;
    if (rank < SHORT_STEPS)
        return false;
    return traits_of(inner) & LOOP_FROM_LOADER ||
           (inner->most_turns > outer->most_turns &&
            inner->distinct * (rank == LONG_STEPS ? 3 : 2) > outer->distinct);
}

/* Higher for a better loop, and 0 for one that cannot be chosen. */
static unsigned standing(const struct loop_figures *loop, bool named)
{
    if (!named)
        return step_rank_of(loop);
    if (!loop->named || !loop->turns)
        return 0;
    return 1 + (loop->named_exactly ? TRAINING_STEPS + 1 : step_rank_of(loop));
}

/* Of loops with nearly the same work in a turn, such as a warm-up and the real run, the busiest. */
static const struct loop_figures *richest(const struct loop_figures *first, bool named)
{
    unsigned best = 0;
    uint64_t most = 0;
    for (const struct loop_figures *loop = first; loop; loop = loop->next) {
        unsigned own = standing(loop, named);
        if (own > best || (own == best && loop->distinct > most)) {
            best = own;
            most = loop->distinct;
        }
    }
    const struct loop_figures *chosen = NULL;
    for (const struct loop_figures *loop = first; best && loop; loop = loop->next)
        if (standing(loop, named) == best && loop->distinct >= most - most / 4 &&
            (!chosen || loop->operations > chosen->operations))
            chosen = loop;
    return chosen;
}

const struct loop_figures *step_choice(const struct loop_figures *first, bool named)
{
    const struct loop_figures *chosen = NULL;
    for (const struct loop_figures *next = richest(first, named); next != chosen;) {
        chosen = next;
        for (const struct loop_figures *loop = chosen->next; loop; loop = loop->next)
            if (standing(loop, named) && is_repeated_by(loop, chosen) && lies_in(loop, chosen) &&
                (next == chosen || loop->operations > next->operations))
                next = loop;
    }
    return chosen;
}

uint64_t step_choice_patience(const struct loop_figures *loop)
{
    if (loop->named || __builtin_popcountll(loop->training_calls) >= 2)
        return 0;
    return loop->outer && !loop->trains ? NESTED_PATIENCE : OUTERMOST_PATIENCE;
}
