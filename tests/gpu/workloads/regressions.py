"""Pairs of a fault and its fix; the argument says which to run.

Each pair sets itself up and returns its step. Each call of that is a visit of the pair's region.
A comment marks the line that a failed budget must name.
"""

import itertools
import sys

import torch
import triton
import triton.language as tl

FAULT = sys.argv[1] == "fault"
STEPS = 8
PAIRS = []
pair = PAIRS.append


def on_gpu(*shape):
    return torch.rand(*shape, device="cuda")


@pair
def cache_emptied():
    x = on_gpu(4096, 4096)

    def step():
        (x * 2).add(1).sum()
        if FAULT:
            torch.cuda.empty_cache()  # change: cache_emptied

    return step


@triton.jit
def double_fixed(values, count: tl.constexpr):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(values + at, 2 * tl.load(values + at, at < count), at < count)


@triton.jit
def double_any(values, count):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(values + at, 2 * tl.load(values + at, at < count), at < count)


@pair
def constexpr_token_count():
    x = on_gpu(512 * 128)
    # Odd, since Triton also compiles anew for an argument that is a multiple of 16.
    tokens = itertools.count(60001, 2)
    kernel = double_fixed if FAULT else double_any

    def step():
        kernel[(512,)](x, next(tokens))  # change: constexpr_token_count

    return step


@pair
def widened_before_upload():
    frame = torch.zeros(3, 720, 1280, dtype=torch.uint8)

    def step():
        image = (frame.float() if FAULT else frame).cuda()  # change: widened_before_upload
        image.float().mul_(1 / 255)

    return step


@pair
def pageable_upload():
    batch = torch.rand(1024, 1024, pin_memory=not FAULT)

    def step():
        batch.to("cuda", non_blocking=True).mul_(2)  # change: pageable_upload

    return step


@pair
def pageable_download():
    x = on_gpu(1024, 1024)
    host = torch.empty(1024, 1024, pin_memory=not FAULT)

    def step():
        host.copy_(x * 2, non_blocking=True)  # change: pageable_download

    return step


@pair
def growing_cat():
    pieces = [on_gpu(64, 1024) for _ in range(64)]

    def step():
        if not FAULT:
            return torch.cat(pieces)
        out = pieces[0]
        for piece in pieces:
            out = torch.cat([out, piece])  # change: growing_cat
        return out

    return step


@pair
def loss_read_in_each_step():
    x, losses = on_gpu(1024, 1024), []

    def step():
        loss = x.square().mean()
        losses.append(loss.item() if FAULT else loss)  # change: loss_read_in_each_step

    return step


@pair
def constant_in_each_step():
    x, mean = on_gpu(1 << 18, 3), on_gpu(3)

    def step():
        if not FAULT:
            return x - mean
        return x - torch.tensor([0.5, 0.4, 0.4], device="cuda")  # change: constant_in_each_step

    return step


@pair
def registered_in_each_step():
    batch, runtime = torch.rand(1024, 1024), torch.cuda.cudart()
    memory = batch.data_ptr(), batch.nbytes, 0
    if not FAULT:
        runtime.cudaHostRegister(*memory)

    def step():
        if FAULT:
            runtime.cudaHostRegister(*memory)  # change: registered_in_each_step
        batch.to("cuda", non_blocking=True).mul_(2)
        if FAULT:
            runtime.cudaHostUnregister(batch.data_ptr())

    return step


@pair
def graph_captured_in_each_step():
    x, graphs = on_gpu(1024, 1024), []
    x.mul_(1)

    def step():
        if FAULT or not graphs:
            graphs.append(torch.cuda.CUDAGraph())
            with torch.cuda.graph(graphs[-1]):  # change: graph_captured_in_each_step
                x.mul_(1)
        graphs[-1].replay()

    return step


@pair
def boolean_index():
    x = on_gpu(1024, 1024)
    mask = x > 0.5

    def step():
        return (x[mask] if FAULT else x * mask).sum()  # change: boolean_index

    return step


@pair
def argmax_on_the_host():
    logits = on_gpu(64, 32000)

    def step():
        if not FAULT:
            return logits.mul(2).argmax(1).cpu()
        return logits.mul(2).cpu().argmax(1)  # change: argmax_on_the_host

    return step


@pair
def round_trip_through_numpy():
    x = on_gpu(1024, 1024)

    def step():
        y = x * 2
        if not FAULT:
            return y.clamp(0, 1)
        return torch.tensor(y.cpu().numpy().clip(0, 1)).cuda()  # change: round_trip_through_numpy

    return step


@pair
def table_left_on_the_host():
    x, batch = on_gpu(1024, 1024), torch.rand(1024, pin_memory=True)
    table = torch.rand(1024, 1024, pin_memory=True) if FAULT else on_gpu(1024, 1024)

    def step():
        y = x + batch.to("cuda", non_blocking=True)
        return y * table.to("cuda", non_blocking=True)  # change: table_left_on_the_host

    return step


@pair
def check_for_nan():
    x = on_gpu(1024, 1024)

    def step():
        broken = x.mul(2).isnan().any()
        if FAULT and broken:  # change: check_for_nan
            raise ValueError

    return step


@pair
def output_size_not_given():
    x, repeats = on_gpu(1024, 1024), torch.full((1024,), 2, device="cuda")
    size = None if FAULT else 2048

    def step():
        x.repeat_interleave(repeats, 0, output_size=size)  # change: output_size_not_given

    return step


@pair
def average_by_a_loop():
    averages, weights = ([on_gpu(256, 256) for _ in range(12)] for _ in range(2))

    def step():
        if not FAULT:
            return torch._foreach_lerp_(averages, weights, 0.1)
        for average, weight in zip(averages, weights, strict=True):
            average.lerp_(weight, 0.1)  # change: average_by_a_loop

    return step


# All are set up first and kept, so that no memory is freed while it is still registered.
steps = {make.__name__: make() for make in PAIRS}
for name, step in steps.items():
    for _ in range(STEPS):
        torch.cuda.synchronize()
        with torch.cuda.nvtx.range(name):
            step()
torch.cuda.synchronize()
