/* A loop of the program's source, as the loop rule found it in a region. */
#pragma once

#include "model/site.h"

/* The row of the rule's table that fitted. docs/verdicts.md has the table. */
enum loop_kind {
    LOOP_SHORT, /* too few turns to matter */
    LOOP_LAYERS,
    LOOP_STEPS,
    LOOP_SET_UP,
    LOOP_COMPILED,

    /* From here on they are worded, and get a warning. */
    LOOP_CHAIN, /* many small turns that need the last, or repeat it */
    LOOP_NEAR,
    LOOP_MINOR,
    LOOP_TIMING,
    LOOP_SOLVER,

    /* From here on they fail. */
    LOOP_WAITS,
    LOOP_SMALL,
    LOOP_INDEPENDENT,
    LOOP_UNEXPLAINED /* one of the last two, where the source shows no loop */
};

/* The figures are those of its worst visit. */
struct source_loop {
    uint32_t stack; /* a number of the report's stacks */
    const struct site *site;
    enum loop_kind kind;
    int rank;
    uint64_t turns; /* each time it is entered, at most */
    uint64_t entries, all_turns;
    uint64_t steps; /* turns of the step loop that it lies in, or 0 */
    uint64_t operations, launches, waits;
    uint64_t out_of; /* LOOP_UNEXPLAINED: all operations of the visit */
    uint64_t host_ns;
    uint64_t blocked_ns; /* the part of that spent waiting for earlier work to finish */
    uint64_t visit_ns;   /* of the step loop that it lies in, or else of the visit */
    /* These are NULL for a loop that is not worded. */
    const char *body, *blocks, *advice;
    const struct site *busiest; /* the line in it with the most work */
};

extern const char *const loop_kind_names[];

static inline bool loop_is_guilty(const struct source_loop *loop)
{
    return loop->kind >= LOOP_WAITS;
}

/* The failing ones first, then the costliest. Returns how many a report keeps. */
size_t source_loops_sort(struct source_loop *loops, size_t count);
