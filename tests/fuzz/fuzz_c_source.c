/* Any bytes as a file of C, as a zip archive, and as the line of an `add` kernel. */
#include "symbols/c_loops.h"
#include "symbols/names.h"
#include "symbols/zip_archive.h"
#include "util/memory.h"

#include <stdio.h>

static void find_loops(const char *path)
{
    struct source_text text = {0};
    const struct source_file *file = source_text_file(&text, path);
    for (uint32_t line = 1; file && line <= file->line_count; line++) {
        const struct c_loop *loops;
        size_t depth = c_loops_around(&text, path, line, &loops);
        for (size_t i = 0; depth != SIZE_MAX && i < depth; i++) {
            if (loops[i].line < (i ? loops[i - 1].line : 1) || loops[i].line > file->line_count)
                abort();
        }
        names_on_line("add", source_text_line(&text, path, line));
    }
    source_text_release(&text);
}

static void read_archive(const char *path)
{
    size_t count;
    AUTO_FREE struct zip_member *members = zip_archive_list(path, &count);
    for (size_t i = 0; i < count; i++) {
        free(zip_archive_read(path, &members[i]));
        free(members[i].name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = P_tmpdir "/gpuflight-XXXXXX.cu";
    AUTO_CLOSE int fd = mkstemps(path, sizeof ".cu" - 1);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    find_loops(path);
    read_archive(path);
    unlink(path);
    return 0;
}
