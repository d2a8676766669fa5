/* uthash, set to end like every other allocation when memory runs out. */
#pragma once

#include "util/memory.h"

#include <stdint.h>
#include <string.h>

/* A word at a time. uthash's own takes ten times as long over a pointer, which most keys are. */
static inline unsigned hash_bytes(const void *key, size_t length)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    const unsigned char *bytes = key;
    uint64_t hash = length, word;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ word) * odd;
        hash ^= hash >> 32;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | *bytes++;
    hash = (hash ^ word) * odd;
    return (unsigned)((hash ^ hash >> 32) * odd >> 32);
}

#define HASH_FUNCTION(key, length, hash) ((hash) = hash_bytes(key, length))
#define uthash_malloc(size) must_realloc(NULL, 1, size)
#include <uthash.h>

/* Points `item` at the one whose member `key` equals `value`, which is added if it is not there. */
#define HASH_GET(table, key, value, item)                                                          \
    do {                                                                                           \
        __typeof__((item)->key) hash_key_ = (value);                                               \
        HASH_FIND(hh, table, &hash_key_, sizeof hash_key_, item);                                  \
        if (!(item)) {                                                                             \
            (item) = must_calloc(1, sizeof *(item));                                               \
            (item)->key = hash_key_;                                                               \
            HASH_ADD(hh, table, key, sizeof hash_key_, item);                                      \
        }                                                                                          \
    } while (0)

/* Empties a table, and calls `release` on each item. */
#define HASH_RELEASE(table, release)                                                               \
    do {                                                                                           \
        __typeof__(table) hash_item_ = (table);                                                    \
        HASH_CLEAR(hh, table);                                                                     \
        while (hash_item_) {                                                                       \
            __typeof__(table) hash_next_ = hash_item_->hh.next;                                    \
            release(hash_item_);                                                                   \
            hash_item_ = hash_next_;                                                               \
        }                                                                                          \
    } while (0)
