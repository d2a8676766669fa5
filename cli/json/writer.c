#include "json/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void new_line(struct json_writer *writer)
{
    putc_unlocked('\n', writer->out);
    for (int i = 0; i < writer->depth; i++)
        fputs_unlocked("  ", writer->out);
}

static void begin_item(struct json_writer *writer)
{
    if (!writer->after_key && writer->depth > 0) {
        if (writer->has_items)
            fputs_unlocked(writer->one_line_depth ? ", " : ",", writer->out);
        if (!writer->one_line_depth)
            new_line(writer);
    }
    writer->after_key = false;
    writer->has_items = true;
}

void json_write_open(struct json_writer *writer, char bracket, bool one_line)
{
    begin_item(writer);
    putc_unlocked(bracket, writer->out);
    writer->depth++;
    writer->has_items = false;
    if (one_line && !writer->one_line_depth)
        writer->one_line_depth = writer->depth;
}

void json_write_close(struct json_writer *writer, char bracket)
{
    writer->depth--;
    if (writer->has_items && !writer->one_line_depth)
        new_line(writer);
    if (writer->one_line_depth > writer->depth)
        writer->one_line_depth = 0;
    putc_unlocked(bracket, writer->out);
    writer->has_items = true;
    if (writer->depth == 0)
        putc_unlocked('\n', writer->out);
}

void json_write_key(struct json_writer *writer, const char *key)
{
    json_write_text(writer, key);
    fputs_unlocked(": ", writer->out);
    writer->after_key = true;
}

unsigned char json_escaped_byte(const char *text)
{
    if (strncmp(text, "\\x", 2) != 0 || !text[2] || !text[3])
        return 0;
    char digits[] = {text[2], text[3], '\0'};
    if (strspn(digits, "0123456789abcdef") != 2)
        return 0;
    unsigned char byte = (unsigned char)strtoul(digits, NULL, 16);
    return byte >= 0x80 || byte == '\\' ? byte : 0;
}

/* The length of the UTF-8 sequence that starts with a byte over 0x7f, or 0 when it is invalid. */
static size_t sequence_length(const unsigned char *at)
{
    size_t length = at[0] < 0xc2 ? 0 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : at[0] < 0xf5 ? 4 : 0;
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
    bool no_character = (at[0] == 0xed && at[1] > 0x9f) || (at[0] == 0xf4 && at[1] > 0x8f);
    return overlong || no_character ? 0 : length;
}

/* Gives the number of bytes that it took. */
static size_t write_character(FILE *out, const unsigned char *at)
{
    size_t length = *at < 0x80 ? 1 : sequence_length(at);
    if (length == 0 || (*at == '\\' && json_escaped_byte((const char *)at))) {
        fprintf(out, "\\\\x%02x", *at);
        return 1;
    }
    if (*at == '"' || *at == '\\' || *at == '\n') {
        putc_unlocked('\\', out);
        putc_unlocked(*at == '\n' ? 'n' : *at, out);
    } else if (*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0)) {
        /* DEL and the C1 controls too, as the file may be shown on a terminal. */
        fprintf(out, "\\u%04x", at[length - 1]);
    } else {
        for (size_t i = 0; i < length; i++)
            putc_unlocked(at[i], out);
    }
    return length;
}

void json_write_text(struct json_writer *writer, const char *text)
{
    if (!text) {
        json_write_word(writer, "null");
        return;
    }
    begin_item(writer);
    putc_unlocked('"', writer->out);
    for (const unsigned char *at = (const unsigned char *)text; *at;)
        at += write_character(writer->out, at);
    putc_unlocked('"', writer->out);
}

void json_write_number(struct json_writer *writer, uint64_t number)
{
    begin_item(writer);
    /* jansson, like most readers, holds no larger integer. */
    fprintf(writer->out, "%" PRIu64, number > INT64_MAX ? INT64_MAX : number);
}

void json_write_word(struct json_writer *writer, const char *word)
{
    begin_item(writer);
    fputs_unlocked(word, writer->out);
}
