#include "util/install.h"

#include "util/memory.h"

#include <string.h>

char *install_find_library(const char *name)
{
    static const char *const folders[] = {"preload", "../preload", PRIVATE_LIBDIR_FROM_BINDIR, "."};
    AUTO_FREE char *home = realpath("/proc/self/exe", NULL);
    if (!home)
        fatal("cannot find its own executable; mount /proc");
    *strrchr(home, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *candidate = must_format("%s/%s/%s", home, folders[i], name);
        char *path = realpath(candidate, NULL);
        if (path)
            return path;
    }
    return NULL;
}
