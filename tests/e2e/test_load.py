"""Exact counts under load, and damage to the shared memory. CI runs the short sizes with a fixed
seed; scripts/stress runs the long ones."""

import os
import random
import signal
import time

import pytest
from harness import FAIL, INCONCLUSIVE, PASS, TIMEOUT, counts, switch

LONG = switch("GPUFLIGHT_STRESS")
SEED = int(os.environ.get("GPUFLIGHT_SEED", 1))
PATIENCE = 900 if LONG else TIMEOUT
pytestmark = pytest.mark.timeout(3 * PATIENCE)


def size(short, long):
    return long if LONG else short


@pytest.fixture
def load(run):
    def run_load(script, flags="", **options):
        options = {"log": False, "timeout": PATIENCE, **options}
        return run(script, f"--loop-threshold off {flags}", **options)

    return run_load


def test_64_threads(load):
    n = size(5_000, 200_000)
    result = load(f"threads 64 [ begin t launch k%i 1 1 {n} copy h2d end ]", "--scope thread")
    assert (result.status, result.total) == (PASS, counts(64 * n, copies=64))
    assert result.counts("t", "max") == counts(n, copies=1)
    assert result.kernels() == {f"k{i}": n for i in range(64)}


def test_threads_in_a_row(load):
    n = size(2_000, 100_000)
    result = load(f"repeat {n} [ threads [ begin t launch k end ] ]")
    assert (result.status, result.regions["t"]["visits"], result.total) == (PASS, n, counts(n))


def test_64_processes_at_once(load):
    n = size(20_000, 500_000)
    together = "launch k touch up%i repeat 64 [ await up%i ]"
    result = load(f"fork 64 [ begin p {together} launch k 1 1 {n - 1} end ]")
    assert (result.status, result.total) == (PASS, counts(64 * n))
    assert (result.regions["p"]["visits"], result.counts("p", "max")) == (64, counts(n))


@pytest.mark.parametrize("child", ["launch k", "exec [ launch k ]"])
def test_processes_in_a_row(load, child):
    n = size(1_100, 10_000)
    result = load(f"repeat {n} [ fork [ {child} ] ]")
    assert (result.status, result.total) == (PASS, counts(n))
    assert result.regions["(program)"]["visits"] == n


def test_many_launches_take_no_more_memory_than_few(load):
    def peak_kib(n):
        result = load(["launch", "k", "1", "1", str(n), "system", PEAK_OF_GPUFLIGHT])
        assert (result.status, result.total) == (PASS, counts(n))
        return int(result.stdout.split()[1])

    assert peak_kib(size(5_000_000, 100_000_000)) < peak_kib(100_000) + 1024


PEAK_OF_GPUFLIGHT = "grep VmHWM /proc/$(cut -d ' ' -f 4 /proc/$PPID/stat)/status"


def test_destroyed_graphs_take_no_memory(load):
    def peak_kib(n):
        # The graph that stays keeps the next one from getting the handle of the last.
        turn = "capture a [ launch k stream [ launch lost ] ] destroy-graph a capture b [ ]"
        result = load([*f"launch k repeat {n} [ {turn} ] system".split(), PEAK_OF_GPUFLIGHT])
        assert (result.status, result.total["launches"]) == (PASS, n + 1)
        return int(result.stdout.split()[1])

    assert peak_kib(30_000) < peak_kib(3_000) + 1024


def test_many_visits(load):
    n = size(100_000, 1_000_000)
    odd_one = "begin v launch k 1 1 2 end"
    half = f"repeat {n // 2} [ begin v launch k end ]"
    result = load(f"{half} {odd_one} {half}", "--max-launches 1")
    assert (result.status, result.regions["v"]["visits"]) == (FAIL, n + 1)
    assert (result.counts("v"), result.counts("v", "max")) == (counts(n + 2), counts(2))


def test_many_region_names(load):
    n = size(10_000, 100_000)
    result = load(f"repeat {n} [ begin r%i launch k end ]")
    assert (result.status, result.total) == (PASS, counts(n))
    kernels = {name: region["total"]["kernels"] for name, region in result.regions.items()}
    assert kernels == {"(program)": n} | {f"r{i}": 1 for i in range(n)}


def test_many_kernels(load):
    n = size(10_000, 100_000)
    result = load(f"repeat {n} [ launch k%i ]")
    assert (result.status, result.kernels()) == (PASS, {f"k{i}": 1 for i in range(n)})


def test_gpuflight_is_stopped_and_continued(start, bed, tmp_path):
    n = size(500_000, 10_000_000)
    script = (
        f"touch ready fork 2 [ threads 2 [ launch k 999 1 {n} ] ] repeat 50 [ fork [ launch k ] ]"
    )
    running = start(f"{script} await go", log=False)
    bed.await_file("ready")
    chance = random.Random(SEED)
    # One stop is long: a writer must not take a reader that is only stopped for one that is gone.
    for pause in [size(3, 15)] + [chance.uniform(0, 0.03) for _ in range(size(20, 300))]:
        running.process.send_signal(signal.SIGSTOP)
        time.sleep(pause)
        running.process.send_signal(signal.SIGCONT)
        time.sleep(chance.uniform(0, 0.01))
    (tmp_path / "go").touch()
    result = running.wait(PATIENCE)
    assert (result.status, result.total) == (PASS, counts(4 * n + 50))


def killed_writers(n, work):
    victim = f"begin w launch k kill-within 3000 {SEED} threads 4 [ repeat [ {work} ] ]"
    return f"repeat {n} [ fork [ {victim} ] ] begin last launch k end"


def test_writers_killed_at_random_lose_at_most_the_launches_in_flight(load):
    n = size(100, 1000)
    result = load(killed_writers(n, "launch k"), log=True)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unfinished-visit"})
    assert 0 <= result.truth.counts["launches"] - result.total["launches"] <= 4 * n


def test_writers_killed_at_random_in_long_events(load):
    n = size(100, 1000)
    result = load(killed_writers(n, f"begin {'x' * 300} launch k end"))
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unfinished-visit"})
    assert (result.regions["w"]["visits"], result.regions["w"]["unfinished"]) == (n, n)
    assert result.counts("last") == counts(1)


@pytest.mark.parametrize("after", ["", "launch k 999 1 50000 fork [ launch k ]"])
@pytest.mark.parametrize("pattern", ["zeros", "ones", "noise"])
@pytest.mark.parametrize("part", ["header", "ring", "all"])
def test_overwritten_shared_memory_is_inconclusive(load, part, pattern, after):
    result = load(f"begin r launch k 999 1 1000 scribble {part} {pattern} {SEED} {after} end")
    assert result.status == INCONCLUSIVE
    assert "data-lost" in result.codes


@pytest.fixture
def with_stray_bytes(start, bed, tmp_path):
    """gpuflight is stopped while they are written, so that what they hit does not depend on how
    far it has read."""

    def run_with(part, seed):
        script = f"""begin r launch k touch ready await go launch k 999 1 2000
            scribble {part} specks {seed} touch hit launch k 999 1 20000 end"""
        running = start(script, "--loop-threshold off", log=False)
        bed.await_file("ready")
        running.process.send_signal(signal.SIGSTOP)
        os.waitpid(running.pid, os.WUNTRACED)
        (tmp_path / "go").touch()
        bed.await_file("hit")
        running.process.send_signal(signal.SIGCONT)
        return running.wait(PATIENCE)

    return run_with


@pytest.mark.parametrize("turn", range(size(5, 300)))
def test_stray_bytes_in_unread_events_are_noticed(with_stray_bytes, turn):
    result = with_stray_bytes("ring", SEED * 1000 + turn)
    assert result.status == INCONCLUSIVE
    assert "data-lost" in result.codes


# Fixed seeds, which miss the few words in use. The test of overwritten memory hits those.
@pytest.mark.parametrize("seed", range(1000, 1010))
def test_stray_bytes_in_the_header_change_no_count(with_stray_bytes, seed):
    assert with_stray_bytes("header", seed).counts("r") == counts(22001)
