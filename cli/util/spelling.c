#include "util/text.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    LONGEST_WORD = 64
};

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_WORD), b_length = strnlen(b, LONGEST_WORD);
    size_t row[LONGEST_WORD + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != b[j]);
            diagonal = row[j + 1];
            size_t shifted = MIN(row[j], row[j + 1]) + 1;
            row[j + 1] = MIN(replaced, shifted);
        }
    }
    return row[b_length];
}

const char *spelling_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = *candidates;
    size_t lowest = SIZE_MAX;
    for (; *candidates; candidates++) {
        /* "syncs" means "max_syncs", though "skip" is fewer edits away. */
        size_t distance = edit_distance(word, *candidates);
        if (!strcasestr(*candidates, word))
            distance *= 4;
        if (distance < lowest) {
            lowest = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}
