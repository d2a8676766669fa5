/* Finds repeats that no loop of the source explains: recursion, map, unrolled code, and work whose
 * stack or source is missing. They are judged by their share, in one turn of the loop around them.
 */
#ifndef GPUFLIGHT_UNEXPLAINED_H
#define GPUFLIGHT_UNEXPLAINED_H

#include "rules/loop_survey.h"

struct unexplained {
    const struct operation *scope; /* the loop that they lie in, or NULL */
    struct source_loop figures;
    struct tally body; /* empty when nothing fails; the caller releases it */
};

/* The worst of the visit. */
struct unexplained unexplained_find(const struct loop_survey *survey, bool unmarked);

#endif
