/* Paths as the repository names them, which is what a code host needs. */
#ifndef GPUFLIGHT_REPOSITORY_H
#define GPUFLIGHT_REPOSITORY_H

#include "model/report.h"

/* Saves where this run's repository is, for when the report is read in another checkout. */
void repository_note_roots(struct report *report);

/* `file` relative to GITHUB_WORKSPACE, or else to the repository here or that of the run. As it is
 * when it lies in none. */
const char *repository_path(struct arena *arena, const struct report *report, const char *file);

#endif
