"""Loops over PyTorch's own iterators. A comment on a loop's line gives its turns."""

import torch
from torch.cuda.nvtx import range as region

model = torch.nn.Sequential(*[torch.nn.Linear(8, 8) for _ in range(20)]).cuda()
loader = torch.utils.data.DataLoader(torch.ones(28, 8), batch_size=4)
rows = torch.ones(50, 8, device="cuda")
square = torch.eye(256, device="cuda") + 1

with region("turns"), torch.no_grad():
    for _name, parameter in model.named_parameters():  # 40
        parameter.mul_(2)
    [parameter.norm() for parameter in model.parameters()]  # 40
    for row in rows:  # 50
        row.add_(1)
    for batch in loader:  # 7
        model(batch.cuda())
    left = 3
    while left:  # 3
        torch.linalg.eigh(square)
        left -= 1
