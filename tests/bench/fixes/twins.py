"""Loops in PyTorch and CuPy, each beside its batched twin."""

import cupy
import torch
from runner import DEVICE
from torch import nn
from workload import workload


def rand(*shape):
    return torch.rand(*shape, device=DEVICE)


def parameters():
    model = nn.Sequential(*[nn.Linear(128, 128) for _ in range(60)]).to(DEVICE)
    model(rand(8, 128)).sum().backward()
    return list(model.parameters())


@workload
def rows():
    x, out = rand(256, 1024), rand(256, 1024)

    def step(fixed):
        if fixed:
            return out.copy_(x * 2 + 1)
        for i in range(256):  # fault: rows
            out[i] = x[i] * 2 + 1

    return step


@workload
def items():
    x = rand(300)

    def step(fixed):
        return x.tolist() if fixed else [x[i].item() for i in range(300)]  # fault: items

    return step


@workload
def gradient_norms():
    grads = [p.grad for p in parameters()]

    def step(fixed):
        if fixed:
            return torch.stack(torch._foreach_norm(grads)).tolist()
        return [grad.norm().item() for grad in grads]  # fault: norms

    return step


@workload
def moving_average():
    weights = [p.detach() for p in parameters()]
    averages = [weight.clone() for weight in weights]

    def step(fixed):
        if fixed:
            return torch._foreach_lerp_(averages, weights, 0.01)
        for average, weight in zip(averages, weights, strict=True):  # fault: average
            average.mul_(0.99).add_(weight, alpha=0.01)

    return step


@workload
def adam():
    plain = torch.optim.Adam(parameters(), foreach=False)
    fused = torch.optim.Adam(parameters(), fused=True)

    def step(fixed):
        (fused if fixed else plain).step()  # fault: adam

    return step


@workload
def small_products():
    a, b = rand(200, 32, 32), rand(200, 32, 32)

    def step(fixed):
        return a @ b if fixed else [a[i] @ b[i] for i in range(200)]  # fault: products

    return step


@workload
def attention_heads():
    q, k, v = (rand(32, 64, 32) for _ in range(3))

    def attend(q, k, v):
        return (q @ k.mT / 8).softmax(-1) @ v

    def step(fixed):
        if fixed:
            return attend(q, k, v)
        return torch.stack([attend(q[h], k[h], v[h]) for h in range(32)])  # fault: heads

    return step


@workload
def samples():
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)).to(DEVICE)
    x = rand(64, 1, 64)

    @torch.no_grad()
    def step(fixed):
        return model(x) if fixed else [model(sample) for sample in x]  # fault: samples

    return step


@workload
def class_means():
    x, labels = rand(2048, 64), torch.arange(2048, device=DEVICE) % 50

    def step(fixed):
        if fixed:
            return x.new_zeros(50, 64).index_add_(0, labels, x) / labels.bincount()[:, None]
        return [x[labels == label].mean(0) for label in range(50)]  # fault: classes

    return step


@workload
def uploads():
    pieces = list(torch.rand(200, 256))

    def step(fixed):
        if fixed:
            return torch.stack(pieces).to(DEVICE)
        return [piece.to(DEVICE) for piece in pieces]  # fault: uploads

    return step


@workload
def running_sum():
    x = rand(200, 512)

    def step(fixed):
        if fixed:
            return x.cumsum(0)
        sums = [x[0]]
        for row in x[1:]:  # fault: sums
            sums.append(sums[-1] + row)

    return step


@workload
def distances():
    points = rand(128, 16)

    def step(fixed):
        if fixed:
            return torch.cdist(points, points)
        return [(points - point).square().sum(1).sqrt() for point in points]  # fault: distances

    return step


@workload
def loop_under_autograd():
    x = rand(100, 256).requires_grad_()

    def step(fixed):
        if fixed:
            return x.sin().square().sum().backward()
        sum(row.sin().square().sum() for row in x).backward()  # fault: rows

    return step


@workload
def cupy_columns():
    x = cupy.ones((512, 200), dtype="float32")

    def step(fixed):
        return x.max(0) if fixed else [x[:, j].max() for j in range(200)]  # fault: columns

    return step


@workload
def cupy_transforms():
    signals = cupy.ones((100, 1024), dtype="complex64")

    def step(fixed):
        if fixed:
            return cupy.fft.fft(signals)
        return [cupy.fft.fft(signal) for signal in signals]  # fault: transforms

    return step
