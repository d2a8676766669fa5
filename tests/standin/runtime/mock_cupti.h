/* A CUPTI that records what the test program tells it to. */
#ifndef MOCK_CUPTI_H
#define MOCK_CUPTI_H

#include <stdint.h>

/* Gives the next driver call a correlation id of its own. */
void mock_next_call(void);
/* A kernel of that call ran, starting `after_ns` after the kernel before it ended. A
 * negative time, cast, makes it overlap or precede that one. */
void mock_ran(const char *name, uint64_t after_ns, uint64_t duration_ns);
/* Later kernels run on the stream with this id. At first it is 7. */
void mock_on_stream(uint32_t id);
/* The kernels of that call are a graph's. */
void mock_in_graph(void);

#endif
