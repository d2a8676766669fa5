/* Any bytes as a file of C, and as the line of an `add` kernel. */
#include "resolve/lookups.h"
#include "util/memory.h"
#include "words/names_on_line.h"

#include <stdio.h>

static void find_loops(const char *path)
{
    struct lookups *lookups = lookups_new(NULL, false);
    const char *words;
    for (uint32_t line = 1; (words = lookups_line(lookups, path, line).text); line++) {
        AUTO_FREE struct loop_line *loops = lookups_loops(lookups, path, line, &(uint32_t){0});
        for (size_t i = 0; loops && loops[i].line; i++) {
            if ((i && loops[i].line < loops[i - 1].line) ||
                !lookups_line(lookups, path, loops[i].line).text)
                abort();
        }
        names_on_line("add", words);
    }
    lookups_free(lookups);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = P_tmpdir "/gpuflight-XXXXXX.cu";
    AUTO_CLOSE int fd = mkstemps(path, sizeof ".cu" - 1);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    find_loops(path);
    unlink(path);
    return 0;
}
