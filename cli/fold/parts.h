/* What the parts of folding ask of each other. */
#pragma once

#include "fold/state.h"

/* events.c hands each event to one of these. False means that it makes no sense. */

void fold_join_process(struct image *image, const struct hello_event *hello);
/* Lists the image's rank among those that the report covers. */
void fold_report_rank(struct image *image);
/* NULL past the limit, after a doubt. */
struct thread *fold_thread(struct image *image, uint32_t id);
void fold_end_thread(struct image *image, uint32_t id);
void work_events_fold(struct thread *thread, const struct work_event *event);
bool markers_fold(struct image *image, const struct marker_event *marker);

/* visits.c. What gives a region or a visit gives NULL past a limit. */

struct region_sum *visits_region(struct fold *fold, const char *name);
/* A visit that takes in work until it is dropped, and is not added to its region. */
struct visit *visits_push(struct image *image, struct region_sum *sum, int kind, uint32_t thread);
void visits_drop(struct image *image, struct visit *visit);
/* `kind` and `key` are for finding it again. */
struct visit *visits_open(struct image *image, const char *name, int kind, uint64_t key,
                          uint32_t thread);
void visits_close(struct image *image, struct visit *visit, bool finished);
void visits_begin_step(struct image *image, uint32_t thread, uint64_t time);
/* Merges the work since the last marker into the open visits and windows. */
void visits_flush(struct image *image);
/* That leaves out the work of helper threads, until this is called or a visit begins or ends. */
void visits_take_handed(struct image *image);
void visits_end_image(struct image *image, bool finished);
void visits_end_process(struct fold *fold, struct process *process, bool finished);

/* turns.c follows each move. It tells calls.c and loop_turns.c when `turns.depth` is the loops that
 * the thread stays in, and nothing has been added to its work yet. */

void turns_follow(struct thread *thread, struct move *move);
void turns_release(struct turns *turns);
void calls_follow(struct thread *thread, const struct move *move);
void loop_turns_follow(struct thread *thread, const struct move *move);
/* Each ends all that the thread is in but the outermost `kept`. */
void calls_leave(struct thread *thread, size_t kept, bool finished);
void loop_turns_leave(struct thread *thread, uint32_t kept, bool finished);
/* Reports each glob that matched nothing. */
void calls_finish(struct fold *fold);

/* arguments.c and timers.c fill in the argument_facts of operations. */

void arguments_fold(struct thread *thread, const struct arguments_event *event);
void arguments_release(struct arguments *all);

void timers_fold(struct thread *thread, const struct timer_event *event);
/* For each operation, once the image has timers. */
void timers_follow(struct timers *timers, const struct operation *operation);
void timers_release(struct image *image);

/* The catalog owns the operation, and others only read it. */
static inline struct argument_facts *facts_to_fill(const struct operation *operation)
{
    return (struct argument_facts *)&operation->arguments;
}

/* windows.c hands what an image does to the windows that take it in. */

void windows_add(const struct image *image, const struct activity *work);
void windows_add_incident(const struct image *image, struct incident incident);
void windows_close_all(struct image *owner);

/* warm_up.c */

/* Whether the visit is in warm-up, and allocates or builds from a stack that is new to that. */
bool warm_up_note_first_uses(struct progress *progress, const struct tally *visit);
/* Sets `steady` and `tuned`, for each visit as it closes. A turn may have no `visit`. */
void warm_up_classify(struct progress *progress, bool had_first_use, const struct visit *visit,
                      struct visit_end *end);

/* stopping.c */

/* The process has had all its visits of the region `name`. */
void stopping_reach(struct image *image, const struct progress *progress, const char *name);
/* For each visit of a marker or a call that was not skipped. */
void stopping_count_visit(struct image *image, const struct visit *visit);
/* Says what --stop-after left unjudged. */
void stopping_finish(struct fold *fold);

/* graphs.c */

struct graph_content {
    struct tally work;
    uint64_t kernels;
    bool starts_step;
};

/* False when the event makes no sense. */
bool graphs_change(struct image *image, const struct graph_event *event);
/* NULL for a graph that was never described. It holds until the next call of either function. */
const struct graph_content *graphs_content(struct image *image, uint64_t handle,
                                           const struct site *site);
void graphs_release(struct image *image);

/* gpu_time.c */

/* For each operation. `graph` is NULL unless it launches one. */
void gpu_time_expect(struct image *image, const struct work_event *event,
                     const struct operation *operation, const struct graph_content *graph);
void gpu_time_record(struct image *image, const struct ran_event *event);
/* For a visit with a clock. `time` is 0 for one that no marker closes. */
void gpu_time_close_visit(struct visit *visit, uint64_t time);
/* Compares the kernels that ran with those counted. */
void gpu_time_end_image(struct image *image);
