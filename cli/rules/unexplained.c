#include "rules/unexplained.h"

/* One entry of the visit that may be an unexplained repeat. */
struct suspect {
    const struct tally_entry *entry;
    const struct surveyed_loop *scope;
    uint64_t small;
    struct group *alike;
    bool repeats;
};

/* NULL when a loop explains the work. */
static const struct surveyed_loop *scope_of(const struct loop_survey *survey,
                                            const struct operation *operation)
{
    const struct surveyed_loop *scope = NULL;
    for (const struct operation *loop = operation->loop; loop; loop = loop->loop) {
        const struct surveyed_loop *surveyed = loop_survey_find(survey, loop);
        enum loop_kind kind = surveyed->figures.kind;
        /* What lies in a failing loop goes when that is fixed. */
        bool is_chain = kind == LOOP_LAYERS;
        if (is_chain && operation->facts.eager_jax)
            continue;
        if (kind != LOOP_SHORT && kind != LOOP_STEPS && !(scope && is_chain))
            return NULL;
        bool says_nothing = surveyed->figures.turns < 2 || loop->facts.recursive ||
                            loop_survey_is_jaxs(loop) || loop->stack->frame->traits & LOOP_GUESSED;
        if (!scope && !says_nothing)
            scope = surveyed;
    }
    return scope ? scope : loop_survey_find(survey, NULL);
}

static bool is_excused(const struct tally_entry *entry, uint64_t turns, bool unmarked)
{
    const struct stack_facts *facts = &entry->operation->facts;
    /* Layers that a model calls one by one are a chain, though no loop is written. */
    bool is_layer = facts->in_model && entry->ruled / turns < FEWEST_TURNS;
    return is_layer || facts->generated || (unmarked && facts->sets_up);
}

static int by_scope(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    if (a->scope != b->scope)
        return a->scope < b->scope ? -1 : 1;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

/* All the suspects have one scope. */
static struct source_loop measure(struct suspect *suspects, size_t count, uint64_t threshold)
{
    const struct source_loop *scope = &suspects->scope->figures;
    bool in_steps = scope->kind == LOOP_STEPS;
    struct source_loop found = {.kind = LOOP_UNEXPLAINED,
                                .entries = scope->all_turns,
                                .steps = in_steps ? scope->all_turns : scope->steps,
                                .visit_ns = in_steps ? scope->host_ns : scope->visit_ns,
                                .out_of = scope->operations};
    for (size_t i = 0; i < count; i++)
        suspects[i].alike->sum += suspects[i].small;
    for (size_t i = 0; i < count; i++) {
        const struct tally_entry *entry = suspects[i].entry;
        uint64_t alike = suspects[i].alike->sum;
        suspects[i].repeats = alike / scope->all_turns > threshold;
        if (!suspects[i].repeats)
            continue;
        found.all_turns = larger_of(found.all_turns, alike);
        found.operations += suspects[i].small;
        found.launches += entry->work.kind == WORK_KERNEL ? suspects[i].small : 0;
        found.host_ns += entry->work.host_ns;
        found.blocked_ns += entry->work.blocked_ns;
    }
    for (size_t i = 0; i < count; i++)
        suspects[i].alike->sum = 0;
    found.turns = found.all_turns / scope->all_turns;
    return found;
}

struct unexplained unexplained_find(const struct loop_survey *survey, bool unmarked)
{
    AUTO_FREE struct suspect *suspects = must_calloc(survey->visit->tally.count, sizeof *suspects);
    /* Whatever their kernels, these are one fault: the function is not jitted. */
    struct group eager_jax = {0};
    size_t count = 0;
    TALLY_EACH (entry, &survey->visit->tally) {
        uint64_t small = entry->ruled_small - entry->inner;
        const struct surveyed_loop *scope = small ? scope_of(survey, entry->operation) : NULL;
        if (scope && !is_excused(entry, scope->figures.all_turns, unmarked) &&
            loop_survey_counts(survey, entry, entry->operation->loop))
            suspects[count++] = (struct suspect){
                entry, scope, .small = small,
                .alike = entry->operation->facts.eager_jax ? &eager_jax : entry->operation->alike};
    }
    qsort(suspects, count, sizeof *suspects, by_scope);

    struct unexplained worst = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && suspects[end].scope == suspects[first].scope)
            end++;
        struct source_loop found =
            measure(suspects + first, end - first, survey->terms->loop_threshold);
        if (found.operations <= found.out_of / 2 || found.operations <= worst.figures.operations)
            continue;
        worst.scope = suspects[first].scope->loop;
        worst.figures = found;
        tally_clear(&worst.body);
        for (size_t i = first; i < end; i++)
            if (suspects[i].repeats)
                *tally_entry(&worst.body, suspects[i].entry->operation) = *suspects[i].entry;
    }
    return worst;
}
