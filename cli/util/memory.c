#include "util/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory)
        fatal("out of memory; free some, or raise the limit (ulimit -v)");
    return memory;
}

void *must_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *must_realloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *must_strdup(const char *text)
{
    return checked(strdup(text));
}

char *must_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

FILE *must_open_memstream(char **text, size_t *size)
{
    return checked(open_memstream(text, size));
}

void *memory_grow(void *array, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        array = must_realloc(array, count ? count * 2 : 1, size);
    memset((char *)array + count * size, 0, size);
    return array;
}
