"""A small training run with the usual habits: pinned batches, and a loss that is read back."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(256, 1024), nn.LayerNorm(1024), nn.GELU(), nn.Linear(1024, 10))
optimizer = torch.optim.AdamW(model.cuda().parameters())
data = torch.utils.data.TensorDataset(torch.randn(12 * 128, 256), torch.randint(10, (12 * 128,)))

for batch in torch.utils.data.DataLoader(data, 128, shuffle=True, pin_memory=True):
    with torch.cuda.nvtx.range("step"):
        inputs, labels = (tensor.to("cuda", non_blocking=True) for tensor in batch)
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item())
