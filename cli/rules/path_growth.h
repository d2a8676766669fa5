/* Which of the call paths beneath one line grew since the baseline, and what that costs. */
#ifndef GPUFLIGHT_PATH_GROWTH_H
#define GPUFLIGHT_PATH_GROWTH_H

#include "rules/regression.h"

struct path_growth {
    uint32_t stack;   /* of the path that grew most, or 0 */
    bool mostly_new;  /* over half of that path's work */
    uint64_t cost_ns; /* of all that grew, in a visit, without time spent waiting for the GPU */
};

/* `grown` picks from the work of the breach's visits. */
struct path_growth path_growth_at(const struct report *report, const struct breach *breach,
                                  const struct site *site, const bool *grown);

#endif
