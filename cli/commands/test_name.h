/* Names a test by its command, since neither CTest nor Meson tells a launcher the test's name:
 *
 *   MODE=#3fa29b tests/solver $SOURCE/data/grid.txt
 *
 * That is the variables that the runner set for it, each with a digest of its value, the program
 * and the arguments. It is the same wherever the project is checked out and built. */
#pragma once

#include "policy/budget.h"

struct test_name {
    const char *text; /* to record it by */
    /* The entry that holds it, or NULL. A variable that the shell exports does not show as the
     * test's own, so entries are matched against the whole environment. */
    struct budget_entry *entry;
    bool renames; /* `text` is that entry's name, as it is now spelt */
};

/* `path` is that of the suite's record, in the source folder. */
struct test_name test_name(char *const *argv, const struct budget *suite, const char *path);

bool test_is_under_ctest(void);
