/* What each executable graph of a process image would run now. */
#pragma once

#include "fold/state.h"

struct graph_content {
    struct tally work;
    uint64_t kernels;
    bool starts_step;
};

/* False when the event makes no sense. */
bool graphs_change(struct image *image, const struct graph_event *event);

/* NULL for a graph that was never described. It holds until the next call of either function. */
const struct graph_content *graphs_content(struct image *image, uint64_t handle,
                                           const struct site *site);

void graphs_release(struct image *image);
