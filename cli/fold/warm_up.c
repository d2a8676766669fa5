#include "fold/warm_up.h"

enum {
    MOST_WARM_UP_VISITS = 5
};

struct warm_up *warm_up_of(struct warm_up **table, const void *region)
{
    struct warm_up *warm_up;
    HASH_FIND_PTR(*table, &region, warm_up);
    if (!warm_up) {
        warm_up = must_calloc(1, sizeof *warm_up);
        warm_up->region = region;
        HASH_ADD_PTR(*table, region, warm_up);
    }
    return warm_up;
}

bool warm_up_ends(struct warm_up *warm_up, bool had_first_use)
{
    warm_up->warm |= warm_up->closed == MOST_WARM_UP_VISITS || (warm_up->closed && !had_first_use);
    warm_up->closed++;
    return warm_up->warm;
}

bool warm_up_is_over(struct warm_up *warm_up, const struct tally *visit)
{
    if (warm_up->warm)
        return true;
    uint32_t known = warm_up->first_uses.count;
    TALLY_EACH (entry, visit) {
        if (entry->work.kind == WORK_ALLOCATION || entry->work.kind == WORK_BUILD)
            tally_entry(&warm_up->first_uses, entry->operation);
    }
    if (warm_up_ends(warm_up, warm_up->first_uses.count != known))
        tally_release(&warm_up->first_uses);
    return warm_up->warm;
}

void warm_up_release(struct warm_up *warm_up)
{
    tally_release(&warm_up->first_uses);
    free(warm_up);
}
