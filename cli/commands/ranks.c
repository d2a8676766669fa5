#include "commands/ranks.h"

static bool has_minimum(const struct report *report, const struct policy *policy)
{
    for (size_t i = 0; i < report->region_count; i++)
        if (policy_terms(policy, report->regions[i].name).min_kernels > 0)
            return true;
    return false;
}

void ranks_require_for_minimum(struct report *report, const struct policy *policy)
{
    size_t known = report->doubts.count;
    if (report->launcher.rank == NO_RANK && has_minimum(report, policy))
        report_require_all_ranks(report);
    if (report->doubts.count > known)
        report->doubts.items[known].message = report_format(
            report,
            "only %zu of %d ranks used the GPU here, so the others may be under the "
            "minimum; if they ran elsewhere, merge the reports with 'gpuflight report'",
            report->rank_count, report->world_size);
}
