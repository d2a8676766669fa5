#include "fold/region_sum.h"

#include "rules/share_rule.h"

void region_sum_start(struct region_sum *sum, const char *name, struct terms terms)
{
    *sum = (struct region_sum){.region = empty_region, .terms = terms};
    sum->region.name = name;
    sum->region.folded = policy_folding(&terms);
}

void region_sum_release(struct region_sum *sum)
{
    tally_release(&sum->work);
    activity_release(&sum->worst);
}

static void set_maxima(struct tally *visit)
{
    TALLY_EACH (entry, visit) {
        entry->operation->at_site->sum += entry->work.count;
        entry->operation->of_name->sum += entry->work.count;
    }
    TALLY_EACH (entry, visit) {
        entry->work.max_per_visit = entry->work.count;
        entry->work.max_at_site = entry->operation->at_site->sum;
        entry->work.max_of_name = entry->operation->of_name->sum;
    }
    TALLY_EACH (entry, visit)
        entry->operation->at_site->sum = entry->operation->of_name->sum = 0;
}

static uint64_t count_allowed_syncs(const struct tally *visit, const struct allow_list *list)
{
    uint64_t allowed = 0;
    TALLY_EACH (entry, visit) {
        if (list && work_counts_as(&entry->work, COUNT_SYNCS) && policy_allows(list, &entry->work))
            allowed += entry->work.count;
    }
    return allowed;
}

/* A region of that one visit, without its arrays. */
static struct region measure_visit(struct activity *visit, const struct terms *terms, bool finished,
                                   int rank)
{
    struct region one = {.visits = 1,
                         .unfinished = !finished,
                         .loop_rank = rank,
                         .min_rank = rank,
                         .lower_bound = visit->tally.lower_bound,
                         .work_count = visit->tally.count,
                         .loop = share_measure(visit, terms)};
    tally_count(&visit->tally, &one.total);
    one.max = one.total;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        one.max_rank[kind] = rank;
    one.min_kernels = one.total.of[COUNT_KERNELS];
    one.max_syncs_judged =
        one.total.of[COUNT_SYNCS] - count_allowed_syncs(&visit->tally, terms->allowed_syncs);
    set_maxima(&visit->tally);
    return one;
}

void region_sum_add(struct region_sum *sum, struct activity *visit, bool finished, int rank)
{
    struct region one = measure_visit(visit, &sum->terms, finished, rank);
    if (region_add(&sum->region, &one))
        activity_copy(&sum->worst, visit);
    tally_merge(&sum->work, &visit->tally, false);
    sum->region.work_count = sum->work.count;
}

void region_sum_skip(struct region_sum *sum, const struct activity *visit)
{
    struct counts counts = {0};
    tally_count(&visit->tally, &counts);
    sum->region.skipped++;
    sum->region.skipped_work |= counts_hold_work(&counts);
}

struct region region_sum_export(const struct region_sum *sum, struct report *report)
{
    struct region region = sum->region;
    region.work_count = sum->work.count;
    if (!region.work_count)
        return region;
    region.work = report_alloc(report, region.work_count, sizeof *region.work);
    for (size_t i = 0; i < region.work_count; i++)
        region.work[i] = sum->work.entries[i].work;
    share_describe(report, &region, &sum->work, &sum->worst);
    region_sort_work(&region);
    return region;
}
