#include "symbols/zip_archive.h"

#include "util/files.h"
#include "util/memory.h"

#include <stdint.h>

/* Sizes and offsets from the format's specification, PKWARE's APPNOTE. */
enum {
    END_BYTES = 22,
    END_DIRECTORY_SIZE = 12,
    END_DIRECTORY_START = 16,
    MAX_COMMENT_BYTES = 0xffff,
    ENTRY_BYTES = 46,
    ENTRY_METHOD = 10,
    ENTRY_SIZE = 20,
    ENTRY_LENGTHS = 28, /* of the name, the extra field and the comment */
    ENTRY_HEADER = 42,
    HEADER_BYTES = 30,
    HEADER_LENGTHS = 26, /* of the name and the extra field */
    MAX_READ_BYTES = 16 << 20
};

static size_t number_at(const char *at, int bytes)
{
    size_t number = 0;
    while (bytes-- > 0)
        number = number << 8 | (uint8_t)at[bytes];
    return number;
}

/* With a zero byte after it; or NULL. */
static char *read_part(int fd, off_t start, size_t size)
{
    char *part = start >= 0 && size <= MAX_READ_BYTES ? must_calloc(size + 1, 1) : NULL;
    if (part && pread(fd, part, size, start) == (ssize_t)size)
        return part;
    free(part);
    return NULL;
}

/* Where the record that ends the archive starts, or -1. */
static off_t find_end(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END), most = END_BYTES + MAX_COMMENT_BYTES;
    off_t start = size > most ? size - most : 0;
    AUTO_FREE char *tail = read_part(fd, start, (size_t)(size - start));
    for (off_t at = size - END_BYTES; tail && at >= start; at--) {
        if (memcmp(tail + (at - start), "PK\5\6", 4) == 0)
            return at;
    }
    return -1;
}

struct zip_member *zip_archive_list(const char *path, size_t *count)
{
    *count = 0;
    AUTO_CLOSE int fd = open_regular_file(path);
    off_t end_at = fd < 0 ? -1 : find_end(fd);
    AUTO_FREE char *end = read_part(fd, end_at, END_BYTES);
    if (!end)
        return NULL;
    size_t size = number_at(end + END_DIRECTORY_SIZE, 4);
    AUTO_FREE char *directory = read_part(fd, end_at - (off_t)size, size);
    /* Offsets may leave out a #! line before the archive. */
    off_t shift = end_at - (off_t)size - (off_t)number_at(end + END_DIRECTORY_START, 4);

    struct zip_member *members = NULL;
    for (size_t at = 0; directory && at + ENTRY_BYTES <= size;) {
        const char *entry = directory + at, *lengths = entry + ENTRY_LENGTHS;
        at += ENTRY_BYTES + number_at(lengths, 2) + number_at(lengths + 2, 2) +
              number_at(lengths + 4, 2);
        if (at > size || memcmp(entry, "PK\1\2", 4) != 0)
            break;
        *APPEND(members, *count) = (struct zip_member){
            must_format("%.*s", (int)number_at(lengths, 2), entry + ENTRY_BYTES),
            shift + (off_t)number_at(entry + ENTRY_HEADER, 4),
            number_at(entry + ENTRY_METHOD, 2) ? 0 : number_at(entry + ENTRY_SIZE, 4)};
    }
    return members;
}

char *zip_archive_read(const char *path, const struct zip_member *member)
{
    AUTO_CLOSE int fd = member->stored_size ? open_regular_file(path) : -1;
    AUTO_FREE char *header = fd < 0 ? NULL : read_part(fd, member->header, HEADER_BYTES);
    if (!header)
        return NULL;
    size_t skipped = HEADER_BYTES + number_at(header + HEADER_LENGTHS, 2) +
                     number_at(header + HEADER_LENGTHS + 2, 2);
    return read_part(fd, member->header + (off_t)skipped, member->stored_size);
}
