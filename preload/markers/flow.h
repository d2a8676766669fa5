/* Tells apart the generators, tasks and greenlets that take turns on one Python thread. */
#ifndef GPUFLIGHT_FLOW_H
#define GPUFLIGHT_FLOW_H

#include "stacks/cpython.h"

/* Each names a frame: the innermost and the outermost generator or coroutine that is running, or
 * where there is none, the first frame of the thread or greenlet. 0 outside Python. */
struct flow {
    uint32_t inner, outer;
};

struct flow flow_current(const struct cpython *python);

#endif
