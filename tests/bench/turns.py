"""Rounds of workers that are all alive at once and take turns at short batches."""

import math
import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

from figures import Row
from sampler import Sampler
from variants import GPUFLIGHT, Failed, Variant
from worker import CORES, OTHER_CORES, Worker

# A peer's cost is large, so it gets a few turns, and then this share of the time, evenly spread.
PEER_TURNS = 2
PEER_SHARE = 0.08
PEER_BATCHES = 2
BARE_BATCHES = 6
PAIRS_IN_A_TURN = 8
# A control is a pair with both batches paused, so its true figure is known.
CONTROLS_IN_A_TURN = 2
CONTROL = "control: paused against paused"
WARM_TIMEOUT_SECONDS = 15
PROFILE_SECONDS = 3


@dataclass
class Times:
    on: list[float] = field(default_factory=list)
    paused: list[float] = field(default_factory=list)
    pairs: list[tuple[float, float]] = field(default_factory=list)
    controls: list[tuple[float, float]] = field(default_factory=list)
    seconds: float = 0


def timed(worker: Worker, row: Row, requests: list[str]) -> list[float]:
    figures = worker.time(requests, row.threads)
    if any(map(math.isnan, figures)):
        raise ValueError(worker.failure(f"could not run {row.name}"))
    return figures


def take_turn(worker: Worker, row: Row, times: Times) -> None:
    """The first batch is not timed, since another process had the GPU and the caches before it."""
    if not worker.variant.can_pause:
        batches = PEER_BATCHES if worker.variant.is_peer else BARE_BATCHES
        times.on += timed(worker, row, [row.request] * (1 + batches))[1:]
        return
    controls = [False] * PAIRS_IN_A_TURN + [True] * CONTROLS_IN_A_TURN
    random.shuffle(controls)
    # Drawn for each pair: a fixed order could fall in step with something else on the machine.
    orders = [random.choice((1, -1)) for _ in controls]
    pauses = [random.getrandbits(1)]
    for is_control, order in zip(controls, orders, strict=True):
        pauses += [int(is_control), 1][::order]
    pause = worker.variant.pause
    requests = [request for paused in pauses for request in (f"{pause} {paused}", row.request)]
    figures = iter(timed(worker, row, [*requests, f"{pause} 0"])[1:])
    for is_control, order in zip(controls, orders, strict=True):
        tried, paused = [next(figures), next(figures)][::order]
        times.paused.append(paused)
        if is_control:
            times.controls.append((tried, paused))
        else:
            times.on.append(tried)
            times.pairs.append((tried, paused))


def take_profile(worker: Worker, row: Row) -> None:
    timed(worker, row, [row.request])
    sampler = Sampler(worker.pid)
    end = time.monotonic() + PROFILE_SECONDS
    while time.monotonic() < end:
        for paused in (0, 1, 1, 0):
            timed(worker, row, [f"pause {paused}", row.request])
            sampler.collect("paused" if paused else "on")
    row.profile = sampler.finish()


@dataclass
class Turns:
    scratch: Path
    program: list[str]
    variants: list[Variant]  # a process for each
    fail: Callable[[str], None]
    environment: dict[str, str] = field(default_factory=dict)
    profile: bool = False
    workers: list[Worker] = field(default_factory=list)

    def attempt(self, worker: Worker, step: Callable[[], object]) -> bool:
        """A worker that fails is left out from then on, and a peer in later rounds too."""
        try:
            step()
            return True
        except (Failed, ProcessLookupError) as failure:
            if worker.variant.is_peer:
                print(f"left out: {failure}", file=sys.stderr)
                self.variants.remove(worker.variant)
            else:
                self.fail(str(failure))
            self.workers.remove(worker)
            worker.kill()
            return False

    def start(self, rows: list[Row]) -> None:
        def warm_up(worker: Worker) -> None:
            for row in rows:
                if row.with_peers or not worker.variant.is_peer:
                    worker.ask(row.request, row.request)
            if worker.pid:
                worker.pin()
            worker.timeout = WARM_TIMEOUT_SECONDS

        os.sched_setaffinity(0, CORES)
        for variant in random.sample(self.variants, len(self.variants)):
            self.workers.append(Worker(variant, self.scratch, self.program, self.environment))
        with ThreadPoolExecutor(len(self.workers)) as pool:
            list(pool.map(lambda it: self.attempt(it, partial(warm_up, it)), self.workers[:]))

    def run_round(self, rows: list[Row]) -> None:
        if not self.workers:
            self.start(rows)
        os.sched_setaffinity(0, OTHER_CORES)
        times: list[tuple[Row, dict[Worker, Times]]] = []
        for row in rows:
            try:
                times.append((row, self.take_turns(row)))
                if self.profile and row.profiled and not row.profile:
                    self.profile_row(row)
            except (ValueError, OSError) as failure:
                self.fail(f"{row.name}: {failure}")
        workers = self.workers[:]
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            self.attempt(worker, worker.finish)
        self.workers.clear()
        for row, found in times:
            self.record(row, found)

    def profile_row(self, row: Row) -> None:
        for worker in [it for it in self.workers if it.variant is GPUFLIGHT][:1]:
            self.attempt(worker, partial(take_profile, worker, row))

    def take_turns(self, row: Row) -> dict[Worker, Times]:
        times = {worker: Times() for worker in self.workers}
        turn, start = 0, time.monotonic()
        while turn == 0 or (self.workers and time.monotonic() < start + row.seconds):
            for worker in random.sample(self.workers, len(self.workers)):
                own, began = times[worker], time.monotonic()
                step = partial(take_turn, worker, row, own)
                is_due = turn < PEER_TURNS or own.seconds < PEER_SHARE * (began - start)
                if not worker.variant.is_peer:
                    self.attempt(worker, step)
                elif row.with_peers and is_due:
                    try:
                        self.attempt(worker, step)
                    except ValueError as failure:
                        print(f"left out: {failure}", file=sys.stderr)
                    own.seconds += time.monotonic() - began
                    start += time.monotonic() - began
            turn += 1
        return times

    def record(self, row: Row, times: dict[Worker, Times]) -> None:
        values: dict[str, list[float]] = {}
        for variant in {it.name: it for it in self.variants}.values():
            for found in (it for worker, it in times.items() if worker.variant is variant):
                if found.on:
                    values.setdefault(variant.name, []).append(median(found.on))
                if found.pairs and row.form != "alone":
                    row.pairs.setdefault(variant.name, []).append(found.pairs)
                if found.controls and row.form != "alone" and not variant.is_peer:
                    row.pairs.setdefault(CONTROL, []).append(found.controls)
                if found.paused and variant is GPUFLIGHT:
                    values.setdefault("gpuflight, paused", []).append(median(found.paused))
        row.rounds.append(values)
