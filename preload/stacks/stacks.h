/* Finds where the program asked for some work: its own Python line, or else its native stack. */
#ifndef GPUFLIGHT_SITES_H
#define GPUFLIGHT_SITES_H

#include "core/recorder.h"
#include "protocol/stack_events.h"

/* The id of the calling thread's Python line, or ID_NONE. Sets this_thread.python. */
uint32_t python_site(struct recorder *recorder);

/* The id of the calling thread's stack. `hint` is anything that tends to differ between sites. */
uint32_t stack_site(struct recorder *recorder, const void *hint);

/* As work_event has them. */
struct position {
    uint32_t stack, renewed;
};

static ALWAYS_INLINE struct position stacks_current(struct recorder *recorder, const void *hint)
{
    uint32_t id = this_thread.python == PYTHON_ABSENT ? ID_NONE : python_site(recorder);
    return (struct position){id ? id : stack_site(recorder, hint), ID_NONE};
}

#endif
