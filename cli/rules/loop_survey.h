/* Measures the loops of one visit, and finds the row of the loop rule that fits each.
 * docs/verdicts.md has the table. */
#ifndef GPUFLIGHT_LOOP_SURVEY_H
#define GPUFLIGHT_LOOP_SURVEY_H

#include "model/region.h"
#include "model/tally.h"
#include "policy/policy.h"

enum {
    /* Fewer independent turns than this are not worth a batch. */
    FEWEST_TURNS = 4,
    SHORT_BODY_OPERATIONS = 20
};

struct surveyed_loop {
    const struct operation *loop;          /* NULL for the visit as a whole */
    const struct surveyed_loop *step_loop; /* the innermost that it lies in, or NULL */
    struct source_loop figures;
    uint64_t small, modest, heavy, small_launches, modest_launches;
    uint64_t own, own_modest; /* operations in no inner loop of many turns */
    bool trains, loads;
};

struct loop_survey {
    struct activity *visit;
    const struct terms *terms;
    /* One for each entry of visit->loops, and then one for the visit as a whole. */
    struct surveyed_loop *loops;
    size_t count;
};

/* `unmarked`: the visit holds the program's set-up too. It sets `each_step_of` in the visit's work.
 * The caller frees the result's `loops`. */
struct loop_survey loop_survey(struct activity *visit, const struct terms *terms, bool unmarked);

/* For NULL, the visit as a whole. */
struct surveyed_loop *loop_survey_find(const struct loop_survey *survey,
                                       const struct operation *loop);
/* Whether the entry's work is one that the rule holds against this loop around it. */
bool loop_survey_counts(const struct loop_survey *survey, const struct tally_entry *entry,
                        const struct operation *loop);
/* Whether it is a training, loading or generating loop, rather than only one of large launches. */
bool loop_survey_is_step_loop(const struct surveyed_loop *loop);

/* JAX's own loops only hand out operations one by one. The fix is jax.jit on the user's line. */
bool loop_survey_is_jaxs(const struct operation *loop);

#endif
