/* A short text that says how much of each kind of work came from each line. A suite's record keeps
 * one for each test, so that a later run can tell the line that grew from the busiest one.
 *
 * It has two kinds of word, made of hashes with four hex digits:
 *
 *   3fa29b01:12, 77c0e1d4:2/8192   a name of work and its line's text: its count, and any bytes
 *   9b01:14                        the text of a line of the user's: all work beneath it
 *
 * It only explains, so a collision or a word that cannot be read costs no verdict. */
#ifndef GPUFLIGHT_FINGERPRINT_H
#define GPUFLIGHT_FINGERPRINT_H

#include "model/report.h"
#include "query/call_path.h"

struct rise {
    const struct work *work;
    uint64_t more;
    struct call_path path;
    const struct site *guilty; /* the innermost line of the path that is new, or else the work's */
};

/* These describe the report's first region. `below` is that of its call paths. */

/* The caller frees it. */
char *fingerprint_of(const struct report *report, const char *below);
/* Fills `rises` with the work that added most to a count since `fingerprint`, the largest first,
 * and gives how many there are, at most `most`. */
size_t fingerprint_rises(const struct report *report, const char *below, const char *fingerprint,
                         enum count_kind kind, struct rise *rises, size_t most);

#endif
