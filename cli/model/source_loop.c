#include "model/source_loop.h"

#include "model/counts.h"
#include "util/array.h"

enum {
    MAX_INNOCENT_LOOPS = 50
};

const char *const loop_kind_names[] = {"short", "layers", "steps",       "set-up",      "compiled",
                                       "chain", "near",   "minor",       "timing",      "solver",
                                       "waits", "small",  "independent", "unexplained", NULL};

static int gravity(const struct source_loop *loop)
{
    return loop_is_guilty(loop) + (loop->kind >= LOOP_CHAIN);
}

/* A wait for earlier work would only move. */
static uint64_t cost_of(const struct source_loop *loop)
{
    return loop->host_ns - smaller_of(loop->blocked_ns, loop->host_ns);
}

static int costliest_first(const void *left, const void *right)
{
    const struct source_loop *a = left, *b = right;
    int order = gravity(b) - gravity(a);
    order = order ? order : COMPARE(cost_of(b), cost_of(a));
    order = order ? order : COMPARE(b->operations, a->operations);
    return order ? order : COMPARE(a->stack, b->stack);
}

size_t source_loops_sort(struct source_loop *loops, size_t count)
{
    if (count)
        qsort(loops, count, sizeof *loops, costliest_first);
    size_t kept = 0;
    while (kept < count && loop_is_guilty(&loops[kept]))
        kept++;
    return count - kept > MAX_INNOCENT_LOOPS ? kept + MAX_INNOCENT_LOOPS : count;
}
