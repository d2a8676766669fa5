#include "resolve/lookups.h"

#include "model/site.h"
#include "resolve/allow_comments.h"
#include "resolve/origin.h"
#include "util/array.h"

#include <inttypes.h>

/* The numbers are stored. */
enum question {
    ABOUT_PYTHON_FILE = 1, /* an origin, and the import path */
    ABOUT_LINE,            /* its text, and the codes that it allows */
    ABOUT_LOOPS,           /* how many; the line and the traits of each; and the arm */
    ABOUT_ADDRESS          /* for each frame: function, file, line and the function's start */
};

enum {
    QUESTION_FIELDS = 3,
    FRAME_FIELDS = 4
};

struct lookups {
    struct recording_writer *writer;
    bool recorded;
    struct arena *memory;
    struct index questions;
    struct fields *answers;
    struct index modules; /* to their debug_info */
    struct source_text source;
};

struct lookups *lookups_new(struct recording_writer *writer, bool recorded)
{
    struct lookups *lookups = must_calloc(1, sizeof *lookups);
    *lookups = (struct lookups){writer, recorded, .memory = arena_new()};
    return lookups;
}

void lookups_free(struct lookups *lookups)
{
    struct debug_info **modules = lookups->modules.values;
    for (size_t i = 0; i < lookups->modules.count; i++)
        debug_info_close(modules[i]);
    free(lookups->answers);
    index_clear(&lookups->modules);
    index_clear(&lookups->questions);
    source_text_release(&lookups->source);
    arena_free(lookups->memory);
    free(lookups);
}

static void put_text(FILE *answer, const char *text)
{
    fprintf(answer, "%s%c", text ? text : "", 0);
}

static void put_number(FILE *answer, uint64_t number)
{
    fprintf(answer, "%" PRId64 "%c", (int64_t)number, 0);
}

static void find_python_file(const char *file, FILE *answer)
{
    const char *import_path;
    put_number(answer, origin_by_place(file, &import_path));
    put_text(answer, import_path);
}

static void find_line(struct lookups *lookups, const char *path, uint32_t number, FILE *answer)
{
    const struct source_file *file = source_text_file(&lookups->source, path);
    AUTO_FREE char *line = source_text_line(file, number);
    AUTO_FREE char *above = source_text_line(file, number - 1);
    if (!line)
        return;
    AUTO_FREE char *quoted = source_text_quote(line);
    AUTO_FREE char *allows = allow_comments_read(line, above);
    put_text(answer, quoted);
    put_text(answer, allows);
}

static void find_loops(struct lookups *lookups, const char *file, uint32_t line, FILE *answer)
{
    struct c_nest nest = c_loops_around(&lookups->source, file, line);
    if (!nest.known)
        return;
    put_number(answer, nest.count);
    ARRAY_EACH (const struct c_loop, loop, nest.loops, nest.count) {
        put_number(answer, loop->line);
        put_number(answer, loop->traits);
    }
    put_number(answer, nest.arm);
    free(nest.loops);
}

static void find_address(struct lookups *lookups, const char *module, uint64_t address,
                         FILE *answer)
{
    index_key_text(&lookups->modules, module);
    struct debug_info **info = index_value(&lookups->modules, sizeof *info);
    if (lookups->modules.was_new)
        *info = debug_info_open(module);
    size_t count;
    AUTO_FREE struct source_frame *frames = debug_info_frames(*info, address, &count);
    ARRAY_EACH (struct source_frame, frame, frames, count) {
        put_text(answer, frame->function);
        put_text(answer, frame->file);
        put_number(answer, frame->line);
        put_number(answer, frame->function_start);
        free(frame->function);
        free(frame->file);
    }
}

static struct index *key_of(struct lookups *lookups, uint64_t question, const char *path,
                            uint64_t number)
{
    index_key_number(&lookups->questions, question);
    index_key_text(&lookups->questions, path);
    index_key_number(&lookups->questions, number);
    return &lookups->questions;
}

void lookups_add(struct lookups *lookups, const struct record *answer)
{
    struct fields all = fields_split(lookups->memory, answer->bytes, answer->length);
    size_t known = lookups->questions.count;
    if (all.count >= QUESTION_FIELDS &&
        index_add(key_of(lookups, (uint64_t)fields_number(all, 0), all.items[1],
                         (uint64_t)fields_number(all, 2))) == known)
        *APPEND(lookups->answers, known) =
            (struct fields){all.items + QUESTION_FIELDS, all.count - QUESTION_FIELDS};
}

static struct fields ask(struct lookups *lookups, enum question question, const char *path,
                         uint64_t number)
{
    size_t at = index_find(key_of(lookups, question, path, number));
    if (at != NOT_INDEXED || lookups->recorded)
        return at == NOT_INDEXED ? (struct fields){0} : lookups->answers[at];

    AUTO_FREE char *bytes = NULL;
    size_t length;
    FILE *answer = must_open_memstream(&bytes, &length);
    put_number(answer, question);
    put_text(answer, path);
    put_number(answer, number);
    if (question == ABOUT_PYTHON_FILE)
        find_python_file(path, answer);
    else if (question == ABOUT_LINE)
        find_line(lookups, path, (uint32_t)number, answer);
    else if (question == ABOUT_LOOPS)
        find_loops(lookups, path, (uint32_t)number, answer);
    else
        find_address(lookups, path, number, answer);
    fclose(answer);
    lookups_add(lookups, &(struct record){RECORD_ANSWER, bytes, length});
    struct fields found = lookups->answers[lookups->questions.count - 1];
    if (found.count)
        recording_write(lookups->writer, RECORD_ANSWER, bytes, length);
    return found;
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

enum origin lookups_python_file(struct lookups *lookups, const char *file, const char **import_path)
{
    struct fields answer =
        *file == '<' ? (struct fields){0} : ask(lookups, ABOUT_PYTHON_FILE, file, 0);
    *import_path = fields_text(answer, 1);
    return origin_of_python(file, fields_number(answer, 0) == ORIGIN_LIBRARY ? ORIGIN_LIBRARY
                                                                             : ORIGIN_USER);
}

struct quoted_line lookups_line(struct lookups *lookups, const char *file, uint32_t line)
{
    struct fields answer = ask(lookups, ABOUT_LINE, file, line);
    return (struct quoted_line){answer.count ? answer.items[0] : NULL,
                                unless_empty(fields_text(answer, 1))};
}

struct c_nest lookups_loops(struct lookups *lookups, const char *file, uint32_t line)
{
    struct fields answer = ask(lookups, ABOUT_LOOPS, file, line);
    size_t count = (size_t)fields_number(answer, 0);
    if (!answer.count || count > answer.count / 2)
        return (struct c_nest){0};
    struct c_nest nest = {must_calloc(count, sizeof *nest.loops), count,
                          (uint32_t)fields_number(answer, 2 * count + 1), true};
    for (size_t i = 0; i < count; i++)
        nest.loops[i] = (struct c_loop){(uint32_t)fields_number(answer, 2 * i + 1),
                                        (unsigned)fields_number(answer, 2 * i + 2)};
    return nest;
}

struct source_frame *lookups_address(struct lookups *lookups, const char *module, uint64_t address,
                                     size_t *count)
{
    struct fields answer = ask(lookups, ABOUT_ADDRESS, module, address);
    *count = answer.count < FRAME_FIELDS ? 1 : answer.count / FRAME_FIELDS;
    struct source_frame *frames = must_calloc(*count, sizeof *frames);
    for (size_t i = 0, at = 0; i < *count; i++, at += FRAME_FIELDS)
        frames[i] = (struct source_frame){(char *)unless_empty(fields_text(answer, at)),
                                          (char *)unless_empty(fields_text(answer, at + 1)),
                                          (uint32_t)fields_number(answer, at + 2),
                                          (uint64_t)fields_number(answer, at + 3)};
    return frames;
}

static void foresee_line(struct lookups *lookups, const char *file, uint32_t middle)
{
    uint32_t first = middle > EXCERPT_CONTEXT ? middle - EXCERPT_CONTEXT : 1;
    for (uint32_t line = first; line <= middle + EXCERPT_CONTEXT; line++)
        ask(lookups, ABOUT_LINE, file, line);
}

void lookups_foresee(struct lookups *lookups, const struct frame *frame)
{
    const struct site *site = frame->site;
    if (!lookups->writer || !site->source)
        return;
    foresee_line(lookups, site->file, site->line);
    if (frame->python || frame->kind != FRAME_CALL)
        return;
    struct c_nest nest = lookups_loops(lookups, site->file, site->line);
    ARRAY_EACH (const struct c_loop, loop, nest.loops, nest.count)
        foresee_line(lookups, site->file, loop->line);
    free(nest.loops);
}
