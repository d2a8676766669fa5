/* Reads reports and budgets from disk, and writes budgets back. Every failure is fatal(). */
#ifndef GPUFLIGHT_FILES_H
#define GPUFLIGHT_FILES_H

#include "model/report.h"
#include "policy/budget.h"

/* "-" is stdin. The report holds a result: a saved error is fatal too. */
struct report *files_load_report(const char *path);

/* For an update the file need not exist, but it must be possible to replace it. */
struct budget *files_load_budget(const char *path, bool for_update);

/* Refreshes the policy's budget from the judged report and judges again. Only if that passes is the
 * file replaced, and the result true. */
bool files_update_budget(const char *path, struct policy *policy, struct report *report);

void files_flush_stdout(void);

#endif
