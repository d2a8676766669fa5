/* UTF-8, without the locale, which belongs to the program. */
#ifndef GPUFLIGHT_UTF8_H
#define GPUFLIGHT_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    UTF8_MAX_BYTES = 4
};

/* Returns the new end. What is no character becomes U+FFFD. */
static inline char *utf8_append(char *out, uint32_t point)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        point = 0xfffd;
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(lead[more] | point >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

struct character {
    uint32_t code; /* the byte itself when it is not valid */
    size_t size;
    bool valid;
};

static inline struct character utf8_decode(const char *text)
{
    static const uint32_t least_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    struct character single = {bytes[0], 1, bytes[0] < 0x80};
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return single;

    size_t size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return single;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < least_of_size[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return single;
    return (struct character){code, size, true};
}

#endif
