"""Backward passes, each a region. A comment names each line that work is expected at."""

import torch
import torchvision
from torch.cuda.nvtx import range as region
from torch.nn.functional import conv2d, cross_entropy
from torch.utils.checkpoint import checkpoint

with torch.device("cuda"):
    model = torchvision.models.resnet18()
    images, labels = torch.randn(8, 3, 64, 64), torch.randint(1000, (8,))
    weight = torch.randn(16, 3, 3, 3, requires_grad=True)
    table = torch.randn(32, 64, requires_grad=True)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

for _ in range(2):
    with region("step"):
        optimizer.zero_grad()
        logits = model(images)  # the model
        cross_entropy(logits, labels).backward()
        optimizer.step()

features = conv2d(images, weight)  # the convolution
loss = features.square().sum()  # its loss
with region("convolution"):
    loss.backward()

picked = torch.stack([table[i, i] for i in range(32)])  # the views
loss = picked.sum()
with region("views"):
    loss.backward()

hidden = checkpoint(torch.erf, table, use_reentrant=True)  # the checkpoint
loss = hidden.sum()
with region("checkpoint"):
    loss.backward()

waves = table.sin()  # the sine
(slope,) = torch.autograd.grad(waves.sum(), table, create_graph=True)
loss = slope.sum()
with region("second derivative"):
    loss.backward()


def refuse(gradient):
    raise ValueError("refused")


doubled = table * 2
doubled.register_hook(refuse)
try:
    doubled.sum().backward()
except ValueError as error:
    print(error)
with region("after an error"):
    table.detach().neg()  # afterwards
torch.cuda.synchronize()
