/* Writes events to a ring, from any number of threads, in one order. */
#ifndef GPUFLIGHT_RING_WRITER_H
#define GPUFLIGHT_RING_WRITER_H

#include "protocol/protocol.h"
#include "shim.h"

#include <string.h>

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the head has a cache line to itself */
struct ring_writer {
    struct ring *ring;
    _Atomic uint32_t limit; /* positions up to here need no look at the reader */
    atomic_bool stopped;    /* nobody reads any more */
    _Alignas(64) _Atomic uint32_t head;
};

void ring_writer_start(struct ring_writer *writer, struct ring *ring);

/* Waits until the positions before `end` are free. False once nobody reads any more. */
bool ring_make_room(struct ring_writer *writer, uint32_t end);

/* Writes `event`, which starts with its head and is a whole number of words, followed by `tail`.
 * Fills in the head's size. */
void ring_write(struct ring_writer *writer, void *event, size_t event_bytes, const void *tail,
                size_t tail_bytes);

static ALWAYS_INLINE bool ring_reserve(struct ring_writer *writer, uint32_t slots, uint32_t *first)
{
    *first = atomic_fetch_add_explicit(&writer->head, slots, memory_order_relaxed);
    uint32_t end = *first + slots;
    uint32_t limit = atomic_load_explicit(&writer->limit, memory_order_acquire);
    return LIKELY((int32_t)(limit - end) >= 0) || ring_make_room(writer, end);
}

static ALWAYS_INLINE void ring_commit(struct ring *ring, uint32_t position, const uint64_t *words,
                                      bool first)
{
    struct slot *slot = &ring->slots[position % RING_SLOTS];
#pragma GCC unroll 7
    for (int i = 0; i < SLOT_WORDS; i++)
        slot->words[i] = words[i];
    atomic_store_explicit(&slot->seal, slot_seal(words, position, first), memory_order_release);
    /* The reader had this line last. Fetched now, it will not stall a later reservation. */
    __builtin_prefetch(&ring->slots[(position + 4) % RING_SLOTS], 1);
}

/* The frequent events are put together in registers, a word at a time: read back as words, a
 * structure on the stack would stall the processor for as long as all the rest takes. */
static ALWAYS_INLINE uint64_t ring_word(uint32_t first, uint32_t second)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first field is the low half");
    return first | (uint64_t)second << 32;
}

static ALWAYS_INLINE uint64_t ring_head_word(struct event_head head)
{
    return ring_word(head.kind | (uint32_t)head.detail << 8 | (uint32_t)head.bytes << 16,
                     head.thread);
}

static ALWAYS_INLINE void ring_write_slot(struct ring_writer *writer, const uint64_t *words)
{
    uint32_t position;
    if (ring_reserve(writer, 1, &position))
        ring_commit(writer->ring, position, words, true);
}

#endif
