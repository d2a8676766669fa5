/* Lists a zip archive, such as a zipapp. Nothing is decompressed. */
#ifndef GPUFLIGHT_ZIP_ARCHIVE_H
#define GPUFLIGHT_ZIP_ARCHIVE_H

#include <stddef.h>
#include <sys/types.h>

struct zip_member {
    char *name;
    off_t header;       /* where in the file it starts */
    size_t stored_size; /* 0 for one that is compressed */
};

/* None for any other file, and for the 64-bit form. The caller frees the array and each name. */
struct zip_member *zip_archive_list(const char *path, size_t *count);

/* The text of a member that is not compressed, which the caller frees; or NULL. */
char *zip_archive_read(const char *path, const struct zip_member *member);

#endif
