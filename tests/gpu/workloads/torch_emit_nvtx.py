"""The row loop, with PyTorch's NVTX range round each operator."""

import torch
from cases import case, run_cases

rows = torch.ones(256, 1024, device="cuda")


@case()
def row_loop():
    with torch.autograd.profiler.emit_nvtx():
        with torch.cuda.nvtx.range("pushed"):
            for row in rows:
                row.mul_(2).add_(1)
        rows.neg_()


run_cases(torch.cuda.synchronize)
