/* Findings as a reader wants them, for every output: one item for each thing to fix. What fails
 * comes first, and then what saves most. */
#pragma once

#include "model/report.h"

enum {
    /* A warning that saves less of its step or visit is minor. */
    MINOR_PERCENT = 2
};

enum failure_kind {
    FAILURE_LOOP,
    FAILURE_LIMIT,
    FAILURE_GROWTH,
    FAILURE_OTHER,
    FAILURE_NONE /* a doubt, an error or a failed program */
};

/* What a saving is a share of. */
struct period {
    enum period_kind {
        PERIOD_RUN,
        PERIOD_STEP,
        PERIOD_VISIT
    } kind;
    uint64_t ns;      /* 0 when unknown */
    uint64_t busy_ns; /* the part in which the GPU works */
    bool measured;    /* that is known, and so a saving is more than the host's time */
};

extern const char *const period_names[];

struct item {
    const struct finding *finding;
    const struct region *region; /* or NULL */
    bool fails;
    enum failure_kind kind;
    const char *message;
    const struct culprit *culprits; /* those of the finding that belong to this item */
    size_t culprit_count;
    const struct site *site; /* the line to change, or NULL */
    const char *advice;      /* or NULL */
    struct period period;
    uint64_t saves_ns, total_ns; /* in one period, and in the whole run; 0 when unknown */
    uint64_t excess;             /* ranks those with no saving */
    /* What the same fix mends: other limits, and the same loop in other regions. */
    struct item *also;
    size_t also_count;
    bool shares_line; /* with another item, so that only its caller tells it apart */
};

struct ranking {
    const struct report *report;
    struct arena *arena;
    struct item *items;
    size_t count, major_count; /* the minor ones are the last */
    /* The major items, and the reasons that are no failures: what decided the verdict first. */
    struct item *listed;
    size_t listed_count;
    struct item *unmerged;
    size_t unmerged_count;
    /* The worst first. Those that were not judged are left out, unless none was. */
    const struct region **regions, **by_name;
    size_t region_count;
};

/* It lasts as long as the report and the arena. Warnings about what --region leaves out are left
 * out. */
struct ranking ranking_of(const struct report *report, struct arena *arena);

/* NULL for NULL, and for a region that is left out. */
const struct region *ranking_region(const struct ranking *ranking, const char *name);
/* Whether the region fails for the loop, or the line, with this node of the call tree. */
bool ranking_fails_at(const struct ranking *ranking, const struct region *region, uint32_t stack);
enum failure_kind ranking_kind(const struct finding *reason);
/* The typical step, if that is what the region's findings are about; else its mean visit. */
struct period ranking_period(const struct report *report, const struct region *region);
/* The culprit's node in the call tree, or NULL. */
const struct stack *culprit_node(const struct report *report, const struct culprit *culprit);
/* Its first line or, if that is a library's, the user's call that leads there; or NULL. */
const struct site *culprit_line(const struct report *report, const struct culprit *culprit);

static inline bool item_is_of_step_loop(const struct report *report, const struct item *item)
{
    return item->culprits && item->culprits->stack && item->culprits->stack == report->steps.stack;
}
