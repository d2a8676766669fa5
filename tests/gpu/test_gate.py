"""The CI gate as a new user meets it: a budget, the growth check and several ranks."""

import socket

import pytest
from harness import WORKLOADS, example, fresh_folder, gpuflight, line_with, python

PATTERNS = WORKLOADS / "patterns.py"


def test_budget_is_recorded_and_names_a_regression():
    step = python(PATTERNS, "batched", "product")
    budget = fresh_folder("budget") / "budget.json"
    gpuflight("budget-update", step, "--budget", budget, "--update").expect(0)
    recorded = budget.read_text()
    gpuflight("budget-same", step, "--budget", budget).expect(0)

    run = gpuflight("budget-regression", [*step, "row_loop"], "--budget", budget).expect(1)
    assert "max-kernels" in run.reasons
    line = line_with(PATTERNS, "# row_loop")
    name, number = line.split(":")
    assert run.first_line_named == f"{name}:{int(number) - 1}", run.text
    assert line in run.text
    assert "mul" in run.text
    assert budget.read_text() == recorded


def scale(name, command):
    return gpuflight(f"scale-{name}", command, "--sizes", "64,256,1024", subcommand="scale")


def launches_by_size(run):
    (series,) = [it for it in run.report["scale"]["regions"] if it["name"] in ("step", "solve")]
    return [counts["launches"] for counts in series["max"]]


@pytest.mark.parametrize(
    "pattern, launches", [("row_loop", [128, 512, 2048]), ("chunks", [2, 8, 32])]
)
def test_scale_names_a_loop(pattern, launches):
    run = scale(pattern, python(PATTERNS, pattern)).expect(1)
    assert launches_by_size(run) == launches
    assert line_with(PATTERNS, f"# {pattern}") in run.stderr


@pytest.mark.parametrize("pattern", ["batched", "product", "total"])
def test_scale_passes_batched_work(pattern):
    run = scale(pattern, python(PATTERNS, pattern)).expect(0)
    assert min(launches_by_size(run)) >= 1


def test_scale_gives_the_slope_in_cuda_c():
    run = scale("row_loop.cu", [example("row_loop.cu", "-g"), "{n}"]).expect(1)
    assert "2 launches for each unit of n" in run.stderr
    assert launches_by_size(scale("batched.cu", [example("batched.cu")]).expect(0)) == [2, 2, 2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_torchrun_names_the_worst_rank():
    torchrun = python("-m", "torch.distributed.run", "--nproc-per-node=2")
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    run = gpuflight("torchrun", [*torchrun, PATTERNS, "batched", "row_loop:1"]).expect(1)
    assert (run.report["ranks"], run.report["world_size"]) == ([0, 1], 2)
    step = run.region("step")
    assert (step["visits"], step["total"]["kernels"], step["max"]["kernels"]) == (2, 516, 514)
    assert [(reason["code"], reason["rank"]) for reason in run.report["reasons"]] == [("loop", 1)]
