#include "util/index.h"

#include "util/hash.h"

#include <string.h>

struct index_entry {
    UT_hash_handle hh;
    size_t number;
    char key[];
};

void index_clear(struct index *index)
{
    HASH_RELEASE(index->entries, free);
    free(index->key);
    free(index->values);
    *index = (struct index){0};
}

static void append(struct index *index, const void *bytes, size_t size)
{
    if (index->key_size + size > index->key_capacity) {
        index->key_capacity = 2 * (index->key_size + size);
        index->key = must_realloc(index->key, index->key_capacity, 1);
    }
    memcpy(index->key + index->key_size, bytes, size);
    index->key_size += size;
}

void index_key_text(struct index *index, const char *text)
{
    append(index, text ? "+" : "-", 1);
    if (text)
        append(index, text, strlen(text) + 1);
}

void index_key_number(struct index *index, uint64_t number)
{
    append(index, &number, sizeof number);
}

static size_t find(const struct index *index, const char *key, size_t size)
{
    struct index_entry *entry;
    HASH_FIND(hh, index->entries, key, size, entry);
    return entry ? entry->number : NOT_INDEXED;
}

static size_t add(struct index *index, const char *key, size_t size)
{
    size_t number = find(index, key, size);
    index->was_new = number == NOT_INDEXED;
    if (!index->was_new)
        return number;
    struct index_entry *entry = must_calloc(1, sizeof *entry + size);
    memcpy(entry->key, key, size);
    entry->number = index->count++;
    HASH_ADD_KEYPTR(hh, index->entries, entry->key, size, entry);
    return entry->number;
}

size_t index_add(struct index *index)
{
    size_t number = add(index, index->key, index->key_size);
    index->key_size = 0;
    return number;
}

size_t index_find(struct index *index)
{
    size_t number = find(index, index->key, index->key_size);
    index->key_size = 0;
    return number;
}

size_t index_add_number(struct index *index, uint64_t number)
{
    index_key_number(index, number);
    return index_add(index);
}

size_t index_find_number(struct index *index, uint64_t number)
{
    index_key_number(index, number);
    return index_find(index);
}

void *index_value(struct index *index, size_t size)
{
    size_t number = index_add(index);
    if (index->was_new)
        index->values = memory_grow(index->values, number, size);
    return (char *)index->values + number * size;
}

void *index_at(const struct index *index, const void *key, size_t key_size, size_t size)
{
    size_t number = find(index, key, key_size);
    return number == NOT_INDEXED ? NULL : (char *)index->values + number * size;
}

void *index_get(struct index *index, const void *key, size_t key_size, size_t size)
{
    size_t number = add(index, key, key_size);
    if (index->was_new) {
        index->values = memory_grow(index->values, number, size);
        memcpy((char *)index->values + number * size, key, key_size);
    }
    return (char *)index->values + number * size;
}

size_t index_add_text(struct index *index, const char *text)
{
    return add(index, text, strlen(text));
}

size_t index_find_text(const struct index *index, const char *text)
{
    return find(index, text, strlen(text));
}
