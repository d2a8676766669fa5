/* What one thread has learnt about a frame at some place in a stack, in one cache line.
 *
 * Between two launches the program pushes the shim's tables out of the processor's caches, and
 * finding a frame's instruction and node in those takes five misses in a row. A memo's address
 * follows from the live frames alone, so all of a stack's memos are fetched side by side. */
#ifndef GPUFLIGHT_FRAME_MEMO_H
#define GPUFLIGHT_FRAME_MEMO_H

#include "stacks/python_code.h"

enum {
    MEMO_BITS = 12,
    MEMOS_FETCHED_AHEAD = 6
};

/* While a live frame agrees with the first four, the rest holds. */
struct frame_facts {
    const char *reference; /* to its code object */
    const volatile uint32_t *stamp_place;
    uint32_t stamp;
    int32_t position; /* the low half of it */

    const struct python_code *code;
    const struct spot *spot;
    /* Copied from those two, which are then seldom read. */
    uint8_t flags, steady_arguments;
    bool in_loop;
};

struct frame_memo {
    _Alignas(64) struct frame_facts facts;
    uint32_t parent, node;  /* its last node, or ID_NONE, and what that lay beneath */
    uintptr_t library_call; /* 1 more than the hint of its last call that passed no native code of
                               the user's; or 0 */
};

/* Starts as all zeros. */
struct memos {
    uint16_t last;
    uint16_t followers[1 << MEMO_BITS]; /* for each memo, the one that was wanted after it */
    struct frame_memo all[1 << MEMO_BITS];
};

static ALWAYS_INLINE const struct python_loop *facts_loop(const struct frame_facts *facts)
{
    return facts->in_loop ? facts->spot->loop : NULL;
}

/* A hash of a frame and its callers. It only chooses the memo, whose facts are always checked. */
static ALWAYS_INLINE uint32_t memo_path(const struct cpython_layout *layout, uint32_t callers,
                                        const char *live)
{
    uint64_t place = (uintptr_t)cpython_field(live, layout->frame_code) +
                     ((uint64_t)(uint32_t)cpython_int(live, layout->frame_position) << 20);
    return (uint32_t)((place + callers) * 0x9e3779b97f4a7c15ULL >> 32);
}

static ALWAYS_INLINE struct frame_memo *memo_at(struct memos *memos, uint32_t path)
{
    return &memos->all[path >> (32 - MEMO_BITS)];
}

static ALWAYS_INLINE void memos_fetch(struct memos *memos, uint32_t path)
{
    uint16_t wanted = (uint16_t)(path >> (32 - MEMO_BITS));
    __builtin_prefetch(&memos->all[wanted]);
    memos->followers[memos->last] = wanted;
    memos->last = wanted;
}

/* Programs repeat themselves, so the next launch's memos can be on their way meanwhile. */
static ALWAYS_INLINE void memos_fetch_ahead(const struct memos *memos)
{
    uint16_t next = memos->last;
    for (int i = 0; i < MEMOS_FETCHED_AHEAD; i++) {
        next = memos->followers[next];
        __builtin_prefetch(&memos->all[next]);
    }
}

static ALWAYS_INLINE bool memo_holds(const struct cpython_layout *layout,
                                     const struct frame_facts *facts, const char *live)
{
    return cpython_field(live, layout->frame_code) == facts->reference &&
           cpython_int(live, layout->frame_position) == facts->position &&
           *facts->stamp_place == facts->stamp;
}

/* False past the limit on memory or definitions. */
static __attribute__((noinline, unused)) bool memo_renew(struct python_reader *reader,
                                                         struct frame_memo *memo, const char *live)
{
    const struct cpython_layout *layout = &reader->python.layout;
    struct python_place place = python_code_place(reader, live);
    if (!place.spot)
        return false;
    *memo = (struct frame_memo){{cpython_field(live, layout->frame_code), place.view->stamp_place,
                                 place.view->stamp, cpython_int(live, layout->frame_position),
                                 place.view->code, place.spot, place.spot->flags,
                                 place.view->code->steady_arguments, place.spot->loop != NULL},
                                .node = ID_NONE};
    return true;
}

#endif
