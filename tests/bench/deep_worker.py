"""Launches over the stand-in from 50 Python frames down. The innermost three keep changing."""

import types
from collections.abc import Callable
from functools import partial

import standin
from serve import Server

DEPTH = 50
LAUNCHES_IN_A_TURN = 4


def linear() -> None:
    standin.launch("multiply")
    standin.launch("add")


def activation() -> None:
    standin.launch("relu")


def normalise() -> None:
    standin.launch("norm")


def block() -> None:
    linear()
    activation()


def head() -> None:
    normalise()


def launch(count: int) -> None:
    for _ in range(count // LAUNCHES_IN_A_TURN):
        block()
        head()


def call(inner: Callable[[int], None], count: int) -> None:
    inner(count)


def beneath(frames: int, work: Callable[[int], None]) -> Callable[[int], None]:
    """Each frame has its own code. As with torch.nn.Module, every third call goes through C."""
    for number in range(frames):
        code = call.__code__.replace(co_name=f"call_{number}")
        bind = partial if number % 3 == 0 else types.MethodType
        work = bind(types.FunctionType(code, globals()), work)
    return work


# This module, serve(), launch() and the three beneath it are the other six.
Server().serve({"launch": beneath(DEPTH - 6, launch)})
