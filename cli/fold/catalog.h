/* The distinct operations of a run, each stored once for all processes. */
#pragma once

#include "fold/state.h"

/* Equal keys make one entry of a report. */
struct operation_key {
    const struct kernel *kernel;
    const struct site *site;
    const struct stack *stack;
    uint8_t kind;   /* a work_kind */
    uint8_t detail; /* a direction, a sync_kind, a memory_call or a build_kind */
    bool in_graph, blocking, pageable, is_loop;
    uint16_t zero; /* the key is hashed as bytes, so it has no padding */
};

/* NULL past the limit, after a doubt. */
const struct operation *catalog_operation(struct fold *fold, struct operation_key key);
/* What the event is, and where it came from. It holds until the next call. */
const struct recent_operation *catalog_recall(struct thread *thread,
                                              const struct work_event *event);
void catalog_release(struct fold *fold);

/* Never NULL: past a limit, a kernel is counted without its name. */
const struct kernel *definitions_kernel(const struct image *image, uint32_t id);

/* For the stack of an event of which event_has_stack() holds. */
static inline struct place definitions_place(const struct image *image, uint32_t id)
{
    return definition_of(image->definitions, id)->place;
}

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
