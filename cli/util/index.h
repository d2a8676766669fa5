/* Numbers distinct keys in order of first appearance. A key is built from several parts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as {0}. */
struct index {
    struct index_entry *entries;
    size_t count;
    bool was_new; /* the key that was added last */
    void *values; /* by number, if index_value() added all keys */
    char *key;    /* being built */
    size_t key_size, key_capacity;
};

void index_clear(struct index *index);
#define AUTO_INDEX __attribute__((cleanup(index_clear)))

/* Each adds a part to the key. NULL differs from "". */
void index_key_text(struct index *index, const char *text);
void index_key_number(struct index *index, uint64_t number);

/* Each ends the key and gives its number. A new key gets the next number, or is NOT_INDEXED. */
#define NOT_INDEXED SIZE_MAX
size_t index_add(struct index *index);
size_t index_find(struct index *index);
/* These add a last part first. */
size_t index_add_number(struct index *index, uint64_t number);
size_t index_find_number(struct index *index, uint64_t number);

/* Ends the key and gives its value, which starts as `size` zeros, and moves when a key is added. */
void *index_value(struct index *index, size_t size);

/* For values of a `type` that starts with its key: a variable with no padding. The first adds one
 * that is all zeros but for the key, unless it is there; the second then gives NULL. */
#define INDEX_GET(index, type, key) ((type *)index_get(index, &(key), sizeof(key), sizeof(type)))
#define INDEX_FIND(index, type, key) ((type *)index_at(index, &(key), sizeof(key), sizeof(type)))
void *index_get(struct index *index, const void *key, size_t key_size, size_t size);
void *index_at(const struct index *index, const void *key, size_t key_size, size_t size);

/* For keys that are one text. */
size_t index_add_text(struct index *index, const char *text);
size_t index_find_text(const struct index *index, const char *text);
