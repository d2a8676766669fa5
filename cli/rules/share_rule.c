#include "rules/share_rule.h"

#include "rules/cycles.h"
#include "words/phrases.h"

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
        if (entry->calls && !work_is_upkeep(&entry->work))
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

const char *share_words(struct arena *memory, uint64_t repeated, uint64_t operations)
{
    return phrase_format(memory, "a loop of small launches (%" PRIu64 " of %" PRIu64 " operations)",
                         repeated, operations);
}

void share_warn_of_repeats(struct judging *judging, const struct region *region)
{
    const struct loop *loop = &region->loop;
    if (!loop->repeated || loop_is_loop(loop))
        return;
    struct finding *finding =
        judging_add(judging, &judging->report->warnings, "repeats", region,
                    "small launches repeat, but are no more than half of the work (%" PRIu64
                    " of %" PRIu64 " operations)",
                    loop->repeated, loop->operations);
    finding_set_limit(finding, loop->operations / 2, loop->repeated);
    finding->site = share_site(region);
    finding->rank = region->loop_rank;
}
