#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Points `item` at each element in turn. An empty array may be NULL, to which C lets nothing be
 * added, not even 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ARRAY_EACH(type, item, array, count)                                                       \
    for (type *item = (array); item && item < (type *)(array) + (count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For qsort(): below, at or above 0. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
