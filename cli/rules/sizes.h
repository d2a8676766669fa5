/* How large an operation is, as the loop rules see it. docs/verdicts.md states the sizes. */
#ifndef GPUFLIGHT_SIZES_H
#define GPUFLIGHT_SIZES_H

#include "model/tally.h"

/* Sets its three thresholds. */
void sizes_set(struct operation *operation);

#endif
