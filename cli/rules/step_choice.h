/* Which of a program's loops is its step loop. docs/no-edits.md says it in words. */
#ifndef GPUFLIGHT_STEP_CHOICE_H
#define GPUFLIGHT_STEP_CHOICE_H

#include "model/tally.h"

/* One loop of the source, from whichever callers it was reached. */
struct loop_figures {
    const struct operation *loop;     /* as it was first reached */
    const struct loop_figures *outer; /* that it lay in then, or NULL */
    const struct loop_figures *next;  /* in order of first entry */
    uint64_t turns, most_turns;       /* in all, and since one entry */
    uint64_t operations, launches, small;
    uint64_t distinct; /* operations, each by its kernel and stack; a graph's nodes one by one */
    /* A bit for each call of a backward pass or an optimiser that two turns of one entry made. */
    uint64_t training_calls;
    bool trains;
    bool named, named_exactly; /* by the user or the budget; and its line has not moved */
};

/* A loop of a later rank goes before all of an earlier one. */
enum step_rank {
    NO_STEPS,
    NATIVE_STEPS, /* its source cannot show what its kernels write */
    SHORT_STEPS,  /* a short body that needs the last turn, or fills the GPU */
    LONG_STEPS,   /* a long one that does; or it takes from a data loader */
    TRAINING_STEPS
};

enum step_rank step_rank_of(const struct loop_figures *loop);

/* NULL if none qualifies. With `named`, it is one of the loops that are. */
const struct loop_figures *step_choice(const struct loop_figures *first, bool named);

/* For a choice while the program runs: how many more turns of this loop to wait for, in case it is
 * only set-up, or only a part of the first step. */
uint64_t step_choice_patience(const struct loop_figures *loop);

#endif
