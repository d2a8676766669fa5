"""Trains a small language model on random tokens. It has no markers, and three slow habits."""

import copy
import time

import torch
from torch import nn
from torch.utils.data import DataLoader

WORDS, WIDTH = 2000, 256
layer = nn.TransformerEncoderLayer(WIDTH, nhead=4, batch_first=True)
model = nn.Sequential(
    nn.Embedding(WORDS, WIDTH), nn.TransformerEncoder(layer, 12), nn.Linear(WIDTH, WORDS)
).cuda()
average = copy.deepcopy(model).requires_grad_(False)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
loader = DataLoader(torch.randint(WORDS, (40 * 32, 128)), batch_size=32)


def gradient_norms() -> dict[str, float]:
    norms = {}
    for name, p in model.named_parameters():
        norms[name] = p.grad.norm().item()
    return norms


@torch.no_grad()
def update_average() -> None:
    for old, new in zip(average.parameters(), model.parameters(), strict=True):
        old.mul_(0.99).add_(new, alpha=0.01)


seconds = []
for tokens in loader:
    start = time.perf_counter()
    tokens = tokens.cuda()
    logits = model(tokens[:, :-1])
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    update_average()
    largest = max(gradient_norms().values())
    torch.cuda.empty_cache()
    seconds.append(time.perf_counter() - start)
print(f"{sorted(seconds)[len(seconds) // 2] * 1000:.1f} ms a step; loss {loss:.2f}")
