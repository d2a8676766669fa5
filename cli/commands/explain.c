/* Prints a section of docs/codes.md, which the build embeds. */
#include "commands/commands.h"
#include "commands/files.h"
#include "commands/options.h"
#include "render/terminal.h"
#include "util/memory.h"
#include "util/spelling.h"
#include "words/phrases.h"

#include <string.h>

#define GROUP "## "
#define ENTRY "### "
#define FENCE "```"

enum {
    /* Longer lines of prose are hard to read. */
    WIDEST = 100
};

extern const unsigned char codes_page[];

static const struct usage usage = {
    .id = FOR_EXPLAIN,
    .name = "explain",
    .summary = "Usage: gpuflight explain [CODE]\n\n"
               "Describes a reason or a warning, and what to do about it. A report gives each\n"
               "finding's code in square brackets. With no CODE, it lists them all.\n",
    .examples = "  gpuflight explain loop\n"
                "  gpuflight explain launch-bound\n",
};

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* They end with NULL. */
static const char **lines_of_page(struct arena *arena)
{
    const char **lines = NULL;
    size_t count = 0;
    for (const char *at = (const char *)codes_page; *at;) {
        size_t length = strcspn(at, "\n");
        *ARENA_APPEND(arena, lines, count) = phrase_format(arena, "%.*s", (int)length, at);
        at += length + (at[length] == '\n');
    }
    *ARENA_APPEND(arena, lines, count) = NULL;
    return lines;
}

struct codes {
    const char **names;    /* ends with NULL */
    const char ***entries; /* the heading of each, among the lines */
    const char **groups;
    size_t count;
};

/* An entry's heading holds its codes, each between backticks. */
static struct codes codes_of(struct arena *arena, const char **lines)
{
    size_t most = 1;
    for (const unsigned char *at = codes_page; *at; at++)
        most += *at == '`';
    struct codes codes = {arena_alloc(arena, most, sizeof(char *)),
                          arena_alloc(arena, most, sizeof(char **)),
                          arena_alloc(arena, most, sizeof(char *)), 0};
    const char *group = "";
    for (const char **line = lines; *line; line++) {
        group = starts_with(*line, GROUP) ? *line + strlen(GROUP) : group;
        for (const char *at = *line; starts_with(*line, ENTRY) && (at = strchr(at, '`'));) {
            size_t length = strcspn(++at, "`");
            codes.names[codes.count] = phrase_format(arena, "%.*s", (int)length, at);
            codes.entries[codes.count] = line;
            codes.groups[codes.count++] = group;
            at += length + (at[length] == '`');
        }
    }
    return codes;
}

/* Without backticks, and with "[text](page.md)" as "text (docs/page.md)". */
static const char *without_markup(struct arena *arena, const char *text)
{
    for (const char *middle; (middle = strstr(text, "]("));) {
        const char *start = memrchr(text, '[', (size_t)(middle - text));
        if (!start)
            break;
        text = phrase_format(arena, "%.*s%.*s (docs/%s", (int)(start - text), text,
                             (int)(middle - start - 1), start + 1, middle + 2);
    }
    char *plain = arena_alloc(arena, strlen(text) + 1, 1), *end = plain;
    for (; *text; text++)
        if (*text != '`')
            *end++ = *text;
    return plain;
}

static void put_entry(struct terminal *terminal, struct arena *arena, const char **line)
{
    bool in_code = false;
    size_t blanks = 0;
    for (; *line && (in_code || **line != '#'); line++) {
        if (starts_with(*line, FENCE)) {
            in_code = !in_code;
            continue;
        }
        if (!**line) {
            blanks++;
            continue;
        }
        for (; blanks; blanks--)
            terminal_end_line(terminal);
        const char *text = *line;
        while (!in_code && line[1] && *line[1])
            text = phrase_join(arena, text, " ", *++line);
        if (in_code)
            terminal_put(terminal, 4, STYLE_CYAN, text);
        else
            terminal_put_wrapped(terminal, 0, 0, NULL, without_markup(arena, text));
        terminal_end_line(terminal);
    }
}

static void list_codes(struct terminal *terminal, struct arena *arena, const struct codes *codes)
{
    for (size_t i = 0; i < codes->count;) {
        const char *group = codes->groups[i], *list = NULL;
        if (i)
            terminal_end_line(terminal);
        for (; i < codes->count && codes->groups[i] == group; i++)
            list = phrase_join(arena, list, " ", codes->names[i]);
        terminal_put_line(terminal, 0, STYLE_BOLD, group);
        terminal_put_wrapped(terminal, 2, 2, NULL, list);
        terminal_end_line(terminal);
    }
}

static void explain(struct terminal *terminal, struct arena *arena, const struct codes *codes,
                    const char *word)
{
    /* It may be pasted with its brackets. */
    word += *word == '[';
    const char *code = phrase_format(arena, "%.*s", (int)strcspn(word, "]"), word);
    size_t found = 0;
    while (found < codes->count && strcmp(codes->names[found], code) != 0)
        found++;
    if (found == codes->count)
        fatal("unknown code '%s'; the nearest is '%s' ('gpuflight explain' lists them)", code,
              spelling_nearest(code, codes->names));
    terminal_put(terminal, 0, STYLE_BOLD, code);
    terminal_put_line(terminal, 0, NULL, phrase_format(arena, " - %s", codes->groups[found]));
    put_entry(terminal, arena, codes->entries[found] + 1);
}

int command_explain(int argc, char **argv)
{
    struct options options;
    options_parse(&options, &usage, argc, argv);
    if (options.operand_count > 1)
        fatal("explain takes one code at a time; leave out '%s'", options.operands[1]);
    struct arena *arena = arena_new();
    struct codes codes = codes_of(arena, lines_of_page(arena));
    struct terminal terminal = terminal_of(stdout);
    terminal.width = smaller_of(terminal.width, WIDEST);
    if (options.operand_count)
        explain(&terminal, arena, &codes, options.operands[0]);
    else
        list_codes(&terminal, arena, &codes);
    files_flush_stdout();
    arena_free(arena);
    options_clear(&options);
    return 0;
}
