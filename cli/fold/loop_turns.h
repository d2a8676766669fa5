/* Marks where each turn of a thread's loops begins and ends, and hands the turns to steps.c. */
#ifndef GPUFLIGHT_LOOP_TURNS_H
#define GPUFLIGHT_LOOP_TURNS_H

#include "fold/state.h"

/* Before the move's own work is added. */
void loop_turns_follow(struct thread *thread, const struct move *move, struct crossing crossing);
/* Ends the turns that the thread is in. */
void loop_turns_end(struct thread *thread, bool finished);

#endif
