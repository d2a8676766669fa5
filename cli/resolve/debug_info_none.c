/* For builds without libdw: a native site is its module and offset. */
#include "resolve/debug_info.h"

void debug_info_write(struct index *modules, const char *path, uint64_t address, FILE *answer)
{
    (void)modules, (void)path, (void)address, (void)answer;
}

void debug_info_release(struct index *modules)
{
    (void)modules;
}
