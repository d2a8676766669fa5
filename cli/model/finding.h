/* What gpuflight has to say about a run. Rules make findings whole; output formats only lay them
 * out. */
#pragma once

#include "model/site.h"

#include "util/array.h"
#include <string.h>

#define NO_RANK (-1)

/* A loop, or a line with much work, behind a finding. */
struct culprit {
    const struct site **sites; /* distinct; none under --no-lines */
    size_t site_count;
    const char *what;   /* the loop's body, or the line's work */
    const char *blocks; /* against the SMs, or NULL */
    const char *advice; /* or NULL */
    uint32_t stack;     /* the number of its call path, or 0 */
    /* What a fix saves, out of the time of a visit or of a step; 0 when unknown. */
    uint64_t cost_ns, out_of_ns;
    bool per_step;
    /* Where one finding has several things to fix: what is wrong here, with the rank; or NULL. */
    const char *message;
    uint64_t operations; /* ranks those with no time; or 0 */
};

/* A reason for the verdict, a doubt or a warning. Codes are stable; messages are not. */
struct finding {
    const char *code;
    const char *message;
    const char *region;         /* or NULL */
    const char *rule;           /* the loop rule that made it, or NULL */
    bool fails;                 /* judging made it a failure; it is not saved */
    bool has_limit, has_actual; /* what has the first has the second */
    uint64_t limit, actual;
    int rank;                /* or NO_RANK */
    const struct site *site; /* the line to look at, or NULL */
    const char **details;    /* further lines, such as what changed since the budget */
    size_t detail_count;
    struct culprit *culprits;
    size_t culprit_count;
};

struct findings {
    struct finding *items;
    size_t count;
};

/* The first with that code, or NULL. */
static inline const struct finding *findings_find(const struct findings *list, const char *code)
{
    ARRAY_EACH (const struct finding, finding, list->items, list->count)
        if (strcmp(finding->code, code) == 0)
            return finding;
    return NULL;
}
