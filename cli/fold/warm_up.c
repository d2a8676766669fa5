#include "fold/warm_up.h"

enum {
    MOST_WARM_UP_VISITS = 5
};

bool warm_up_is_over(struct history *history, const struct tally *visit)
{
    if (history->warm)
        return true;
    uint32_t known = history->first_uses.count;
    TALLY_EACH (entry, visit) {
        if (entry->work.kind == WORK_ALLOCATION || entry->work.kind == WORK_BUILD)
            tally_entry(&history->first_uses, entry->operation);
    }
    history->warm = history->closed == MOST_WARM_UP_VISITS ||
                    (history->closed && history->first_uses.count == known);
    history->closed++;
    if (history->warm)
        tally_release(&history->first_uses);
    return history->warm;
}

void warm_up_release(struct history *history)
{
    tally_release(&history->first_uses);
    free(history);
}
