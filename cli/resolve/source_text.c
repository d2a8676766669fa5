#include "resolve/source_text.h"

#include "model/counts.h"
#include "util/files.h"
#include "util/memory.h"
#include "util/secrets.h"
#include "util/text.h"

#include <libiberty/safe-ctype.h>

enum {
    MAX_QUOTED_BYTES = 240,
    MAX_LINE_BYTES = 4096, /* many sites can share one line of a generated file */
    MAX_FILE_BYTES = 8 << 20,
    MAX_BYTES_HELD = 128 << 20
};

struct source_file {
    const char *content; /* with no byte order mark */
    uint32_t *line_ends; /* by number; the first line starts at the end of line 0 */
    uint32_t line_count;
    bool to_parse;
    const struct c_line *c_lines;
};

static void load(struct arena *memory, const char *path, struct source_file *file)
{
    size_t size, room = MAX_BYTES_HELD - smaller_of(arena_size(memory), MAX_BYTES_HELD);
    AUTO_FREE char *content = read_regular_file(path, smaller_of(room, MAX_FILE_BYTES), &size);
    if (!content)
        return;
    size_t mark = starts_with(content, "\xef\xbb\xbf") ? 3 : 0, count = 1;
    AUTO_FREE uint32_t *ends = must_calloc(1, sizeof *ends);
    for (size_t i = mark; i < size; i++) {
        if (content[i] == '\n' || i + 1 == size)
            *APPEND(ends, count) = i + 1 - mark;
    }
    file->content = arena_copy(memory, content + mark, size + 1 - mark, 1);
    file->line_ends = arena_copy(memory, ends, count, sizeof *ends);
    file->line_count = count - 1;
    file->to_parse = strlen(content) == size;
}

/* NULL unless it has that line. */
static struct source_file *file_with(struct source_text *text, const char *path, uint32_t number)
{
    index_key_text(&text->files, path);
    struct source_file *file = index_value(&text->files, sizeof *file);
    if (text->files.was_new)
        load(text->memory, path, file);
    return number >= 1 && number <= file->line_count ? file : NULL;
}

static char *copy_line(const struct source_file *file, uint32_t number)
{
    uint32_t start = number ? file->line_ends[number - 1] : 0;
    return must_format("%.*s", (int)smaller_of(file->line_ends[number] - start, MAX_LINE_BYTES),
                       file->content + start);
}

static bool starts_comment(const char *at)
{
    return *at == '#' || starts_with(at, "//") || starts_with(at, "/*");
}

/* Past any strings, in which the words would be only text. A lone quote may end a long string. */
static const char *find_comment(const char *line)
{
    struct token token = token_next(line);
    while (token.kind && !starts_comment(token.start)) {
        bool is_lone = token.kind == TOKEN_STRING && token.end[-1] != *token.start;
        token = token_next(is_lone ? token.start + 1 : token.end);
    }
    return token.start;
}

static void put_allowed(FILE *codes, const char *comment)
{
    while ((comment = strcasestr(comment, "gpuflight"))) {
        char word[sizeof "allow"];
        int start = 0;
        comment += strlen("gpuflight");
        if (sscanf(comment, " : %5s (%n", word, &start) != 1 || strcasecmp(word, "allow") != 0)
            continue;
        const char *at = comment + start, *end = start ? strchrnul(at, ')') : at;
        for (bool in_code = false; *end && at < end; at++) {
            bool belongs = ISIDNUM(*at) || *at == '-';
            if (belongs)
                fprintf(codes, "%s%c", !in_code && ftell(codes) ? "," : "", TOLOWER(*at));
            in_code = belongs;
        }
    }
}

static char *quote(char *line)
{
    size_t length = strnlen(secrets_mask_source(line), strspn(line, " \t") + MAX_QUOTED_BYTES);
    /* Not in the middle of a character. */
    while (length > 0 && (line[length] & 0xc0) == 0x80)
        length--;
    while (length > 0 && strchr(" \t\r\n", line[length - 1]))
        length--;
    line[length] = '\0';
    return line;
}

bool source_text_line(struct source_text *text, const char *path, uint32_t number, char **quoted,
                      char **allows)
{
    const struct source_file *file = file_with(text, path, number);
    if (!file)
        return false;
    char *line = copy_line(file, number);
    AUTO_FREE char *above = copy_line(file, number - 1);
    size_t length;
    FILE *codes = must_open_memstream(allows, &length);
    put_allowed(codes, find_comment(line));
    if (starts_comment(above + strspn(above, " \t")))
        put_allowed(codes, above);
    fclose(codes);
    *quoted = quote(line);
    return true;
}

const struct c_line *source_text_loops(struct source_text *text, const char *path, uint32_t number)
{
    static const char c_source[] =
        "*.@(c|cc|cp|cpp|cxx|c++|cu|h|hh|hpp|hxx|h++|cuh|hip|inl|ipp|tcc|tpp|inc)";
    bool is_c = fnmatch(c_source, file_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    struct source_file *file = is_c ? file_with(text, path, number) : NULL;
    if (!file)
        return NULL;
    if (file->to_parse)
        file->c_lines = c_loops_by_line(text->memory, file->content, file->line_count);
    file->to_parse = false;
    return file->c_lines ? &file->c_lines[number] : NULL;
}
