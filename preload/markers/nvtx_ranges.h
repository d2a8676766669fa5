/* How NVTX's ranges pair, whichever of its calls begins and ends them. */
#ifndef GPUFLIGHT_NVTX_RANGES_H
#define GPUFLIGHT_NVTX_RANGES_H

#include "protocol/protocol.h"

/* What NVTX itself answers to a push or pop when no tool is attached. */
enum {
    DEPTH_NOT_TRACKED = -2
};

/* `id` is that of a started range, and 0 for a push. `domain` is NVTX's handle. */
void nvtx_begin(enum marker_kind kind, uint64_t id, const void *domain, const char *name);
void nvtx_pop(const void *domain);

/* The id of a new range. The other tool must get its own back at the range's end, if it gave one.
 */
uint64_t nvtx_range_id(uint64_t other_tools);

#endif
