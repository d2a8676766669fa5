/* Variables whose change shows that a loop has turned, or that a function was called again. */
#ifndef GPUFLIGHT_WITNESSES_H
#define GPUFLIGHT_WITNESSES_H

#include "stacks/bookmark.h"
#include "stacks/flow.h"
#include "stacks/python_code.h"

/* Fills in the loop's witnesses, and what goes with them. */
void witnesses_choose(const struct bytecode *bytecode, const struct flow *flow, uint32_t head,
                      struct python_loop *loop);

/* Hashes of their values: of a number its value, since its address is the allocator's choice, and
 * of anything else its address. An object that replaces another is made while that one lives, so it
 * cannot have the same. */
struct testimony {
    uint64_t items, others;
    bool given;
};

/* Marks the words that it reads in the frame. A loop that is `in_dict` has others too, which take
 * several system calls. */
void witnesses_read(const struct cpython *python, const struct python_loop *loop, const char *frame,
                    struct testimony *testimony, struct bookmark *bookmark);

/* `content` is the object or a copy of its start. */
static ALWAYS_INLINE uint64_t witnesses_value_or(const struct cpython *python, const char *content,
                                                 uint64_t otherwise)
{
    const char *type = cpython_type(python, content);
    if (LIKELY(type != python->int_type && type != python->float_type))
        return otherwise;
    uint64_t first = (uint64_t)cpython_word(python, content, 0);
    if (type == python->float_type || !first)
        return first + 1;
    return first << 32 ^ (uint32_t)cpython_int(content, python->layout.object_body + sizeof first);
}

/* A hash of those arguments whose bits are set, which differs only between two calls. It can be the
 * same for both, as temporaries reuse addresses. */
static ALWAYS_INLINE uint64_t witnesses_of_call(const struct cpython *python, unsigned arguments,
                                                const char *frame)
{
    uint64_t hash = 1;
    for (unsigned left = arguments; left; left &= left - 1) {
        const char *object = cpython_variable(python, frame, (size_t)__builtin_ctz(left));
        hash = hash * 0x9e3779b97f4a7c15ULL +
               (LIKELY(object) ? witnesses_value_or(python, object, (uintptr_t)object) : 0);
    }
    return hash ? hash : 1;
}

static inline uint64_t witnesses_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

#endif
