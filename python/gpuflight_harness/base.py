"""The interface between the grading of a solution and the data that it works on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Shape = Mapping[str, int]


class Fault(Exception):
    """Something that is wrong with the solution. `line` is a line of its file."""

    def __init__(self, code: str, message: str, line: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.line = line
        self.detail = detail

    def as_reason(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("code", "message", "line", "detail")}


class CannotGrade(Exception):
    """Something that is wrong with the machine or the exercise, and not with the solution."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Tolerance:
    """A value is right if it is within `absolute + relative * abs(expected)` of the expected."""

    absolute: float = 0.0
    relative: float = 0.0


def describe_mismatch(wrong: int, total: int, index: object, got: float, expected: float) -> str:
    return (
        f"{wrong} of {total} values are wrong; "
        f"the first, at {index}, is {got:.9g} and should be {expected:.9g}"
    )


class BaseHarness(ABC):
    """An exercise fills in draw() and expected(), and perhaps check(); a subclass, the rest."""

    @abstractmethod
    def draw(self, shape: Shape, generator: Any) -> Sequence[Any]:
        """Random arguments for solve(), on the host."""

    def expected(self, *inputs: Any) -> Any:
        """The right result for what draw() gave, computed on the host."""
        raise NotImplementedError("the exercise's harness needs a method expected()")

    def check(self, shape: Shape, counts: Mapping[str, int]) -> None:  # noqa: B027
        """Raises Fault if a call within its budget still breaks a rule of the exercise.

        `counts` has the five counts, and "threads": how many all its kernels launched.
        """

    @abstractmethod
    def open(self) -> None:
        """Readies the GPU, or raises CannotGrade."""

    @abstractmethod
    def fresh_inputs(self, shape: Shape) -> Sequence[Any]:
        """Calls draw() with a generator whose seed the solution cannot know or set."""

    @abstractmethod
    def upload(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """Copies the inputs to the GPU, as arguments for solve()."""

    @abstractmethod
    def synchronize(self) -> None:
        """Waits for every stream."""

    @abstractmethod
    def fetch(self, returned: Any, arguments: Sequence[Any]) -> Any:
        """Brings the result to the host with one copy at most, and no other GPU work."""

    @abstractmethod
    def inspect(self, inputs: Sequence[Any], arguments: Sequence[Any]) -> None:
        """Raises Fault if solve() wrote where it must not."""

    @abstractmethod
    def mismatch(self, result: Any, expected: Any, tolerance: Tolerance) -> str | None:
        """Says how a fetched result differs from the expected one, if it does."""
