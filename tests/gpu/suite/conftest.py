"""Fixtures of an ordinary PyTorch suite, which knows nothing of gpuflight."""

import os
import random

import pytest
import torch
from layers import DEVICE, Classifier


def pytest_collection_modifyitems(items):
    if seed := os.environ.get("SHUFFLE"):
        random.Random(seed).shuffle(items)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def x():
    return torch.randn(32, 64, device=DEVICE)


@pytest.fixture
def labels():
    return torch.randint(10, (32,), device=DEVICE)


@pytest.fixture
def model():
    return Classifier().to(DEVICE)


@pytest.fixture(scope="session")
def trained():
    return Classifier().to(DEVICE).eval()
