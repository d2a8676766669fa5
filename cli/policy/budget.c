#include "policy/budget.h"

#include "util/memory.h"

#include <string.h>

struct budget *budget_new(struct arena *memory, bool of_tests)
{
    return arena_copy(memory, &(struct budget){memory, .of_tests = of_tests}, 1,
                      sizeof(struct budget));
}

struct budget_entry *budget_add(struct budget *budget, const struct budget_entry *entry)
{
    *ARENA_APPEND(budget->memory, budget->entries, budget->entry_count) = *entry;
    return &budget->entries[budget->entry_count - 1];
}

bool budget_entry_is_glob(const struct budget_entry *entry)
{
    return !entry->literal && strpbrk(entry->name, "*?[\\");
}

bool budget_entry_matches(const struct budget_entry *entry, const char *region)
{
    return entry->literal ? strcmp(entry->name, region) == 0 : pattern_matches(entry->name, region);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct budget_entry *)a)->name, ((const struct budget_entry *)b)->name);
}

static size_t fixed_characters(const char *glob)
{
    size_t count = 0;
    for (; *glob; glob++)
        count += *glob != '*' && *glob != '?';
    return count;
}

/* The order of keys in a file must not matter, so it cannot settle which glob wins. */
static int most_specific_first(const void *a, const void *b)
{
    const struct budget_entry *first = *(const struct budget_entry *const *)a;
    const struct budget_entry *second = *(const struct budget_entry *const *)b;
    size_t in_first = fixed_characters(first->name), in_second = fixed_characters(second->name);
    if (in_first != in_second)
        return in_first > in_second ? -1 : 1;
    return by_name(first, second);
}

void budget_index(struct budget *budget)
{
    if (budget->entry_count)
        qsort(budget->entries, budget->entry_count, sizeof *budget->entries, by_name);
    budget->sorted_count = budget->entry_count;
    budget->globs = arena_alloc(budget->memory, budget->entry_count, sizeof(void *));
    budget->glob_count = 0;
    ARRAY_EACH (const struct budget_entry, entry, budget->entries, budget->entry_count)
        if (budget_entry_is_glob(entry))
            budget->globs[budget->glob_count++] = entry;
    qsort(budget->globs, budget->glob_count, sizeof(void *), most_specific_first);
}

struct budget_entry *budget_named(const struct budget *budget, const char *name)
{
    if (!budget->sorted_count)
        return NULL;
    return bsearch(&(struct budget_entry){.name = name}, budget->entries, budget->sorted_count,
                   sizeof *budget->entries, by_name);
}

const struct budget_entry *budget_find(const struct budget *budget, const char *region)
{
    const struct budget_entry *entry = budget_named(budget, region);
    for (size_t i = 0; !entry && i < budget->glob_count; i++)
        if (pattern_matches(budget->globs[i]->name, region))
            entry = budget->globs[i];
    return entry;
}

uint64_t budget_loose_limit(enum count_kind kind, uint64_t recorded)
{
    uint64_t slack = count_table[kind].unit == UNIT_BYTES ? 64 << 20 : 1000;
    return saturating_add(recorded, larger_of(recorded, slack));
}

bool recorded_has_size(const struct recorded *recorded, uint64_t launches)
{
    for (size_t i = 0; i < recorded->size_count; i++)
        if (recorded->sizes[i] == launches)
            return true;
    /* Sizes that seldom repeated follow the data, and a longer run has others. */
    bool follow_data =
        recorded->size_count == MAX_VISIT_SIZES ||
        (recorded->size_count > 2 && 4 * recorded->size_count > recorded->steady_visits);
    return follow_data && launches > recorded->sizes[0] / 2;
}

bool recorded_is_twice(const struct recorded *recorded, uint64_t visits, uint64_t ranks)
{
    return (double)recorded->visits / (double)larger_of(recorded->ranks, 1) >
           2 * (double)visits / (double)larger_of(ranks, 1);
}

void budget_apply_cuts(const struct budget *budget, struct cuts *cuts, uint32_t *pinned_sms)
{
    const struct cuts *stored = &budget->cuts;
    if (!cuts->steps && !cuts->step_kernel)
        cuts->step_kernel = stored->step_kernel;
    if (!cuts->step_kernel && !loop_name_is_given(&cuts->loop)) {
        cuts->loop = stored->loop;
        cuts->loop_is_stored = loop_name_is_given(&stored->loop);
        cuts->steps |= stored->steps || loop_name_is_given(&stored->loop);
    }
    for (size_t i = 0; i < stored->function_count; i++)
        cuts_add_function(cuts, budget->memory, stored->functions[i]);
    if (!*pinned_sms)
        *pinned_sms = budget->sms;
}
