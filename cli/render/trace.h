/* Streams the timeline of --trace, in the Trace Event format that Perfetto opens. */
#ifndef GPUFLIGHT_TRACE_H
#define GPUFLIGHT_TRACE_H

#include "fold/state.h"

void trace_begin(FILE *out);
void trace_end(FILE *out);

void trace_process(const struct image *image);
void trace_visit(const struct image *image, const struct visit *visit, bool finished);
void trace_work(const struct image *image, const struct work_event *event,
                const struct operation *operation, uint64_t size);
/* `operation` is NULL for a kernel that no counted launch explains. */
void trace_kernel_run(const struct image *image, const struct ran_event *event,
                      const struct operation *operation);

#endif
