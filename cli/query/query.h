/* Answers a running program that asks for its counts. Python's count(), the pytest plugin and the
 * exercise harness ask so. */
#ifndef GPUFLIGHT_QUERY_H
#define GPUFLIGHT_QUERY_H

#include "fold/fold.h"

/* The reply to the image's query, as JSON, which the caller frees. */
char *query_answer(struct image *image, uint32_t *ticket);

#endif
