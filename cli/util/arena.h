/* Memory that is handed out in pieces and freed all at once. */
#pragma once

#include "util/fatal.h"

#include <stdarg.h>
#include <stddef.h>

struct arena;

struct arena *arena_new(void);
void arena_free(struct arena *arena);
size_t arena_size(struct arena *arena);

/* Zeroed. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *items,
                                                  size_t count, size_t size);
/* NULL for NULL. */
char *arena_strdup(struct arena *arena, const char *text);
const char *arena_vformat(struct arena *arena, const char *format, va_list arguments);
const char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* As APPEND in util/memory.h, for an array in the arena. */
#define ARENA_APPEND(arena, array, count)                                                          \
    ((array) = arena_grow((arena), (array), (count), sizeof *(array)), &(array)[(count)++])
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, void *array, size_t count,
                                                  size_t size);
