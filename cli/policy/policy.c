#include "policy/policy.h"

#include "policy/budget.h"
#include "policy/digest.h"
#include "util/files.h"
#include "util/memory.h"

#include <string.h>

struct policy *policy_new(struct arena *memory)
{
    struct policy policy = {memory, .flags = NO_SETTINGS, .defaults = NO_SETTINGS};
    return arena_copy(memory, &policy, 1, sizeof policy);
}

void policy_add_selector(struct policy *policy, const char *pattern)
{
    const char *copy = arena_strdup(policy->memory, pattern);
    *ARENA_APPEND(policy->memory, policy->selectors, policy->selector_count) = copy;
}

static void overlay_folding(struct settings *settings, const struct settings *top)
{
    if (top->skip != NO_LIMIT)
        settings->skip = top->skip;
    if (top->scope != NO_LIMIT)
        settings->scope = top->scope;
    if (top->loop_threshold != NO_LIMIT)
        settings->loop_threshold = top->loop_threshold;
}

void settings_overlay(struct settings *settings, const struct settings *top)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (top->max[kind] != NO_LIMIT)
            settings->max[kind] = top->max[kind];
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        /* A maximum that is laid over a budget stands for every visit. */
        if (top->steady_max[kind] != NO_LIMIT || top->max[kind] != NO_LIMIT)
            settings->steady_max[kind] = top->steady_max[kind];
    }
    if (top->loop_rule != NO_LIMIT)
        settings->loop_rule = top->loop_rule;
    if (top->min_kernels != NO_LIMIT)
        settings->min_kernels = top->min_kernels;
    overlay_folding(settings, top);
}

bool settings_have_same_maxima(const struct settings *a, const struct settings *b)
{
    return memcmp(a->max, b->max, sizeof a->max) == 0 &&
           memcmp(a->steady_max, b->steady_max, sizeof a->steady_max) == 0;
}

struct policy *policy_overlay(struct arena *memory, const struct policy *given,
                              const struct policy *saved)
{
    const struct policy *selecting = given->selector_count || given->budget ? given : saved;
    struct policy *policy = policy_new(memory);
    policy->selectors = selecting->selectors;
    policy->selector_count = selecting->selector_count;
    policy->defaults = saved->defaults;
    policy->updating = given->updating;
    policy->budget = given->budget ? given->budget : saved->budget;
    if (given->budget)
        overlay_folding(&policy->defaults, &saved->flags);
    else
        policy->flags = saved->flags;
    settings_overlay(&policy->flags, &given->flags);
    return policy;
}

struct policy *policy_of_test(struct arena *memory, const struct budget_entry *entry,
                              const char *region)
{
    struct policy *policy = policy_new(memory);
    if (strcmp(region, PROGRAM_REGION) == 0)
        policy_add_selector(policy, PROGRAM_REGION);
    policy->defaults.loop_threshold = LOOP_THRESHOLD_OFF;
    policy->budget = budget_new(memory, false);
    if (entry)
        budget_add(policy->budget, entry)->name = region;
    budget_index(policy->budget);
    return policy;
}

bool policy_selects(const struct policy *policy, const char *region)
{
    for (size_t i = 0; i < policy->selector_count; i++)
        if (pattern_matches(policy->selectors[i], region))
            return true;
    return false;
}

static bool is_selected(const struct policy *policy, const struct budget_entry *entry,
                        const char *region)
{
    if (policy->selector_count)
        return policy_selects(policy, region);
    /* A budget's "*" is meant for marked regions; the whole program also holds the set-up. */
    return strcmp(region, PROGRAM_REGION) != 0 || (entry && strcmp(entry->name, region) == 0);
}

enum loop_rule policy_loop_rule(const struct policy *policy, const struct budget_entry *entry)
{
    if (policy->flags.loop_rule != NO_LIMIT)
        return policy->flags.loop_rule;
    if (entry && entry->settings.loop_rule != NO_LIMIT)
        return entry->settings.loop_rule;
    return policy->budget && policy->budget->loop_rule ? policy->budget->loop_rule
                                                       : LOOP_RULE_SOURCE;
}

struct terms policy_terms(const struct policy *policy, const char *region)
{
    const struct budget_entry *entry = policy->budget ? budget_find(policy->budget, region) : NULL;
    struct settings settings = policy->defaults;
    if (entry)
        settings_overlay(&settings, &entry->settings);
    settings_overlay(&settings, &policy->flags);

    /* The program stands in where the budget's steps were not found, and that is no fault of its.
     */
    if (!entry && policy->budget && cuts_are_given(&policy->budget->cuts) &&
        strcmp(region, PROGRAM_REGION) == 0 && !policy_selects(policy, region))
        settings.loop_threshold = LOOP_THRESHOLD_OFF;

    bool has_maximum = maxima_bound_launches(settings.max, settings.steady_max);
    bool has_threshold = settings.loop_threshold >= 0;
    struct terms terms = {
        .selected = is_selected(policy, entry, region),
        .min_kernels = settings.min_kernels,
        .skip = settings.skip == NO_LIMIT ? 0 : (uint64_t)settings.skip,
        .scope = settings.scope == SCOPE_THREAD ? SCOPE_THREAD : SCOPE_PROCESS,
        .loop_rule = has_threshold || (settings.loop_threshold == NO_LIMIT && !has_maximum)
                         ? policy_loop_rule(policy, entry)
                         : LOOP_RULE_NONE,
        .loop_threshold =
            has_threshold ? (uint64_t)settings.loop_threshold : DEFAULT_LOOP_THRESHOLD,
        .allowed_repeats = entry && entry->allowed_repeats.count ? &entry->allowed_repeats : NULL,
        .allowed_syncs = entry && entry->allowed_syncs.count ? &entry->allowed_syncs : NULL,
        .entry = entry,
        .in_rest = policy->budget && !entry && !policy->updating,
        .recorded = entry && !policy->updating ? &entry->recorded : NULL,
    };
    memcpy(terms.max, settings.max, sizeof terms.max);
    memcpy(terms.steady_max, settings.steady_max, sizeof terms.steady_max);
    return terms;
}

bool policy_narrows(const struct policy *policy, const struct budget_entry *entry)
{
    return policy->selector_count && budget_entry_is_glob(entry) &&
           !policy_selects(policy, entry->name);
}

bool policy_judges_rest(const struct policy *policy, const struct report *report)
{
    struct terms program = policy_terms(policy, PROGRAM_REGION);
    return policy->budget && !policy->selector_count && !program.selected &&
           !(program.entry && report->judged_program_instead);
}

static bool pattern_names_domain(const char *pattern, const char *domain)
{
    for (const char *colon = strchr(pattern, ':'); colon; colon = strchr(colon + 1, ':')) {
        AUTO_FREE char *prefix = must_format("%.*s", (int)(colon - pattern), pattern);
        if (pattern_matches(prefix, domain))
            return true;
    }
    return false;
}

/* As with a domain, a bare "*" does not name it. */
static bool pattern_names_region(const char *pattern, const char *region)
{
    return pattern[strspn(pattern, "*")] && pattern_matches(pattern, region);
}

static bool has_pattern(const struct policy *policy, bool (*names)(const char *, const char *),
                        const char *name)
{
    for (size_t i = 0; i < policy->selector_count; i++)
        if (names(policy->selectors[i], name))
            return true;
    for (size_t i = 0; policy->budget && i < policy->budget->entry_count; i++)
        if (names(policy->budget->entries[i].name, name))
            return true;
    return false;
}

bool policy_names_domain(const struct policy *policy, const char *domain)
{
    return has_pattern(policy, pattern_names_domain, domain);
}

bool policy_names_region(const struct policy *policy, const char *region)
{
    return has_pattern(policy, pattern_names_region, region);
}

/* A committed budget cannot know where the checkout is, so any tail of the path will do. */
static bool path_matches(const char *pattern, const char *path)
{
    pattern = path_without_dots(pattern);
    for (;;) {
        if (pattern_matches(pattern, path))
            return true;
        path = strchr(path, '/');
        if (!path)
            return false;
        path++;
    }
}

bool policy_allows(const struct allow_list *list, const struct work *work)
{
    const char *name = work->name, *full_name = work->full_name;
    const struct site *site = work->site;
    for (size_t i = 0; list && i < list->count; i++) {
        const struct allowance *item = &list->items[i];
        bool kernel_fits = !item->kernel || (name && pattern_matches(item->kernel, name)) ||
                           (full_name && pattern_matches(item->kernel, full_name));
        if (kernel_fits &&
            (!item->file || (site && site->file && path_matches(item->file, site->file))))
            return true;
    }
    return false;
}

bool entry_allows(const struct budget_entry *entry, const struct work *work, enum count_kind kind)
{
    return entry && kind == COUNT_SYNCS && policy_allows(&entry->allowed_syncs, work);
}

/* A sum, so that the order of the items does not matter. */
static uint64_t digest_list(const char *purpose, const struct allow_list *list)
{
    uint64_t sum = 0;
    for (size_t i = 0; list && i < list->count; i++) {
        const struct allowance *item = &list->items[i];
        uint64_t digest = digest_text(DIGEST_START, purpose);
        digest = digest_text(digest, item->kernel ? item->kernel : "");
        sum += digest_text(digest, item->file ? item->file : "");
    }
    return sum;
}

/* Equal for equal allow-lists; 0 for none. */
static uint64_t allow_digest(const struct terms *terms)
{
    if (!terms->allowed_repeats && !terms->allowed_syncs)
        return 0;
    uint64_t sum =
        digest_list("repeats", terms->allowed_repeats) + digest_list("syncs", terms->allowed_syncs);
    /* Never 0, and within the 53 bits that every JSON reader keeps. */
    return sum >> 11 | 1;
}

struct folding policy_folding(const struct terms *terms)
{
    return (struct folding){terms->skip, terms->loop_threshold, allow_digest(terms), terms->scope,
                            terms_are_bounded(terms)};
}
