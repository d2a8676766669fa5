#include "model/steps.h"

#include <string.h>

#include "util/array.h"

/* The counts that tell kinds apart come first in the table. The others, such as the bytes of a
 * batch, often differ from step to step. */
enum {
    TELLING_COUNTS = COUNT_SYNCS + 1
};

void steps_add_kind(struct step_loop *steps, struct arena *memory, const struct kind_of_step *more)
{
    size_t at = 0;
    while (at < steps->kind_count &&
           memcmp(&steps->kinds[at].counts, &more->counts, TELLING_COUNTS * sizeof(uint64_t)) != 0)
        at++;
    if (at >= MAX_STEP_KINDS) {
        steps->other = saturating_add(steps->other, more->steps);
        return;
    }
    if (at == steps->kind_count) {
        *ARENA_APPEND(memory, steps->kinds, steps->kind_count) = *more;
        return;
    }
    struct kind_of_step *kind = &steps->kinds[at];
    kind->steps = saturating_add(kind->steps, more->steps);
    kind->host_ns = saturating_add(kind->host_ns, more->host_ns);
    for (int count = TELLING_COUNTS; count < COUNT_KINDS; count++)
        kind->counts.of[count] = larger_of(kind->counts.of[count], more->counts.of[count]);
}

static int most_frequent_first(const void *a, const void *b)
{
    const struct kind_of_step *first = a, *second = b;
    int order = COMPARE(second->steps, first->steps);
    for (int count = 0; !order && count < TELLING_COUNTS; count++)
        order = COMPARE(second->counts.of[count], first->counts.of[count]);
    return order;
}

void steps_sort_kinds(struct step_loop *steps)
{
    if (steps->kind_count)
        qsort(steps->kinds, steps->kind_count, sizeof *steps->kinds, most_frequent_first);
}
