/* Folds the events of a run into the report model. Its memory follows the distinct regions, kernels
 * and sites, not the number of events. */
#pragma once

#include "model/definitions.h"
#include "model/timeline.h"
#include "policy/policy.h"
#include "protocol/protocol.h"

struct fold_options {
    const struct policy *policy;
    struct cuts cuts;
    uint64_t stop_after; /* visits, or 0 */
    uint32_t pinned_sms; /* or 0 */
    bool lines;
    bool verify;
    struct timeline *timeline; /* or NULL */
};

struct fold;
/* The events of one process image. */
struct image;

/* Recordings store the numbers. */
enum image_end {
    IMAGE_EXITED,
    IMAGE_REPLACED, /* by exec: the process goes on */
    IMAGE_CUT_SHORT
};

/* Fills `report`, which the caller owns. */
struct fold *fold_new(const struct fold_options *options, struct report *report);
/* Completes the report and frees the fold. Every image must have ended. */
void fold_finish(struct fold *fold);

struct image *fold_begin_image(struct fold *fold, const struct definitions *definitions);
void fold_end_image(struct image *image, enum image_end how);

/* `event` is aligned, padded with zeros to whole slots, and followed by a NUL. Nothing in it is
 * trusted: false when it makes no sense. */
bool fold_event(struct image *image, const struct event_head *event);

int fold_image_pid(const struct image *image);
/* Of its last event that had one. */
uint64_t fold_image_time(const struct image *image);
bool fold_image_did_work(const struct image *image);
/* Grows with all GPU work. */
uint64_t fold_work_seen(const struct fold *fold);

/* Whether the processes have had the visits of `stop_after`. From then on, no work is counted. */
bool fold_stop_if_due(struct fold *fold);
/* The same, whether they have or not. */
void fold_stop(struct fold *fold);
uint64_t fold_visits_towards_stop(const struct fold *fold);

bool fold_has_query(const struct image *image);
/* The image's query, which the caller frees. All work so far is then in the open windows. */
char *fold_take_query(struct image *image, uint32_t *ticket);

/* A window is a visit without a region, which a process opens and reads while it runs. */
enum window_scope {
    WINDOW_PROCESS,
    WINDOW_FAMILY, /* and the processes that descend from it */
    WINDOW_TREE    /* every process of the run */
};

/* Its number, or 0 when too many are open. */
uint32_t windows_open(struct image *owner, enum window_scope scope);
/* NULL when the image has no such window open. */
struct window *windows_find(const struct image *owner, uint64_t number);
/* As if the window were all that a program did, once as the region `name` and once as a whole. It
 * is not judged yet, and must be freed before the fold goes on. */
struct report *windows_report(struct window *window, const char *name, const struct policy *policy,
                              bool with_compilers);
/* Whether a compiler timed kernels in it, to choose among them. */
bool windows_saw_choice(const struct window *window);
void windows_close(struct window *window);

/* Adds a doubt to the report. A repeat is dropped, and so are very many of one code. */
void fold_doubt(struct fold *fold, const char *code, const char *format, ...) PRINTF_LIKE(3);
