/* Reads how far the iterator of a `for` loop has come, and what it draws on. */
#ifndef GPUFLIGHT_ITERATORS_H
#define GPUFLIGHT_ITERATORS_H

#include "stacks/bookmark.h"
#include "stacks/python_code.h"

/* No part of it is an address, so the allocator has no say in what is a turn. */
struct progress {
    bool exact;        /* each item changes it, and nothing else does */
    uint32_t stage;    /* of a generator: grows from each of its loops to the next */
    uint64_t identity; /* stays the same for one iterator */
    int64_t count;     /* grows within a stage */
    uint64_t detail;   /* of a generator: where else it is. Changes only with a new item. */
};

enum {
    TYPE_CACHE_BITS = 8
};

/* One thread's. After iterators_start, it needs no release. */
struct iterators {
    struct python_reader *reader;
    struct bookmark *bookmark;
    struct known_type {
        const char *type;
        uint8_t form;
        bool is_loader, is_loader_iterator;
    } builtin[1 << TYPE_CACHE_BITS], others[1 << TYPE_CACHE_BITS];
};

void iterators_start(struct iterators *iterators, struct python_reader *reader,
                     struct bookmark *bookmark);

/* A loop that a frame of this thread is in. */
struct running_loop {
    const struct python_loop *loop;
    const struct python_code *code;
    const char *frame;
};

/* Marks each word that it reads. Structures come and go by address: copying one that was just
 * filled in stalls the processor. */
void iterators_progress(struct iterators *iterators, const struct running_loop *running,
                        struct progress *progress);

/* An exception frees a frame's iterators from the inside out, before the frame leaves their loops.
 * So when one is being destroyed, which can do GPU work, those inside it are gone. */
bool iterators_is_ending(struct iterators *iterators, const struct running_loop *running,
                         const char *callee, const struct python_code *callee_code);

/* As loop_source bits. `callee` is the frame beneath the loop's, or NULL. */
unsigned iterators_sources(struct iterators *iterators, const struct running_loop *running,
                           const char *callee);

#endif
