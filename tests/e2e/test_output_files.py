"""Where outputs can go, what they must not overwrite, --timeout, and GitHub Actions."""

import json
import os
import re
import sys

import pytest
from harness import ERROR, FAIL, GPUFLIGHT, PASS, PROGRAM, PROGRAM_FAILED, ROOT, counts
from installed import installed_standin

WORK = f"{PROGRAM} launch k"


@pytest.fixture
def shell(command):
    return lambda line: command(["sh", "-c", line.replace("gpuflight", str(GPUFLIGHT), 1)])


@pytest.mark.parametrize("target", ["/dev/stdout", "-"])
@pytest.mark.parametrize("ending", ["", "| cat"])
def test_json_follows_the_programs_own_output(shell, target, ending):
    result = shell(f"gpuflight run --json {target} {WORK} print hello {ending}")
    greeting, rest = result.stdout.split("\n", 1)
    assert (greeting, json.loads(rest)["verdict"]) == ("hello", "pass")


def test_a_named_pipe_gets_one_report(shell, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    result = shell(f"cat pipe & gpuflight run --json pipe {WORK}; wait")
    assert json.loads(result.stdout)["verdict"] == "pass"


def test_a_link_is_followed_and_a_removed_file_comes_back(cli, tmp_path):
    (tmp_path / "link.json").symlink_to("real.json")
    cli(["run", "--json", "link.json", "sh", "-c", f"rm real.json; {WORK}"])
    assert (tmp_path / "link.json").is_symlink()
    assert json.loads((tmp_path / "real.json").read_text())["verdict"] == "pass"


def test_every_file_says_error_while_the_program_runs(cli):
    flags = "--json a --junit b --markdown c --html d"
    assert cli(f"run {flags} {WORK}").status == PASS
    looking = cli(f"run {flags} sh -c \"grep -l 'has not finished' a b c d\"")
    assert looking.stdout.split() == list("abcd")


@pytest.mark.parametrize("other", ["--html /dev/full", "--html no/folder", "--html out.json"])
def test_one_failed_output_leaves_no_pass_in_another(cli, tmp_path, other):
    cli(f"run --json out.json {WORK}")
    assert cli(f"run --json out.json {other} {WORK}").status == ERROR
    assert json.loads((tmp_path / "out.json").read_text())["verdict"] == "error"


@pytest.mark.parametrize(
    "text, rest", [("#!/bin/sh\n", "argument"), ("import torch\n", ""), ("true\n", "./mine")]
)
def test_a_forgotten_file_name_does_not_cost_the_program(cli, tmp_path, text, rest):
    (tmp_path / "mine").write_text(text)
    assert cli(f"run --json ./mine {rest}").status == ERROR
    assert (tmp_path / "mine").read_text() == text


BUDGET = '{"regions": {"step": {"reason": "the verdict of gpuflight"}}, "version": 1}'


@pytest.mark.parametrize(
    "name, content, rest, cause",
    [
        ("train.py", b"import gpuflight", "--epochs 3", "source code"),
        ("train", b"import torch", "--epochs 3", "no output of gpuflight"),
        ("config.json", b'{"lr": 1}', "--epochs 3", "no output of gpuflight"),
        ("t.py", b"print(1)", f"{sys.executable} t.py", "an argument"),
        ("data", b"1 2 3", "true --input=./data", "an argument"),
        ("solve.CU", b"// a kernel", WORK, "source code"),
        ("limits.json", BUDGET.encode(), WORK, "a budget"),
        ("limits.json", BUDGET.encode("utf-16"), WORK, "a budget"),
        ("suite.json", b'{"version": 1, "tests": {}}', WORK, "a budget"),
    ],
)
@pytest.mark.parametrize("flag", ["--json", "--trace"])
def test_a_slip_in_the_arguments_loses_no_file(cli, tmp_path, flag, name, content, rest, cause):
    (tmp_path / name).write_bytes(content)
    result = cli(f"run {flag} {name} {rest}")
    assert result.status == ERROR and cause in result.stderr and "--force" in result.stderr
    assert (tmp_path / name).read_bytes() == content


def test_force_overwrites_but_never_the_budget_in_use(cli, tmp_path):
    (tmp_path / "old.py").write_text("print(1)")
    assert cli(f"run --force --json old.py {WORK}").status == PASS
    assert json.loads((tmp_path / "old.py").read_text())["verdict"] == "pass"
    (tmp_path / "b.json").write_text(BUDGET)
    assert cli(f"run --force --budget b.json --json b.json {WORK}").status == ERROR
    assert (tmp_path / "b.json").read_text() == BUDGET


@pytest.mark.parametrize("flag", ["--json", "--html"])
@pytest.mark.parametrize("others", ["out.1.json", "out.1.json out.2.json"])
@pytest.mark.parametrize("first", [f"{WORK} 1 32 100", "--bad-flag"])
def test_report_does_not_replace_a_saved_run(cli, tmp_path, flag, others, first):
    for number, rest in enumerate([first, WORK, WORK]):
        cli(f"run --json out.{number}.json {rest}")
    saved = (tmp_path / "out.0.json").read_text()
    result = cli(f"report {flag} out.0.json {others}")
    assert result.status == ERROR and "a saved report" in result.stderr
    assert (tmp_path / "out.0.json").read_text() == saved


@pytest.mark.parametrize("inputs", ["a.json b.json", "a.json --max-kernels 9"])
def test_commands_can_be_rerun(cli, tmp_path, inputs):
    files = "--html h --markdown m --junit x --folded f"
    assert cli(f"report {inputs} --json all.json").status == ERROR
    for launches in 1, 2:
        for name in "ab":
            assert (
                cli(f"run --json {name}.json {files} --trace t {WORK} 1 1 {launches}").status
                == PASS
            )
        assert cli(f"report {inputs} --json all.json {files}").status == PASS
    assert [cli("report a.json --json copy.json").status for _ in range(2)] == [PASS, PASS]


def test_a_second_writer_is_refused(cli, start, tmp_path):
    first = start("rows k touch ready await go", "--html page")
    cli(f"run {PROGRAM} await ready")
    second = cli(f"run --html page {WORK}")
    assert second.status == ERROR and "still running" in second.stderr
    (tmp_path / "go").touch()
    assert first.wait().status == FAIL and "FAIL" in (tmp_path / "page").read_text()


def test_the_step_summary_can_be_named_as_an_output(cli, tmp_path):
    (tmp_path / "summary").write_text("earlier\n")
    env = {"GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    assert cli(f"run --markdown summary {WORK}", env=env).status == PASS
    assert "PASS" in (tmp_path / "summary").read_text()


def test_closed_streams_stay_closed_and_out_of_the_files(shell, tmp_path):
    probe = f"for fd in 0 1 2; do [ -e /proc/$$/fd/$fd ] && exit 9; done; {WORK}"
    assert shell(f"gpuflight run --json out.json sh -c '{probe}' <&- >&- 2>&-").status == PASS
    assert json.loads((tmp_path / "out.json").read_text())["verdict"] == "pass"


def test_quiet_changes_only_the_terminal(run):
    result = run("rows k", "--quiet")
    assert (result.status, result.stderr, result.codes) == (FAIL, "", {"loop"})


@pytest.mark.parametrize("flags", ["", "--report-only", "--allow-stop"])
def test_a_timeout_still_reports(run, flags):
    result = run("begin a launch k sleep", f"--timeout 2 {flags}")
    assert (result.status, result.json["reasons"][0]["code"]) == (PROGRAM_FAILED, "timeout")
    assert result.total == counts(1)


@pytest.mark.parametrize("flags", ["--timeout 0", "--timeout nan", "--timeout 5s", "--max-k 4"])
def test_more_bad_flags(run, flags):
    result = run("print ran", flags)
    assert (result.status, result.stdout) == (ERROR, "")


@pytest.mark.parametrize("flags, wanted", [("", True), ("--no-github", False)])
def test_github_gets_annotations_and_a_summary(run, tmp_path, flags, wanted):
    (tmp_path / "m.py").write_text(
        "import standin\nfor i in range(50): standin.launch('mul', i + 1)\n"
    )
    summary = tmp_path / "summary.md"
    summary.write_text("earlier\n")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary, "GITHUB_WORKSPACE": tmp_path}
    result = run("m.py", flags, program=sys.executable, env=env | installed_standin(tmp_path))
    assert (result.status, result.stdout) == (FAIL, "")
    assert bool(re.search(r"^::error .*file=m\.py,line=2", result.stderr, re.MULTILINE)) == wanted
    assert summary.read_text().startswith("earlier\n")
    assert ("loop" in summary.read_text()) == wanted


@pytest.fixture
def complete(command):
    def offered(line):
        words = f"COMP_WORDS=({GPUFLIGHT} {line}) COMP_CWORD={len(line.split())}"
        script = f". {ROOT / 'cli/gpuflight.bash'}; {words}; _gpuflight; echo ${{COMPREPLY[@]}}"
        return set(command(["bash", "-c", script]).stdout.split())

    return offered


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


@pytest.mark.parametrize("name", ["run", "scale", "report", "diff", "test", "suite", "judge"])
def test_the_manuals_and_the_completion_know_every_flag(cli, complete, name):
    listed = flags_in(" ".join(re.findall(r"^  (--\S+)", cli([name, "--help"]).stdout, re.M)))
    assert listed
    for page in "docs/cli.md", "docs/gpuflight.1.scd":
        assert listed <= flags_in((ROOT / page).read_text())
    assert complete(f"{name} --") == listed | {"--help"}


@pytest.mark.parametrize(
    "line, offered",
    [
        ("r", {"run", "replay", "report"}),
        ("run --scope t", {"thread"}),
        ("run --scope = t", {"thread"}),
        ("run --skip 1 --quiet --max-k", {"--max-kernels"}),
        ("run python --max-k", set()),
        ("report a.json --ht", {"--html"}),
        ("judge fuse", {"fuse-it"}),
    ],
)
def test_completion_follows_the_line(complete, line, offered):
    assert complete(line) == offered


@pytest.mark.parametrize("unknown", ["-s", "--s"])
def test_an_unknown_option_does_not_make_the_programs_options_ours(cli, tmp_path, unknown):
    (tmp_path / "data").write_text("mine")
    assert cli(f"run {unknown} ./train --json data --force").status == ERROR
    assert (tmp_path / "data").read_text() == "mine"


def test_an_abbreviation_leaves_no_earlier_pass_in_an_output(cli, tmp_path):
    assert cli(f"run --json out.json {WORK}").status == PASS
    assert cli(f"run --max-k 3 --json out.json {WORK}").status == ERROR
    assert json.loads((tmp_path / "out.json").read_text())["verdict"] == "error"


def test_a_written_budget_is_no_error_when_stdout_is_closed(cli, shell, tmp_path):
    assert cli(f"run --json out.json {WORK}").status == PASS
    assert shell("gpuflight report --quiet --budget budget --update out.json >&-").status == PASS
    assert "regions" in json.loads((tmp_path / "budget").read_text())
