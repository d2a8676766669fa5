/* All that resolving asks of the file system. Each answer is found once and goes into the
 * recording, so that a replay needs no program and no source.
 *
 * A RECORD_ANSWER has the kind of question, its path and its number, and then the answer's fields.
 * An answer with no fields is not stored. All text holds until lookups_free(). What is not known is
 * NULL or 0. */
#pragma once

#include "model/site.h"
#include "record/recording.h"

/* With `recorded`, it knows only what lookups_add() tells it. `writer` may be NULL. */
struct lookups *lookups_new(struct recording_writer *writer, bool recorded);
void lookups_add(struct lookups *lookups, const struct record *answer);
void lookups_free(struct lookups *lookups);

/* As origin_by_place(), and then origin_of_python(). */
enum origin lookups_python_file(struct lookups *lookups, const char *file,
                                const char **import_path);

struct quoted_line {
    const char *text;   /* indented, cut if it is long, and masked */
    const char *allows; /* as site.allows */
};

struct quoted_line lookups_line(struct lookups *lookups, const char *file, uint32_t line);

struct loop_line {
    uint32_t line;
    unsigned traits;
};

/* The loops round the calls on a line of native code, outermost first, and then one with line 0.
 * The caller frees them. `*arm` is set as a frame's ordinal. */
struct loop_line *lookups_loops(struct lookups *lookups, const char *file, uint32_t line,
                                uint32_t *arm);

struct source_frame {
    const char *function; /* as the module has it, mangled or not */
    const char *file;
    uint32_t line;
    uint64_t function_start; /* where the name comes from the symbol table */
};

/* As debug_info_write(), but at least one. The caller frees the array. */
struct source_frame *lookups_address(struct lookups *lookups, const char *module, uint64_t address,
                                     size_t *count);

/* A replay with other flags can take any line for the user's. So while recording, this stores the
 * lines round it and, in native code, its loops. */
void lookups_foresee(struct lookups *lookups, const struct frame *frame);
