/* The report model: all that one run observed, and the verdict on it. Folding fills the observed
 * part, judging fills the verdict, and every output format renders it, live or loaded from JSON.
 *
 * A report owns its memory: all that hangs from it comes from report_alloc() and its kin.
 * Text from the program is raw bytes, which may be markup, escapes or invalid UTF-8. */
#ifndef GPUFLIGHT_REPORT_H
#define GPUFLIGHT_REPORT_H

#include "model/site.h"
#include "util/arena.h"
#include "util/fatal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PROGRAM_REGION "(program)"
#define STEP_REGION "(step)"
#define NO_RANK (-1)
#define FEWEST_SIZES 3

enum count_kind {
    COUNT_LAUNCHES,
    COUNT_KERNELS,
    COUNT_COPIES,
    COUNT_MEMSETS,
    COUNT_SYNCS,
    COUNT_KINDS
};

struct counts {
    uint64_t of[COUNT_KINDS];
};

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

enum work_kind {
    WORK_KERNEL,
    WORK_GRAPH,
    WORK_COPY,
    WORK_MEMSET,
    WORK_SYNC
};

enum direction {
    HOST_TO_DEVICE,
    DEVICE_TO_HOST,
    DEVICE_TO_DEVICE,
    HOST_TO_HOST
};

struct geometry {
    uint32_t grid[3]; /* of the launch with the fewest blocks */
    uint32_t block[3];
    uint32_t shared_bytes; /* static and dynamic, for one block */
    uint32_t sms;          /* of the device, or as pinned; 0 when unknown */
    /* The driver's theoretical occupancy is blocks_per_sm * warps of a block / warps_per_sm. */
    uint32_t blocks_per_sm; /* 0 when unknown */
    uint32_t warps_per_sm;  /* 0 when unknown */
};

/* One kind of work from one site, summed over a region's visits. A kernel has one entry for each
 * site, block shape and amount of shared memory. */
struct work {
    enum work_kind kind;
    bool in_graph; /* a node that graph launches ran; the site is that of the graph launch */
    bool blocking; /* a copy that also counts as a sync */
    /* Readable: "mul", "scale_rows", "copy", "memset", "graph", "stream sync", "event sync" or
     * "context sync". */
    const char *name;
    const char *full_name;    /* kernels: demangled, whole; otherwise NULL */
    enum direction direction; /* copies */
    struct geometry geometry; /* kernels */
    const struct site *site;  /* NULL under --no-lines */
    uint64_t count;
    uint64_t max_per_visit;
    /* Blocks of a kernel, bytes of a copy or memset, kernels of a graph. */
    uint64_t size_min, size_max, size_total;
    uint64_t gpu_ns; /* kernels, under --verify */
};

struct cycle_step {
    size_t work;      /* index into region.work */
    uint64_t repeats; /* in a row, in one turn of the cycle */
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

struct region {
    const char *name;
    /* These leave out skipped visits. */
    uint64_t visits;
    uint64_t unfinished; /* visits cut short */
    struct counts total, max;
    int max_rank[COUNT_KINDS]; /* the rank of the visit behind each maximum, or NO_RANK */
    int loop_rank;             /* and of the visit behind `loop` */
    uint64_t min_kernels;      /* over the finished visits; 0 when there is none */
    uint64_t max_syncs_judged; /* max syncs of a visit, less those that are allow-listed */
    int min_rank;              /* the rank of the visit behind min_kernels */
    bool has_min_rank;
    /* A launched graph may have run more or fewer nodes than were counted (conditional nodes,
     * launches from the device): kernels, copies and memsets are lower bounds. */
    bool lower_bound;
    bool skipped_work; /* a skipped visit held GPU work */
    uint64_t skipped;
    struct work *work; /* the highest count first; never NULL, even when empty */
    size_t work_count;
    struct loop loop;
    /* Under --verify: how long kernels ran, out of the time from each visit's begin to the later
     * of its end and its last kernel's end. */
    uint64_t busy_ns, span_ns;

    /* How it was folded. To change one of these takes a new run. */
    uint64_t skip;
    uint64_t loop_threshold;
    uint64_t allow_digest; /* policy_allow_digest() of its rule */
    enum scope scope;
    bool bounded; /* it had a maximum on launches or kernels */

    enum verdict verdict; /* set by judging */
};

/* A reason for the verdict, a doubt or a warning. Codes are stable; messages are not. */
struct finding {
    const char *code;
    const char *message;
    const char *region; /* or NULL */
    bool has_limit;
    uint64_t limit, actual;
    int rank;                /* or NO_RANK */
    const struct site *site; /* the line to look at, or NULL */
    const char **details;    /* further lines, such as what changed since the budget */
    size_t detail_count;
};

struct findings {
    struct finding *items;
    size_t count;
};

struct program {
    const char **argv;
    size_t argc;
    int exit_code; /* -1 when it was killed, or never ran */
    int signal;    /* or 0 */
    bool stopped;  /* it ended by a signal that was passed on, and --allow-stop accepts that */
    bool timed_out;
    bool has_rank;
    int rank; /* in a merged report, the rank whose end this is */
};

struct device {
    const char *name;
    uint32_t sms;
};

struct verification {
    bool asked;
    uint64_t kernels_run; /* by CUPTI's records, in the whole process tree */
    uint64_t gpu_ns;
};

/* One region's worst visit at each size of `gpuflight scale`. */
struct series {
    const char *region;
    struct counts *points; /* one for each size */
    size_t point_count;
    struct trend *trends; /* the work whose count rises, the steepest first */
    size_t trend_count;
};

struct trend {
    struct work work; /* what it is and where it comes from; its counts mean nothing */
    uint64_t *points; /* most in a visit, at each size */
    size_t point_count;
};

/* Empty unless `gpuflight scale` made the report; the rest of it is then the last size's run. */
struct growth {
    uint64_t *sizes; /* ascending */
    size_t size_count;
    struct series *series;
    size_t series_count;
};

struct policy;

struct report {
    struct arena *memory;
    struct places places;

    /* Observed. */
    struct program program;
    struct counts total; /* the whole process tree */
    uint64_t processes;  /* that did GPU work */
    /* In order of first appearance. PROGRAM_REGION is always there, with no visit when no process
     * did GPU work. */
    struct region *regions;
    size_t region_count;
    struct region outside; /* work outside all marked regions: a visit for each process with any */
    struct device *devices;
    size_t device_count;
    uint32_t pinned_sms;  /* --sms, or 0 */
    bool lines;           /* sites were asked for */
    bool lines_sampled;   /* some work has a SITE_NOT_SAMPLED */
    bool threads_overlap; /* process-wide visits of different threads were open at once */
    struct verification verify;
    int *ranks; /* those that this report covers, ascending; none outside a launcher */
    size_t rank_count;
    int world_size;         /* or 0 */
    struct findings doubts; /* what was not observed: each makes the verdict inconclusive */
    struct findings notes;  /* warnings that arose while observing */
    struct growth growth;

    /* Judged. */
    struct policy *policy; /* the report holds a reference; NULL when a loaded file has none */
    enum verdict verdict;
    bool judged_program_instead; /* no marked region held GPU work */
    struct findings reasons;     /* the deciding ones first */
    struct findings warnings;    /* `notes`, and those that judging adds */
};

struct report *report_new(void);
void report_free(struct report *report);

/* Zeroed, and freed with the report. */
__attribute__((returns_nonnull)) void *report_alloc(struct report *report, size_t count,
                                                    size_t size);
/* NULL for NULL. */
const char *report_strdup(struct report *report, const char *text);
const char *report_format(struct report *report, const char *format, ...) PRINTF_LIKE(2);

/* Appends a finding with no region, limit, rank or site. The result holds until the next append to
 * the same list. */
struct finding *report_add_finding(struct report *report, struct findings *list, const char *code,
                                   const char *format, ...) PRINTF_LIKE(4);

/* Shallow: the text and the site must belong to the report already. */
void report_copy_finding(struct report *report, struct findings *list,
                         const struct finding *finding);
/* Only for a finding whose details all came from here. */
void report_add_detail(struct report *report, struct finding *finding, const char *format, ...)
    PRINTF_LIKE(3);
/* `argv` ends with NULL, or is NULL. */
void report_set_argv(struct report *report, char *const *argv);

/* By the value of each enum, ending with NULL. */
extern const char *const verdict_names[], *const direction_names[], *const work_kind_names[],
                                                                        *const scope_names[];

/* "launches", "kernels", "copies", "memsets", "syncs". */
const char *count_name(enum count_kind kind);
/* "pass", "fail", "error", "inconclusive", "program-failed", "not-judged". */
const char *verdict_name(enum verdict verdict);
/* "host-to-device" and so on. */
const char *direction_name(enum direction direction);

/* Syncs alone are no GPU work. */
static inline bool counts_hold_work(const struct counts *counts)
{
    return counts->of[COUNT_LAUNCHES] || counts->of[COUNT_KERNELS] || counts->of[COUNT_COPIES] ||
           counts->of[COUNT_MEMSETS];
}

static inline bool region_is_program(const struct region *region)
{
    return strcmp(region->name, PROGRAM_REGION) == 0;
}

static inline bool program_ended_well(const struct program *program)
{
    return !program->timed_out &&
           (program->stopped || (program->exit_code == 0 && !program->signal));
}

static inline bool loop_is_loop(const struct loop *loop)
{
    return loop->repeated > loop->operations / 2;
}

static inline bool loop_is_worse(const struct loop *a, const struct loop *b)
{
    if (loop_is_loop(a) != loop_is_loop(b))
        return loop_is_loop(a);
    return a->repeated != b->repeated ? a->repeated > b->repeated : a->operations > b->operations;
}

#endif
