/* The report model: all that one run observed, and the verdict on it. Folding fills the observed
 * part, judging fills the verdict, and every output format renders it, live or loaded from JSON.
 *
 * A report owns its memory: all that hangs from it comes from report_alloc() and its kin.
 * Text from the program is raw bytes, which may be markup, escapes or invalid UTF-8. */
#pragma once

#include "model/cuts.h"
#include "model/incidents.h"
#include "model/region.h"
#include "model/steps.h"
#include "util/arena.h"
#include "util/fatal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FEWEST_SIZES 3
/* The doubt about a saved file that has only some of the keys. */
#define INCOMPLETE_REPORT "incomplete-report"
#define MISSING_RANK "missing-rank"

struct program {
    const char **argv;
    size_t argc;
    int exit_code; /* -1 when it was killed, or never ran */
    int signal;    /* or 0 */
    bool stopped;  /* it ended by a signal that was passed on, and --allow-stop accepts that */
    uint64_t stopped_after; /* it was ended after this many visits, and so is `stopped`; or 0 */
    bool timed_out;
    int rank; /* in a merged report, the rank whose end this is; else NO_RANK */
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
    unsigned growing; /* set by judging: a bit for each count that grows */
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
    struct index series_numbers; /* by region, once one was looked up */
};

/* What a launcher such as mpirun told gpuflight itself. */
struct launcher {
    int rank; /* or NO_RANK */
    int world_size;
};

struct policy;

struct report {
    struct arena *memory;
    struct places places;

    /* Observed. */
    struct program program;
    struct launcher launcher; /* not saved */
    const char *folder;       /* paths are shown relative to it; or NULL */
    /* The folder of the repository that it ran in, by each name that the run had for it. */
    const char **roots;
    size_t root_count;
    struct counts total; /* the whole process tree */
    uint64_t processes;  /* that did GPU work */
    /* In order of first appearance. PROGRAM_REGION is always there, with no visit when no process
     * did GPU work. */
    struct region *regions;
    size_t region_count;
    struct region outside; /* work outside all marked regions: a visit for each process with any */
    /* All work that no limit on a visit holds, compilers' aside, as one visit for each run. It has
     * none in a run with no regions and no budget. */
    struct region rest;
    struct step_loop steps;
    struct cuts cuts; /* its globs; `steps` tells the loop */
    struct device *devices;
    size_t device_count;
    uint32_t pinned_sms;  /* --sms, or 0 */
    bool lines;           /* sites were asked for */
    bool stacks;          /* and every part of it has whole stacks, with their loops */
    bool lines_sampled;   /* some work has a SITE_NOT_SAMPLED */
    bool threads_overlap; /* process-wide visits of different threads were open at once */
    struct verification verify;
    int *ranks; /* those that this report covers, ascending; none outside a launcher */
    size_t rank_count;
    int world_size; /* or 0 */
    struct incidents incidents;
    struct findings doubts; /* what was not observed: each makes the verdict inconclusive */
    struct findings notes;  /* warnings that arose while observing */
    bool past_a_limit;
    struct growth growth;
    bool derived; /* `gpuflight report` merged it or judged it anew, so it can be made again */
    struct excerpts excerpts;

    /* Judged. */
    const struct policy *policy; /* it must outlast the report; NULL when a loaded file has none */
    enum verdict verdict;
    bool judged_program_instead; /* no marked region held GPU work */
    struct findings reasons;     /* the deciding ones first */
    struct findings allowed;     /* by a comment, and so neither reasons nor warnings */
    struct findings warnings;    /* `notes`, and those that judging adds */
};

struct report *report_new(void);
void report_free(struct report *report);

/* As in util/arena.h, for what is freed with the report. */
#define report_alloc(report, count, size) arena_alloc((report)->memory, count, size)
#define report_strdup(report, text) arena_strdup((report)->memory, text)
#define report_format(report, ...) arena_format((report)->memory, __VA_ARGS__)

/* Appends a finding with no region, limit, rank or site. The result holds until the next append to
 * the same list. */
struct finding *report_add_finding(struct report *report, struct findings *list, const char *code,
                                   const char *format, ...) PRINTF_LIKE(4);

/* As that, but NULL for a repeat, and for very many of one code. */
struct finding *report_add_once(struct report *report, struct findings *list, const char *code,
                                const char *format, va_list arguments);
/* A doubt, for the first limit only: there are more than `limit` of `what`. */
void report_limit_exceeded(struct report *report, const char *what, int limit);

/* Shallow: the text and the site must belong to the report already. */
void report_copy_finding(struct report *report, struct findings *list,
                         const struct finding *finding);
/* A copy of another report's finding. */
struct finding *report_adopt_finding(struct report *report, struct findings *list,
                                     const struct finding *finding);
/* Only for a finding whose details all came from here. */
void report_add_detail(struct report *report, struct finding *finding, const char *format, ...)
    PRINTF_LIKE(3);
/* Unless it is there. */
void report_add_root(struct report *report, const char *root);
/* `argv` ends with NULL, or is NULL. */
void report_set_argv(struct report *report, char *const *argv);

/* Adds a doubt unless the report covers every rank of its world. */
void report_require_all_ranks(struct report *report);
/* In the report of a single rank, names that rank wherever none is named. */
void report_name_only_rank(struct report *report);
/* For ranks that count within their node, where each node has as many as this one. */
void report_place_ranks_on_node(struct report *report, uint32_t node);

/* That of a step, for the region that holds the steps; else that of a visit. */
static inline const struct gpu_timing *timing_of_steps(const struct report *report,
                                                       const struct region *region)
{
    bool holds_steps = report->steps.judged ? strcmp(region->name, STEP_REGION) == 0
                                            : report->steps.site && region_is_program(region);
    return holds_steps ? &report->steps.timing : &region->timing;
}

static inline bool program_ended_well(const struct program *program)
{
    return !program->timed_out &&
           (program->stopped || (program->exit_code == 0 && !program->signal));
}
