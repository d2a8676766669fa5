"""The loop rule's verdicts and first lines on the labelled corpus. See corpus/score.py."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import truth
from corpus import score
from harness import RESULTS, cuda_workload, gpuflight, python


def command_of(path):
    if path.suffix == ".cu":
        libraries = [name for name in ("cublas", "cufft") if f"<{name}" in path.read_text()]
        return [cuda_workload(path, "-g", "-O2", libraries=libraries)]
    imported = set(re.findall(r"^(?:from|import) (\w+)", path.read_text(), re.M)) - {"runner"}
    folders = filter(None, [str(score.HERE), os.environ.get("PYTHONPATH")])
    return ["env", f"PYTHONPATH={os.pathsep.join(folders)}", *python(path, needs=sorted(imported))]


def run_file(path):
    return gpuflight(f"corpus/{path.parent.name}/{path.stem}", command_of(path), truth=True)


@cache
def attempts(which):
    """A set's files run once, side by side, even when one fails or is skipped."""
    files = score.files_of(which)
    with ThreadPoolExecutor(len(files)) as pool:
        return {path: pool.submit(run_file, path) for path in files}


def run_of(path):
    return attempts(path.parent.name)[path].result()


@cache
def score_of(which):
    for path in score.files_of(which):
        run_of(path)
    outcome = score.score(which, RESULTS / "corpus" / which)
    (RESULTS / "corpus" / which / "score.txt").write_text(f"{outcome}\n")
    return outcome


def on(which, *values, name=None):
    group = pytest.mark.xdist_group(f"corpus-{which}")
    return pytest.param(*values, id=f"{which}-{name}" if name else which, marks=group)


SETS = [on(which, which) for which in score.SETS]
FILES = [on(which, path, name=path.stem) for which in score.SETS for path in score.files_of(which)]
FIELD_CASES = [
    on("tuning", label.name, name=label.name) for label in score.labels_of("tuning") if label.field
]


def fail_on(text):
    if text:
        pytest.fail(text, pytrace=False)


def cases_of(path):
    return [label.name for label in score.read_labels(path)]


@pytest.mark.parametrize("which", SETS)
def test_labels_match_the_installed_libraries(which):
    fail_on("\n".join(score.stale_labels(which)))


@pytest.mark.parametrize("path", FILES)
def test_no_case_raises(path):
    run = run_of(path)
    outcomes = dict(re.findall(r"^case (\w+) (.*)", run.stdout, re.M))
    bad = [name for name in cases_of(path) if outcomes.get(name) != "ok"]
    fail_on("\n".join(f"{name}: {outcomes.get(name, 'did not run')}" for name in bad))
    assert run.report["program"]["exit_code"] == 0, run.folder


@pytest.mark.parametrize("path", FILES)
def test_kernels_equal_cuptis(path):
    run = run_of(path)
    records = truth.read(run.folder)
    differences = [f"doubt: {doubt['message']}" for doubt in run.report["doubts"]]
    differences += truth.differences(run.region("(program)"), records)
    names = cases_of(path)
    for region in run.report["regions"]:
        if region["name"] in names:
            own = [record for record in records if record.case == region["name"]]
            differences += [f"{region['name']}: {text}" for text in truth.differences(region, own)]
    fail_on("\n".join(differences[:12]))


@pytest.mark.parametrize("which", SETS)
def test_verdicts(which):
    if (share := score_of(which).share("verdict")) < score.VERDICTS_NEEDED:
        fail_on(f"{share:.1%} are right\n{score_of(which).missed('verdict')}")


@pytest.mark.parametrize("which", SETS)
def test_first_lines(which):
    if (share := score_of(which).share("line")) < score.LINES_NEEDED:
        fail_on(f"{share:.1%} are right\n{score_of(which).missed('line')}")


@pytest.mark.parametrize("which", SETS)
def test_no_reason_blames_a_thread(which):
    fail_on("\n".join(score_of(which).blamed_threads))


@pytest.mark.parametrize("name", FIELD_CASES)
def test_field_case(name):
    (result,) = [result for result in score_of("tuning").results if result.label.name == name]
    fail_on(str(result) if result.misses else "")
