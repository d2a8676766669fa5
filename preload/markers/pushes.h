/* The ranges that this thread has pushed. NVTX gives a thread one stack for each domain, but
 * Python's generators, tasks and greenlets share a thread. So a pop ends the newest push of its own
 * flow, if there is one. Both calls give the push's key, or 0 when there is none. */
#ifndef GPUFLIGHT_PUSHES_H
#define GPUFLIGHT_PUSHES_H

#include <stdint.h>

/* `domain` is only compared. */
uint64_t pushes_add(const void *domain);
uint64_t pushes_remove(const void *domain);

#endif
