/* The ranks that a report covers, and names. */
#include "model/report.h"

/* `rank` is shifted by `by`, or becomes `unnamed` if it names none. */
static void renumber(int *rank, int by, int unnamed)
{
    *rank = *rank == NO_RANK ? unnamed : *rank + by;
}

static void renumber_region(struct region *region, int by, int unnamed)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        renumber(&region->max_rank[kind], by, unnamed);
    renumber(&region->loop_rank, by, unnamed);
    renumber(&region->min_rank, by, unnamed);
    for (size_t i = 0; i < region->loop_count; i++)
        renumber(&region->loops[i].rank, by, unnamed);
    if (region->steady)
        renumber_region(region->steady, by, unnamed);
}

static void renumber_report(struct report *report, int by, int unnamed)
{
    for (size_t i = 0; i < report->region_count; i++)
        renumber_region(&report->regions[i], by, unnamed);
    renumber_region(&report->outside, by, unnamed);
    if (report->rest.visits)
        renumber_region(&report->rest, by, unnamed);
    ARRAY_EACH (struct finding, doubt, report->doubts.items, report->doubts.count)
        if (strcmp(doubt->code, MISSING_RANK) != 0)
            renumber(&doubt->rank, by, unnamed);
    for (size_t i = 0; i < report->rank_count; i++)
        report->ranks[i] += by;
}

void report_place_ranks_on_node(struct report *report, uint32_t node)
{
    int64_t each = report->ranks[report->rank_count - 1] + (int64_t)1;
    if (node < report->world_size / each)
        renumber_report(report, (int)(node * each), NO_RANK);
}

void report_name_only_rank(struct report *report)
{
    if (report->rank_count != 1)
        return;
    renumber_report(report, 0, report->ranks[0]);
    if (!program_ended_well(&report->program))
        report->program.rank = report->ranks[0];
}

void report_require_all_ranks(struct report *report)
{
    int world = report->world_size, missing = world, first = 0;
    for (size_t i = 0; i < report->rank_count && report->ranks[i] < world; i++) {
        first += report->ranks[i] == first;
        missing--;
    }
    if (missing <= 0 || findings_find(&report->doubts, MISSING_RANK))
        return;
    const char *message =
        missing == 1
            ? report_format(report, "rank %d of %d is in none of the reports", first, world)
            : report_format(report,
                            "%d of %d ranks are in none of the reports, the first being rank %d",
                            missing, world, first);
    report_add_finding(report, &report->doubts, MISSING_RANK, "%s", message)->rank = first;
}
