#include "words/codes.h"

#include "util/text.h"
#include "words/phrases.h"

extern const unsigned char codes_page[];

/* An entry's heading holds its codes, each between backticks. */
struct codes codes_read(struct arena *arena)
{
    struct codes codes = {0};
    size_t names = 0;
    const char *group = "";
    for (const char *line = (const char *)codes_page, *end; (end = strchr(line, '\n'));
         line = end + 1) {
        if (starts_with(line, "## "))
            group = arena_format(arena, "%.*s", (int)(end - line - 3), line + 3);
        for (const char *at = line;
             starts_with(line, "### ") && (at = memchr(at, '`', end - at));) {
            int length = (int)strcspn(++at, "`\n");
            *ARENA_APPEND(arena, codes.names, names) = arena_format(arena, "%.*s", length, at);
            *ARENA_APPEND(arena, codes.entries, codes.count) = (struct code_entry){group, end + 1};
            at += length + (at[length] == '`');
        }
    }
    *ARENA_APPEND(arena, codes.names, names) = NULL;
    return codes;
}

const struct code_entry *codes_find(const struct codes *codes, const char *name)
{
    for (size_t i = 0; i < codes->count; i++)
        if (strcmp(codes->names[i], name) == 0)
            return &codes->entries[i];
    return NULL;
}
