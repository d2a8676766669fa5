/* What all formats show of a report, worded once. All text is raw; formats escape it. */
#pragma once

#include "findings/ranking.h"

struct view {
    const struct report *report;
    struct arena *arena; /* scratch memory, for phrases.h */
    const char *folder;  /* paths are shown relative to it */
    bool verbose;        /* all counts, minor items, libraries' kernels and whole call paths */
    struct ranking ranking;
    bool shows_totals; /* of savings, as the order would look wrong without them */
};

/* A line that starts with blanks is a detail of the last one that does not. */
struct lines {
    const char **items;
    size_t count;
};

struct view view_open(const struct report *report, bool verbose);
void view_close(struct view *view);
#define AUTO_VIEW __attribute__((cleanup(view_close)))

/* How many of the ranking's items are shown. */
size_t view_item_count(const struct view *view);
/* Adds nothing for NULL. */
void lines_add(const struct view *view, struct lines *lines, const char *text);
void lines_say(const struct view *view, struct lines *lines, const char *format, ...)
    PRINTF_LIKE(3);
/* The first details of a finding, and how many more it has. */
void lines_add_details(const struct view *view, struct lines *lines, const struct finding *finding);
/* "and 3 more (--json has all)"; NULL when all are shown. */
const char *view_left_out(const struct view *view, size_t count, size_t shown);

/* What stands beside the verdict: the sum of the items, and up to `limit` other reasons. Never
 * empty. */
struct lines view_headline(const struct view *view, size_t limit);
/* "A step (train.py:58) takes 61 ms: 720 launches, 111 syncs.", which steps differ unless it is
 * `brief`, and how busy the GPU is. */
struct lines view_summary(const struct view *view, bool brief);
/* "2 warnings under 2% of the step: [rebuilds] ..."; NULL when none is folded. */
const char *view_minor_items(const struct view *view);
/* Warnings on the launch shapes of a region, summed up. Each starts with VIEW_WARNING. */
#define VIEW_WARNING "warning: "
struct lines view_shapes(const struct view *view, const struct region *region);
/* Adds how to read the counts: what was allowed, sampled or left outside. */
void view_add_notes(const struct view *view, struct lines *lines);
/* What follows the items: the shapes of the worst region, the notes, and where to read more. */
struct lines view_closing(const struct view *view, bool offer_verbose);
