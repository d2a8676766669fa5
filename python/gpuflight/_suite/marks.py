"""The gpu_budget mark: reading its limits, and wording what the CLI made of them."""

from __future__ import annotations

from typing import Any

import pytest

from .._limits import LIMITS, parse_argument
from .._shim import Reply, breakdown, explain

BUDGET = "gpu_budget"
NO_RERUN = "gpu_no_rerun"
UNRECORDED = "gpu_unrecorded"
DESCRIPTIONS = (
    f"{BUDGET}({', '.join(f'{name}=N' for name in LIMITS)}): "
    "under --gpuflight, fail the test if its GPU work breaks one of these limits",
    f"{NO_RERUN}: gpuflight never runs this test a second time",
    f"{UNRECORDED}: leave this test out of gpuflight's record",
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _own_marks(owner: type) -> list[object]:
    marks = vars(owner).get("pytestmark", [])
    return [getattr(mark, "mark", mark) for mark in (marks if isinstance(marks, list) else [marks])]


def _farthest_first(node: Any) -> list[pytest.Mark]:
    """pytest lists a case's marks after its function's, and a class's after its base's."""
    marks = [mark for mark in reversed(node.own_markers) if mark.name == BUDGET]
    nearer = [node.callspec.marks] if hasattr(node, "callspec") else []
    if marks and isinstance(node, pytest.Class):
        nearer = [_own_marks(owner) for owner in reversed(node.obj.__mro__)]
    rank = {id(mark): number for number, group in enumerate(nearer, 1) for mark in group}
    return sorted(marks, key=lambda mark: rank.get(id(mark), 0))


def read_limits(item: pytest.Item) -> dict[str, int] | None:
    """Lays a test's own limits over those of its class and module. None if it has no mark."""
    if not item.get_closest_marker(BUDGET):
        return None
    marks = [mark for node in item.listchain() for mark in _farthest_first(node)]
    limits: dict[str, int] = {}
    try:
        for mark in marks:
            if mark.args:
                raise ValueError("name each limit, as in launches=4")
            limits |= {name: parse_argument(name, value) for name, value in mark.kwargs.items()}
    except ValueError as error:
        raise pytest.fail.Exception(f"{BUDGET}: {error}", pytrace=False) from None
    return limits


def describe_failure(reply: Reply) -> str | None:
    if reply["verdict"] == "pass" and reply["observed"]:
        return None
    if [reason["code"] for reason in reply["reasons"]] == ["no-gpu-work"]:
        return (
            "GPU budget not confirmed: the test did no GPU work; "
            f"if none is expected, add min_kernels=0 to its {BUDGET}"
        )
    state = "broken" if reply["verdict"] == "fail" else "not confirmed"
    return f"GPU budget {state}: {explain(reply)}\n\n{breakdown(reply)}"
