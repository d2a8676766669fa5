#include "resolve/lookups.h"

#include "model/site.h"
#include "resolve/debug_info.h"
#include "resolve/origin.h"
#include "resolve/source_text.h"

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
    struct index answers; /* struct fields, by question */
    struct index modules;
    struct source_text source;
};

struct lookups *lookups_new(struct recording_writer *writer, bool recorded)
{
    struct lookups *lookups = must_calloc(1, sizeof *lookups);
    *lookups = (struct lookups){writer, recorded, arena_new(), .source.memory = arena_new()};
    return lookups;
}

void lookups_free(struct lookups *lookups)
{
    debug_info_release(&lookups->modules);
    index_clear(&lookups->answers);
    index_clear(&lookups->source.files);
    arena_free(lookups->source.memory);
    arena_free(lookups->memory);
    free(lookups);
}

/* The answer's count of loops, and then each, from the outermost to `loop`. */
static void put_loops(FILE *answer, const struct c_loop *loop, unsigned inner)
{
    if (!loop) {
        fprintf(answer, "%u%c", inner, 0);
        return;
    }
    put_loops(answer, loop->parent, inner + !loop->once);
    if (!loop->once)
        fprintf(answer, "%u%c%u%c", loop->line, 0, loop->traits, 0);
}

static void find(struct lookups *lookups, enum question question, const char *path, uint64_t number,
                 FILE *answer)
{
    if (question == ABOUT_PYTHON_FILE) {
        const char *import_path;
        enum origin origin = origin_by_place(path, &import_path);
        fprintf(answer, "%d%c%s%c", origin, 0, import_path, 0);
    } else if (question == ABOUT_LINE) {
        AUTO_FREE char *quoted = NULL;
        AUTO_FREE char *allows = NULL;
        if (source_text_line(&lookups->source, path, number, &quoted, &allows))
            fprintf(answer, "%s%c%s%c", quoted, 0, allows, 0);
    } else if (question == ABOUT_LOOPS) {
        const struct c_line *line = source_text_loops(&lookups->source, path, number);
        if (line) {
            put_loops(answer, line->loop, 0);
            fprintf(answer, "%u%c", line->arm, 0);
        }
    } else {
        debug_info_write(&lookups->modules, path, number, answer);
    }
}

static struct index *key_of(struct lookups *lookups, uint64_t question, const char *path,
                            uint64_t number)
{
    index_key_number(&lookups->answers, question);
    index_key_text(&lookups->answers, path);
    index_key_number(&lookups->answers, number);
    return &lookups->answers;
}

void lookups_add(struct lookups *lookups, const struct record *answer)
{
    struct fields all = fields_split(lookups->memory, answer->bytes, answer->length);
    if (all.count < QUESTION_FIELDS)
        return;
    struct fields *kept = index_value(
        key_of(lookups, fields_number(all, 0), all.items[1], fields_number(all, 2)), sizeof *kept);
    if (lookups->answers.was_new)
        *kept = (struct fields){all.items + QUESTION_FIELDS, all.count - QUESTION_FIELDS};
}

static struct fields ask(struct lookups *lookups, enum question question, const char *path,
                         uint64_t number)
{
    size_t at = index_find(key_of(lookups, question, path, number));
    if (at == NOT_INDEXED && !lookups->recorded) {
        AUTO_FREE char *bytes = NULL;
        size_t length;
        FILE *answer = must_open_memstream(&bytes, &length);
        size_t asked =
            fprintf(answer, "%d%c%s%c%" PRId64 "%c", question, 0, path, 0, (int64_t)number, 0);
        find(lookups, question, path, number, answer);
        fclose(answer);
        at = lookups->answers.count;
        lookups_add(lookups, &(struct record){RECORD_ANSWER, bytes, length});
        if (length > asked)
            recording_write(lookups->writer, RECORD_ANSWER, bytes, length);
    }
    return at == NOT_INDEXED ? (struct fields){0} : ((struct fields *)lookups->answers.values)[at];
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

struct loop_line *lookups_loops(struct lookups *lookups, const char *file, uint32_t line,
                                uint32_t *arm)
{
    struct fields answer = ask(lookups, ABOUT_LOOPS, file, line);
    size_t count = (size_t)fields_number(answer, 0);
    if (!answer.count || count > answer.count / 2)
        return NULL;
    struct loop_line *loops = must_calloc(count + 1, sizeof *loops);
    for (size_t i = 0; i < count; i++)
        loops[i] =
            (struct loop_line){fields_number(answer, 2 * i + 1), fields_number(answer, 2 * i + 2)};
    *arm = fields_number(answer, 2 * count + 1);
    return loops;
}

struct source_frame *lookups_address(struct lookups *lookups, const char *module, uint64_t address,
                                     size_t *count)
{
    struct fields answer = ask(lookups, ABOUT_ADDRESS, module, address);
    *count = answer.count < FRAME_FIELDS ? 1 : answer.count / FRAME_FIELDS;
    struct source_frame *frames = must_calloc(*count, sizeof *frames);
    for (size_t i = 0, at = 0; i < *count; i++, at += FRAME_FIELDS)
        frames[i] = (struct source_frame){
            unless_empty(fields_text(answer, at)), unless_empty(fields_text(answer, at + 1)),
            fields_number(answer, at + 2), fields_number(answer, at + 3)};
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
    AUTO_FREE struct loop_line *loops =
        lookups_loops(lookups, site->file, site->line, &(uint32_t){0});
    for (const struct loop_line *loop = loops; loop && loop->line; loop++)
        foresee_line(lookups, site->file, loop->line);
}
