"""`pytest --gpuflight-record`, and `pytest --gpuflight` against what it wrote."""

import json
import shutil

import pytest
from harness import ROOT, counts
from markdown_it import MarkdownIt
from suites import XDIST, Suite

RECORD, CHECK = "--gpuflight-record", "--gpuflight"
MODEL = """
    import functools

    @functools.cache
    def load():
        standin.memset(), standin.launch("first_use")

    def forward(rows):
        load()
        for _ in range(rows):
            standin.launch("scale")
        # more

    def loss():
        load()
        standin.launch("reduce")
"""
TESTS = """
    import unittest, model

    @pytest.fixture
    def data():
        standin.copy("h2d", blocking=True)
        yield
        standin.sync()

    @pytest.mark.parametrize("rows", [2, 100])
    def test_forward(data, rows):
        model.forward(rows)

    def test_loss():
        model.loss()

    def test_cpu():
        pass

    class Cases(unittest.TestCase):
        def test_both(self):
            for i in range(2):
                with self.subTest(i=i):
                    model.forward(3), model.loss()
"""
ONE_MORE = 'standin.launch("scale", 2)'


@pytest.fixture
def suite(command, tmp_path):
    suite = Suite(command, tmp_path)
    suite.write(MODEL, "model.py")
    suite.write(TESTS)
    suite.file = tmp_path / "gpuflight-tests.json"
    return suite


@pytest.fixture
def recorded(suite):
    assert suite.run(RECORD).status == 0
    return suite


def entries(suite):
    tests = json.loads(suite.file.read_text())["tests"]
    return {test.partition("::")[2]: entry for test, entry in tests.items()}


def five(suite):
    return {test: {n: entry[n] for n in counts()} for test, entry in entries(suite).items()}


def test_the_record_has_a_sorted_line_for_each_test(recorded):
    assert five(recorded) == {
        "Cases::test_both": counts(8),
        "test_cpu": counts(),
        "test_forward[100]": counts(100),
        "test_forward[2]": counts(3, memsets=1),
        "test_loss": counts(1),
    }
    text = recorded.file.read_text()
    lines = text.splitlines()[3:-2]
    assert len(lines) == 5 and lines == sorted(lines)
    assert "recorded 5 tests" in recorded.run(RECORD).stdout
    assert recorded.file.read_text() == text


@pytest.mark.parametrize(
    ("flags", "tests"), [([], "5 tests"), (XDIST, "5 tests"), (["-k", "loss"], "1 test")]
)
def test_an_unchanged_suite_passes_whichever_test_makes_the_first_call(recorded, flags, tests):
    before = recorded.file.read_bytes()
    result = recorded.run(CHECK, *flags)
    assert (result.status, result.stderr) == (0, "")
    (line,) = [line for line in result.stdout.splitlines() if "gpuflight" in line]
    assert (
        line
        == f"gpuflight: {tests} checked against {recorded.file.name}: {tests[0]} kept, 0 failed"
    )
    assert recorded.file.read_bytes() == before


@pytest.mark.parametrize("flags", [[], XDIST], ids=["plain", "xdist"])
def test_a_regression_fails_the_tests_it_touches_and_names_the_line_that_grew(recorded, flags):
    recorded.write("\n\n" + MODEL.replace("# more", ONE_MORE), "model.py")
    result = recorded.run(CHECK, *flags)
    assert result.status == 1
    assert set(result.problems) == {"test_forward[2]", "test_forward[100]", "test_both"}
    failure = result.problems["test_forward[100]"]
    assert "launches 100 -> 101" in failure and "+1 scale" in failure
    (guilty,) = [line.split() for line in failure.splitlines() if line.lstrip()[:1] == ">"]
    assert guilty[:4] == [">", "model.py:15", *ONE_MORE.split()]
    assert "1. test_it.py::Cases::test_both: launches 8 -> 10" in result.stdout
    assert "2 kept, 3 failed" in result.stdout

    assert "3 tests checked" in (again := recorded.run(CHECK, "--lf").stdout)
    assert "removed" not in again
    assert "3 higher" in recorded.run(RECORD).stdout
    assert recorded.run(CHECK).status == 0


def test_the_first_format_still_reads_and_explains(suite):
    shutil.copy(ROOT / "tests/samples/gpuflight-tests-1.json", suite.file)
    assert "5 kept, 0 failed" in suite.run(CHECK, "--gpuflight-rerun").stdout
    result = suite.run(CHECK)
    (first_caller,) = result.problems.values()
    assert "may be first-call work" in first_caller and "older record" in result.stdout
    suite.write(
        MODEL.replace("standin.memset(), standin.launch", "standin.load(), str"), "model.py"
    )
    assert "5 kept, 0 failed" in suite.run(CHECK).stdout
    suite.write(MODEL.replace("# more", ONE_MORE), "model.py")
    assert "> model.py:13" in suite.run(CHECK).problems["test_forward[100]"]


def test_new_removed_and_improved_tests_are_summed_up(recorded):
    recorded.write(TESTS.replace("test_loss", "test_renamed").replace("forward(3)", "forward(1)"))
    for flags in [], XDIST:
        result = recorded.run(CHECK, *flags)
        assert result.status == 0
        assert "4 kept, 0 failed, 1 improved, 1 new, 1 removed" in result.stdout
        assert "removed: test_it.py::test_loss" in result.stdout
    assert "1 new, 1 lower, 1 removed" in recorded.run(RECORD, *XDIST).stdout
    assert "test_loss" not in entries(recorded)


def test_a_partial_run_updates_only_its_own_tests(suite):
    for name in "other", "skipped", "deleted":
        suite.write(f"def test_{name}(): standin.launch()", f"test_{name}.py")
    assert suite.run(RECORD).status == 0
    expected = five(suite) | {"test_loss": counts(2, memsets=1, syncs=1)}
    suite.write(MODEL.replace("# more", ONE_MORE) + "        standin.sync()", "model.py")
    suite.write("pytest.importorskip('absent')", "test_skipped.py")
    (suite.folder / "test_deleted.py").unlink()
    for flags in ["-k", "test_loss"], ["test_it.py::test_loss"], ["test_other.py"]:
        assert suite.run(RECORD, *flags).status == 0
        assert five(suite) == expected
    assert suite.run(RECORD).status == 0
    assert expected.keys() - five(suite).keys() == {"test_deleted"}


def test_a_recording_names_the_tests_that_it_left_out(suite):
    text = "def test_one(): standin.launch()\ndef test_skips(): pytest.skip()"
    output = suite(text, RECORD).stdout
    assert "not recorded, as they were skipped or did not pass: test_it.py::test_skips" in output
    assert list(entries(suite)) == ["test_one"]


def test_a_group_of_xdist_is_no_part_of_a_name(suite):
    text = "@pytest.mark.xdist_group('gpu')\ndef test_one(): standin.launch()"
    assert suite(text, RECORD, *XDIST, "--dist", "loadgroup").status == 0
    assert list(entries(suite)) == ["test_one"]


def test_a_test_that_left_the_gpu_or_came_to_it_fails(recorded):
    text = TESTS.replace("        model.loss()\n", "        standin.copy('d2h')\n")
    result = recorded(text.replace("        pass", "        model.loss()"), CHECK)
    assert set(result.problems) == {"test_loss", "test_cpu"}
    assert "1. test_it.py::test_loss: kernels 1 -> 0; it may have fallen back" in result.stdout


def test_doubt_neither_passes_nor_is_recorded(recorded):
    before = recorded.file.read_bytes()
    unknown = "standin._driver.cuLaunchKernel = standin._driver.cuLaunchKernelFuture\n"
    recorded.write(unknown, "conftest.py")
    for flag in CHECK, RECORD:
        failure = recorded.run(flag, "-k", "loss").problems["test_loss"]
        assert "not confirmed" in failure and "cuLaunchKernelFuture" in failure
    assert recorded.file.read_bytes() == before


def test_a_mark_and_the_record_both_hold(suite):
    text = "@pytest.mark.gpu_budget(launches=2)\ndef test_one(): [standin.launch() for _ in '%s']"
    assert suite(text % "1", RECORD).status == 0
    assert "GPU record exceeded" in suite(text % "12", CHECK).problems["test_one"]
    assert "GPU budget broken" in suite(text % "123", RECORD).problems["test_one"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("assert False", 1),
        ("raise KeyboardInterrupt", 2),
        ("pytest.exit('enough')", 2),
        ("import os; os.kill(os.getpid(), 9)", 137),
    ],
)
def test_a_recording_that_does_not_end_well_leaves_the_old_file(recorded, ending, status):
    before = recorded.file.read_bytes()
    recorded.write(MODEL.replace("# more", ONE_MORE), "model.py")
    result = recorded(f"{TESTS}\n    def test_last(): {ending}", RECORD)
    assert (result.status, recorded.file.read_bytes()) == (status, before)
    assert ("nothing was written" in result.stdout) == (status != 137)


def test_an_edit_made_during_a_recording_survives(suite):
    text = """
        def test_one():
            with open("gpuflight-tests.json", "w") as file:
                file.write('{"version": 1, "tests": {"x.py::test_theirs": {"syncs": 7}}}')
    """
    assert suite(text, RECORD).status == 0
    assert entries(suite).keys() == {"test_one", "test_theirs"}


@pytest.mark.parametrize("flags", [[CHECK], [RECORD], [CHECK, *XDIST]])
def test_a_merge_conflict_stops_the_run_before_any_test(suite, flags):
    damaged = '{\n  "version": 1,\n  "tests": {\n<<<<<<< HEAD\n=======\n>>>>>>> main\n  }\n}\n'
    suite.file.write_text(damaged)
    result = suite("def test_one(): open('ran', 'w')", *flags)
    assert result.status == pytest.ExitCode.USAGE_ERROR
    assert "gpuflight-tests.json', line 4, column 1: this is a merge conflict" in result.stderr
    assert suite.file.read_text() == damaged and not (suite.folder / "ran").exists()


def test_without_a_flag_the_record_is_not_read(suite):
    suite.file.write_text("damaged")
    result = suite.run()
    assert result.status == 0 and "gpuflight" not in result.stdout


def test_the_record_may_have_another_name(suite):
    assert suite.run(RECORD, "-o", "gpuflight_file=h100.json").status == 0
    assert "checked against h100.json" in suite.run(CHECK, "-o", "gpuflight_file=h100.json").stdout
    nowhere = suite.run(RECORD, "-o", "gpuflight_file=no/folder.json")
    assert nowhere.status == pytest.ExitCode.USAGE_ERROR and "cannot update" in nowhere.stderr


def test_github_gets_the_guilty_line_and_text_stays_text(recorded):
    hostile = 'standin.launch("<b>`\\x1b[2J\\n::notice::100%")'
    recorded.write(MODEL.replace("# more", hostile), "model.py")
    (recorded.folder / ".link").symlink_to(recorded.folder.parent)
    summary = recorded.folder / "summary.md"
    env = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": recorded.folder / ".link",
        "GITHUB_STEP_SUMMARY": summary,
    }
    assert "::error" not in recorded.run(CHECK, "--gpuflight-no-github", env=env).stdout
    assert not summary.exists()

    output = recorded.run(CHECK, env=env).stdout
    (command,) = [line for line in output.splitlines() if line.lstrip().startswith("::")]
    assert command.startswith(f"::error file={recorded.folder.name}/model.py,line=13,")
    assert "test_both" in command and "2 other tests" in command and "100%25" in command
    assert "\x1b" not in output
    page = MarkdownIt().render(summary.read_text())
    assert "1. test_it.py::Cases::test_both" in page and "model.py:13" in page
    assert "&lt;b&gt;" in page and "<b>" not in page


def path_in(failure):
    return [" ".join(line.split()) for line in failure.splitlines() if line.startswith("  ")]


@pytest.mark.parametrize("flags", [[], XDIST], ids=["plain", "xdist"])
def test_a_new_call_of_an_old_function_is_blamed_and_shown_on_its_path(suite, flags):
    text = """
        import contextlib, model

        @contextlib.contextmanager
        def step():
            model.forward(50)
            # model.forward(1)
            yield

        def test_one():
            with step():
                model.forward(70)
    """
    assert suite(text, RECORD).status == 0
    failure = suite(text.replace("# ", ""), CHECK, *flags).problems["test_one"]
    assert path_in(failure)[2:6] == [
        "test_it.py:12 with step():",
        "... 1 frame in contextlib",
        "> test_it.py:8 model.forward(1)",
        'model.py:12 standin.launch("scale") 121 x scale',
    ]


def test_a_deep_path_and_a_test_with_thousands_of_lines_stay_within_bounds(suite):
    lines = "".join(f"    standin.launch('k{i}')\n" for i in range(5000))
    calls = "".join(f"def f{i}():\n    f{i + 1}()\n" for i in range(100))
    text = f"{calls}def f100():\n    pass\ndef test_one():\n    f0()\n{lines}"
    assert suite(text, RECORD).status == 0
    failure = suite(text.replace("pass", "standin.sync()"), CHECK).problems["test_one"]
    path = path_in(failure)
    assert len(path) < 20 and path[-1].startswith("> test_it.py:203 standin.sync()")


def test_a_refused_launch_fails_its_own_test_unless_it_is_allowed(suite):
    text = """
        def test_refused():
            standin.launch()
            with pytest.raises(RuntimeError):
                standin.launch("wide", 1, 2048)  # gpuflight: allow(cuda-error)

        def test_next():
            standin.launch()
    """
    assert suite(text, RECORD).status == suite.run(CHECK).status == 0
    for flag in CHECK, RECORD:
        problems = suite(text.replace("allow", "no"), flag).problems
        assert list(problems) == ["test_refused"] and "CUDA refused" in problems["test_refused"]


INCIDENTS = """
    def test_escape():
        with standin.capture() as graph:
            standin.launch("kept", stream=graph.stream)
            standin.launch("lost")
        standin.replay(graph)

    def test_unused():
        with standin.capture() as graph:
            for _ in range(2):
                standin.launch("kept", stream=graph.stream)
        for _ in range(12):
            standin.launch("kept")

    @pytest.fixture
    def faults_at_its_end():
        yield
        standin.launch("faulty")

    def test_fixture(faults_at_its_end):
        pass

    def test_fault():
        standin.launch("faulty")
"""


@pytest.mark.parametrize(("flag", "last"), [(CHECK, "fault"), (RECORD, "fixture")])
def test_faults_and_broken_graphs_need_no_entry(recorded, flag, last):
    result = recorded(INCIDENTS, flag, "-k", f"escape or unused or test_{last}")
    assert set(result.problems) == {"test_escape", f"test_{last}"}
    assert "> test_it.py:6" in result.problems["test_escape"]
    assert "faulted" in result.problems[f"test_{last}"]
    assert "warning: test_it.py::test_unused: a CUDA graph" in result.stdout
