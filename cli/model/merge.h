/* Joins the reports of several ranks, or of several runs, as if one run had seen them all. */
#pragma once

#include "model/report.h"

struct merger;

struct merger *merge_begin(void);
/* NULL, or why `other` does not fit, which the caller frees. `other` may be freed afterwards. */
char *merge_add(struct merger *merger, struct report *other);
/* Frees the merger. The report is not judged yet. */
struct report *merge_end(struct merger *merger);
