/* Sums up the visits of one region, and finds what repeats in them. */
#pragma once

#include "model/loop_tree.h"
#include "policy/policy.h"

struct region_sum {
    struct region region; /* without its arrays */
    struct terms terms;
    struct tally work, paths;
    struct activity worst;        /* by the share rule */
    struct activity peaks;        /* each kind of work and loop, from the visit with most of it */
    struct region_sum *steady;    /* or NULL */
    struct arena *history_memory; /* NULL to keep no history */
    bool has_later_visit;         /* than the first of a process */
    bool was_idle;                /* in a visit after warm-up, which held nothing */
    int idle_rank;                /* of the last such visit */
    UT_hash_handle hh;
};

struct visit_end {
    bool finished, first, steady;
    bool tuned; /* and so is not steady, though it came after warm-up */
    int rank;
    uint64_t host_ns; /* or 0 */
    uint64_t number;  /* among its process's visits of the region, from 0 */
};

/* `name` must outlive it. */
struct region_sum *region_sum_new(const char *name, struct terms terms);
/* Takes NULL. */
void region_sum_free(struct region_sum *sum);
void region_sum_add(struct region_sum *sum, struct activity *visit, const struct visit_end *end);
void region_sum_skip(struct region_sum *sum, const struct counts *counts,
                     const struct visit_end *end);
/* The region as the report has it, with its arrays in that report. */
struct region region_sum_export(struct region_sum *sum, struct report *report);
/* The same, for a region of this one visit. */
struct region region_of_visit(struct report *report, const char *name, struct terms terms,
                              struct activity *visit);
/* Leaves out what compilers did, and work with a count of 0. Whether a compiler did anything. */
bool activity_drop_compilers(struct activity *visit);

/* What the share rule goes by, with no arrays. Sets `repeats` in the visit's entries. */
struct loop repeats_measure(struct activity *visit, const struct terms *terms);
/* Sets the cycles, such as 256 x [ mul, add, copy ], of a loop that has its sequence. Both hold
 * positions in `visit`. */
void repeats_find_cycles(struct arena *memory, struct loop *loop, const struct tally *visit);

/* It lives in the report, and leaves out allowed work. Sets `each_step_of` in the sum's work. */
struct loop_node *loop_tree_build(struct report *report, struct region_sum *sum);
/* Gives the work that repeats within a turn of `scope` loops of its own. */
void hidden_loops_find(struct arena *memory, struct loop_node *scope);
/* Sets `succession`, `times_turns` and `replays`, once the inner loops have them. `work` is all
 * that is in it, in the order of its first occurrence. */
void succession_find(struct loop_node *loop, const struct tally_entry *const *work, size_t count);
