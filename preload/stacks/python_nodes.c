#include "stacks/python_nodes.h"

#include "stacks/nodes.h"

static __attribute__((noinline)) uint32_t define_node(struct recorder *recorder, struct key key,
                                                      struct python_event event)
{
    KEEP_ERRNO;
    uint32_t id = nodes_define(recorder, &event, sizeof event, NULL, 0);
    if (id)
        idmap_put(&recorder->nodes, key, id);
    return id;
}

static uint32_t loop_node(struct recorder *recorder, uint32_t parent,
                          const struct trail_frame *frame, const struct trail_loop *loop)
{
    struct key key = {(uint64_t)loop->sources << 32 | parent, (uintptr_t)loop->is};
    uint32_t id = (uint32_t)idmap_get(&recorder->nodes, key);
    if (LIKELY(id))
        return id;
    return define_node(recorder, key,
                       (struct python_event){recorder_head(EVENT_DEFINE_STACK, PART_LOOP),
                                             .parent = parent, .function = frame->is.code->function,
                                             .line = loop->is->line, .ordinal = loop->is->ordinal,
                                             .loop_code = loop->is->definition,
                                             .sources = loop->sources});
}

static uint32_t call_node(struct recorder *recorder, uint32_t parent,
                          const struct trail_frame *frame)
{
    struct key key = {parent, (uintptr_t)frame->is.spot};
    uint32_t id = (uint32_t)idmap_get(&recorder->nodes, key);
    if (LIKELY(id))
        return id;
    return define_node(recorder, key,
                       (struct python_event){recorder_head(EVENT_DEFINE_STACK, PART_CALL),
                                             .parent = parent, .function = frame->is.code->function,
                                             .line = frame->is.spot->line,
                                             .ordinal = frame->is.spot->ordinal});
}

static uint32_t remembered_node(struct recorder *recorder, uint32_t parent,
                                const struct trail_frame *frame)
{
    struct frame_memo *memo = frame->memo;
    if (UNLIKELY(memo->facts.spot != frame->is.spot))
        return call_node(recorder, parent, frame);
    if (UNLIKELY(!memo->node || memo->parent != parent)) {
        memo->parent = parent;
        memo->node = call_node(recorder, parent, frame);
    }
    return memo->node;
}

static void find_sources(struct trail *trail, struct iterators *iterators, uint32_t first)
{
    for (struct trail_loop *loop = &trail->loops[first]; loop < &trail->loops[trail->loop_count];
         loop++) {
        const char *callee =
            loop->frame + 1 < trail->frame_count ? trail->frames[loop->frame + 1].live : NULL;
        struct running_loop running = trail_running(trail, loop);
        unsigned sources = loop->is_gone ? 0 : iterators_sources(iterators, &running, callee);
        if (sources != loop->sources && loop->frame < trail->named_frames)
            trail->named_frames = loop->frame;
        loop->sources = sources;
    }
}

uint32_t python_nodes_name(struct recorder *recorder, struct trail *trail,
                           struct iterators *iterators, uint32_t entered)
{
    find_sources(trail, iterators, entered);
    uint32_t index = trail->named_frames;
    uint32_t parent = index ? trail->frames[index - 1].node : trail->root;
    for (uint32_t loop = index ? trail->frames[index - 1].loops_end : 0; index < trail->frame_count;
         index++) {
        struct trail_frame *frame = &trail->frames[index];
        uint32_t node = parent;
        for (; loop < frame->loops_end; loop++) {
            node = trail->loops[loop].node = loop_node(recorder, node, frame, &trail->loops[loop]);
            if (UNLIKELY(!node))
                break;
        }
        if (UNLIKELY(loop < frame->loops_end ||
                     !(frame->node = remembered_node(recorder, node, frame))))
            break;
        frame->parent = node;
        parent = frame->node;
    }
    trail->named_frames = index;
    return parent;
}
