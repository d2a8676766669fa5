/* Lays the work of a visit in several runs side by side. `diff`, a budget's baseline and `scale`
 * all compare through it. */
#pragma once

#include "model/work.h"

/* The work of one name, or its part from one line. */
struct compared {
    const struct work *work;  /* its busiest entry, on the last side that has any */
    const struct work *first; /* the entry that was added first */
    size_t name;              /* an index into comparison.names */
    uint64_t *most;           /* in one visit, for each side */
    uint64_t count;           /* over all visits and sides */

    size_t work_side;
    uint64_t *sum, *ceiling; /* of its entries, and the most of its name that one visit held */
};

/* Set `memory` to a new arena and `sides`, and leave the rest zero. The work must outlive it. */
struct comparison {
    struct arena *memory;
    size_t sides;
    bool by_site; /* the sides ran the same code, so equal text does not join two lines */
    bool by_form; /* a line is split by how its work was submitted */
    bool in_bytes;
    struct compared *names, *lines; /* in order of first appearance */
    size_t name_count, line_count;
    struct index name_numbers, line_numbers, at_sites;
};

/* Sides are added in ascending order. `from` is the site_signature() of work that has no site. */
void comparison_add(struct comparison *comparison, size_t side, const struct work *work,
                    const char *from);
void comparison_release(struct comparison *comparison);
#define AUTO_COMPARISON __attribute__((cleanup(comparison_release)))

/* From the first side to the last. */
static inline int64_t compared_change(const struct comparison *comparison,
                                      const struct compared *row)
{
    return (int64_t)row->most[comparison->sides - 1] - (int64_t)row->most[0];
}
