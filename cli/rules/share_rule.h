/* The share rule: a visit is a loop when small launches that repeat are most of its operations. */
#ifndef GPUFLIGHT_SHARE_RULE_H
#define GPUFLIGHT_SHARE_RULE_H

#include "model/tally.h"
#include "rules/rule.h"

/* Measures one visit, and sets `repeats` of each entry. The result has no arrays. */
struct loop share_measure(struct activity *visit, const struct terms *terms);
/* Gives the region, whose work is in the order of `all`, the sequence and cycles of `worst`. */
void share_describe(struct report *report, struct region *region, const struct tally *all,
                    const struct activity *worst);

/* The site of the first cycle's main work, or NULL. */
const struct site *share_site(const struct region *region);

const char *share_words(struct arena *memory, uint64_t repeated, uint64_t operations);
void share_warn_of_repeats(struct judging *judging, const struct region *region);

#endif
