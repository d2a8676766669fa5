#include "model/tally.h"

/* This runs for every event, so it is a flat table of its own rather than uthash, which allocates
 * for each item. It has two slots for each entry that there is room for. */
static inline uint32_t *slot_of(const struct tally *tally, const struct operation *operation)
{
    for (uint32_t at = (uint32_t)((uintptr_t)operation * 0x9e3779b97f4a7c15ULL >> 32);; at++) {
        uint32_t *slot = &tally->slots[at & (2 * tally->capacity - 1)];
        if (!*slot || tally->entries[*slot - 1].operation == operation)
            return slot;
    }
}

inline struct tally_entry *tally_find(const struct tally *tally, const struct operation *operation)
{
    uint32_t position = tally->count ? *slot_of(tally, operation) : 0;
    return position ? &tally->entries[position - 1] : NULL;
}

static __attribute__((noinline)) struct tally_entry *add_entry(struct tally *tally,
                                                               const struct operation *operation)
{
    if (!tally->entries || tally->count == tally->capacity) {
        tally->capacity = tally->capacity ? 2 * tally->capacity : 1;
        tally->entries = must_realloc(tally->entries, tally->capacity, sizeof *tally->entries);
        free(tally->slots);
        tally->slots = must_calloc(tally->capacity, 2 * sizeof *tally->slots);
        for (uint32_t i = 0; i < tally->count; i++)
            *slot_of(tally, tally->entries[i].operation) = i + 1;
    }
    struct tally_entry *entry = &tally->entries[tally->count++];
    *entry = (struct tally_entry){.operation = operation, .work = operation->is};
    *slot_of(tally, operation) = tally->count;
    return entry;
}

struct tally_entry *tally_entry(struct tally *tally, const struct operation *operation)
{
    struct tally_entry *entry = tally_find(tally, operation);
    return entry ? entry : add_entry(tally, operation);
}

static void add_entries(struct tally_entry *to, const struct tally_entry *from, bool ruled)
{
    work_add(&to->work, &from->work);
    to->calls += from->calls;
    for (int depth = 0; depth < LOOPS_WATCHED; depth++)
        to->recurred[depth] += from->recurred[depth];
    if (!ruled || !from->ruled_calls)
        return;
    to->ruled += from->ruled;
    to->ruled_small += from->ruled_small;
    to->weight += from->weight;
    to->openings += from->openings;
    to->moved += from->moved;
    to->first = to->ruled_calls ? smaller_of(to->first, from->first) : from->first;
    to->last = larger_of(to->last, from->last);
    to->ruled_calls += from->ruled_calls;
    to->inner += from->inner;
}

void tally_merge(struct tally *tally, const struct tally *other, bool ruled)
{
    tally->lower_bound |= other->lower_bound;
    TALLY_EACH (from, other)
        add_entries(tally_entry(tally, from->operation), from, ruled);
}

void tally_merge_plain(struct tally *tally, const struct tally *other)
{
    tally->lower_bound |= other->lower_bound;
    TALLY_EACH (from, other)
        add_entries(tally_entry(tally, from->operation->plain), from, true);
}

void tally_count(const struct tally *tally, struct counts *counts)
{
    TALLY_EACH (entry, tally) {
        for (uint32_t kinds = entry->operation->counted; kinds; kinds &= kinds - 1) {
            enum count_kind kind = __builtin_ctz(kinds);
            counts->of[kind] +=
                count_table[kind].unit == UNIT_BYTES ? entry->work.size_total : entry->work.count;
        }
    }
}

void tally_clear(struct tally *tally)
{
    /* The last first, so that each is still found past those that it collided with. */
    while (tally->count)
        *slot_of(tally, tally->entries[--tally->count].operation) = 0;
    tally->lower_bound = false;
}

void tally_release(struct tally *tally)
{
    free(tally->entries);
    free(tally->slots);
    *tally = (struct tally){0};
}

void sequence_extend(struct sequence *sequence, const struct operation *const *items,
                     uint32_t length)
{
    if (sequence->cut || length == 0)
        return;
    if (length > MAX_SEQUENCE - sequence->length) {
        length = MAX_SEQUENCE - sequence->length;
        sequence->cut = true;
    }
    if (sequence->length + length > sequence->capacity) {
        uint32_t wanted = 2 * sequence->length + length;
        sequence->capacity = wanted < MAX_SEQUENCE ? wanted : MAX_SEQUENCE;
        sequence->items = must_realloc(sequence->items, sequence->capacity, sizeof(void *));
    }
    memcpy(sequence->items + sequence->length, items, length * sizeof(void *));
    sequence->length += length;
}

void activity_merge(struct activity *activity, const struct activity *other, bool ruled)
{
    tally_merge(&activity->tally, &other->tally, ruled);
    tally_merge(&activity->loops, &other->loops, ruled);
    sequence_extend(&activity->sequence, other->sequence.items, other->sequence.length);
    activity->sequence.cut |= other->sequence.cut;
}

void activity_copy(struct activity *activity, const struct activity *other)
{
    activity_clear(activity);
    activity_merge(activity, other, true);
    for (uint32_t i = 0; i < other->tally.count; i++)
        activity->tally.entries[i].repeats = other->tally.entries[i].repeats;
}

void activity_clear(struct activity *activity)
{
    tally_clear(&activity->tally);
    tally_clear(&activity->loops);
    sequence_clear(&activity->sequence);
    activity->holds_nested = false;
}

void activity_release(struct activity *activity)
{
    tally_release(&activity->tally);
    tally_release(&activity->loops);
    free(activity->sequence.items);
}
