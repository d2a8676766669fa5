/* A budget on disk, which other runs and the user may write at the same time. Every failure is
 * fatal(), and leaves the file as it was. */
#pragma once

#include "policy/budget.h"

/* For an update the file need not exist, but it must be possible to write it. */
struct budget *budget_file_load(struct arena *memory, const char *path, bool for_update,
                                bool of_tests);

/* The file, locked against other runs. */
struct held_budget {
    const char *path;
    char *target; /* where its links lead */
    int fd;
    bool created;
    struct budget *budget; /* what it holds now, in the memory of the one that was loaded */
};

/* Entries whose limits have changed since `loaded` was read come back `contested`, and those
 * that are new `excused` too. */
struct held_budget budget_file_hold(const char *path, const struct budget *loaded);
/* Writes its budget first, if that has `changed`. */
void budget_file_release(struct held_budget *held, bool changed);
