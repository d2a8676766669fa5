/* The budget file: limits and allow-lists for each region. docs/json.md describes the format. */
#pragma once

#include "policy/policy.h"

#define BUDGET_MAX_MIB 256

/* Work that is known and accepted. Each of `kernel` and `file` that is set must match. */
struct allowance {
    const char *kernel, *file;
    const char *reason;
};

struct allow_list {
    struct allowance *items;
    size_t count;
};

/* The part of an item's count that came by one call path. */
struct baseline_path {
    uint16_t digest; /* baseline_digest() */
    uint64_t count;
};

struct baseline_paths {
    struct baseline_path *items;
    size_t count;
};

#define AS_IN_ANY_VISIT UINT64_MAX

/* What a visit held when the budget was last updated. It only explains a regression. */
struct baseline_item {
    /* Its kind, its label as the name, how it was submitted, max_per_visit and max_bytes; and
     * max_of_name where that is less than the items of its name add up to. */
    struct work work;
    uint64_t steady, steady_bytes; /* after warm-up, or AS_IN_ANY_VISIT */
    const char *from;              /* site_signature() */
    struct baseline_paths paths;   /* after warm-up, if it occurs then */
};

struct baseline {
    struct baseline_item *items;
    size_t count;
};

/* How long the run was at the last update, and what all its visits came to. All zeros if the entry
 * does not say. */
struct recorded {
    uint64_t visits;        /* skipped ones included */
    uint64_t steady_visits; /* after warm-up */
    struct counts total;    /* of those */
    uint64_t *sizes;        /* the numbers of launches that they had, ascending */
    size_t size_count;
    uint64_t tuned; /* later visits that were taken for warm-up */
    uint64_t loops; /* on their call stacks */
    uint64_t ranks; /* that the visits are shared among, if several */
};

/* All that no limit on a visit holds. */
struct budget_rest {
    const char *reason;
    struct counts total;
    struct counts outside_tuning; /* rest_outside_tuning() */
    bool stopped_early;           /* by --stop-after, so it lacks what the program does later */
    struct baseline baseline;
};

struct budget_entry {
    struct settings settings;
    const char *name;
    bool literal;  /* the name is no glob, whatever its characters */
    bool optional; /* it need not match a judged visit */
    const char *reason;
    /* Only during an update. Another writer has just changed its limits, so they are not lowered;
     * or has just added it, so this run need not match it. */
    bool contested, excused;

    struct allow_list allowed_repeats, allowed_syncs;
    struct recorded recorded;
    struct baseline baseline;
    /* Only in a record of pytest's. The plugin says what these mean. */
    struct {
        const char *work;
        bool rerun;
        struct budget_entry *fixtures;
    } test;
};

struct budget {
    struct arena *memory;
    bool of_tests;    /* it is a record of pytest's, with that layout */
    uint64_t version; /* of the file that it was read from */
    const char *reason;
    enum loop_rule loop_rule; /* LOOP_RULE_NONE in a file that names none */
    const char *gpu;          /* that it was recorded on, or NULL */
    struct cuts cuts;
    uint32_t sms; /* as --sms, or 0 */
    struct budget_entry *entries;
    size_t entry_count;
    struct budget_rest *rest; /* or NULL */
    /* Set by budget_index(). */
    const struct budget_entry **globs; /* the most specific first */
    size_t glob_count, sorted_count;
};

struct budget *budget_new(struct arena *memory, bool of_tests);
/* Appends a copy, which borrows from `entry`. */
struct budget_entry *budget_add(struct budget *budget, const struct budget_entry *entry);
/* Sorts the entries by name and makes them findable. Call it after adding any. */
void budget_index(struct budget *budget);
/* The entry of that very name, or NULL. */
struct budget_entry *budget_named(const struct budget *budget, const char *name);
/* That, else the most specific glob that matches, else NULL. */
const struct budget_entry *budget_find(const struct budget *budget, const char *region);
bool budget_entry_is_glob(const struct budget_entry *entry);
bool budget_entry_matches(const struct budget_entry *entry, const char *region);

/* The most that a visit of any of the report's `regions` held. */
struct baseline baseline_record(struct arena *memory, const struct report *report,
                                struct region *const *regions, size_t region_count);
/* The item's work, in any visit or in those after warm-up. */
struct work baseline_work(const struct baseline_item *item, bool steady);
/* Of the names of the path's functions, so that it stays the same when lines move. Budgets hold
 * the result, so it must never change. */
uint16_t baseline_digest(const struct report *report, const struct path *path);

bool recorded_has_size(const struct recorded *recorded, uint64_t launches);
/* Whether it has over twice as many visits for each rank. */
bool recorded_is_twice(const struct recorded *recorded, uint64_t visits, uint64_t ranks);

/* The limit for a count that tuning makes vary: it may double, or grow by a fixed amount. */
uint64_t budget_loose_limit(enum count_kind kind, uint64_t recorded);

/* Adds its cuts to what the flags say. The text stays the budget's. */
void budget_apply_cuts(const struct budget *budget, struct cuts *cuts, uint32_t *pinned_sms);

/* Refreshes the policy's budget from a report that was judged under that policy. */
void budget_update(const struct policy *policy, struct report *report);
