/* Tells a process's warm-up visits of a region from its steady ones. The first is warm-up, and so
 * are those right after it, up to a few, that allocate or build from a new stack. */
#include "fold/parts.h"

#include "policy/budget.h"

enum {
    MOST_WARM_UP_VISITS = 5,
    /* Beyond that many, one visit in so many may tune: under a budget, and otherwise. */
    GATED_TUNING = 10,
    FREE_TUNING = 2
};

bool warm_up_note_first_uses(struct progress *progress, const struct tally *visit)
{
    if (progress->warm)
        return false;
    uint32_t known = progress->first_uses.count;
    TALLY_EACH (entry, visit)
        if (entry->work.kind == WORK_ALLOCATION || entry->work.kind == WORK_BUILD)
            tally_entry(&progress->first_uses, entry->operation);
    return progress->first_uses.count != known;
}

/* Whether a later visit tunes or compiles, as on meeting a new shape. Only a few can, so that
 * tuning which keeps coming back is judged; and none under an entry that lacks `recorded`, whose
 * limits were made to hold them. */
static bool tunes_again(struct progress *progress, const struct tally *visit,
                        const struct recorded *recorded)
{
    if (recorded && !recorded->visits)
        return false;
    struct signs_of_tuning signs = {0}, *usual = &progress->usual;
    TALLY_EACH (entry, visit) {
        uint64_t waits = is_timing_wait(&entry->work) ? entry->work.count : 0;
        signs.work += entry->work.count;
        signs.waits += waits;
        signs.library_waits += entry->work.indirect ? waits : 0;
        signs.builds += entry->work.kind == WORK_BUILD;
        signs.in_compiler += entry->operation->facts.compiles;
    }
    uint64_t tuned_before = recorded ? recorded->tuned : 0;
    uint64_t most = MOST_WARM_UP_VISITS + 2 * tuned_before +
                    progress->closed / (recorded ? GATED_TUNING : FREE_TUNING);
    /* With a warm cache, only the builds are left of a visit that compiled. */
    bool tunes = (signs.in_compiler && !usual->in_compiler) ||
                 signs.library_waits >= usual->library_waits + TUNING_WAITS ||
                 (signs.builds && signs.waits >= usual->waits + TUNING_WAITS) ||
                 (signs.builds && !usual->builds && tuned_before);
    bool is_habit = signs.work == progress->last_tuning;
    tunes &= !is_habit && progress->tuned < most;
    progress->last_tuning = tunes ? signs.work : 0;
    progress->tuned += tunes;
    if (!tunes)
        *usual = signs;
    return tunes;
}

void warm_up_classify(struct progress *progress, bool had_first_use, const struct visit *visit,
                      struct visit_end *end)
{
    progress->warm |=
        progress->closed == MOST_WARM_UP_VISITS || (progress->closed && !had_first_use);
    progress->closed++;
    end->tuned = progress->warm && visit &&
                 tunes_again(progress, &visit->work.tally, visit->region->terms.recorded);
    end->steady = progress->warm && !end->tuned;
}
