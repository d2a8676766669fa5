"""--update loses nothing, whoever else writes the file, and what it writes passes the same run."""

import json
import os

import pytest
from harness import ERROR, FAIL, GPUFLIGHT, INCONCLUSIVE, PASS, PROGRAM

CHECK = "--budget budget.json"
UPDATE = f"{CHECK} --update"


def step(name="step", launches=1):
    return f"begin {name} launch k 500 128 {launches} end"


@pytest.fixture
def budget(tmp_path):
    return tmp_path / "budget.json"


def write(budget, regions):
    budget.write_text(json.dumps({"version": 1, "regions": regions}))


def regions(budget):
    return json.loads(budget.read_text())["regions"]


@pytest.fixture
def paused(start, run, tmp_path):
    """Starts an update that has read the budget, and ends only once the file `until` exists."""

    def start_paused(script, flags="", until="go", **options):
        ready = f"ready{len(list(tmp_path.glob('ready*')))}"
        started = start(f"{script} touch {ready} await {until}", f"{UPDATE} {flags}", **options)
        run(f"await {ready}")
        return started

    return start_paused


@pytest.mark.parametrize("selected", [True, False])
def test_updates_at_once_keep_every_entry(paused, budget, tmp_path, selected):
    runs = [paused(step(name), f"--region {name}" * selected) for name in "abcd"]
    (tmp_path / "go").touch()
    assert [each.wait().status for each in runs] == [PASS] * 4
    assert list(regions(budget)) == list("abcd")


def test_updates_of_one_entry_at_once_keep_the_maximum(paused, budget, tmp_path):
    write(budget, {"step": {"max_launches": 99}})
    runs = {name: paused(step(launches=n), until=name) for name, n in (("more", 9), ("fewer", 2))}
    for name, started in runs.items():
        (tmp_path / name).touch()
        assert started.wait().status == PASS
    assert regions(budget)["step"]["max_launches"] == 9


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_ranks_keep_the_maximum(run, budget, order):
    scripts = [f"{step(launches=9)} {step(launches=2)}", f"{step(launches=5)} {step(launches=5)}"]
    for flags in UPDATE, CHECK:
        for rank in order:
            assert run(scripts[rank], flags, env={"RANK": rank, "WORLD_SIZE": 2}).status == PASS
    entry = regions(budget)["step"]
    assert (entry["max_launches"], entry["steady_max_launches"]) == (9, 5)


def test_an_edit_during_the_run_survives(paused, budget, tmp_path):
    write(budget, {"step": {"max_launches": 9}})
    started = paused(step())
    write(budget, {"step": {"max_launches": 9, "reason": "typed meanwhile"}})
    (tmp_path / "go").touch()
    assert started.wait().status == PASS
    assert {"max_launches": 1, "reason": "typed meanwhile"}.items() <= regions(budget)[
        "step"
    ].items()


@pytest.mark.parametrize(
    "text, status",
    [
        ('{"version": 1, "regions": {"step": {"skip": 1}}}', INCONCLUSIVE),
        ('{"version": 1, "r', ERROR),
    ],
)
def test_an_edit_that_the_run_cannot_follow_is_left_alone(paused, budget, tmp_path, text, status):
    started = paused(step())
    budget.write_text(text)
    (tmp_path / "go").touch()
    assert (started.wait().status, budget.read_text()) == (status, text)


def test_a_glob_is_lowered_only_by_a_run_that_judged_all_of_it(run, budget):
    script = f"{step('layer1', 2)} {step('layer2', 7)}"
    write(budget, {"layer*": {"max_launches": 8}})
    for selector, limit in ("layer1", 8), ("layer*", 7):
        assert run(script, f"{UPDATE} --region {selector}").status == PASS
        assert regions(budget)["layer*"]["max_launches"] == limit
        assert run(script, CHECK).status == PASS


@pytest.mark.parametrize(
    "script, flags",
    [
        (f"begin init launch k 1 32 100 end {step()} {step()}", "--skip 1"),
        ("print cpu", "--min-kernels 0"),
        (f"begin outer begin inner launch k 1 32 100 end end {step()}", "--scope thread"),
    ],
)
def test_a_budget_just_recorded_passes_the_same_program(run, budget, script, flags):
    assert run(script, f"{UPDATE} {flags}").status == PASS
    recorded = budget.read_text()
    assert run(script, CHECK).status == run(script, UPDATE).status == PASS
    assert budget.read_text() == recorded


def test_a_region_that_was_all_skipped_is_judged_once_it_recurs(run):
    init = "begin init launch k 1 32 100 end"
    run(f"{init} {step()} {step()}", f"{UPDATE} --skip 1")
    assert run(f"{init} {init} {step()} {step()}", CHECK).status == FAIL


def test_a_budget_too_large_to_read_is_not_written(run, budget):
    write(budget, {"step": {"reason": "x" * ((256 << 20) - 100)}})
    size = budget.stat().st_size
    result = run(step(), UPDATE, log=False)
    assert (result.status, budget.stat().st_size) == (ERROR, size)
    assert "256 MiB" in result.stderr and "glob" in result.stderr
    budget.unlink()


def test_other_names_of_the_file_stay(run, budget, tmp_path):
    write(budget, {})
    os.link(budget, tmp_path / "other.json")
    run(step(), UPDATE)
    assert list(regions(tmp_path / "other.json")) == ["step"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(run, budget):
    write(budget, {})
    os.chown(budget, 65534, 65534)
    assert run(step(), UPDATE).status == PASS
    assert (budget.stat().st_uid, budget.stat().st_gid) == (65534, 65534)


def test_a_budget_mounted_as_a_single_file_is_updated(command, budget, tmp_path):
    write(budget, {"step": {"reason": "long " * 999}})
    (tmp_path / "inside.json").touch()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount --bind budget.json inside.json && "$@"', "sh"]
    if command([*mounted, "true"]).status != 0:
        pytest.skip("this machine allows no mount namespace")
    update = [GPUFLIGHT, "run", "--budget", "inside.json", "--update", PROGRAM, *step().split()]
    assert command([*mounted, *update]).status == PASS
    assert regions(budget)["step"]["max_launches"] == 1
    assert [path.name for path in tmp_path.glob("inside*")] == ["inside.json"]
