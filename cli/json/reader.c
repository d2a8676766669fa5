#include "json/reader.h"

#include "protocol/utf8.h"
#include "util/memory.h"
#include "json/writer.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

void json_read_fail(struct json_reader *reader, const char *format, ...)
{
    if (reader->error)
        return;
    size_t line = 1, column = 1;
    for (const char *at = reader->start; at < reader->token; at++) {
        if (*at == '\n' || (*at == '\r' && (at + 1 == reader->end || at[1] != '\n'))) {
            line++;
            column = 1;
        } else if ((*at & 0xc0) != 0x80) {
            column++;
        }
    }
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    reader->error = must_format("line %zu, column %zu: %s", line, column, cause);
}

static uint32_t unit_at(const unsigned char *at, bool big_endian)
{
    return (uint32_t)at[!big_endian] << 8 | at[big_endian];
}

/* Not iconv: its UTF-16 is a module that slim containers and static builds lack. A lone surrogate
 * comes out as invalid UTF-8, which jansson then refuses in its place. */
static void convert_utf16(struct json_reader *reader, bool big_endian)
{
    const unsigned char *in = (const unsigned char *)reader->start;
    size_t size = (size_t)(reader->end - reader->start);
    char *out = reader->converted = must_calloc(size + 1, 2);
    for (size_t i = 0; i + 1 < size; i += 2) {
        uint32_t code = unit_at(in + i, big_endian);
        uint32_t next = i + 3 < size ? unit_at(in + i + 2, big_endian) : 0;
        if ((code & ~0x3ffU) == 0xd800 && (next & ~0x3ffU) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            i += 2;
        }
        if ((code & ~0x7ffU) == 0xd800)
            *out++ = '\xff';
        else
            out = utf8_append(out, code);
    }
    reader->start = reader->converted;
    reader->end = out;
}

static bool starts_with(const char *at, const char *end, const char *prefix, size_t length)
{
    return (size_t)(end - at) >= length && memcmp(at, prefix, length) == 0;
}

void json_read_begin(struct json_reader *reader, const char *text, size_t size,
                     struct arena *memory)
{
    *reader = (struct json_reader){.start = text, .end = text + size, .memory = memory};
    if (size >= 2 && (!text[0] || starts_with(text, reader->end, "\xfe\xff", 2)))
        convert_utf16(reader, true);
    else if (size >= 2 && (!text[1] || starts_with(text, reader->end, "\xff\xfe", 2)))
        convert_utf16(reader, false);
    while (starts_with(reader->start, reader->end, "\xef\xbb\xbf", 3))
        reader->start += 3;
    reader->at = reader->token = reader->start;
    if (!json_read_peek(reader)) {
        if (reader->at == reader->end)
            json_read_fail(reader, "the file is empty");
        else
            json_read_fail(reader, "this is not text in UTF-8 or UTF-16; save it as UTF-8");
    }
}

char json_read_peek(struct json_reader *reader)
{
    if (reader->error)
        return 0;
    const char *at = reader->at;
    while (at < reader->end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    reader->at = reader->token = at;
    if (at == reader->end)
        return 0;
    return *at;
}

char *json_read_end(struct json_reader *reader)
{
    json_read_peek(reader);
    if (reader->at != reader->end)
        json_read_fail(reader, "more text follows the closing brace; remove it");
    free(reader->converted);
    free(reader->key_buffer);
    return reader->error;
}

/* Names the slips that people make when they edit JSON, and otherwise says what belongs here. */
static void fail_expecting(struct json_reader *reader, const char *expected)
{
    static const struct {
        const char *text, *cause;
    } slips[] = {
        {"/", "JSON has no comments; put the text in a \"reason\""},
        {"#", "JSON has no comments; put the text in a \"reason\""},
        {"'", "JSON needs double quotes"},
        {"\xe2\x80\x9c", "these are curly quotes; JSON needs straight ones"},
        {"\xc2\xa0", "this is a no-break space; use a plain one"},
        {"<<<<<<<", "this is a merge conflict; resolve it"},
    };
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (starts_with(reader->token, reader->end, slips[i].text, strlen(slips[i].text)))
            json_read_fail(reader, "%s", slips[i].cause);
    if (reader->token == reader->end)
        json_read_fail(reader, "the file ends too early; expected %s", expected);
    json_read_fail(reader, "expected %s", expected);
}

static void fail_value(struct json_reader *reader, const char *expected)
{
    AUTO_FREE char *phrase = reader->key ? must_format("%s for \"%.200s\"", expected, reader->key)
                                         : must_strdup(expected);
    fail_expecting(reader, phrase);
}

static bool take(struct json_reader *reader, char wanted)
{
    if (json_read_peek(reader) != wanted)
        return false;
    reader->at++;
    return true;
}

void json_read_open(struct json_reader *reader, char bracket)
{
    if (!take(reader, bracket))
        fail_value(reader, bracket == '{' ? "an object in braces" : "a list in square brackets");
    else if (++reader->depth > JSON_MAX_DEPTH)
        json_read_fail(reader, "nested more than %d levels deep", JSON_MAX_DEPTH);
    reader->has_items = false;
}

static bool next_member(struct json_reader *reader, char closer)
{
    if (take(reader, closer)) {
        reader->depth--;
        reader->has_items = true;
        return false;
    }
    if (reader->has_items) {
        const char *comma = reader->at;
        if (!take(reader, ',')) {
            fail_expecting(reader, closer == '}' ? "a comma or '}'" : "a comma or ']'");
        } else if (json_read_peek(reader) == closer) {
            reader->token = comma;
            json_read_fail(reader, "JSON allows no comma before '%c'; remove it", closer);
        }
    }
    reader->has_items = true;
    return !reader->error;
}

bool json_read_item(struct json_reader *reader)
{
    return next_member(reader, ']');
}

/* The next value if it starts with one of `first`, and is valid; otherwise NULL. */
static json_t *decode(struct json_reader *reader, const char *first)
{
    char next = json_read_peek(reader);
    if (!next || !strchr(first, next))
        return NULL;
    json_error_t error;
    json_t *value = json_loadb(reader->at, (size_t)(reader->end - reader->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    if (value)
        reader->at += error.position;
    else if (json_error_code(&error) == json_error_invalid_utf8)
        json_read_fail(reader, "this text is not UTF-8; save the file as UTF-8");
    else if (json_error_code(&error) == json_error_null_character)
        json_read_fail(reader, "text cannot hold \\u0000");
    else if (json_error_code(&error) == json_error_numeric_overflow)
        json_read_fail(reader, "this number is too large");
    else if (next == '"')
        json_read_fail(reader, "%s", error.text);
    return value;
}

/* Most of a report is keys and small numbers, and a call to jansson costs far more than they do. */
static char *take_plain_text(struct json_reader *reader)
{
    if (json_read_peek(reader) != '"')
        return NULL;
    const char *first = reader->at + 1, *at = first;
    while (at < reader->end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    if (at == reader->end || *at != '"')
        return NULL;
    reader->at = at + 1;
    return memcpy(must_calloc((size_t)(at - first) + 1, 1), first, (size_t)(at - first));
}

static bool take_plain_number(struct json_reader *reader, uint64_t highest, uint64_t *number)
{
    char first = json_read_peek(reader);
    const char *at = reader->at;
    if (first < '0' || first > '9')
        return false;
    for (*number = 0; at < reader->end && *at >= '0' && *at <= '9' && *number < UINT32_MAX; at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    if (at == reader->end || !strchr(",]}\n", *at) || (first == '0' && at > reader->at + 1) ||
        *number > highest)
        return false;
    reader->at = at;
    return true;
}

/* The caller frees it. */
static char *decode_text(struct json_reader *reader)
{
    char *plain = take_plain_text(reader);
    if (plain)
        return plain;
    json_t *value = decode(reader, "\"");
    if (!value)
        return NULL;
    char *text = must_strdup(json_string_value(value));
    json_decref(value);
    char *out = text;
    for (const char *in = text; *in;) {
        unsigned char byte = *in == '\\' ? json_escaped_byte(in) : 0;
        *out++ = (char)(byte ? byte : *in);
        in += byte ? 4 : 1;
    }
    *out = '\0';
    return text;
}

const char *json_read_key(struct json_reader *reader)
{
    if (!next_member(reader, '}'))
        return NULL;
    free(reader->key_buffer);
    reader->key = reader->key_buffer = decode_text(reader);
    const char *start = reader->token;
    if (!reader->key)
        fail_expecting(reader, "a key in double quotes");
    else if (!take(reader, ':'))
        fail_expecting(reader, "a colon after the key");
    reader->token = start;
    return reader->error ? NULL : reader->key;
}

const char *json_read_text(struct json_reader *reader)
{
    AUTO_FREE char *text = decode_text(reader);
    if (!text)
        fail_value(reader, "text in double quotes");
    return text ? arena_strdup(reader->memory, text) : "";
}

bool json_read_null(struct json_reader *reader)
{
    /* Decoding gives a constant here and for booleans, so there is nothing to free. */
    return decode(reader, "n") != NULL;
}

bool json_read_bool(struct json_reader *reader)
{
    const json_t *value = decode(reader, "tf");
    if (!value)
        fail_value(reader, "true or false");
    return json_is_true(value);
}

uint64_t json_read_number(struct json_reader *reader, uint64_t highest)
{
    uint64_t plain;
    if (take_plain_number(reader, highest, &plain))
        return plain;
    json_t *value = decode(reader, "-0123456789");
    double real = value ? json_number_value(value) : 0;
    int64_t number = -1;
    if (json_is_integer(value))
        number = json_integer_value(value);
    else if (value && real >= 0 && real < 0x1p53 && real == (double)(int64_t)real)
        number = (int64_t)real; /* 4.0, as some tools write 4 */
    json_decref(value);

    if (real < 0)
        json_read_fail(reader, "\"%.200s\" cannot be negative; give 0 or more", reader->key);
    else if (number < 0)
        fail_value(reader, starts_with(reader->token, reader->end, "\"", 1)
                               ? "a number without quotes"
                               : "a whole number");
    else if ((uint64_t)number > highest)
        json_read_fail(reader, "\"%.200s\" cannot be more than %" PRIu64, reader->key, highest);
    return reader->error ? 0 : (uint64_t)number;
}

/* NOLINTNEXTLINE(misc-no-recursion): JSON_MAX_DEPTH bounds it. */
void json_read_skip(struct json_reader *reader)
{
    char first = json_read_peek(reader);
    if (first == '{' || first == '[') {
        json_read_open(reader, first);
        while (first == '{' ? json_read_key(reader) != NULL : json_read_item(reader))
            json_read_skip(reader);
        return;
    }
    json_t *value = decode(reader, "\"-0123456789tfn");
    if (!value)
        fail_value(reader, "a value");
    json_decref(value);
}
