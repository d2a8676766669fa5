/* Copies the user's source into the report. */
#ifndef GPUFLIGHT_QUOTATION_H
#define GPUFLIGHT_QUOTATION_H

#include "model/report.h"
#include "symbols/source_text.h"

/* Fills report.excerpts from its finished regions. Past the limit, the busiest lines are kept. */
void quotation_fill(struct report *report, struct source_text *text);

#endif
