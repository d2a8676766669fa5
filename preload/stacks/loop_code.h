/* Sends the instructions of a Python loop, from which the CLI learns what its turns share. */
#ifndef GPUFLIGHT_LOOP_CODE_H
#define GPUFLIGHT_LOOP_CODE_H

#include "core/recorder.h"
#include "stacks/flow.h"

/* The id of a PART_LOOP_CODE, or ID_NONE. */
uint32_t loop_code_define(struct recorder *recorder, const struct bytecode *bytecode,
                          const struct flow *flow, uint32_t head);

/* How many values a `for` loop keeps on the value stack. */
static inline int32_t loop_code_iterator_slots(const struct cpython *python)
{
    return python->layout.minor >= 15 ? 2 : 1;
}

#endif
