/* What the ids of one process image stand for. */
#ifndef GPUFLIGHT_DEFINITIONS_H
#define GPUFLIGHT_DEFINITIONS_H

#include "fold/state.h"

/* Any of the EVENT_DEFINE kinds. False when it makes no sense. */
bool definitions_add(struct image *image, const struct event_head *event);
void definitions_release(struct image *image);

/* Never NULL: past a limit, a kernel is counted without its name. */
const struct kernel *definitions_kernel(struct image *image, uint32_t id);
/* Where the program asked for some work. Each part is NULL where it is not known. */
struct place {
    const struct site *site; /* the one line that stands for the stack */
    const struct stack *stack;
};

/* `kernel` is the one launched from that stack, or NULL. */
struct place definitions_place(struct image *image, uint32_t id, const struct kernel *kernel);
/* The model's node for a node's id, such as work_event.renewed has without its flag; or NULL. */
const struct stack *definitions_node(struct image *image, uint32_t id);
/* What an EVENT_DEFINE_STACK defined, or NULL. */
struct part *definitions_part(const struct image *image, uint32_t id);
/* NULL past the limit, after a doubt. */
const struct operation *definitions_operation(struct image *image, struct operation_key key);

static inline enum direction direction_of(unsigned copy_detail)
{
    if (copy_detail & COPY_FROM_DEVICE)
        return copy_detail & COPY_TO_DEVICE ? DEVICE_TO_DEVICE : DEVICE_TO_HOST;
    return copy_detail & COPY_TO_DEVICE ? HOST_TO_DEVICE : HOST_TO_HOST;
}

static inline uint64_t blocks_in(const uint32_t grid[3])
{
    return (uint64_t)grid[0] * grid[1] * grid[2];
}

#endif
