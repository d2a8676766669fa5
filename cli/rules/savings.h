/* What a fix saves. Host time that the GPU's work hides is worth nothing. */
#pragma once

#include "model/report.h"

#define DOING_BIT(doing) (1U << (doing))

/* The host's work that a fix does away with: all that fits each field that is set. */
struct removal {
    const struct stack *beneath;       /* a loop or a call */
    const struct region *but_loops_of; /* its failing loops beneath that are fixed on their own */
    const double *shares;              /* how much of each stack's goes, by its number */
    unsigned doings;                   /* DOING_BITs; unset, all but compiling and long absences */
    bool by_graph;                     /* only launching goes, and small kernels stay small */
    bool ends_waits;                   /* else the last of its waits stays */
};

/* The sum of the charges that a fix removes. Starts as all zeros. */
struct removed {
    double idle, spare, host, refill;
    uint64_t later;
    bool is_any;
};

void savings_remove(struct removed *sum, const struct charge *charge, double share);
/* In one step or visit. At least 1, or else 0 if it removes nothing that was measured. */
uint64_t savings_of(const struct removed *sum, const struct gpu_timing *timing, bool ends_waits);

/* Sets the culprit's cost: in a step, if the work lies in the region's steps; else in a visit.
 * Where the GPU was not timed it is the host's time, which is the most that a fix can save. */
void savings_price(const struct report *report, const struct region *region,
                   struct culprit *culprit, struct removal removal);
