/* Finds the lines behind a failure. */
#ifndef GPUFLIGHT_CULPRITS_H
#define GPUFLIGHT_CULPRITS_H

#include "policy/policy.h"

/* For a visit that the share rule calls a loop. */
void culprits_of_share(struct report *report, struct finding *finding, const struct region *region);
/* The region's guilty loops. */
void culprits_of_loops(struct report *report, struct finding *finding, const struct region *region);
/* For a count that is too high. The finding has its limit, and any site and details. */
void culprits_of_count(struct report *report, struct finding *finding, const struct region *region,
                       enum count_kind kind, const struct allow_list *allowed);

#endif
