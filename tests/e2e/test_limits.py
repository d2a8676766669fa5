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


def test_more_processes_at_once_than_there_are_rings(start, bed):
    def room_for_four_rings():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))

    def crowd(size):
        child = f"launch k touch {size}-%i repeat {size} [ await {size}-%i ]"
        return start(f"fork {size} [ {child} ]", preexec_fn=room_for_four_rings).wait()

    assert (crowd(4).status, crowd(4).total) == (PASS, counts(4))
    assert_past_a_limit(crowd(5))
