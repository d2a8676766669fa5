"""Fifty tests. Those that call normalise() have that word in their names."""

import unittest

import pytest
import torch
import torch.nn.functional as F
from layers import DEVICE, Classifier, normalise, positions


@pytest.mark.parametrize("rows", [1, 8, 512])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["single", "double"])
def test_normalise(rows, dtype):
    out = normalise(torch.randn(rows, 64, device=DEVICE, dtype=dtype))
    assert torch.allclose(out.pow(2).mean(-1), out.new_ones(rows), atol=1e-3)


def test_normalise_backward(x):
    normalise(x.requires_grad_()).sum().backward()
    assert x.grad.isfinite().all()


@pytest.mark.parametrize("name", ["relu", "gelu", "silu", "tanh", "softplus"])
def test_activation(x, name):
    assert getattr(F, name)(x).isfinite().all()


@pytest.mark.parametrize("name", ["sum", "mean", "std", "argmax"])
def test_reduction(x, name):
    torch.testing.assert_close(getattr(x, name)(1).cpu(), getattr(x.cpu(), name)(1))


@pytest.mark.parametrize("size", [16, 256, 1024])
def test_matmul(size):
    a = torch.randn(size, size, device=DEVICE)
    assert torch.allclose(a @ torch.eye(size, device=DEVICE), a, atol=1e-2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=["half", "bfloat"])
@pytest.mark.parametrize("backward", [False, True])
def test_autocast(model, x, labels, dtype, backward):
    with torch.autocast(DEVICE, dtype):
        loss = F.cross_entropy(model(x), labels)
    if backward:
        loss.backward()
    assert loss.item() > 0


@pytest.mark.parametrize("optimiser", ["SGD", "Adam", "AdamW", "RMSprop"])
def test_training_lowers_the_loss(model, x, labels, optimiser):
    optimiser = getattr(torch.optim, optimiser)(model.parameters(), lr=1e-3)
    losses = []
    for _ in range(5):
        optimiser.zero_grad()
        loss = F.cross_entropy(model(x), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("rows", [1, 4, 32])
def test_inference(trained, x, rows):
    with torch.inference_mode():
        assert trained(x[:rows]).softmax(-1).sum().item() == pytest.approx(rows, rel=1e-3)


@pytest.mark.parametrize("shift", [0, 1, 2])
def test_a_cached_table(x, shift):
    assert (x + positions(64).roll(shift)).shape == x.shape


@pytest.mark.parametrize("kernel", [1, 3])
def test_convolution(kernel):
    layer = torch.nn.Conv2d(3, 8, kernel, device=DEVICE)
    layer(torch.randn(2, 3, 16, 16, device=DEVICE)).sum().backward()
    assert layer.weight.grad.abs().sum() > 0


@pytest.mark.parametrize("pinned", [False, True])
def test_round_trip(pinned):
    host = torch.randn(1024, 256, pin_memory=pinned and DEVICE == "cuda")
    assert torch.equal(host.to(DEVICE, non_blocking=True).cpu(), host)


def test_attention():
    query = torch.randn(2, 4, 16, 32, device=DEVICE)
    assert F.scaled_dot_product_attention(query, query, query).isfinite().all()


def test_a_large_buffer():
    assert torch.ones(64 << 20, dtype=torch.uint8, device=DEVICE).all()


def test_a_row_loop(x):
    assert torch.equal(torch.stack([row * 2 for row in x]), x * 2)


def test_sort(x):
    assert (x.sort().values.diff() >= 0).all()


def test_a_mask(x):
    assert x[x > 0].min() > 0


def test_saving(model, tmp_path):
    torch.save(model.state_dict(), tmp_path / "model.pt")
    assert torch.equal(torch.load(tmp_path / "model.pt")["out.bias"], model.out.bias)


def test_an_error(x):
    with pytest.raises(RuntimeError):
        (x + 1) @ x


def test_on_the_cpu():
    assert Classifier()(torch.zeros(1, 64)).shape == (1, 10)


class Cases(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.table = torch.nn.Embedding(100, 64, device=DEVICE)

    def setUp(self):
        self.tokens = torch.arange(20, device=DEVICE)

    def test_lookup(self):
        self.assertTrue(torch.equal(self.table(self.tokens), self.table.weight[:20]))

    def test_dropout(self):
        self.assertTrue((F.dropout(self.table(self.tokens)) == 0).any())

    def test_layer_norm(self):
        self.assertLess(F.layer_norm(self.table(self.tokens), (64,)).mean().item(), 1e-3)

    def test_normalise_lengths(self):
        for length in (1, 5, 20):
            with self.subTest(length=length):
                self.assertEqual(len(normalise(self.table(self.tokens[:length]))), length)

    @unittest.expectedFailure
    def test_known_fault(self):
        self.assertEqual(self.tokens.sum().item(), 0)

    def test_cumulative_sum(self):
        self.assertEqual(self.tokens.cumsum(0)[-1].item(), 190)
