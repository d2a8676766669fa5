#include "stacks/cpython.h"

#include "core/shim.h"
#include "loader/loader.h"
#include "protocol/utf8.h"

#include <stdlib.h>

/* Taken from each version's headers with offsetof. */
static const struct cpython_layout layouts[] = {
    /* minor, thread, frame,       code,                      str */
    {10, 24, 0, 24, 32, 96, 0, 104, 112, 40, 120, 0, 0, 48, 72},
    {11, 56, 8, 48, 32, 56, 69, 112, 120, 72, 136, 0, 184, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 112, 120, 68, 136, 92, 192, 40, 56},
    {13, 72, 0, 8, 0, 56, 70, 112, 120, 68, 136, 92, 200, 40, 56},
    {14, 72, 0, 8, 0, 56, 74, 112, 120, 68, 136, 92, 208, 40, 56},
};

enum {
    OBJECT_LENGTH = 16,
    BYTES_CONTENT = 32,
    STRING_STATE = 32
};

static const struct cpython_layout *find_layout(void)
{
    typedef const char *get_version_function(void);
    get_version_function *get_version =
        (get_version_function *)loader_lookup(RTLD_DEFAULT, "Py_GetVersion", NULL);
    /* Debug builds can have larger object headers. */
    if (!get_version || loader_lookup(RTLD_DEFAULT, "_Py_NegativeRefcount", NULL))
        return NULL;
    const char *version = get_version();
    if (strncmp(version, "3.", 2) != 0 || strstr(version, "free-threading"))
        return NULL;
    char *end;
    unsigned long minor = strtoul(version + 2, &end, 10);
    /* Alphas, betas and release candidates have letters after the patch number. */
    end += strspn(end, ".0123456789");
    if (*end != ' ' && *end != '+')
        return NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].minor == minor)
            return &layouts[i];
    }
    return NULL;
}

const struct cpython *cpython_find(void)
{
    /* Each thread has its own, so that nothing needs a lock. */
    static THREAD_LOCAL struct cpython python;
    python.layout = find_layout();
    if (!python.layout)
        return NULL;
    python.this_thread_state =
        (const char *(*)(void))loader_lookup(RTLD_DEFAULT, "PyGILState_GetThisThreadState", NULL);
    python.code_type = loader_lookup(RTLD_DEFAULT, "PyCode_Type", NULL);
    return python.this_thread_state && python.code_type ? &python : NULL;
}

static size_t length_of(const char *object)
{
    return (size_t)cpython_field(object, OBJECT_LENGTH);
}

static int32_t first_line_of(const struct cpython_layout *layout, const char *code)
{
    int32_t line;
    memcpy(&line, code + layout->code_first_line, sizeof line);
    return line;
}

struct characters {
    const char *start;
    size_t count, width;
};

static struct characters characters_of(const struct cpython_layout *layout, const char *string)
{
    unsigned state = (uint8_t)string[STRING_STATE];
    bool compact = state & 0x20, ascii = state & 0x40;
    if (!compact)
        return (struct characters){"?", 1, 1};
    return (struct characters){string + (ascii ? layout->ascii_text : layout->compact_text),
                               length_of(string), state >> 2 & 7};
}

size_t cpython_text(const struct cpython_layout *layout, const char *string, char *room,
                    size_t size)
{
    struct characters text = characters_of(layout, string);
    char *out = room;
    for (size_t i = 0; i < text.count && out + UTF8_MAX_BYTES < room + size; i++) {
        uint32_t point = 0;
        memcpy(&point, text.start + i * text.width, text.width);
        /* Python keeps the bytes of a path that are not UTF-8 as these surrogates. */
        if (point >= 0xdc80 && point <= 0xdcff)
            *out++ = (char)point;
        else
            out = utf8_append(out, point);
    }
    *out = '\0';
    return (size_t)(out - room);
}

static struct key extend_by_string(struct key key, const struct cpython_layout *layout,
                                   const char *string)
{
    struct characters text = characters_of(layout, string);
    return key_extend(key, text.start, text.count * text.width);
}

uint32_t cpython_hash_code(const struct cpython_layout *layout, const char *code, bool with_lines)
{
    struct key key =
        extend_by_string((struct key){0}, layout, cpython_field(code, layout->code_file));
    if (with_lines) {
        /* Enough to tell code apart; the table of a whole module would take long. */
        enum {
            MAX_TABLE_BYTES = 256
        };
        const char *table = cpython_field(code, layout->code_line_table);
        size_t length = length_of(table);
        key = extend_by_string(key, layout, cpython_field(code, layout->code_name));
        key.low += (uint64_t)first_line_of(layout, code) << 32 | length;
        key = key_extend(key, table + BYTES_CONTENT,
                         length < MAX_TABLE_BYTES ? length : MAX_TABLE_BYTES);
    }
    return (uint32_t)key.low;
}

/* 3.10: pairs of a byte count and a signed step in lines. */
static int32_t line_from_pairs(const uint8_t *at, const uint8_t *end, int32_t line,
                               int32_t instruction)
{
    enum {
        NO_LINE = -128
    };
    for (int32_t covered = 0; at + 1 < end; at += 2) {
        int step = at[1] < 128 ? at[1] : at[1] - 256;
        line += step == NO_LINE ? 0 : step;
        covered += at[0];
        if (covered > instruction * 2)
            return step == NO_LINE ? 0 : line;
    }
    return 0;
}

static int32_t signed_varint(const uint8_t *at, const uint8_t *end)
{
    uint32_t value = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint32_t)(*at & 0x3f) << shift;
        if (!(*at++ & 0x40))
            break;
    }
    return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* 3.11 on: only the first byte of an entry has its top bit set; it holds a form and a length. */
static int32_t line_from_locations(const uint8_t *at, const uint8_t *end, int32_t line,
                                   int32_t instruction)
{
    enum {
        FORM_SAME_LINE = 10, /* 11 and 12 are one and two lines on */
        FORM_NO_COLUMNS = 13,
        FORM_NO_LINE = 15
    };
    for (int32_t covered = 0; at < end; at++) {
        if (!(*at & 0x80))
            continue;
        int form = *at >> 3 & 15;
        if (form >= FORM_NO_COLUMNS && form != FORM_NO_LINE)
            line += signed_varint(at + 1, end);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        covered += (*at & 7) + 1;
        if (covered > instruction)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t cpython_line(const struct cpython_layout *layout, const char *code, int32_t instruction)
{
    const char *table = cpython_field(code, layout->code_line_table);
    const uint8_t *start = (const uint8_t *)table + BYTES_CONTENT;
    int32_t line = first_line_of(layout, code);
    if (instruction >= 0)
        line = (layout->minor == 10 ? line_from_pairs : line_from_locations)(
            start, start + length_of(table), line, instruction);
    return line > 0 ? (uint32_t)line : 0;
}
