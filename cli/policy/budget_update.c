#include "model/work.h"
#include "policy/baseline.h"
#include "policy/budget.h"
#include "util/memory.h"

#include <string.h>

/* The regions that one entry judged. */
struct members {
    const struct region **regions;
    size_t count;
};

static bool has_any_maximum(const struct settings *settings)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (settings->max[kind] != NO_LIMIT)
            return true;
    return false;
}

/* An entry that has some maxima keeps just those: the user took the others out. */
static void refresh_maxima(struct settings *settings, const struct members *members)
{
    bool fill = !has_any_maximum(settings);
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        uint64_t most = 0;
        bool exact = true;
        for (size_t i = 0; i < members->count; i++) {
            most = larger_of(most, region_judged_max(members->regions[i], kind));
            exact = exact && most != COUNT_UNKNOWN &&
                    !region_count_is_lower_bound(members->regions[i], kind);
        }
        if (settings->max[kind] != NO_LIMIT || (fill && exact))
            settings->max[kind] = (int64_t)most;
    }
}

/* The minimum guards against a fall back to the CPU. Set to the count itself, it would fail every
 * improvement; lowered to 0, it would accept that very fall. */
static void refresh_minimum(struct settings *settings, const struct members *members)
{
    uint64_t fewest = INT64_MAX;
    for (size_t i = 0; i < members->count; i++)
        if (members->regions[i]->min_kernels < fewest)
            fewest = members->regions[i]->min_kernels;
    if (fewest == 0)
        return;
    if (settings->min_kernels == NO_LIMIT)
        settings->min_kernels = 1;
    else if ((uint64_t)settings->min_kernels > fewest)
        settings->min_kernels = (int64_t)fewest;
}

static void refresh_entry(struct policy *policy, struct budget_entry *entry,
                          const struct members *members)
{
    /* The counts hold only for the skip and scope that they were taken with. */
    struct settings settings = policy->defaults, flags = policy->flags;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        flags.max[kind] = NO_LIMIT;
    settings_overlay(&settings, &entry->settings);
    settings_overlay(&settings, &flags);
    entry->settings = settings;

    refresh_maxima(&entry->settings, members);
    refresh_minimum(&entry->settings, members);
    entry->baseline = baseline_record(policy->budget, members->regions, members->count);
}

static bool is_recorded(const struct region *region)
{
    return region->verdict != VERDICT_NOT_JUDGED && region->visits;
}

static void add_missing_entries(struct budget *budget, const struct report *report)
{
    /* Entries must not move while budget_find() is in use. */
    AUTO_FREE const char **names = must_calloc(report->region_count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < report->region_count; i++)
        if (is_recorded(&report->regions[i]) && !budget_find(budget, report->regions[i].name))
            names[count++] = report->regions[i].name;
    for (size_t i = 0; i < count; i++) {
        struct budget_entry *entry =
            ARENA_APPEND(budget->memory, budget->entries, budget->entry_count);
        *entry = (struct budget_entry){.name = arena_strdup(budget->memory, names[i]),
                                       .settings = NO_SETTINGS};
        entry->literal = budget_entry_is_glob(entry);
    }
    budget_index(budget);
}

void budget_update(struct policy *policy, const struct report *report)
{
    struct budget *budget = policy->budget;
    add_missing_entries(budget, report);

    AUTO_FREE struct members *members = must_calloc(budget->entry_count, sizeof *members);
    for (size_t i = 0; i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        if (is_recorded(region)) {
            struct members *own = &members[budget_find(budget, region->name) - budget->entries];
            own->regions = memory_grow(own->regions, own->count, sizeof(void *));
            own->regions[own->count++] = region;
        }
    }
    for (size_t i = 0; i < budget->entry_count; i++) {
        if (members[i].count)
            refresh_entry(policy, &budget->entries[i], &members[i]);
        free(members[i].regions);
    }
    if (report->device_count)
        budget->gpu = arena_strdup(budget->memory, report->devices[0].name);
}
