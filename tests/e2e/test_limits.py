"""The limits of docs/coverage.md: at each, counts are exact; past it, the program runs on and the
verdict is inconclusive."""

import resource

import pytest
from harness import INCONCLUSIVE, PASS, counts

SCRIPTS = {
    "region name": (4096, lambda n: f"begin {'r' * n} launch k end"),
    "kernel name": (60000, lambda n: f"launch {'k' * n}"),
    "open visits": (4096, lambda n: f"repeat {n} [ begin r ] launch k"),
    "open pushes": (16384, lambda n: f"domain d repeat {n} [ push r ] launch k"),
    "region names": (250000, lambda n: f"begin r launch k end repeat {n - 1} [ begin r%i end ]"),
}


def assert_past_a_limit(result):
    assert (result.status, result.codes) == (INCONCLUSIVE, {"limit-exceeded"})
    assert result.json["program"]["exit_code"] == 0


@pytest.mark.parametrize("what", SCRIPTS)
def test_at_and_past_a_limit(run, what):
    limit, script = SCRIPTS[what]
    at = run(script(limit), log=False)
    assert (at.status, at.total) == (PASS, counts(1))
    assert_past_a_limit(run(script(limit + 1), log=False))


@pytest.mark.parametrize(
    "script",
    [
        "repeat {0} [ push r%i launch k%i ] repeat {0} [ pop ]",
        "repeat {0} [ push r%i ] repeat {0} [ launch k%i pop ]",
    ],
)
def test_deep_nesting_with_a_kernel_at_each_level(run, script):
    below = run(script.format(300), "--loop-threshold off", log=False)
    assert (below.status, below.counts("r0")) == (PASS, counts(300))
    past = run(script.format(4000), "--loop-threshold off", log=False)
    assert_past_a_limit(past)
    assert past.total == counts(4000)
    assert sum(len(region["work"]) for region in past.regions.values()) < 100 * 4000


def test_more_processes_at_once_than_there_are_rings(start, bed):
    def room_for_four_rings():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))

    def crowd(size):
        child = f"launch k touch {size}-%i repeat {size} [ await {size}-%i ]"
        return start(f"fork {size} [ {child} ]", preexec_fn=room_for_four_rings).wait()

    assert (crowd(4).status, crowd(4).total) == (PASS, counts(4))
    assert_past_a_limit(crowd(5))
