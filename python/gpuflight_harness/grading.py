"""Grades each shape: warm-up, fresh inputs, the counted call, and the checks after it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from gpuflight._limits import FIRST_FIVE
from gpuflight._shim import Window, breakdown, explain

from .base import BaseHarness, CannotGrade, Fault, Shape, Tolerance
from .journal import Journal
from .solutions import CudaSolution, PythonSolution, first_line

_WARM_UP_CALLS = 2
# How long other threads and processes get to show that they are still at work.
_WATCH_SECONDS = 0.05
# All that may happen after solve() has returned is the harness's own copy of the result.
_AFTERWARDS = {"launches": 0, "kernels": 0, "memsets": 0, "copies": 1, "min_kernels": 0}


@contextmanager
def _gpu_errors() -> Iterator[None]:
    """The error of a kernel surfaces in whichever call comes after it."""
    try:
        yield
    except RuntimeError as error:
        raise Fault("gpu-error", f"its work failed on the GPU: {first_line(error)}") from error


@dataclass
class Grader:
    harness: BaseHarness
    solution: PythonSolution | CudaSolution
    journal: Journal
    budget: Mapping[str, int]
    tolerance: Tolerance
    _earlier: list[Any] = field(default_factory=list)
    _reasons: list[dict[str, Any]] = field(default_factory=list)
    _counts: dict[str, int] | None = None  # of this shape, once its counted call has returned

    def grade(self, shapes: Sequence[Shape]) -> None:
        self.journal.stage("compiling the solution")
        self.solution.build()
        self.journal.stage("setting up the GPU", blame_solution=False)
        self.harness.open()
        self._prove_observed(shapes[0])
        self.journal.stage("loading the solution")
        self.solution.load()
        for shape in shapes:
            self._grade_shape(shape)
            for reason in self._reasons:
                self.journal.write(**reason)
            self.journal.write(verdict="fail" if self._reasons else "pass", counts=self._counts)
            if self._reasons:
                return

    def _prove_observed(self, shape: Shape) -> None:
        """Before the solution runs. Any doubt that arises after this is of its making."""
        window = Window(name="harness", scope="tree")
        inputs = self.harness.fresh_inputs(shape)
        self.harness.expected(*inputs)
        self.harness.upload(inputs)
        self.harness.synchronize()
        reply = window.read(close=True, limits={"launches": 2**31})
        if not reply["observed"] or reply["counts"]["syncs"] == 0:
            raise CannotGrade(
                "not-observed", f"the harness's own GPU work was not observed: {explain(reply)}"
            )

    def _grade_shape(self, shape: Shape) -> None:
        self._counts = None
        label = ", ".join(f"{name}={size}" for name, size in shape.items())
        try:
            self.journal.stage(f"warming up solve() with {label}")
            for _ in range(_WARM_UP_CALLS):
                self._warm_up(shape)
            self.journal.stage(f"running solve() with {label}")
            self._measure(shape)
        except Fault as fault:
            self._reasons.append(fault.as_reason())

    def _prepare(self, shape: Shape) -> tuple[Sequence[Any], Sequence[Any]]:
        inputs = self.harness.fresh_inputs(shape)
        arguments = self.harness.upload(inputs)
        with _gpu_errors():
            self.harness.synchronize()
        return inputs, arguments

    def _warm_up(self, shape: Shape) -> None:
        inputs, arguments = self._prepare(shape)
        self.solution.call(arguments)
        with _gpu_errors():
            self.harness.synchronize()
        self._earlier.append(self.harness.expected(*inputs))

    def _measure(self, shape: Shape) -> None:
        inputs, arguments = self._prepare(shape)
        during = Window(name="solve", scope="tree")
        returned = self.solution.call(arguments)
        # The second window opens before the first closes: no work can fall between the two.
        afterwards = Window(name="after solve() returned", scope="tree")
        reply = during.read(close=True, limits=self.budget)
        threads = {"threads": reply["threads"]}
        self._counts = {name: reply["counts"][name] for name in FIRST_FIVE} | threads
        if reply["verdict"] != "pass" or not reply["observed"]:
            self._reasons += reply["reasons"] or [
                {"code": "not-observed", "message": "some of its GPU work was not observed"}
            ]
            self._reasons[-1]["detail"] = breakdown(reply)

        time.sleep(_WATCH_SECONDS)
        with _gpu_errors():
            self.harness.synchronize()
            result = self.harness.fetch(returned, arguments)
        self._check_nothing_followed(afterwards)
        with _gpu_errors():
            self.harness.inspect(inputs, arguments)
        self._check_result(result, self.harness.expected(*inputs))
        if not self._reasons:
            self.harness.check(shape, reply["counts"] | threads)

    @staticmethod
    def _check_nothing_followed(afterwards: Window) -> None:
        reply = afterwards.read(close=True, limits=_AFTERWARDS)
        if reply["verdict"] == "fail":
            raise Fault(
                "late-work",
                "GPU work was submitted after solve() had returned; submit all of it before",
                detail=breakdown(reply),
            )

    def _check_result(self, result: Any, expected: Any) -> None:
        mismatch = self.harness.mismatch(result, expected, self.tolerance)
        if mismatch is None:
            self._earlier = [expected]
            return
        if any(self.harness.mismatch(result, old, self.tolerance) is None for old in self._earlier):
            raise Fault(
                "cached-result",
                "the result is that of an earlier call; each call has new inputs",
            )
        raise Fault("wrong-result", mismatch)
