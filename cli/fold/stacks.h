/* Turns the shim's parts of stacks into the model's nodes, and picks the line that stands for each.
 */
#ifndef GPUFLIGHT_FOLD_STACKS_H
#define GPUFLIGHT_FOLD_STACKS_H

#include "fold/definitions.h"

/* What one EVENT_DEFINE_STACK says. */
struct part;

/* NULL when the event makes no sense. The caller frees it. */
struct part *stacks_read_part(struct image *image, const struct event_head *event);

/* As definitions_place and definitions_node. `part` may be NULL. */
struct place stacks_place(struct fold *fold, struct part *part, const struct kernel *kernel);
const struct stack *stacks_node(struct fold *fold, struct part *part);

const struct site *stacks_not_sampled(struct fold *fold);

#endif
