/* The names under which the program looked its kernels up. They are kept only for a driver before
 * 12.3, which cannot be asked for a kernel's name. */
#ifndef GPUFLIGHT_LOOKUPS_H
#define GPUFLIGHT_LOOKUPS_H

#include <stdbool.h>

struct lookup {
    bool is_kernel; /* a CUkernel, not a CUfunction */
    char name[];
};

void lookups_add(const void *handle, const char *name, bool is_kernel);
void lookups_add_function_of(const void *kernel, const void *function);

/* NULL for a handle whose lookup was not kept. */
const struct lookup *lookups_find(const void *handle);

#endif
