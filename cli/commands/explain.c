/* Prints a section of docs/codes.md, which the build embeds. */
#include "commands/commands.h"
#include "render/terminal.h"
#include "util/text.h"
#include "words/codes.h"
#include "words/phrases.h"

enum {
    /* Longer lines of prose are hard to read. */
    WIDEST = 100
};

/* Without backticks, and with "[text](cli.md)" as "text (docs/cli.md)". */
static const char *without_markup(struct arena *arena, const char *text)
{
    for (const char *middle; (middle = strstr(text, "]("));) {
        const char *start = memrchr(text, '[', (size_t)(middle - text));
        if (!start)
            break;
        text = arena_format(arena, "%.*s%.*s (docs/%s", (int)(start - text), text,
                            (int)(middle - start - 1), start + 1, middle + 2);
    }
    char *plain = arena_alloc(arena, strlen(text) + 1, 1), *end = plain;
    for (; *text; text++)
        if (*text != '`')
            *end++ = (char)(*text == '\n' ? ' ' : *text);
    return plain;
}

/* A line of code at a time, or a paragraph. */
static void put_entry(struct terminal *terminal, struct arena *arena, const char *at)
{
    bool in_code = false;
    while (*at && (in_code || (*at != '#' && !starts_with(at, "\n#")))) {
        const char *end = strchrnul(at, '\n');
        bool is_fence = starts_with(at, "```");
        while (!in_code && !is_fence && end > at && *end && end[1] && end[1] != '\n')
            end = strchrnul(end + 1, '\n');
        const char *text = arena_format(arena, "%.*s", (int)(end - at), at);
        at = end + (*end != '\0');
        in_code ^= is_fence;
        if (is_fence)
            continue;
        if (in_code && *text)
            terminal_put(terminal, 4, STYLE_CYAN, text);
        else
            terminal_put_wrapped(terminal, 0, 0, NULL, without_markup(arena, text));
        terminal_end_line(terminal);
    }
}

static void list_codes(struct terminal *terminal, struct arena *arena, const struct codes *codes)
{
    for (size_t i = 0; i < codes->count;) {
        const char *group = codes->entries[i].group, *list = NULL;
        if (i)
            terminal_end_line(terminal);
        for (; i < codes->count && codes->entries[i].group == group; i++)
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
    const char *code = arena_format(arena, "%.*s", (int)strcspn(word, "]"), word);
    const struct code_entry *entry = codes_find(codes, code);
    if (!entry)
        fatal("unknown code '%s'; the nearest is '%s' ('gpuflight explain' lists them)", code,
              spelling_nearest(code, codes->names));
    terminal_put(terminal, 0, STYLE_BOLD, code);
    terminal_put_line(terminal, 0, NULL, arena_format(arena, " - %s", entry->group));
    put_entry(terminal, arena, entry->text);
}

static int explain_or_list(struct options *options)
{
    if (options->operand_count > 1)
        fatal("explain takes one code at a time; leave out '%s'", options->operands[1]);
    struct arena *arena = options->memory;
    struct codes codes = codes_read(arena);
    struct terminal terminal = terminal_of(stdout);
    terminal.width = smaller_of(terminal.width, WIDEST);
    if (options->operand_count)
        explain(&terminal, arena, &codes, options->operands[0]);
    else
        list_codes(&terminal, arena, &codes);
    return 0;
}

const struct command command_explain = {
    .id = FOR_EXPLAIN,
    .name = "explain",
    .brief = "describe a reason or a warning by its code, and show the fix",
    .run = explain_or_list,
    .summary = "Usage: gpuflight explain [CODE]\n\n"
               "Describes a reason or a warning, and what to do about it. A report gives each\n"
               "finding's code in square brackets. With no CODE, it lists them all.\n",
    .examples = "  gpuflight explain loop\n"
                "  gpuflight explain launch-bound\n",
};
