/* Variables whose change shows that a loop has turned, or that a function was called again. */
#ifndef GPUFLIGHT_WITNESSES_H
#define GPUFLIGHT_WITNESSES_H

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

/* For a loop that is `in_dict`, it takes several system calls. */
void witnesses_read(const struct cpython *python, const struct python_loop *loop, const char *frame,
                    struct testimony *testimony);

/* A hash of those arguments whose bits are set, which differs only between two calls. It can be the
 * same for both, as temporaries reuse addresses. */
uint64_t witnesses_of_call(const struct cpython *python, unsigned arguments, const char *frame);

static inline uint64_t witnesses_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

#endif
