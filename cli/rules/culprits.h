/* Finds the lines behind a finding. A culprit that is given back holds until the finding's next. */
#pragma once

#include "policy/budget.h"

/* An empty one, at this line, which may be NULL. */
struct culprit *culprits_add(struct report *report, struct finding *finding,
                             const struct site *site);
/* It lists the work at that line which `shown` picks from the region's. */
struct culprit *culprits_add_line(struct report *report, struct finding *finding,
                                  const struct region *region, const struct site *site,
                                  const bool *shown);
struct culprit *culprits_add_loop(struct report *report, struct finding *finding,
                                  const struct region *region, const struct source_loop *loop);
bool culprit_shows(const struct culprit *culprit, const struct site *site);

/* For a visit that the share rule calls a loop. */
void culprits_of_share(struct report *report, struct finding *finding, const struct region *region);
/* For a count that is too high. The finding has its limit, and any site and details. What `entry`
 * allows is not blamed; it may be NULL. */
void culprits_of_count(struct report *report, struct finding *finding, const struct region *region,
                       enum count_kind kind, const struct budget_entry *entry);
/* As that, but only a guilty loop round the stack, which may be 0, or else the cycles at the
 * finding's site. False if there is neither. */
bool culprits_of_repeats(struct report *report, struct finding *finding,
                         const struct region *region, enum count_kind kind, uint32_t stack);
