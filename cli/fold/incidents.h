/* Finds the incidents of a process image: failures.c its failed calls, captures.c what its stream
 * captures lost or broke on, and unused_graphs.c the graphs that it left aside. */
#pragma once

#include "fold/state.h"

/* To the report, and to the windows that take the image in. */
void incidents_tell(struct image *image, struct incident incident);
/* With the line, stack and kernel of a call that submitted no work. */
struct incident incident_of_call(const struct image *image, enum incident_kind kind,
                                 struct call_place call);

bool failures_fold(struct thread *thread, const struct failure_event *event);
bool captures_fold(struct thread *thread, const struct capture_event *event);

/* Decides on the thread's refused call. `next` is the work that followed it, or NULL for none. */
void failures_settle(struct thread *thread, const struct operation *next, uint32_t renewed);

/* For each work_event, once the image has captures. `operation` is NULL for a position. */
void captures_follow(struct thread *thread, const struct operation *operation,
                     const struct work_event *event);
/* Whether a capture explains the failure, which is then no other error. */
bool captures_take_failure(struct thread *thread, const struct failure_event *event,
                           const struct incident *failure);
void captures_end_image(struct image *image);

void unused_graphs_built(struct thread *thread, uint64_t exec);
/* For each launch, once the image has built a graph. */
void unused_graphs_follow(struct built_graphs *built, const struct operation *launch,
                          const struct tally *nodes);
/* Of the graphs that were built once fold->work_seen had reached `since`. */
void unused_graphs_find(const struct image *image, uint64_t since, struct incidents *list,
                        struct places *places);
void unused_graphs_end_image(struct image *image);
