/* The one remedy that fits a repeating body, by its work alone. */
#ifndef GPUFLIGHT_ADVICE_H
#define GPUFLIGHT_ADVICE_H

#include "model/report.h"

/* How many kinds of each sort of work a body holds. Starts as all zeros. */
struct makeup {
    uint64_t kernels, elementwise, copies, reads, memsets, syncs;
    bool python;
};

void makeup_add(struct makeup *makeup, const struct work *work);
const char *advice_for_makeup(const struct makeup *makeup);
const char *advice_for_cycle(const struct region *region, const struct cycle *cycle);

#endif
