/* What the parts of folding share. Work goes to its thread's activity; at each marker those
 * are merged into the visits that are open; a visit that closes is added to its region. */
#pragma once

#include "fold/fold.h"
#include "fold/region_sum.h"
#include "fold/spans.h"

enum {
    MAX_REGIONS = 250000,
    MAX_HISTORIES = 1024, /* the regions that come later keep none */
    MAX_OPEN_VISITS = 4096,
    /* Over the open visits of a process, apart from the innermost few. */
    MAX_NESTED_ENTRIES = 100000,
    FREE_NESTING = 32,
    MAX_LIVE_THREADS = 65536,
    TRAINING_CALLS = 64,       /* the bits of a word; further calls share the last */
    RECENT_OPERATIONS = 16384, /* a step of a large model has thousands */
    /* Beside the marker_kinds. */
    VISIT_STEP = MARKER_KINDS,
    VISIT_CALL,
    VISIT_TURN /* of a loop that may not be chosen, so other visits take no notice of it */
};

/* Running sums of an image's work. A turn of a loop is the difference of two readings, which costs
 * far less than a visit. */
struct effort {
    struct counts counts;
    uint64_t operations, small;
    uint64_t compiled;   /* launches of graphs, and of what a compiler made of a whole function */
    uint64_t distinct;   /* operations that their thread had not had before */
    uint64_t first_uses; /* likewise, of allocations and builds */
};

/* How far one process has come with the visits of a region, or with the turns of a loop. */
struct progress {
    const void *of; /* a region_sum, or a loop's frame */
    uint64_t opened, closed;
    uint64_t judged; /* towards --stop-after */
    bool warm;
    struct tally first_uses; /* the allocations and builds of its warm-up */
    uint64_t tuned;          /* visits after that, which tuned or compiled */
    uint64_t last_tuning;    /* all work of the last visit, if it was one of them */
    struct signs_of_tuning {
        uint64_t work, waits, library_waits, builds, in_compiler;
    } usual;                     /* those of the last steady visit */
    struct candidate *candidate; /* of a loop */
    uint64_t turns_past_last;    /* that --stop-after judges */
    uint64_t patient_turns;      /* those of them that were enough to choose by */
    UT_hash_handle hh;
};

struct visit {
    struct region_sum *region;
    int kind;
    uint64_t key;
    uint32_t thread;
    bool skipped;
    struct progress *progress; /* of a marked one */
    uint64_t number;           /* among its process's visits of the region, from 0 */
    uint64_t began, operations_before;
    struct visit_clock *clock; /* under --verify */
    struct visit *older;
    struct activity work; /* last, since a visit that is used again keeps its memory */
};

struct thread {
    uint32_t id;
    struct activity work; /* since the last marker of its process */
    bool has_work;
    struct thread *next_with_work;
    struct image *image;
    struct turns turns;
    struct turn *open_turns; /* outermost first */
    uint32_t open_turn_count, open_turn_capacity, possible_ends;
    const struct operation *last_operation;
    struct open_call *open_calls; /* outermost first */
    size_t open_call_count;
    /* Under --function: it is the main thread or has made a named call; or else it may be working
     * for such a thread. */
    bool is_caller, is_helper;
    bool is_tuner; /* a framework's own thread that has run an autotuner's kernel */
    struct last_read {
        uint64_t bytes, address;
        const struct site *site;
    } last_read;              /* its last operation, if that was a copy to the host */
    struct probe_event probe; /* of the call whose event comes next */
    const struct operation *last_work;
    const struct site *allocating_site; /* where it took memory, and has been since */
    struct arguments {
        struct sampled *sampled;
        struct holder *holders;
        uint64_t moment;
    } arguments;
    struct capture_event outside;   /* that told of its next work; else its kind is 0 */
    struct incident refusal;        /* that may yet be a library's trial; else its count is 0 */
    enum caller refused_caller;     /* who made that call */
    const struct site *timing_site; /* where it last used a timed event */
    UT_hash_handle hh;
};

/* It outlasts an exec. */
struct process {
    struct process_key {
        uint64_t start_time;
        int64_t pid;
    } is;
    int32_t ancestors[MAX_ANCESTORS]; /* their pids, the parent's first; then zeroes */
    int rank;
    struct visit whole, outside;
    struct progress *progress;
    bool stopped; /* by --stop-after: what it goes on to do is not counted */
    uint64_t first_time, last_time;
    UT_hash_handle hh;
};

struct image {
    struct fold *fold;
    struct process *process; /* NULL before its hello */
    const struct definitions *definitions;
    struct thread *threads, *last_thread, *with_work;
    struct visit *newest;
    uint32_t open_visits;
    bool nests_too_much;
    struct graph *graphs;
    struct captures *captures; /* these three are NULL until it has any */
    struct built_graphs *built_graphs;
    struct timers *timers;
    const struct operation *last_launch; /* since its last fault */
    struct incident fault;
    bool has_refusal;
    bool device_may_launch;
    bool has_borrowed_calls;
    bool has_helped;        /* a helper thread has moved since any other did */
    struct activity handed; /* what helper threads did since then */
    struct tally leading;   /* their operations that came before a call */
    bool ended;
    struct effort effort;
    bool has_work_pending; /* submitted since its last wait */
    int world_size;        /* from its hello */
    bool rank_is_reported;
    uint64_t time; /* of its last timed event */
    struct samples samples;
    struct index spans;
    struct awaited_launch *awaited;
    uint64_t kernels_run;
    uint32_t last_python_stack;
    uint32_t repeated_pass; /* the stack that began the last backward pass, past a first turn */
    char *query;
    uint32_t query_ticket;
    struct recent_operation {
        struct recent_key {
            uint32_t stack, kernel, forward, repeated_pass;
            uint16_t kind_and_detail, by_tuner; /* it is compared as bytes, so it has no padding */
        } key;
        uint32_t lender; /* last_python_stack at the time, which it may borrow, or else replace */
        bool borrows, lends, starts_pass;
        /* Of the stack that it is put beneath, and of its own outer frames. */
        uint32_t borrowed_depth, dropped_depth;
        const struct stack *stack;
        const struct operation *operation, *loop;
    } recent[RECENT_OPERATIONS];
    struct image *prev, *next;
};

struct fold {
    const struct fold_options *options;
    struct report *report;
    struct known_operation *operations; /* the catalog */
    size_t plain_operations, paths;
    struct index groups;
    struct region_sum *regions, *program, *outside;
    /* All work that no limit on a visit holds: what lies in no visit, in a skipped one, or in a
     * region that the budget lacks. It has that of the steps too, until their loop is chosen. */
    struct activity rest;
    struct index domains; /* to whether the policy names each */
    struct image *images;
    struct process *replaced; /* between an exec and the next image's hello */
    struct visit *spare_visits;
    struct window *windows;
    uint32_t windows_opened;
    uint32_t node; /* as hello_event has it */
    struct candidate *candidates;
    struct candidate *settled; /* by --stop-after */
    struct index loops_in_function;
    bool saw_training;
    const struct stack *training_calls[TRAINING_CALLS];
    uint32_t training_call_count;
    const struct call **calls; /* for each stack, by its number less one */
    size_t call_count;
    struct stop {
        const void *of; /* as in a progress; NULL until some process has had its visits */
        const char *region;
        uint64_t visits; /* the most of any process so far */
        bool done;
    } stop;
    uint64_t work_seen, calls_seen;
    struct index text_numbers; /* the names of errors and functions, to their copies */
};

/* Reports, once, that there are more than `limit` of `what`. */
void fold_limit_exceeded(struct fold *fold, const char *what, int limit);

/* Hands a moment of the image to the timeline, if there is one. */
void fold_tell(const struct image *image, struct moment moment);

static inline bool visit_takes(const struct visit *visit, uint32_t thread)
{
    return visit->region->terms.scope == SCOPE_PROCESS || visit->thread == thread;
}

/* NULL if the thread has none open. */
static inline const struct visit *newest_visit_of(const struct image *image, uint32_t thread)
{
    const struct visit *visit = image->newest;
    while (visit && visit->thread != thread)
        visit = visit->older;
    return visit;
}

/* The times of different threads can come out of order. */
static inline uint64_t time_between(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}
