"""What two runs of a test say: the entry to record, or how the test stands against its entry.

A first call does more work than later ones, and which test makes it depends on the order. A second
run straight after the first finds the same state in any order, so each count is taken from
whichever of the two runs has it lower.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from .._limits import FIRST_FIVE, is_bytes
from .record_file import Entry

Reply = Mapping[str, Any]
# A caching allocator decides these, by what is left in its pool.
POOL_COUNTS = ("allocations", "stalls")
_GPU_WORK = ("kernels", "launches", "copies", "memsets")


def lowest(runs: Sequence[Reply]) -> dict[str, int]:
    return {name: min(run["counts"][name] for run in runs) for name in runs[0]["counts"]}


def entry_of(runs: Sequence[Reply], pool_was_emptied: bool) -> Entry:
    first, last = runs[0]["counts"], runs[-1]["counts"]
    pool_varies = last.get("allocations") not in (0, first.get("allocations"))

    def repeats(name: str) -> bool:
        if any(name in run["inexact"] for run in runs):
            return False
        if is_bytes(name):
            return bool(first[name] == last[name])
        if (name in POOL_COUNTS and pool_varies) or (name == "allocations" and pool_was_emptied):
            return False
        return name in FIRST_FIVE or last[name] <= first[name]

    calmer = min(reversed(runs), key=lambda run: sum(run["counts"][name] for name in FIRST_FIVE))
    return Entry({name: n for name, n in lowest(runs).items() if repeats(name)}, calmer["work"])


def rose(runs: Sequence[Reply]) -> bool:
    """Whether the second run did more than the first, which no first call explains."""
    return any(runs[-1]["counts"][name] > runs[0]["counts"][name] for name in FIRST_FIVE)


def exceeded(counts: Mapping[str, int], limits: Mapping[str, int]) -> dict[str, int]:
    return {name: limit for name, limit in limits.items() if counts[name] > limit}


def fell(counts: Mapping[str, int], limits: Mapping[str, int]) -> dict[str, int]:
    return {name: limit for name, limit in limits.items() if counts[name] < limit}


def did_gpu_work(counts: Mapping[str, int]) -> bool:
    return any(counts.get(name) for name in _GPU_WORK)


def left_the_gpu(counts: Mapping[str, int], limits: Mapping[str, int]) -> str | None:
    """The count that shows it. A test that computes on the CPU may still copy its inputs."""
    witness = next((name for name in _GPU_WORK if limits.get(name)), None)
    if witness in ("kernels", "launches"):
        return None if counts["kernels"] or counts["launches"] else witness
    return None if did_gpu_work(counts) else witness
