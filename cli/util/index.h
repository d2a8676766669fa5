/* Numbers distinct keys in order of first appearance. A key is built from several parts. */
#ifndef GPUFLIGHT_INDEX_H
#define GPUFLIGHT_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as {0}. */
struct index {
    struct index_entry *entries;
    size_t count;
    char *key; /* being built */
    size_t key_size, key_capacity;
};

void index_clear(struct index *index);

/* Each adds a part to the key. NULL differs from "". */
void index_key_text(struct index *index, const char *text);
void index_key_number(struct index *index, uint64_t number);

/* Each ends the key and gives its number. A new key gets the next number, or is NOT_INDEXED. */
#define NOT_INDEXED SIZE_MAX
size_t index_add(struct index *index);
size_t index_find(struct index *index);

/* For keys that are one text. */
size_t index_add_text(struct index *index, const char *text);
size_t index_find_text(const struct index *index, const char *text);

#endif
