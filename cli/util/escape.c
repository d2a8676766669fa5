#include "util/escape.h"

#include "protocol/utf8.h"
#include "util/array.h"
#include "util/text.h"

#include <stdint.h>

struct range {
    uint32_t first, last;
};

static bool within(uint32_t code, const struct range *ranges, size_t count)
{
    for (size_t i = 0; i < count && ranges[i].first <= code; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

static bool is_printable(struct character character)
{
    /* Controls, direction marks and overrides, line separators, and what XML forbids. */
    static const struct range unprintable[] = {
        {0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},   {0x200b, 0x200b}, {0x200e, 0x200f},
        {0x2028, 0x202e}, {0x2060, 0x2069}, {0xfeff, 0xfeff}, {0xfffe, 0xffff}};
    return character.valid && !within(character.code, unprintable, COUNT_OF(unprintable));
}

/* Not wcwidth(), which knows only ASCII in the C locale that CI jobs often have. */
static size_t columns_of(struct character character)
{
    static const struct range combining[] = {{0x300, 0x36f}, {0x200c, 0x200d}, {0xfe00, 0xfe0f}};
    static const struct range wide[] = {{0x1100, 0x115f},   {0x2e80, 0xa4cf},  {0xac00, 0xd7a3},
                                        {0xf900, 0xfaff},   {0xff01, 0xff60},  {0xffe0, 0xffe6},
                                        {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
    if (!is_printable(character))
        return character.size == 1 ? strlen("\\xNN") : strlen("\\uNNNN");
    if (within(character.code, combining, COUNT_OF(combining)))
        return 0;
    return within(character.code, wide, COUNT_OF(wide)) ? 2 : 1;
}

/* What a format does with ASCII characters. */
struct format {
    const char *backslashed;
    struct {
        const char *at, *becomes; /* where the text starts with `at`, its first character */
    } changes[6];
};

static void put_ascii(FILE *out, const char *at, const struct format *format)
{
    for (size_t i = 0; format->changes[i].at; i++) {
        if (*at == *format->changes[i].at && starts_with(at, format->changes[i].at)) {
            fputs(format->changes[i].becomes, out);
            return;
        }
    }
    if (format->backslashed && strchr(format->backslashed, *at))
        fputc('\\', out);
    fputc(*at, out);
}

static void write_printable(FILE *out, const char *text, const struct format *format)
{
    for (struct character character; *text; text += character.size) {
        character = utf8_decode(text);
        if (!is_printable(character)) {
            put_ascii(out, "\\", format);
            fprintf(out, character.size == 1 ? "x%02x" : "u%04x", character.code);
        } else if (character.size == 1) {
            put_ascii(out, text, format);
        } else {
            fwrite(text, 1, character.size, out);
        }
    }
}

void escape_terminal(FILE *out, const char *text)
{
    /* GitHub Actions and Azure Pipelines obey these anywhere in a line. */
    static const struct format terminal = {.changes = {{"##[", "\\x23"}, {"##vso[", "\\x23"}}};
    /* A line whose first word starts with "::" is a workflow command. */
    size_t blanks = strspn(text, " ");
    if (starts_with(text + blanks, "::")) {
        fprintf(out, "%*s\\x3a", (int)blanks, "");
        text += blanks + 1;
    }
    write_printable(out, text, &terminal);
}

void escape_markup(FILE *out, const char *text)
{
    static const struct format markup = {
        .changes = {{"<", "&lt;"}, {">", "&gt;"}, {"&", "&amp;"}, {"\"", "&#34;"}, {"'", "&#39;"}}};
    write_printable(out, text, &markup);
}

void escape_markdown(FILE *out, const char *text)
{
    /* GitHub links addresses and mentions after it has undone escapes; a comment splits them. */
    static const struct format markdown = {
        "\\`*_[]<>&|~#$!", {{"@", "@<!---->"}, {"://", ":<!---->"}, {"www.", "w<!---->"}}};
    /* At the start of a block these would open a list, a rule or indented code. */
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789");
    if (text[digits] && strchr(digits ? ".)" : "-+=", text[digits])) {
        fprintf(out, "%.*s\\", (int)digits, text);
        text += digits;
    }
    write_printable(out, text, &markdown);
}

static void write_code_span(FILE *out, const char *text, const struct format *format)
{
    /* The fence is longer than any run of backticks inside. */
    int longest = 0, run = 0;
    const char *ticks = "";
    for (const char *at = text; *at; at++) {
        run = *at == '`' ? run + 1 : 0;
        if (run > longest)
            ticks = at - longest++;
    }
    const char *padding = longest || !*text ? " " : "";
    fprintf(out, "`%.*s%s", longest, ticks, padding);
    write_printable(out, text, format);
    fprintf(out, "%s%.*s`", padding, longest, ticks);
}

void escape_markdown_code(FILE *out, const char *text)
{
    write_code_span(out, text, &(struct format){0});
}

void escape_markdown_cell_code(FILE *out, const char *text)
{
    /* Parsers disagree on whether two backslashes and a bar end the cell. */
    write_code_span(out, text, &(struct format){"|", {{"\\|", "\\x5c"}}});
}

void escape_command_message(FILE *out, const char *text)
{
    write_printable(out, text, &(struct format){.changes = {{"%", "%25"}}});
}

void escape_command_property(FILE *out, const char *text)
{
    static const struct format property = {.changes = {{"%", "%25"}, {":", "%3A"}, {",", "%2C"}}};
    write_printable(out, text, &property);
}

void escape_between(FILE *out, void (*escape)(FILE *, const char *), const char *before,
                    const char *text, const char *after)
{
    if (!text)
        return;
    fputs(before, out);
    escape(out, text);
    fputs(after, out);
}

size_t escape_width(const char *text)
{
    size_t width = 0;
    for (struct character character; *text; text += character.size) {
        character = utf8_decode(text);
        width += columns_of(character);
    }
    return width;
}

size_t escape_fit(const char *text, size_t columns)
{
    /* Combining marks take no column, so bytes need a bound of their own. */
    size_t size = 0, width = 0;
    while (text[size] && size / 8 < columns) {
        struct character character = utf8_decode(text + size);
        width += columns_of(character);
        if (width > columns)
            break;
        size += character.size;
    }
    return size;
}
