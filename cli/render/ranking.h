/* Findings as a reader wants them: one item for each thing to fix, the costliest first. */
#ifndef GPUFLIGHT_RANKING_H
#define GPUFLIGHT_RANKING_H

#include "render/view.h"

enum failure_kind {
    FAILURE_LOOP,
    FAILURE_LIMIT,
    FAILURE_GROWTH,
    FAILURE_NONE /* a doubt, an error or a failed program */
};

struct item {
    const struct finding *finding;
    const struct region *region; /* or NULL */
    bool warning;
    const struct culprit *culprits; /* those of the finding that belong to this item */
    size_t culprit_count;
    const struct source_loop *loop; /* behind the culprit, or NULL */
    uint64_t total_ns;              /* its cost in the whole run, or 0 */
    bool shows_total;
    uint64_t excess; /* ranks those with no cost */
    /* What the same fix mends: other limits, and the same loop in other regions. */
    const struct item **also;
    size_t also_count;
    bool shares_line; /* with another item, so that only its caller tells it apart */
};

struct items {
    struct item *items;
    size_t count;
    size_t failures; /* they come before the warnings, but for one that may lead and count here */
};

enum failure_kind ranking_kind(const struct finding *reason);
/* The failures among `reasons`, then the warnings, which may be NULL. */
struct items ranking_of(const struct view *view, const struct findings *reasons,
                        const struct findings *warnings);

/* Of the whole report, less the warnings about what --region leaves out. */
struct items ranking_of_view(const struct view *view);

/* What is wrong, without the region. */
const char *item_message(const struct view *view, const struct item *item);
/* "step: a loop of small launches (...)". */
const char *item_title(const struct view *view, const struct item *item);
/* "14 ms a step, 23%", or NULL. */
const char *item_cost(const struct view *view, const struct item *item);
/* Its finding's details, and then what else the same fix mends. */
struct lines item_details(const struct view *view, const struct item *item);

#endif
