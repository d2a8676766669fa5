/* Small helpers for paths that come from the program. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

/* -1 for anything else: a pipe would block, and opening a device can have effects. */
static inline int open_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
               : -1;
}

/* The whole of a regular file, and a NUL, which the caller frees. NULL if it cannot be read, or has
 * over `most` bytes. */
char *read_regular_file(const char *path, size_t most, size_t *size);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static inline const char *path_without_dots(const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    return path;
}

/* `path` as seen from the absolute `folder`, without ".", ".." and doubled or final slashes. It
 * looks at no file. The caller frees it. */
char *path_tidy(const char *folder, const char *path);
/* The part of `path` beneath `folder`, or NULL. Either may be NULL. */
const char *path_below(const char *path, const char *folder);

/* The part inside the innermost site-packages or dist-packages, or NULL. */
const char *path_in_packages(const char *file);

/* The absolute path of a file of gpuflight's own, such as "libgpuflight.so", in a build folder or
 * installed; or NULL. The caller frees it. */
char *install_find_library(const char *name);
