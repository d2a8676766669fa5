"""A step whose first visit runs Triton's autotuner. The argument is the compiler's cache folder."""

import os
import sys

import torch
import triton
import triton.language as tl

os.environ["TRITON_CACHE_DIR"] = sys.argv[1]
COUNT = 1 << 22


@triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 512, 1024)], key=["count"])
@triton.jit
def double(source, target, count, BLOCK: tl.constexpr):  # noqa: N803
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, 2 * tl.load(source + at, at < count), at < count)


source, target = torch.rand(COUNT, device="cuda"), torch.empty(COUNT, device="cuda")
for _ in range(8):
    with torch.cuda.nvtx.range("step"):
        double[lambda chosen: (triton.cdiv(COUNT, chosen["BLOCK"]),)](source, target, COUNT)
torch.cuda.synchronize()
