/* The small chart under the report of `gpuflight scale`. */
#ifndef GPUFLIGHT_CHART_H
#define GPUFLIGHT_CHART_H

#include "model/report.h"

#include <stdio.h>

/* Writes nothing for a report of one run. */
void chart_render(const struct report *report, FILE *out);

#endif
