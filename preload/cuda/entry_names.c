#include "cuda/entry_names.h"

#include "core/shim.h"
#include "cuda/driver.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

int entry_hook_named(const char *symbol)
{
    for (int hook = 0; hook < HOOK_COUNT; hook++) {
        if (strcmp(driver_names[hook], symbol) == 0)
            return hook;
    }
    return NO_HOOK;
}

bool entry_same_function(const char *name, const char *other)
{
    size_t length = strcspn(name, "_");
    return strncmp(name, other, length) == 0 && (other[length] == '\0' || other[length] == '_');
}

bool entry_matters_to_counts(const char *name)
{
    static const char *const work[] = {"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"};
    for (size_t i = 0; i < COUNT_OF(work); i++) {
        if (starts_with(name, work[i]))
            return !starts_with(name, "cuLaunchHostFunc");
    }
    for (int hook = 0; hook < HOOK_COUNT; hook++) {
        if (entry_same_function(name, driver_names[hook]))
            return true;
    }
    return false;
}
