/* Records the begin and end of regions. */
#ifndef GPUFLIGHT_MARKERS_H
#define GPUFLIGHT_MARKERS_H

#include "protocol/protocol.h"

/* `domain` is NULL for the default one. */
void markers_begin(enum marker_kind kind, uint64_t key, const char *domain, const char *name);
void markers_end(enum marker_kind kind, uint64_t key);

/* EVENT_BEGIN or EVENT_END of the region "profiler". */
void markers_profiler(enum event_kind edge);

#endif
