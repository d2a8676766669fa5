#include "model/source_loop.h"

enum {
    MAX_INNOCENT_LOOPS = 50
};

const char *const loop_kind_names[] = {"short", "layers", "steps",       "set-up",      "compiled",
                                       "waits", "small",  "independent", "unexplained", NULL};

bool source_loop_is_worse(const struct source_loop *a, const struct source_loop *b)
{
    if (loop_is_guilty(a) != loop_is_guilty(b))
        return loop_is_guilty(a);
    if (a->operations != b->operations)
        return a->operations > b->operations;
    return (unsigned)a->rank < (unsigned)b->rank;
}

static int costliest_first(const void *left, const void *right)
{
    const struct source_loop *a = left, *b = right;
    if (loop_is_guilty(a) != loop_is_guilty(b))
        return loop_is_guilty(a) ? -1 : 1;
    if (loop_cost_ns(a) != loop_cost_ns(b))
        return loop_cost_ns(a) > loop_cost_ns(b) ? -1 : 1;
    if (a->operations != b->operations)
        return a->operations > b->operations ? -1 : 1;
    return (a->stack > b->stack) - (a->stack < b->stack);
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
