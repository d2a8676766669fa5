#include "cuda/lookups.h"

#include "core/idmap.h"
#include "cuda/driver.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TRIES = 1000
};

/* By handle. None is ever freed, since another thread may be reading it. */
static struct idmap lookups;

const struct lookup *lookups_find(const void *handle)
{
    return (const struct lookup *)idmap_get(&lookups, (struct key){(uintptr_t)handle, 0});
}

void lookups_add(const void *handle, const char *name, bool is_kernel)
{
    if (driver_functions[QUERY_FuncGetName])
        return;
    const struct lookup *known = lookups_find(handle);
    if (known && known->is_kernel == is_kernel && strcmp(known->name, name) == 0)
        return;
    size_t size = strlen(name) + 1;
    struct lookup *lookup = malloc(sizeof *lookup + size);
    if (!lookup)
        return;
    lookup->is_kernel = is_kernel;
    memcpy(lookup->name, name, size);
    /* The map turns a second writer away. */
    for (int tries = 0; tries < MAX_TRIES; tries++, sched_yield()) {
        if (idmap_put(&lookups, (struct key){(uintptr_t)handle, 0}, (uintptr_t)lookup))
            return; /* NOLINT(clang-analyzer-unix.Malloc): the map holds it */
    }
    free(lookup);
}

void lookups_add_function_of(const void *kernel, const void *function)
{
    const struct lookup *lookup = lookups_find(kernel);
    if (lookup)
        lookups_add(function, lookup->name, false);
}
