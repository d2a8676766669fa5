/* What is judged, and by which limits: the flags laid over the budget file. Folding asks it once
 * for each region name; judging asks it again. */
#pragma once

#include "model/report.h"
#include "util/text.h"

#define NO_LIMIT (-1)
#define DEFAULT_LOOP_THRESHOLD 16
#define LOOP_THRESHOLD_OFF (-2)

struct allow_list;
struct budget;
struct budget_entry;
struct recorded;

/* What flags, or one entry of a budget, say. NO_LIMIT stands for "not said" in every field. */
struct settings {
    int64_t max[COUNT_KINDS];
    int64_t steady_max[COUNT_KINDS]; /* for the visits after warm-up */
    int64_t min_kernels;
    int64_t skip;
    int loop_rule;          /* an enum loop_rule */
    int scope;              /* an enum scope */
    int64_t loop_threshold; /* or LOOP_THRESHOLD_OFF */
};

#define AS_NO_LIMIT(...) NO_LIMIT,
#define NO_SETTINGS                                                                                \
    {                                                                                              \
        {COUNT_TABLE(AS_NO_LIMIT)}, {COUNT_TABLE(AS_NO_LIMIT)}, NO_LIMIT, NO_LIMIT, NO_LIMIT,      \
            NO_LIMIT, NO_LIMIT                                                                     \
    }

/* It lasts as long as the arena that it was made in, and so does a budget. */
struct policy {
    struct arena *memory;
    const char **selectors;
    size_t selector_count;
    struct settings flags;    /* override the budget */
    struct budget *budget;    /* or NULL */
    struct settings defaults; /* apply where neither flags nor the budget speak */
    bool updating;            /* the budget will be made to fit this run */
};

/* All that applies to one region. */
struct terms {
    /* A selector or the budget picks it, or there is no selector and it is a marked region.
     * Whether PROGRAM_REGION stands in for marked regions is known only to judging. */
    bool selected;
    int64_t max[COUNT_KINDS], steady_max[COUNT_KINDS]; /* or NO_LIMIT */
    int64_t min_kernels;                               /* or NO_LIMIT */
    uint64_t skip;
    enum scope scope;
    enum loop_rule loop_rule; /* that judges it, where the report has stacks */
    uint64_t loop_threshold;  /* also when the rule does not judge it */
    const struct allow_list *allowed_repeats, *allowed_syncs; /* or NULL */
    const struct budget_entry *entry;                         /* or NULL */
    bool in_rest; /* the budget lacks it, so it holds its work as part of the rest */
    const struct recorded *recorded; /* of the entry, unless it is being updated; or NULL */
};

/* No selector, no limit, no budget. */
struct policy *policy_new(struct arena *memory);
void policy_add_selector(struct policy *policy, const char *pattern);
/* A new policy for judging a saved report again: `given` laid over the one that it was saved with.
 * A budget in `given` replaces all that was saved but skip, scope and threshold. It borrows from
 * both. */
struct policy *policy_overlay(struct arena *memory, const struct policy *given,
                              const struct policy *saved);
/* How one test of a suite is judged: by its own entry alone, and not by the loop rule. Its budget
 * holds a copy of `entry`, unless that is NULL, as the entry of `region`. It borrows from both. */
struct policy *policy_of_test(struct arena *memory, const struct budget_entry *entry,
                              const char *region);

struct terms policy_terms(const struct policy *policy, const char *region);

/* Takes from `top` each field that it sets. */
void settings_overlay(struct settings *settings, const struct settings *top);

bool settings_have_same_maxima(const struct settings *a, const struct settings *b);

/* Whether one of the --region patterns matches. */
bool policy_selects(const struct policy *policy, const char *region);

/* Whether the entry is a glob that may cover regions which --region leaves out. */
bool policy_narrows(const struct policy *policy, const struct budget_entry *entry);
/* Whether a budget should hold the rest of this run: not where --region narrows what is judged, or
 * an entry holds the whole program. */
bool policy_judges_rest(const struct policy *policy, const struct report *report);

/* Whether a selector or the budget names this NVTX domain, as in "domain:*"; or this region. */
bool policy_names_domain(const struct policy *policy, const char *domain);
bool policy_names_region(const struct policy *policy, const char *region);

/* The rule that is asked for, whether or not a region is exempt from it. */
enum loop_rule policy_loop_rule(const struct policy *policy, const struct budget_entry *entry);
/* The list may be NULL. */
bool policy_allows(const struct allow_list *list, const struct work *work);
/* Whether the work does not count against this maximum of the entry, which may be NULL. */
bool entry_allows(const struct budget_entry *entry, const struct work *work, enum count_kind kind);
/* What folding under these terms settles for good. */
struct folding policy_folding(const struct terms *terms);

/* A visit that makes this many more of these than others do may be timing kernels. */
#define TUNING_WAITS 4
static inline bool is_timing_wait(const struct work *work)
{
    return work->kind == WORK_SYNC && strcmp(work->name, "stream sync") != 0;
}

static inline bool maxima_bound_launches(const int64_t *max, const int64_t *steady_max)
{
    return max[COUNT_LAUNCHES] != NO_LIMIT || max[COUNT_KERNELS] != NO_LIMIT ||
           steady_max[COUNT_LAUNCHES] != NO_LIMIT || steady_max[COUNT_KERNELS] != NO_LIMIT;
}

/* The loop rule of an outer region leaves out the work inside such a region. */
static inline bool terms_are_bounded(const struct terms *terms)
{
    return terms->selected && maxima_bound_launches(terms->max, terms->steady_max);
}
