/* Gives ids to the parts of stacks, up to a limit that leaves ids for kernels. */
#ifndef GPUFLIGHT_NODES_H
#define GPUFLIGHT_NODES_H

#include "core/recorder.h"
#include "protocol/stack_events.h"

/* As recorder_define; but past the limit, what has no id yet gets ID_NONE. */
static inline uint32_t nodes_define(struct recorder *recorder, void *event, size_t event_bytes,
                                    const void *tail, size_t tail_bytes)
{
    uint32_t id = recorder_find(recorder, event, event_bytes, tail, tail_bytes);
    if (id || recorder->stack_parts >= MAX_STACK_DEFINITIONS)
        return id;
    recorder->stack_parts++;
    return recorder_define(recorder, event, event_bytes, tail, tail_bytes);
}

/* Stands for frames that are left out. Each node has at most one beneath it. */
static inline uint32_t nodes_cut(struct recorder *recorder, uint32_t parent)
{
    struct cut_event event = {recorder_head(EVENT_DEFINE_STACK, PART_CUT), .parent = parent};
    return recorder_define(recorder, &event, sizeof event, NULL, 0);
}

#endif
