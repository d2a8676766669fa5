#include "util/intervals.h"

#include "util/memory.h"

#include <string.h>
#include <sys/param.h>

static size_t first_ending_after(const struct intervals *set, uint64_t time)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->items[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void forget_half(struct intervals *set)
{
    set->count /= 2;
    ARRAY_EACH (const struct interval, old, set->items, set->count) {
        set->forgotten_gaps += old->start - set->forgotten_until;
        set->forgotten_until = old->end;
    }
    memcpy(set->items, set->items + set->count, set->count * sizeof *set->items);
}

uint64_t intervals_add(struct intervals *set, uint64_t start, uint64_t end)
{
    if (set->count == MAX_INTERVALS)
        forget_half(set);
    uint64_t before = set->length;
    if (start < MIN(end, set->forgotten_until)) {
        uint64_t filled = MIN(MIN(end, set->forgotten_until) - start, set->forgotten_gaps);
        set->forgotten_gaps -= filled;
        set->length += filled;
        start = set->forgotten_until;
    }
    if (start >= end)
        return set->length - before;
    size_t first = first_ending_after(set, start), past = first;
    for (; past < set->count && set->items[past].start < end; past++) {
        start = MIN(start, set->items[past].start);
        end = MAX(end, set->items[past].end);
        set->length -= set->items[past].end - set->items[past].start;
    }
    set->items = memory_grow(set->items, set->count, sizeof *set->items);
    memmove(set->items + first + 1, set->items + past, (set->count - past) * sizeof *set->items);
    set->items[first] = (struct interval){start, end};
    set->count = set->count + 1 - (past - first);
    set->length += end - start;
    return set->length - before;
}

uint64_t intervals_within(const struct intervals *set, uint64_t start, uint64_t end)
{
    uint64_t ns = MIN(end, set->forgotten_until) - MIN(start, set->forgotten_until);
    for (size_t i = first_ending_after(set, start); i < set->count && set->items[i].start < end;
         i++)
        ns += MIN(end, set->items[i].end) - MAX(start, set->items[i].start);
    return ns;
}
