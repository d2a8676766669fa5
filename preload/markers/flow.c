#include "markers/flow.h"

enum {
    OWNED_BY_GENERATOR = 1,
    FIRST_INTERNAL_OWNER = 3,
    /* Python 3.10 has no owner, but points to the generator. */
    FRAME_GENERATOR_3_10 = 88
};

/* With its code, since a frame that has ended leaves its address to the next. */
static uint32_t name_of(const struct cpython *python, const char *frame)
{
    const char *const identity[] = {frame, frame ? cpython_code(python, frame) : NULL};
    return frame ? (uint32_t)key_extend((struct key){0}, identity, sizeof identity).low : 0;
}

struct flow flow_current(const struct cpython *python)
{
    const size_t owner = python->layout.frame_owner;
    const char *inner = NULL, *outer = NULL, *first = NULL;
    for (const char *frame = cpython_innermost_frame(python); frame;
         frame = cpython_field(frame, python->layout.frame_back)) {
        if (owner && frame[owner] >= FIRST_INTERNAL_OWNER)
            continue;
        first = frame;
        if (owner ? frame[owner] == OWNED_BY_GENERATOR
                  : cpython_field(frame, FRAME_GENERATOR_3_10) != NULL) {
            inner = inner ? inner : frame;
            outer = frame;
        }
    }
    return (struct flow){name_of(python, inner ? inner : first),
                         name_of(python, outer ? outer : first)};
}
