"""Turns what each process measured into figures with their spread."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any, Literal

RESAMPLES = 1000

Pairs = list[tuple[float, float]]


@dataclass
class Figure:
    value: float
    interval: tuple[float, float] | None
    count: int  # of processes, or of pairs


def interval_of(estimate: Callable[[random.Random], float]) -> tuple[float, float]:
    """The middle 95% of the estimates from resampled data."""
    source = random.Random(0)
    estimates = sorted(estimate(source) for _ in range(RESAMPLES))
    return estimates[RESAMPLES // 40], estimates[-1 - RESAMPLES // 40]


def resample(source: random.Random, items: list[Any]) -> list[Any]:
    return source.choices(items, k=len(items))


@dataclass
class Row:
    name: str
    title: str
    target: str
    # Against the bare runs of the same round: their ratio, the difference, or the value alone.
    form: Literal["ratio", "added", "alone"] = "ratio"
    unit: str = "ns"
    request: str = ""  # for a worker
    seconds: float = 0  # of turns, in each round
    threads: int = 1
    with_peers: bool = True
    profiled: bool = False
    # For each round and variant, one value from each process.
    rounds: list[dict[str, list[float]]] = field(default_factory=list)
    # For each variant and process, the times of neighbouring batches with the shim on and paused.
    pairs: dict[str, list[Pairs]] = field(default_factory=dict)
    profile: dict[str, Any] = field(default_factory=dict)

    def against(self, value: float, bare: float) -> float:
        return value / bare if self.form == "ratio" else value - bare

    def variants(self) -> list[str]:
        return list(dict.fromkeys(name for found in [*self.rounds, self.pairs] for name in found))

    def values(self, variant: str) -> list[float]:
        return [value for values in self.rounds for value in values.get(variant, [])]

    def samples(self, variant: str) -> list[float]:
        if self.form == "alone":
            return self.values(variant)
        return [
            self.against(value, median(values["bare"]))
            for values in self.rounds
            if "bare" in values
            for value in values.get(variant, [])
        ]

    def across_processes(self, variant: str) -> Figure | None:
        """Whole processes are resampled: the batches of one process are not independent."""
        samples = self.samples(variant)
        bare = self.samples("bare") if self.form != "alone" else [0.0]

        def estimate(source: random.Random) -> float:
            return self.against(median(resample(source, samples)), median(resample(source, bare)))

        if not samples:
            return None
        return Figure(median(samples), interval_of(estimate) if samples[1:] else None, len(samples))

    def median_of(self, pairs: Pairs) -> float:
        return median(self.against(*pair) for pair in pairs)

    def total_of(self, pairs: Pairs) -> float:
        """Of the sums. A mean of ratios would read noise as a cost."""
        return self.against(fmean(on for on, _ in pairs), fmean(paused for _, paused in pairs))

    def paired(self, variant: str, middle: Callable[[Pairs], float]) -> Figure | None:
        """Processes are resampled, and then the pairs of each."""
        processes = self.pairs.get(variant, [])
        pairs = [pair for process in processes for pair in process]

        def estimate(source: random.Random) -> float:
            drawn = (resample(source, process) for process in resample(source, processes))
            return middle([pair for process in drawn for pair in process])

        if not pairs:
            return None
        return Figure(middle(pairs), interval_of(estimate) if pairs[1:] else None, len(pairs))
