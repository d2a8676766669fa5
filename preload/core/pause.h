/* The benchmark's pause, which hooks/pause.c sets. Paused batches stand for a bare run, so a hook
 * must do nothing during a pause that it would not do otherwise. */
#ifndef GPUFLIGHT_PAUSE_H
#define GPUFLIGHT_PAUSE_H

#include "shim.h"

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool recorder_paused;

static ALWAYS_INLINE bool recorder_is_paused(void)
{
    return UNLIKELY(atomic_load_explicit(&recorder_paused, memory_order_relaxed));
}

#endif
