/* The one remedy that fits a cycle. */
#ifndef GPUFLIGHT_ADVICE_H
#define GPUFLIGHT_ADVICE_H

#include "model/report.h"

const char *advice_for_cycle(const struct region *region, const struct cycle *cycle);

#endif
