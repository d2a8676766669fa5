"""--stop-after."""

import os
import pty

import pytest
from harness import GPUFLIGHT, PASS, PROGRAM, counts

FOR_EVER = "repeat [ begin a launch k end launch between ]"


@pytest.mark.parametrize(
    "script",
    [FOR_EVER, f"on-signal 15 [ ] {FOR_EVER}", "repeat 9 [ begin a launch k end launch b ] exit 7"],
)
def test_exactly_those_visits_are_judged_however_the_program_ends(run, script):
    result = run(script, "--stop-after 5 --skip 2 --region a", log=False)
    assert result.status == PASS
    assert (result.regions["a"]["visits"], result.regions["a"]["skipped"]) == (5, 2)
    assert result.total == counts(launches=13)


def test_the_report_says_that_the_run_was_stopped(run):
    assert "stopped after 5 visits" in run(FOR_EVER, "--stop-after 5", log=False).stderr
    assert "stopped after" not in run("begin a launch k end", "--stop-after 5").stderr


def test_children_end_too(run):
    result = run(f"detach [ setsid sleep ] fork 1 [ {FOR_EVER} ]", "--stop-after 3", log=False)
    assert (result.status, result.json["warnings"]) == (PASS, [])
    assert result.regions["a"]["visits"] == 3


def test_each_process_has_its_visits(run):
    script = (
        "detach [ begin a launch k end touch one await two repeat [ begin a launch k end ] ] "
        "await one repeat 9 [ begin a launch k end ] touch two sleep"
    )
    assert run(script, "--stop-after 4", log=False).regions["a"]["visits"] == 8


def test_the_visit_that_is_cut_is_no_doubt(run):
    result = run(f"begin outer {FOR_EVER}", "--stop-after 3", log=False)
    assert result.status == PASS
    assert [(w["code"], w["region"]) for w in result.json["warnings"]] == [
        ("stopped-early", "outer")
    ]


def test_a_crash_in_the_last_visit_is_not_excused(run):
    assert run("begin a launch k end begin a launch k kill", "--stop-after 2").status == 4


def test_with_nothing_to_count_it_says_so(run):
    assert [w["code"] for w in run("launch k", "--stop-after 2").json["warnings"]] == [
        "not-stopped"
    ]


def test_progress_goes_to_a_terminals_title_only(command):
    script = "repeat [ begin a launch k end sleep 400 ]".split()
    argv = [GPUFLIGHT, "run", "--stop-after", "6", PROGRAM, *script]
    assert "\033" not in command(argv, env={"TERM": "xterm"}).stderr
    primary, secondary = pty.openpty()
    on_terminal = ["setsid", "--wait", "sh", "-c", 'exec "$@" 2<>"$0"', os.ttyname(secondary)]
    assert command([*on_terminal, *argv], env={"TERM": "xterm"}).status == PASS
    shown = os.read(primary, 65536).decode()
    os.close(primary)
    os.close(secondary)
    assert shown.startswith("\033[22;2t\033]2;gpuflight: ")
    assert " of 6 visits\a\033[23;2t" in shown
