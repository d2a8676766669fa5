/* Native code is not looked into while it makes no CUDA call. But often only one line between two
 * calls calls anything. */
#include "rules/rule.h"
#include "util/text.h"

struct search {
    const struct excerpts *excerpts;
    struct site found;
    unsigned count; /* of lines that call something, or that the report does not quote */
};

static const char *text_of(const struct search *search, uint32_t line)
{
    ARRAY_EACH (const struct excerpt, excerpt, search->excerpts->items, search->excerpts->count) {
        if (line - excerpt->first_line < excerpt->line_count &&
            strcmp(excerpt->file, search->found.file) == 0)
            return excerpt->lines[line - excerpt->first_line];
    }
    return NULL;
}

static size_t indentation(const char *text)
{
    return strspn(text, " \t");
}

/* The lines after `from` and before `end`, for as long as they are indented by `least` or more. */
static void search_lines(struct search *search, uint32_t from, uint32_t end, size_t least)
{
    for (uint32_t line = from + 1; line < end && search->count < 2; line++) {
        const char *text = text_of(search, line), *code = text ? text + indentation(text) : NULL;
        if (!text)
            search->count += 2;
        else if (*code && indentation(text) < least)
            return;
        else if (strchr(code, '(') && !starts_with(code, "for") && !starts_with(code, "//")) {
            search->found.line = line;
            search->found.source = code;
            search->count++;
        }
    }
}

const struct site *line_between(struct report *report, const struct site *before,
                                const struct site *after, const struct site *loop)
{
    if (!before || !after || !before->file || !after->file ||
        strcmp(before->file, after->file) != 0)
        return NULL;
    struct search search = {&report->excerpts,
                            .found = {SITE_SOURCE, before->file, .function = before->function}};
    const char *heading = loop ? text_of(&search, loop->line) : NULL;
    if (heading) {
        search_lines(&search, before->line, UINT32_MAX, indentation(heading) + 1);
        search_lines(&search, loop->line, after->line, 0);
    } else if (!loop) {
        search_lines(&search, before->line, after->line, 0);
    }
    return search.count == 1 ? site_intern(&report->places, &search.found) : NULL;
}
