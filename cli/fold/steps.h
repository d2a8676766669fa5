/* Which loop is the step loop shows only at the end, so the turns of every loop are summed up.
 * Under --steps the turns of each likely loop are also visits, of a region that stays hidden unless
 * that loop is chosen. */
#pragma once

#include "fold/parts.h"

enum {
    SHORT_BODY_OPERATIONS = 20
};

/* One loop of the source, from whichever callers it was reached. */
struct candidate {
    const struct frame *frame;
    const struct stack_facts *facts; /* as it was first reached */
    const struct candidate *outer;   /* that it lay in then, or NULL */
    uint64_t turns, most_turns;      /* in all, and since one entry */
    uint64_t operations, launches, kernels, small, compiled;
    uint64_t distinct; /* operations, each by its kernel and stack; a graph's nodes one by one */
    /* A bit for each call of a backward pass or an optimiser that two turns of one entry made. */
    uint64_t training_calls;
    bool trains, named, likely;

    /* What the report gets, if it is chosen. */
    struct step_loop steps;
    uint64_t lead;             /* of the call path that stands for it, in turns */
    struct region_sum *region; /* under --steps */
    struct tally in_steps;     /* the work that is no part of the rest */
    bool overlaps;             /* two threads of a process were in a turn at once */
    struct moment *moments;    /* for the timeline */
    size_t moment_count;
    UT_hash_handle hh; /* in order of first entry */
};

struct turn {
    const struct operation *loop;
    struct progress *progress; /* NULL where a recursion has the same loop open already */
    struct visit *visit;       /* or NULL */
    struct effort before;
    uint64_t began, ended;
    uint64_t training_calls;
    bool finished;
    struct possible_end *end; /* or NULL */
    /* Of the earlier turns since the loop was entered. */
    uint64_t turns, earlier_training_calls, fewest_operations;
    const struct operation *ended_with;
};

struct progress *steps_progress_in(struct image *image, const struct operation *loop);
/* Gives the turn's visit, which the caller drops after the turn; or NULL. */
struct visit *steps_begin_turn(struct thread *thread, const struct turn *turn);
void steps_end_turn(struct image *image, const struct turn *turn, const struct effort *spent);
/* Before its unmarked visits are closed. */
void steps_end_process(struct fold *fold, struct process *process);
/* Sets the report's `steps`, and moves their work from the rest to a region. */
void steps_finish(struct fold *fold);

/* The likeliest step loop, or NULL if none qualifies. */
const struct candidate *step_choice(const struct candidate *first);
/* Whether it would qualify, had it turned twice. */
bool step_choice_admits(const struct candidate *loop);

/* Whether it has the text or the place of the named loop; and whether no other can be meant. */
bool named_loop_may_be(const struct cuts *cuts, const struct step_loop *loop);
bool named_loop_must_be(const struct cuts *cuts, const struct step_loop *loop);
/* NULL if no loop can be the one. */
const struct candidate *named_loop_find(const struct fold *fold);
/* Tells the user that it was not found, or that another text or place was taken for it. */
void named_loop_explain(struct fold *fold, const struct candidate *found);
