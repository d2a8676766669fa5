/* The program's source files. Each is read once, when it is first asked for. Files of over 8 MiB
 * are not read, nor any once 128 MiB are held. */
#pragma once

#include "resolve/c_loops.h"
#include "util/index.h"

struct source_text {
    struct arena *memory;
    struct index files;
};

/* False if there is no such file or line. The caller frees the rest: the line as reports show it,
 * masked and cut if it is long; and the codes, with commas between them, of each "gpuflight:
 * allow(CODE, ...)" in its comment, or in a line above that is only a comment. */
bool source_text_line(struct source_text *text, const char *path, uint32_t number, char **quoted,
                      char **allows);

/* NULL unless the file is C, C++ or CUDA, can be read, parses, and has that line. */
const struct c_line *source_text_loops(struct source_text *text, const char *path, uint32_t number);
