import functools
import os

import torch

DEVICE = os.environ.get("SUITE_DEVICE", "cuda")


@functools.cache
def positions(length):
    return torch.arange(length, device=DEVICE).float().sin()


def normalise(x):
    scale = x.pow(2).mean(-1, keepdim=True).add(1e-6).rsqrt()
    # A regression goes here.
    return x * scale


class Classifier(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = torch.nn.Linear(64, 128)
        self.out = torch.nn.Linear(128, 10)

    def forward(self, x):
        return self.out(torch.relu(self.hidden(x)))
