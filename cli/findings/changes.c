#include "findings/changes.h"

#include "model/comparison.h"
#include "policy/policy.h"
#include "util/memory.h"
#include "words/phrases.h"

static int worst_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = change_grew(b) - change_grew(a);
    order = order ? order : COMPARE(change_distance(b), change_distance(a));
    return order ? order : COMPARE(a->order, b->order);
}

static struct change change_of_count(const struct region_pair *pair, enum count_kind kind)
{
    return (struct change){count_name(kind),
                           {pair->sides[BEFORE]->max.of[kind], pair->sides[AFTER]->max.of[kind]},
                           .word =
                               count_table[kind].unit == UNIT_BYTES ? phrase_bytes : phrase_number};
}

static bool is_known(const struct change *change)
{
    uint64_t most = larger_of(change->amounts[BEFORE], change->amounts[AFTER]);
    return most && most != COUNT_UNKNOWN;
}

/* All counts but bytes, summed. */
static struct change change_of_calls(const struct region_pair *pair)
{
    struct change sum = {0};
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        struct change change = change_of_count(pair, kind);
        for (int side = BEFORE; side < SIDES && is_known(&change); side++)
            if (count_table[kind].unit != UNIT_BYTES)
                sum.amounts[side] = saturating_add(sum.amounts[side], change.amounts[side]);
    }
    return sum;
}

/* The whole program repeats what its regions say. */
static int concern(const struct region_pair *pair)
{
    int most = 0;
    for (int side = BEFORE; side < SIDES; side++) {
        const struct region *region = pair->sides[side];
        if (region->name && region->verdict != VERDICT_NOT_JUDGED && most < 2)
            most = region->verdict == VERDICT_FAIL ? 2 : 1;
    }
    return 2 * most + (strcmp(pair->name, PROGRAM_REGION) != 0);
}

static int by_concern(const void *left, const void *right)
{
    const struct region_pair *a = left, *b = right;
    struct change calls[] = {change_of_calls(a), change_of_calls(b)};
    int order = concern(b) - concern(a);
    order = order ? order : worst_first(&calls[0], &calls[1]);
    return order ? order : strverscmp(a->name, b->name);
}

/* Where a skip took the program's only visit, it has no counts to compare. */
static bool is_wanted(const struct policy *policy, const struct region_pair *pair)
{
    if (policy->selector_count)
        return policy_selects(policy, pair->name);
    return strcmp(pair->name, PROGRAM_REGION) != 0 ||
           (!pair->sides[BEFORE]->skipped && !pair->sides[AFTER]->skipped);
}

void changes_pair_regions(struct compared_reports *compared, const struct policy *policy)
{
    static const struct region absent;
    struct region_pair *pairs = compared->pairs = must_calloc(
        compared->reports[BEFORE]->region_count + compared->reports[AFTER]->region_count,
        sizeof *pairs);
    AUTO_INDEX struct index names = {0};
    for (int side = BEFORE; side < SIDES; side++) {
        const struct report *report = compared->reports[side];
        ARRAY_EACH (const struct region, region, report->regions, report->region_count) {
            struct region_pair *pair = &pairs[index_add_text(&names, region->name)];
            if (!pair->name)
                *pair = (struct region_pair){region->name, {&absent, &absent}};
            pair->sides[side] = region;
        }
    }
    ARRAY_EACH (const struct region_pair, pair, pairs, names.count)
        if (pair->name && is_wanted(policy, pair))
            pairs[compared->pair_count++] = *pair;
    qsort(pairs, compared->pair_count, sizeof *pairs, by_concern);
}

bool region_pair_is_alike(const struct region_pair *pair)
{
    const struct region *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    return !before->name || !after->name ||
           (before->folded.skip == after->folded.skip &&
            before->folded.scope == after->folded.scope);
}

static void add(struct arena *arena, struct changes *changes, struct change change)
{
    change.scale = larger_of(change.amounts[BEFORE], change.amounts[AFTER]);
    if (is_known(&change))
        *ARENA_APPEND(arena, changes->items, changes->count) = change;
}

static uint64_t mean_ns(const struct region *region)
{
    return region->host_ns && region->visits ? region->host_ns / region->visits : COUNT_UNKNOWN;
}

struct changes changes_of_counts(struct arena *arena, const struct region_pair *pair, bool time)
{
    const struct region *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    struct changes changes = {0};
    if (before->visits != after->visits)
        add(arena, &changes,
            (struct change){
                "visits", {before->visits, after->visits}, phrase_number, .neutral = true});
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        add(arena, &changes, change_of_count(pair, kind));
    bool warm = before->steady && after->steady;
    if (time)
        add(arena, &changes,
            (struct change){
                warm ? "time after warm-up" : "time",
                {mean_ns(warm ? before->steady : before), mean_ns(warm ? after->steady : after)},
                phrase_duration,
                .neutral = true});
    return changes;
}

struct changes changes_of_work(struct arena *arena, const struct region_pair *pair, bool by_line)
{
    AUTO_COMPARISON struct comparison comparison = {arena_new(), .sides = SIDES};
    for (int side = BEFORE; side < SIDES; side++)
        for (size_t i = 0; i < pair->sides[side]->work_count; i++)
            comparison_add(&comparison, side, &pair->sides[side]->work[i], NULL);

    size_t count = by_line ? comparison.line_count : comparison.name_count;
    const struct compared *rows = by_line ? comparison.lines : comparison.names;
    struct change *changes = arena_alloc(arena, count, sizeof *changes);
    uint64_t most = 0;
    ARRAY_EACH (const struct compared, row, rows, count)
        if (row->most[BEFORE] != row->most[AFTER])
            most = larger_of(most, larger_of(row->most[BEFORE], row->most[AFTER]));
    for (size_t i = 0; i < count; i++)
        changes[i] = (struct change){work_label(rows[i].work),
                                     {rows[i].most[BEFORE], rows[i].most[AFTER]},
                                     phrase_number,
                                     .scale = most,
                                     .order = i};
    AUTO_FREE int64_t *largest = must_calloc(count, sizeof *largest);
    for (size_t i = 0; i < comparison.line_count; i++) {
        const struct compared *line = &comparison.lines[i];
        size_t at = by_line ? i : line->name;
        int64_t along = compared_change(&comparison, line) * (change_grew(&changes[at]) ? 1 : -1);
        if (along > largest[at]) {
            largest[at] = along;
            changes[at].site = line->work->site;
        }
    }
    qsort(changes, count, sizeof *changes, worst_first);
    while (count && !change_distance(&changes[count - 1]))
        count--;
    return (struct changes){changes, count};
}
