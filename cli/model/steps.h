/* The program's step loop, and what its turns held. */
#pragma once

#include "model/counts.h"
#include "model/site.h"
#include "model/timing.h"

enum {
    MAX_STEP_KINDS = 32
};

/* Steps with equal launches, kernels, copies, memsets and syncs. */
struct kind_of_step {
    uint64_t steps;
    struct counts counts; /* of one step; of the other counts, the most */
    uint64_t host_ns;     /* of all these steps together, or 0 */
};

/* Its figures add up all processes, as a region's visits do. */
struct step_loop {
    const struct site *site; /* NULL if no step loop was found, or none was looked for */
    uint32_t stack;          /* a number of the report's stacks */
    uint32_t nth;            /* as in a loop_name */
    bool judged;             /* each turn is a visit of STEP_REGION */
    uint64_t processes;      /* that ran it */
    uint64_t count;          /* warm-up included */
    uint64_t warm_up;        /* and skipped steps; they are in no kind */
    uint64_t other;          /* steps of further kinds, past MAX_STEP_KINDS */
    /* The most frequent first: that is the typical step. None if all steps were warm-up. */
    struct kind_of_step *kinds;
    size_t kind_count;
    struct gpu_timing timing;
};

void steps_add_kind(struct step_loop *steps, struct arena *memory, const struct kind_of_step *more);
void steps_sort_kinds(struct step_loop *steps);

/* The mean of one step. */
static inline uint64_t kind_of_step_ns(const struct kind_of_step *kind)
{
    return kind->steps ? kind->host_ns / kind->steps : 0;
}
