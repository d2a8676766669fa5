/* Fills in the argument_facts of operations, from their arguments and the program's timed events.
 */
#pragma once

#include "fold/state.h"
#include "protocol/call_events.h"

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
