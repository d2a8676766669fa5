/* Keeps the worst visit of each of a region's loops, and words what is wrong with it. */
#ifndef GPUFLIGHT_LOOP_FINDINGS_H
#define GPUFLIGHT_LOOP_FINDINGS_H

#include "model/tally.h"
#include "policy/policy.h"

/* Starts as all zeros. */
struct loop_findings {
    struct kept_loop *kept;
    bool has_later_visit;
};

struct visit_facts {
    int rank;
    uint64_t host_ns;
    bool first;         /* of its process */
    bool whole_program; /* it holds the set-up too */
};

void loop_findings_add(struct loop_findings *findings, struct activity *visit,
                       const struct terms *terms, struct visit_facts facts);
/* Sets the region's `loops`. */
void loop_findings_export(const struct loop_findings *findings, struct report *report,
                          struct region *region);
void loop_findings_release(struct loop_findings *findings);

#endif
