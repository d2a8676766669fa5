/* Encodes characters without the locale, which belongs to the program. */
#ifndef GPUFLIGHT_UTF8_H
#define GPUFLIGHT_UTF8_H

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

#endif
