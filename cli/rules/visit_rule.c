/* Visits that were cut short, or that overlap. */
#include "rules/rule.h"

#include <inttypes.h>

void doubt_unfinished(struct judging *judging, struct region *region,
                      UNUSED const struct terms *terms)
{
    if (region->unfinished)
        judging_doubt(judging, "unfinished-visit", region,
                      "%" PRIu64 " of %" PRIu64
                      " visits %s cut short, so the counts may be too low",
                      region->unfinished, region->visits, region->unfinished == 1 ? "was" : "were");
}

void warn_of_overlap(struct judging *judging)
{
    struct report *report = judging->report;
    if (report->threads_overlap)
        report_add_finding(report, &report->warnings, "threads-overlap",
                           "visits of different threads overlap, and each counts the work of all; "
                           "--scope thread counts them apart");
}
