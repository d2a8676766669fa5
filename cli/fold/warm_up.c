#include "fold/warm_up.h"

enum {
    MOST_WARM_UP_VISITS = 5
};

bool warm_up_is_over(struct warm_up *warm_up, const struct tally *visit)
{
    if (warm_up->warm)
        return true;
    uint32_t known = warm_up->first_uses.count;
    TALLY_EACH (entry, visit) {
        if (entry->work.kind == WORK_ALLOCATION || entry->work.kind == WORK_BUILD)
            tally_entry(&warm_up->first_uses, entry->operation);
    }
    warm_up->warm = warm_up->closed == MOST_WARM_UP_VISITS ||
                    (warm_up->closed && warm_up->first_uses.count == known);
    warm_up->closed++;
    if (warm_up->warm)
        tally_release(&warm_up->first_uses);
    return warm_up->warm;
}

void warm_up_release(struct warm_up *warm_up)
{
    tally_release(&warm_up->first_uses);
    free(warm_up);
}
