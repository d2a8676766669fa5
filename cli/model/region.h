/* A region: the sum of its visits. */
#pragma once

#include "model/finding.h"
#include "model/history.h"
#include "model/source_loop.h"
#include "model/timing.h"
#include "model/work.h"

#define PROGRAM_REGION "(program)"
#define STEP_REGION "(step)"
#define REST_REGION "(rest)"

/* The first five are the exit codes. */
enum verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_ERROR,
    VERDICT_INCONCLUSIVE,
    VERDICT_PROGRAM_FAILED,
    VERDICT_NOT_JUDGED
};

enum scope {
    SCOPE_PROCESS,
    SCOPE_THREAD
};

struct cycle_step {
    size_t work;      /* index into region.work */
    uint64_t repeats; /* in a row, in one turn of the cycle */
    uint64_t batch;   /* copies in each of those calls, if they are batches */
};

/* times x [ steps ]. It may hold syncs, and work that is not small, between the repeats. */
struct cycle {
    uint64_t times;
    struct cycle_step *steps;
    size_t step_count;
};

/* What the batched-or-loop rule found in a region's worst visit: a loop before any other visit,
 * then the most repeated operations, then the most operations. It is measured for every region,
 * whether or not the rule judges it. */
struct loop {
    uint64_t operations;  /* that the rule looks at */
    uint64_t repeated;    /* small occurrences of what repeats and is not allow-listed */
    uint64_t visits;      /* how many visits are loops */
    bool holds_nested;    /* some visit held work inside a nested region */
    bool size_unknown;    /* a kernel repeated, on a device whose SMs are not known */
    struct cycle *cycles; /* of what repeats, most operations first */
    size_t cycle_count;
    /* The visit's first direct work and syncs, in order, as indexes into region.work. */
    uint32_t *sequence;
    size_t sequence_length;
    bool sequence_cut;
};

/* The part of some work that came from one call stack. */
struct path {
    uint32_t stack; /* a number of the report's stacks */
    size_t work;    /* index into region.work */
    uint64_t count, max_per_visit, host_ns;
    bool arguments_change; /* from one time to the next; known only in native code */
};

enum loop_rule {
    LOOP_RULE_NONE,
    LOOP_RULE_SHARE,
    LOOP_RULE_SOURCE
};

/* How a region was folded. To change one of these takes a new run. */
struct folding {
    uint64_t skip;
    uint64_t loop_threshold;
    uint64_t allow_digest; /* equal for equal allow-lists; 0 for none */
    enum scope scope;
    bool bounded; /* it had a maximum on launches or kernels */
};

struct region {
    const char *name;
    /* These leave out skipped visits. */
    uint64_t visits;
    uint64_t unfinished; /* visits cut short */
    struct counts total, max;
    struct counts min;         /* over the finished visits */
    int max_rank[COUNT_KINDS]; /* the rank of the visit behind each maximum, or NO_RANK */
    int loop_rank;             /* and of the visit behind `loop` */
    uint64_t min_kernels;      /* over the finished visits; 0 when there is none */
    uint64_t max_syncs_judged; /* max syncs of a visit, less those that are allow-listed */
    int min_rank;              /* the rank of the visit behind min_kernels */
    /* A compiler or an autotuner did GPU work in some visit of warm-up. Only then is the next set:
     * `max` without that work, which a cache can spare. Its builds still count. */
    bool compiled;
    struct counts max_outside_compilers;
    /* A launched graph may have run more or fewer nodes than were counted (conditional nodes,
     * launches from the device): kernels, copies and memsets are lower bounds. */
    bool lower_bound;
    bool skipped_work; /* a skipped visit held GPU work */
    uint64_t skipped;
    struct work *work; /* the highest count first, and upkeep last; never NULL, even when empty */
    size_t work_count;
    struct work *upkeep; /* only while JSON is read or written: the end of `work` */
    size_t upkeep_count;
    struct loop loop;
    struct path *paths;
    size_t path_count;
    struct loop_node *loop_tree; /* from folding, until judging has made `loops` of it */
    struct source_loop *loops;   /* the failing ones first, then the costliest */
    size_t loop_count;
    uint64_t host_ns;       /* from the begin to the end of each visit */
    struct history history; /* empty for a region of one visit */
    /* Its visits after warm-up, with their counts, work and paths; NULL if there are none. */
    struct region *steady;
    /* Under --verify: how long kernels ran, out of the time from each visit's begin to the later
     * of its end and its last kernel's end. */
    uint64_t busy_ns, span_ns;
    struct gpu_timing timing;

    struct folding folded;

    /* Set by judging. */
    enum verdict verdict;
    enum loop_rule loop_rule;
    struct findings shape_warnings;
    struct findings own_shape_warnings; /* the same for only the kernels that the user wrote */
};

/* By the value of each enum, ending with NULL. */
extern const char *const verdict_names[], *const scope_names[], *const loop_rule_names[];
/* What a region starts as. */
extern const struct region empty_region;

/* The one add-and-max, for folding a visit and for merging a report. The caller then adds the work.
 * True when `more` holds the worst visit: `loop` then points at its arrays. */
bool region_add(struct region *sum, const struct region *more);
/* Puts the work in order, and keeps the indexes into it true. */
void region_sort_work(struct region *region);
/* Work number i has become number positions[i]. */
void loop_renumber(struct loop *loop, const size_t *positions);

/* These give an item for each of the region's work, and the caller frees them. Whether it is a
 * kernel that the user wrote, and so can reshape: */
bool *kernels_of_the_user(const struct places *places, const struct region *region);
/* How many of its calls are a copy that is one wait with the sync after it, as in .item(): */
uint64_t *waits_shared_with_syncs(const struct region *region);

/* Among equals the lowest rank is named, so that the order of visits and files does not matter. */
static inline bool takes_blame(int order, int rank, int blamed)
{
    return order ? order > 0 : (unsigned)rank < (unsigned)blamed;
}

static inline const char *verdict_name(enum verdict verdict)
{
    return verdict_names[verdict];
}

static inline bool region_is_program(const struct region *region)
{
    return strcmp(region->name, PROGRAM_REGION) == 0;
}

/* All its visits, if none came after warm-up. */
static inline const struct region *region_after_warm_up(const struct region *region)
{
    return region->steady ? region->steady : region;
}

static inline bool region_has_one_visit(const struct region *region)
{
    return region->visits == 1 && !region->skipped;
}

static inline const struct counts *region_max_outside_compilers(const struct region *region)
{
    return region->compiled ? &region->max_outside_compilers : &region->max;
}

/* The count that a maximum is compared with. */
static inline uint64_t region_judged_max(const struct region *region, enum count_kind kind)
{
    return kind == COUNT_SYNCS ? region->max_syncs_judged : region->max.of[kind];
}

static inline bool region_count_is_lower_bound(const struct region *region, enum count_kind kind)
{
    return region->lower_bound && count_has(kind, IN_GRAPHS);
}

static inline bool loop_is_loop(const struct loop *loop)
{
    return loop->repeated > loop->operations / 2;
}
