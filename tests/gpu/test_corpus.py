"""Runs the labelled corpus. tests/e2e/test_corpus.py holds its recordings to the same labels."""

import importlib.util
import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import truth
from corpus import anonymise, score
from corpus.labels import CASES, HERE, PROGRAMS
from harness import RESULTS, cuda_workload, execute, fresh_folder, gpuflight, python

LEAST_GAIN = 1.1
# Whether its waits cost enough for a warning depends on the host. Its recording is held to that.
WARNED_BY_TIME = {"programs/replay_and_sample_waits"}


def is_marked(program):
    return program.path.parent.name != "programs"


def command_of(program):
    source = program.path.read_text()
    if program.path.suffix == ".cu":
        libraries = [name for name in ("cublas", "cufft") if f"<{name}" in source]
        return [cuda_workload(program.path, "-O2", *program.build_flags, libraries=libraries)]
    imported = set(re.findall(r"^ *(?:from|import) (\w+)", source, re.M)) - {"runner"}
    command = python(program.path, needs=sorted(imported))
    folders = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    return ["env", f"PYTHONPATH={folders}", *command] if is_marked(program) else command


@cache
def run_of(program):
    name = f"corpus/{program.name}"
    options = ["--record", RESULTS / name / "run.gfr"]
    return gpuflight(name, command_of(program), *options, truth=is_marked(program))


def sharing_run(program, *values, name=None):
    group = pytest.mark.xdist_group(program.name)
    return pytest.param(program, *values, id=name or program.name, marks=group)


EVERY_PROGRAM = [sharing_run(program) for program in PROGRAMS.values()]


@pytest.mark.records
@pytest.mark.parametrize("program", EVERY_PROGRAM)
def test_it_runs_to_its_end(program):
    run = run_of(program)
    assert run.report["program"]["exit_code"] == 0, run.stderr[:2000]
    outcomes = dict(re.findall(r"^case (\w+) (.*)", run.stdout, re.M))
    assert outcomes == {label.region: "ok" for label in program.labels if is_marked(program)}
    if os.environ.get("GPUFLIGHT_RECORD_CORPUS"):
        anonymise.copy(run.folder / "run.gfr", score.recording_of(program))


@pytest.mark.parametrize("program", EVERY_PROGRAM)
def test_a_replay_gives_the_runs_report(program):
    run = run_of(program)
    assert score.replay(run.folder / "run.gfr") == run.report


@pytest.mark.parametrize(
    ("program", "label"), [sharing_run(program, label, name=label.name) for program, label in CASES]
)
def test_the_report_agrees_with_the_label(program, label):
    if label.name in WARNED_BY_TIME:
        label = replace(label, warning="", lines=())
    misses = dict(score.Answer(label, run_of(program).report).misses())
    assert misses.keys() == score.known_misses(label), misses
    if misses:
        pytest.xfail(f"a known miss: {misses}")


@pytest.mark.parametrize("program", [sharing_run(p) for p in PROGRAMS.values() if is_marked(p)])
def test_kernels_equal_cuptis(program):
    run = run_of(program)
    records = truth.read(run.folder)
    differences = [f"doubt: {doubt['message']}" for doubt in run.report["doubts"]]
    differences += truth.differences(run.region("(program)"), records)
    for name in (label.region for label in program.labels):
        own = [record for record in records if record.case == name]
        differences += [f"{name}: {text}" for text in truth.differences(run.region(name), own)]
    assert not differences


@pytest.mark.parametrize(
    "label", [label for _, label in CASES if label.library], ids=lambda label: label.name
)
def test_the_installed_library_has_the_labels_line(label):
    package, _, rest = label.library.partition("/")
    python(needs=[package])
    source = (Path(importlib.util.find_spec(package).origin).parent / rest).read_text()
    assert [text for text in label.at if text not in source] == []


def result_and_seconds(name):
    """Without gpuflight, which would add to the cost of each launch."""
    run = execute(fresh_folder(f"corpus/timed/{name}"), command_of(PROGRAMS[name]), {}).expect(0)
    found = re.search(r"^result (.*)\nsteady seconds (.*)", run.stdout, re.M)
    return float(found[1]), float(found[2])


@pytest.mark.parametrize("fixed", [name for name in PROGRAMS if name.endswith("_fixed")])
def test_the_advice_keeps_the_result_and_pays(fixed):
    slow_times, fixed_times = [], []
    # Other tests share the GPU, so the best of up to three rounds counts.
    for _ in range(3):
        expected, slow_seconds = result_and_seconds(fixed.removesuffix("_fixed"))
        result, fixed_seconds = result_and_seconds(fixed)
        assert result == pytest.approx(expected, rel=0.02)
        slow_times.append(slow_seconds)
        fixed_times.append(fixed_seconds)
        if min(slow_times) > LEAST_GAIN * min(fixed_times):
            return
    pytest.fail(f"the fixed form took {fixed_times} s, the other {slow_times} s")
