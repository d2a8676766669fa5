/* A budget's baseline: the work of a visit at the last update, which explains a regression. */
#ifndef GPUFLIGHT_BASELINE_H
#define GPUFLIGHT_BASELINE_H

#include "policy/budget.h"

/* The most that a visit of any of the regions held. Its memory is the budget's. */
struct baseline baseline_record(struct budget *budget, const struct region *const *regions,
                                size_t region_count);

#endif
