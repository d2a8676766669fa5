#include "util/arena.h"

#include "util/memory.h"

#include <obstack.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct arena {
    struct obstack stack;
};

static void *allocate_chunk(long size)
{
    return must_realloc(NULL, 1, (size_t)size);
}

#define obstack_chunk_alloc allocate_chunk
#define obstack_chunk_free free

/* The macros of obstack.h align an address by adding it to a null pointer. */
#define USES_OBSTACK __attribute__((no_sanitize("pointer-overflow")))

struct arena *arena_new(void)
{
    struct arena *arena = must_calloc(1, sizeof *arena);
    obstack_begin(&arena->stack, 64 * 1024);
    return arena;
}

void arena_free(struct arena *arena)
{
    obstack_free(&arena->stack, NULL);
    free(arena);
}

size_t arena_size(struct arena *arena)
{
    return (size_t)obstack_memory_used(&arena->stack);
}

USES_OBSTACK void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    /* An obstack counts in ints. */
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > INT32_MAX / 2)
        fatal("the report is too large to hold; mark fewer distinct regions");
    return memset(obstack_alloc(&arena->stack, (int)bytes), 0, bytes);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text) + 1, 1) : NULL;
}

USES_OBSTACK const char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    obstack_vprintf(&arena->stack, format, arguments);
    obstack_1grow(&arena->stack, '\0');
    return obstack_finish(&arena->stack);
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(struct arena *arena, void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return array;
    void *larger = arena_alloc(arena, count ? count * 2 : 1, size);
    return count ? memcpy(larger, array, count * size) : larger;
}
