/* Ties the work of PyTorch's backward pass to the stack that made each autograd node. */
#ifndef GPUFLIGHT_AUTOGRAD_H
#define GPUFLIGHT_AUTOGRAD_H

#include "core/recorder.h"

/* A node is known by its maker, which is libtorch's id of a thread, and by its number, which counts
 * that thread's nodes. `hint` is as stacks_current() takes it. */
void autograd_node_made(struct recorder *recorder, uint64_t maker, uint64_t number,
                        const void *hint);

/* On the thread that calls backward(). `pass` is libtorch's GraphTask. */
void autograd_pass_begins(struct recorder *recorder, const void *pass, const void *hint);

/* The stack that made a torch::autograd::Node; on any doubt, the one that began its pass; or else
 * ID_NONE. */
uint32_t autograd_forward_stack(struct recorder *recorder, const void *pass, const void *node);

#endif
