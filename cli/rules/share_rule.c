#include "rules/share_rule.h"

#include "rules/culprits.h"
#include "rules/cycles.h"

#include <inttypes.h>

/* Allowed work leaves the rule altogether; as mere operations it would water down a new loop. */
static bool is_ruled(const struct tally_entry *entry, const struct terms *terms)
{
    return entry->ruled && !policy_allows(terms->allowed_repeats, &entry->work);
}

struct loop share_measure(struct activity *visit, const struct terms *terms)
{
    struct loop found = {.holds_nested = visit->holds_nested};
    uint64_t unsized = 0;
    TALLY_EACH (entry, &visit->tally) {
        entry->repeats = is_ruled(entry, terms);
        if (!entry->repeats)
            continue;
        found.operations += entry->ruled;
        if (entry->ruled_small)
            entry->operation->alike->sum += entry->ruled_small;
        else if (entry->work.kind == WORK_KERNEL && !entry->operation->small_below)
            unsized += entry->ruled;
    }
    TALLY_EACH (entry, &visit->tally) {
        entry->repeats &=
            entry->ruled_small && entry->operation->alike->sum > terms->loop_threshold;
        found.repeated += entry->repeats ? entry->ruled_small : 0;
    }
    TALLY_EACH (entry, &visit->tally)
        entry->operation->alike->sum = 0;
    found.size_unknown = unsized > terms->loop_threshold;
    found.visits = loop_is_loop(&found);
    return found;
}

static uint32_t position_in(const struct tally *all, const struct operation *operation)
{
    return (uint32_t)(tally_find(all, operation) - all->entries);
}

void share_describe(struct report *report, struct region *region, const struct tally *all,
                    const struct activity *worst)
{
    struct loop *loop = &region->loop;
    loop->sequence_length = worst->sequence.length;
    loop->sequence_cut = worst->sequence.cut;
    loop->sequence = report_alloc(report, loop->sequence_length, sizeof *loop->sequence);
    for (size_t i = 0; i < loop->sequence_length; i++)
        loop->sequence[i] = position_in(all, worst->sequence.items[i]);

    AUTO_FREE struct cycle_member *members = must_calloc(worst->tally.count, sizeof *members);
    size_t count = 0;
    TALLY_EACH (entry, &worst->tally) {
        if (entry->calls)
            members[count++] =
                (struct cycle_member){position_in(all, entry->operation), entry->calls,
                                      entry->repeats, entry->work.count / entry->calls};
    }
    cycles_find(report, loop, members, count, region->work_count);
}

const struct site *share_site(const struct region *region)
{
    if (!region->loop.cycle_count || !region->loop.cycles[0].step_count)
        return NULL;
    const struct cycle *cycle = &region->loop.cycles[0];
    for (size_t i = 0; i < cycle->step_count; i++)
        if (work_is_operation(&region->work[cycle->steps[i].work]))
            return region->work[cycle->steps[i].work].site;
    return region->work[cycle->steps[0].work].site;
}

static void judge_share(struct judging *judging, struct region *region, const struct terms *terms)
{
    const struct loop *loop = &region->loop;
    if (!terms->loop_rule)
        return;
    if (loop->size_unknown)
        judging_add(judging, &judging->doubts, "unknown-device", region,
                    "the driver did not tell how many SMs the GPU has, so small launches cannot be "
                    "told from large ones; give --sms");
    if (!loop->repeated)
        return;
    bool fails = loop_is_loop(loop);
    struct finding *finding = judging_add(
        judging, fails ? &judging->failures : &judging->report->warnings,
        fails ? "loop" : "repeats", region, "%s (%" PRIu64 " of %" PRIu64 " operations)",
        fails ? "a loop of small launches"
              : "small launches repeat, but are no more than half of the work",
        loop->repeated, loop->operations);
    finding_set_limit(finding, loop->operations / 2, loop->repeated);
    finding->site = share_site(region);
    finding->rank = region->loop_rank;
    if (fails)
        culprits_of_share(judging->report, finding, region);
}

static void warn_of_outside(struct judging *judging)
{
    struct report *report = judging->report;
    const struct loop *loop = &report->outside.loop;
    bool program_judged =
        report->judged_program_instead || policy_terms(judging->policy, PROGRAM_REGION).selected;
    if (!loop_is_loop(loop) || program_judged ||
        judging->policy->flags.loop_threshold == LOOP_THRESHOLD_OFF)
        return;
    struct finding *finding =
        report_add_finding(report, &report->warnings, "loop-outside",
                           "a loop of small launches outside all regions (%" PRIu64 " of %" PRIu64
                           " operations) is not judged",
                           loop->repeated, loop->operations);
    finding->site = share_site(&report->outside);
    finding->rank = report->outside.loop_rank;
}

const struct rule share_rule = {judge_share, warn_of_outside};
