"""Gates on programs that have no markers: their steps are found, a recorded budget holds in each
rerun, and one more line in a step fails it."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
import toolkit
from harness import GPU, WORKLOADS, fresh_folder, gpuflight, line_of, python

pytestmark = pytest.mark.xdist_group("unedited")

RERUNS = 10
PLACE = re.compile(r"(#|//) One line more\.")


@dataclass
class Case:
    source: str
    steps: int
    loop_file: str | None
    extra_line: str
    reason: str
    needs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


HF = ("torch", "transformers", "accelerate")
LAUNCH = "heat<<<1, 1>>>(next + 1);"
CASES = {
    "trainer": Case("trainer.py", 12, "trainer.py", "output.loss.item()", "max-syncs", HF),
    "lightning": Case(
        "lightning_fit.py", 24, "training_epoch_loop.py", "loss.item()", "max-syncs", ("lightning",)
    ),
    "generate": Case("generate.py", 12, "utils.py", "scores[0, 0].item()", "max-syncs", HF),
    "jax": Case("jax_loop.py", 30, "jax_loop.py", "loss = -loss", "max-launches", ("jax",)),
    "solver": Case("solver.cu", 40, "solver.cu", LAUNCH, "max-launches", flags=("-g",)),
    "solver-without-lines": Case("solver.cu", 40, None, LAUNCH, "max-launches", flags=("-O2",)),
}


def command_of(case, source):
    if source.suffix == ".py":
        return python(source, needs=case.needs)
    try:
        toolkit.compile_cuda(source, source.with_suffix(""), [f"-arch={GPU['arch']}", *case.flags])
    except toolkit.Missing as reason:
        pytest.skip(str(reason))
    return [source.with_suffix("")]


@dataclass
class Gate:
    case: Case
    recorded: object
    reruns: list
    worse: object
    added_line: str


def start_gate(pool, name):
    """Records the budget, and queues the runs against it."""
    case = CASES[name]
    source = Path(
        shutil.copy(WORKLOADS / "unedited" / case.source, fresh_folder(f"unedited-{name}"))
    )
    text = source.read_text()
    worse_source = fresh_folder(f"unedited-{name}-edited") / case.source
    worse_source.write_text(PLACE.sub(case.extra_line, text))
    added_line = text[: PLACE.search(text).start()].count("\n") + 1

    command = command_of(case, source)
    budget = ("--budget", source.parent / "budget.json")
    recorded = gpuflight(f"unedited-{name}-record", command, "--steps", "--update", *budget)
    worse_command = command_of(case, worse_source)
    worse = pool.submit(gpuflight, f"unedited-{name}-worse", worse_command, *budget)
    reruns = [
        pool.submit(gpuflight, f"unedited-{name}-rerun-{i}", command, *budget)
        for i in range(RERUNS)
    ]
    return Gate(case, recorded, reruns, worse, f"{case.source}:{added_line}")


def fit_lightning(name, *options):
    command = python(WORKLOADS / "unedited" / "lightning_fit.py", needs=("lightning",))
    return gpuflight(f"unedited-{name}", command, *options)


@pytest.fixture(scope="module")
def started():
    with ThreadPoolExecutor(16) as pool:
        futures = {name: pool.submit(start_gate, pool, name) for name in CASES}
        futures["stop"] = pool.submit(fit_lightning, "stop", "--steps", "--stop-after", "5")
        functions = ("--function", "Model.training_step", "--function", "Tensor.backward")
        futures["functions"] = pool.submit(fit_lightning, "functions", *functions)
        for future in futures.values():
            future.exception()
        yield futures


@pytest.fixture(params=CASES)
def gate(started, request):
    return started[request.param].result()


def test_the_number_of_steps(gate):
    steps = gate.recorded.expect(0).report["steps"]
    file = steps["site"].get("file")
    assert (file and Path(file).name, steps["count"]) == (gate.case.loop_file, gate.case.steps), (
        steps
    )
    region = gate.recorded.region("(step)")
    assert region["visits"] + region["skipped"] == gate.case.steps
    assert 1 <= region["skipped"] <= 5


def test_the_budget_passes_each_rerun(gate):
    recorded = gate.recorded.region("(step)")
    for rerun in gate.reruns:
        region = rerun.result().expect(0).region("(step)")
        assert (region["visits"], region["max"]) == (recorded["visits"], recorded["max"])


def test_one_line_more_fails_the_budget_and_is_named(gate):
    worse = gate.worse.result().expect(1)
    named = [
        line_of(reason)
        for reason in worse.report["reasons"]
        if reason["code"].endswith(gate.case.reason)
    ]
    assert named, worse.text
    if gate.case.loop_file:
        assert gate.added_line in named, worse.text


def test_stop_after(started):
    run = started["stop"].result().expect(0)
    assert run.region("(step)")["visits"] == 5
    assert Path(run.report["steps"]["site"]["file"]).name == "training_epoch_loop.py"


def test_backward_work_belongs_to_the_call_that_is_running(started):
    run = started["functions"].result().expect(0)
    forward, backward = run.region("Model.training_step"), run.region("Tensor.backward")
    assert (forward["visits"], backward["visits"]) == (24, 24)
    assert not [work["name"] for work in forward["work"] if "backward" in work["name"]]
    # Its own thread only fills the first gradient.
    assert backward["min"]["launches"] > 4
