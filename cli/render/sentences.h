/* The sentences of a report: reasons, warnings and notes. A list past its `limit` ends by saying
 * how many were left out. */
#ifndef GPUFLIGHT_SENTENCES_H
#define GPUFLIGHT_SENTENCES_H

#include "render/ranking.h"

struct sentence {
    const char *text;
    bool warning;
    const char **details;
    size_t detail_count;
};

struct sentences {
    struct sentence *items;
    size_t count;
};

struct sentence sentence_of(const struct view *view, const struct finding *finding);
/* What stands beside the verdict when `items` follow: their sum, and the reasons that are none of
 * them, such as doubts. Never empty. */
struct sentences sentences_of_headline(const struct view *view, const struct items *items,
                                       size_t limit);

/* "A step (train.py:58) takes 61 ms: 720 launches, 111 syncs.", and which steps differ. NULL when
 * the steps are not part of what was judged. */
const char *sentence_of_steps(const struct view *view);

/* Warnings on the launch shapes of a region, summed up. */
void sentences_add_shapes(struct sentences *sentences, const struct view *view,
                          const struct region *region);
/* How to read the counts: what was judged instead, sampled or left outside. */
void sentences_add_notes(struct sentences *sentences, const struct view *view);
/* What follows `items`: the shapes of the worst region, the notes, and how to read the items. */
struct sentences sentences_in_closing(const struct view *view, const struct items *items,
                                      bool offer_verbose);

#endif
