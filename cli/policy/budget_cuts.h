/* A budget's counts hold only for the visits that they were taken from. So it remembers how the
 * program was cut into visits, and a gate needs no flag but --budget. */
#ifndef GPUFLIGHT_BUDGET_CUTS_H
#define GPUFLIGHT_BUDGET_CUTS_H

#include "policy/budget.h"

void budget_record_cuts(struct budget *budget, const struct report *report);
/* Adds to what the flags say. The text stays the budget's. */
void budget_apply_cuts(const struct budget *budget, struct cuts *cuts, uint32_t *pinned_sms);

#endif
