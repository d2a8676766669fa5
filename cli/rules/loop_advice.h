/* The remedy that fits a failing loop of the source, and its framework. */
#ifndef GPUFLIGHT_LOOP_ADVICE_H
#define GPUFLIGHT_LOOP_ADVICE_H

#include "model/source_loop.h"
#include "model/tally.h"

/* `source` is the loop's operation, or NULL for repeats that no loop explains. */
const char *loop_advice(const struct source_loop *loop, const struct operation *source,
                        const struct tally *body);

#endif
