/* How much of each kind of work came from each line, in few bytes. A suite's record keeps one for
 * each test in place of a baseline. Names and the text of lines are hashes of four hex digits:
 *
 *   "words"  {"3fa29b01": [count, bytes, counted, caller, outermost]}  for each name of work and
 *            its line. `counted` has a bit for each count that it adds to. The last two are the
 *            nearest and the farthest of the user's other lines on its call path, or "".
 *   "lines"  {"9b01": count}  for each line of the user's: all work beneath it.
 *   "tuning" ["9b01"]  the lines at which a native library timed kernels, as cuDNN may.
 *
 * Records hold these hashes, so they must never change. */
#pragma once

#include "policy/budget.h"
#include "json/writer.h"

#include <jansson.h>

/* These describe the report's first region. A call path ends at the function `below`, if that is
 * not NULL: what lies outside is the test runner's, and differs with how that was started. */

void fingerprint_write(const struct report *report, const char *below, struct json_writer *reply);
/* Judges the report again under its policy_of_test(), with an earlier fingerprint as the baseline.
 */
void fingerprint_explain(struct report *report, const char *below, json_t *before);
