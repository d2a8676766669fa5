"""Warnings that need no budget: each has a fault that gets it, and near misses that do not."""

import textwrap

import pytest
from harness import PASS
from user_code import is_marked, run_script

LIBRARIES = {"cache.py": "def append(blocks): launch('cat', blocks)"}
MIB = 1 << 20
# The body runs for each `i` of ten steps, each with one large launch.
STEPS = {
    "visits": "for i in range(10):\n    with region('step'):\n        launch('big', 9000)\n{}",
    "turns": "for i in range(10):\n    if True:\n        launch('big', 9000)\n{}",
}
FAULTS = {
    "free and allocate": ("reallocates", "free()  # here\nallocate()"),
    "allocate": ("reallocates", "allocate()  # here"),
    "compile": ("rebuilds", "load()  # here"),
    "upload": ("pageable-copy", f"copy('h2d', {4 * MIB}, pageable=True)  # here"),
    "download": ("pageable-copy", "copy('d2h', 4, pageable=True)  # here"),
    "same buffer": ("round-trip", "copy('d2h', 64); sync()\ncopy('h2d', 64)  # here"),
    "cat": ("growing-size", "launch('cat', 600 * (i + 1))  # here"),
}
HEALTHY = {
    "first use": "if i < 2:\n    for _ in range(20): allocate(); load()",
    "now and then": "if i % 5 == 0: allocate(); free()",
    "a small upload": f"copy('h2d', {2 * MIB}, pageable=True)",
    "a pinned upload": f"copy('h2d', {64 * MIB})",
    "item()": "copy('d2h', 4, pageable=True); sync()",
    "another size": "copy('d2h', 64); sync()\ncopy('h2d', 128)",
    "work in between": "copy('d2h', 64); launch('big', 9000); copy('h2d', 64); launch('big', 9000)",
    "sizes that vary": "launch('cat', 600 * (1 + i * 7 % 10))",
    "a library's cache": "append(600 * (i + 1))",
}


@pytest.fixture(params=STEPS)
def in_steps(request, run, tmp_path):
    def go(body):
        source = STEPS[request.param].format(textwrap.indent(body, " " * 8))
        result = run_script(run, tmp_path, f"from cache import append\n{source}", "", LIBRARIES)
        assert result.status == PASS
        return result

    return go


@pytest.mark.parametrize("code, body", FAULTS.values(), ids=FAULTS)
def test_a_fault_in_each_step_is_a_warning_at_its_line(in_steps, code, body):
    (warning,) = in_steps(body).json["warnings"]
    assert warning["code"] == code
    assert is_marked(warning) and warning["culprits"][0]["advice"]


@pytest.mark.parametrize("body", HEALTHY.values(), ids=HEALTHY)
def test_healthy_steps_get_no_warning(in_steps, body):
    assert in_steps(body).json["warnings"] == []


@pytest.mark.parametrize("grid, codes", [(4, ["launch-bound"]), (9000, [])])
def test_a_step_of_small_launches_is_launch_bound(run, tmp_path, grid, codes):
    lines = "; ".join(f"launch('k{n}', {grid})" for n in range(10))
    source = f"""
        def block(x):
            {lines}
        def model(x):
            for layer in [block] * 12:
                x = layer(x)
        with region("step"):
            model(0)
    """
    result = run_script(run, tmp_path, source)
    assert result.status == PASS
    assert [warning["code"] for warning in result.json["warnings"]] == codes


def test_loops_are_ranked_by_the_hosts_time_and_first_use_is_apart(run, tmp_path):
    source = """
        import time
        with region("step"):
            for i in range(200):
                time.sleep(1 if i == 0 else 0); launch("many", 1 + i % 2)
            for i in range(20):  # here
                time.sleep(0.02); launch("slow", 1 + i % 2)
    """
    result = run_script(run, tmp_path, source)
    assert is_marked(result.json["reasons"][0])
    slow, many = result.regions["step"]["loops"]
    assert (slow["turns"], many["turns"]) == (20, 200)
    assert slow["host_ns"] >= 19 * 20_000_000
    assert result.regions["step"]["work"][0]["first_use_ns"] >= 1_000_000_000
