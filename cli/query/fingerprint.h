/* A short text that says how much of each kind of work came from each line. A suite's record keeps
 * one for each test, so that a later run can tell the line that grew from the busiest one.
 *
 * It is words such as "3fa29b01:12" or, for copies, "77c0e1d4:2/8192": four hex digits of a hash of
 * the work's name, four of its line's text, its count, and its bytes. It only explains, so a
 * collision or a word that cannot be read costs no verdict. */
#ifndef GPUFLIGHT_FINGERPRINT_H
#define GPUFLIGHT_FINGERPRINT_H

#include "model/report.h"

struct rise {
    const struct work *work;
    uint64_t more;
};

/* The caller frees it. */
char *fingerprint_of(const struct region *region);
/* Fills `rises` with the work that added most to a count since `fingerprint`, the largest first,
 * and gives how many there are, at most `most`. */
size_t fingerprint_rises(const char *fingerprint, const struct region *region, enum count_kind kind,
                         struct rise *rises, size_t most);

#endif
