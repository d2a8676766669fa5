/* The program's source files, for the report to quote. Each is read once, when it is first asked
 * for. Files of over 8 MiB are not read, nor any once 128 MiB are held. */
#ifndef GPUFLIGHT_SOURCE_TEXT_H
#define GPUFLIGHT_SOURCE_TEXT_H

#include "util/arena.h"
#include "util/index.h"

enum {
    MAX_QUOTED_BYTES = 240
};

struct source_file {
    const char *content; /* ends with a zero byte; no byte order mark */
    size_t size;
    const uint32_t *line_starts; /* one more than there are lines */
    uint32_t line_count;
    struct c_outline *c_outline; /* kept here by c_loops.c */
};

/* Starts as all zeros. */
struct source_text {
    struct arena *memory;
    struct index paths;
    struct source_file **files;
    size_t file_count, bytes_held;
    char quoted[MAX_QUOTED_BYTES + 1];
};

/* Not ended by a zero byte. */
struct source_line {
    uint32_t number;
    const char *text;
    size_t length;
};

/* NULL when it cannot be read. It holds until the release. */
struct source_file *source_text_file(struct source_text *text, const char *path);

/* Without its indentation, and cut if it is long; or NULL. It holds until the next call. */
const char *source_text_line(struct source_text *text, const char *path, uint32_t line);

/* Gives `line` and up to `context` lines on either side, indented as they are and cut if they are
 * long; none if the file has no such line. `lines` has room for 2 * context + 1. Their text holds
 * until the release. */
size_t source_text_around(struct source_text *text, const char *path, uint32_t line,
                          uint32_t context, struct source_line *lines);

void source_text_release(struct source_text *text);

#endif
