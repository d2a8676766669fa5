#include "rules/savings.h"

#include "model/stack_facts.h"
#include "words/idle_causes.h"

#include <math.h>

static bool goes(const struct places *places, const struct charge *charge,
                 const struct removal *removal)
{
    enum doing doing = charge->at.doing;
    if (removal->doings)
        return removal->doings & DOING_BIT(doing);
    bool launching = doing_is_launching(doing, charge->host_ns / larger_of(charge->calls, 1));
    if (!removal->by_graph || !launching)
        return launching || (doing < DOING_BUILD && !removal->by_graph);
    /* A graph leaves a loader's work, a tuner's, and native code's own between its launches. */
    struct idle_place place = idle_place_of(places, &charge->at, 0);
    return place.cause == CAUSE_LAUNCHES ||
           (place.cause == CAUSE_HOST && stack_facts_of(place.stack).known.framework);
}

static bool lies_in_inner_failure(const struct places *places, const struct stack *stack,
                                  const struct removal *removal)
{
    const struct region *region = removal->but_loops_of;
    ARRAY_EACH (const struct source_loop, loop, region->loops, region->loop_count) {
        const struct stack *inner = stack_numbered(places, loop->stack);
        if (loop_is_guilty(loop) && inner && stack_lies_beneath(inner->parent, removal->beneath) &&
            stack_lies_beneath(stack, inner))
            return true;
    }
    return false;
}

static double share_of(const struct places *places, const struct charge *charge,
                       const struct removal *removal)
{
    const struct stack *stack = stack_numbered(places, charge->at.stack);
    if (!stack_lies_beneath(stack, removal->beneath) || !goes(places, charge, removal) ||
        (removal->but_loops_of && lies_in_inner_failure(places, stack, removal)))
        return 0;
    return removal->shares ? removal->shares[charge->at.stack] : 1;
}

void savings_remove(struct removed *sum, const struct charge *charge, double share)
{
    if (share <= 0)
        return;
    sum->idle += share * (double)charge->idle_ns;
    sum->spare += share * (double)charge->spare_ns;
    sum->host += share * (double)charge->host_ns;
    sum->refill += share * (double)charge->refill_ns;
    sum->later = sum->is_any ? smaller_of(sum->later, charge->later_ns) : charge->later_ns;
    sum->is_any = true;
}

/* The GPU no longer idles for this work, nor runs its small kernels one by one. And as the host
 * gets ahead, later idle time shrinks too, but by no more than the host has gained. */
uint64_t savings_of(const struct removed *sum, const struct gpu_timing *timing, bool ends_waits)
{
    double ahead = fmin((double)sum->later, fmax(sum->host - sum->idle - sum->spare, 0));
    double idle = fmin(sum->idle + ahead + (ends_waits ? sum->refill : 0), (double)timing->idle_ns);
    return (uint64_t)fmax(fmin(idle + sum->spare, (double)timing_step_ns(timing)), sum->is_any);
}

/* For a run whose GPU was not timed: as if it idled through all of the host's time. */
static struct gpu_timing by_host_alone(const struct report *report, const struct region *region,
                                       bool per_step, const struct removal *removal,
                                       struct removed *sum)
{
    const struct places *places = &report->places;
    const struct stack *steps =
        stack_numbered(places, per_step && region_is_program(region) ? report->steps.stack : 0);
    region = region->steady ? region->steady : region;
    uint64_t times = larger_of(steps ? report->steps.count : region->visits, 1);
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        const struct work *work = &region->work[path->work];
        bool waits = work_waits(work) || work_counts_as(work, COUNT_STALLS);
        double own =
            waits && work->host_ns ? 1 - (double)work->blocked_ns / (double)work->host_ns : 1;
        struct charge charge = {{doing_of(work), .stack = path->stack},
                                .idle_ns =
                                    (uint64_t)(fmax(own, 0) * (double)path->host_ns) / times};
        if (stack_lies_beneath(stack_numbered(places, path->stack), steps))
            savings_remove(sum, &charge, share_of(places, &charge, removal));
    }
    return (struct gpu_timing){.idle_ns = steps ? kind_of_step_ns(report->steps.kinds)
                                                : region->host_ns / times};
}

static void price(const struct report *report, const struct region *region, struct culprit *culprit,
                  const struct removal *removal, bool per_step)
{
    struct removed sum = {0};
    struct gpu_timing timing = per_step ? report->steps.timing : region->timing;
    if (!region->timing.busy_ns)
        timing = by_host_alone(report, region, per_step, removal, &sum);
    ARRAY_EACH (const struct charge, charge, timing.charges, timing.charge_count)
        savings_remove(&sum, charge, share_of(&report->places, charge, removal));
    if (removal->by_graph)
        sum.spare = 0;
    culprit->cost_ns = timing_step_ns(&timing) ? savings_of(&sum, &timing, removal->ends_waits) : 0;
    culprit->out_of_ns = culprit->cost_ns ? timing_step_ns(&timing) : 0;
    culprit->per_step = per_step;
}

void savings_price(const struct report *report, const struct region *region,
                   struct culprit *culprit, struct removal removal)
{
    const struct stack *steps = stack_numbered(&report->places, report->steps.stack);
    bool holds_step_loop =
        removal.beneath && steps && stack_lies_beneath(steps->parent, removal.beneath);
    bool per_step = timing_of_steps(report, region) != &region->timing &&
                    report->steps.kind_count && !holds_step_loop;
    price(report, region, culprit, &removal, per_step);
    if (per_step && !culprit->cost_ns && region_is_program(region))
        price(report, region, culprit, &removal, false);
}
