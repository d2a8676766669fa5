#include "util/files.h"

#include "util/memory.h"
#include "util/text.h"

#include <errno.h>

char *read_regular_file(const char *path, size_t most, size_t *size)
{
    struct stat status;
    AUTO_CLOSE int fd = open_regular_file(path);
    if (fd < 0 || fstat(fd, &status) != 0 || (size_t)status.st_size > most)
        return NULL;
    char *text = must_calloc((size_t)status.st_size + 1, 1);
    *size = 0;
    for (ssize_t got;
         (got = TEMP_FAILURE_RETRY(read(fd, text + *size, status.st_size - *size))) > 0;)
        *size += (size_t)got;
    return text;
}

char *path_tidy(const char *folder, const char *path)
{
    char *tidied = must_format("%s/%s", *path == '/' ? "" : folder, path), *end = tidied;
    for (const char *part = tidied; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0) {
            char *slash = memrchr(tidied, '/', (size_t)(end - tidied));
            end = slash ? slash : tidied;
        } else if (length > 1 || (length == 1 && *part != '.')) {
            *end++ = '/';
            end = (char *)memmove(end, part, length) + length;
        }
        part += length;
    }
    *end = '\0';
    return tidied;
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = path && folder ? strlen(folder) : 0;
    while (length && folder[length - 1] == '/')
        length--;
    return length && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1
                                                                               : NULL;
}

const char *path_in_packages(const char *file)
{
    const char *inside = NULL;
    for (const char *at = file; (at = strchr(at, '/')); at++) {
        if (starts_with(at, "/site-packages/") || starts_with(at, "/dist-packages/"))
            inside = strchr(at + 1, '/') + 1;
    }
    return inside;
}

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
