/* Reads reports and other whole files from disk. A failure is fatal(). */
#pragma once

#include "model/report.h"

#include <sys/file.h>

/* "-" is stdin. The report holds a result: a saved error is fatal too. */
struct report *files_load_report(const char *path);

/* `what` names the kind of file in errors. The caller frees the result. */
char *files_read_whole(const char *what, const char *path, int fd, size_t most_mib, size_t *size);

/* As flock(). False only when LOCK_NB met another's lock: a file system with no locks goes without.
 */
bool files_lock(int fd, int operation);

void files_flush_stdout(void);
