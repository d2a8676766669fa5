"""What the terminal report puts first, what it leaves out, and how it fits its width."""

import fcntl
import json
import os
import pty
import re
import shutil
import struct
import sys
import termios

import pytest
from harness import FAIL, PASS, ROOT
from installed import installed_standin
from user_code import run_script

ROWS = """
    with region("solve"):
        for row in range(40):
            launch("mul", 1)
"""
LIBRARY = {
    "optim/__init__.py": """
        def step():
            prepare()
        def prepare():
            update()
        def update():
            for parameter in range(40):
                launch("add", 1)
        def fit(callback):
            epoch(callback)
        def epoch(callback):
            batch(callback)
        def batch(callback):
            callback()
    """
}
LIBRARY_LOOP = """
    import optim
    with region("step"):
        optim.step()
"""
TORCH_KERNEL = "_ZN2at6native29vectorized_elementwise_kernelILi4EEEvi"
GITHUB = {"GITHUB_ACTIONS": "true"}


def rows_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def with_times(result, tmp_path, times):
    """The saved report, with each region's loop taking that many ms of a visit of 100."""
    report = result.json
    for region in report["regions"]:
        for loop in region.get("loops", []):
            cost = times.get(region["name"], 0) * 10**6
            charges = [{"doing": "launch", "node": loop["node"], "idle_ns": cost}]
            region.update(gpu_busy_ns=100 * 10**6 - cost, gpu_idle_ns=cost)
            region["timing"] = {"steps": 1, "steady": False, "operations": 40, "charges": charges}
    (tmp_path / "timed.json").write_text(json.dumps(report))
    # Another limit makes `report` judge it again.
    return "report timed.json --max-memsets 9"


def loops_in_regions(count):
    return "".join(
        f'with region("r{i}"):\n    for row in range(40): launch("k", 1)\n' for i in range(count)
    )


def test_the_costliest_finding_comes_first_across_regions(run, cli, tmp_path):
    result = run_script(run, tmp_path, loops_in_regions(14))
    text = cli(with_times(result, tmp_path, {f"r{i}": i + 1 for i in range(14)})).stdout
    assert text.startswith("FAIL  14 loops to batch, in 14 of 14 regions\n")
    assert re.findall(r"^ *(\d+)\. r(\d+)", text, re.M) == [
        (str(number), str(14 - number)) for number in range(1, 11)
    ]
    assert "[loop] saves about 14 ms a visit, 14% >" in " ".join(text.split())
    assert "and 4 more, none of them worse" in text
    assert " 14. r0" in cli("report timed.json --max-memsets 9 --verbose").stdout


def test_a_cost_in_each_visit_outranks_a_larger_one_that_is_paid_once(run, cli, tmp_path):
    source = """
        with region("once"):
            for row in range(40): launch("k", 1)
        for _ in range(10):
            with region("often"):
                for row in range(40): launch("k", 1)
    """
    result = run_script(run, tmp_path, source)
    text = cli(with_times(result, tmp_path, {"once": 9, "often": 2})).stdout
    assert re.findall(r"^ +\d\. (\w+)", text, re.M) == ["often", "once"]
    assert "2 ms a visit, 2% (20 ms in all)" in text


def test_the_worst_broken_limit_is_never_hidden(run):
    script = " ".join(f"begin r{i} launch k 500 128 {90 if i == 17 else 3} end" for i in range(20))
    text = run(script, "--max-launches 1 --max-kernels 1").stderr
    assert re.search(r"^  1\. r17: 90 launches", text, re.M)


def test_a_loop_in_nested_regions_is_one_finding(run, tmp_path):
    source = """
        with region("outer"), region("inner"):
            for row in range(40):
                launch("mul", 1)
    """
    text = run_script(run, tmp_path, source).stderr
    assert text.startswith("FAIL  1 loop to batch, in 2 of 2 regions\n")
    assert text.count("for row in") == 1 and "also in " in text


def test_a_library_loop_is_shown_under_the_users_call(run, tmp_path):
    rows = rows_of(run_script(run, tmp_path, LIBRARY_LOOP, installed=LIBRARY).stderr)
    assert rows[3:5] == ["> user.py:5 optim.step()", "... 2 frames in optim"]
    assert rows[5].startswith("optim/__init__.py:8 for parameter in range(40):")


def test_a_callback_is_shown_under_the_call_that_started_it(run, tmp_path):
    source = """
        import optim
        def log():
            for name in range(40):
                launch("norm", 1)
        with region("fit"):
            optim.fit(log)
    """
    rows = rows_of(run_script(run, tmp_path, source, installed=LIBRARY).stderr)
    assert rows[3:6] == [
        "user.py:8 optim.fit(log)",
        "... 3 frames in optim",
        "> user.py:5 for name in range(40):",
    ]
    assert rows[6].startswith('user.py:6 launch("norm", 1) 40 x [ norm ]')


@pytest.mark.parametrize("width", [60, 80, 140])
def test_the_report_fits_its_width_and_keeps_paths_and_source_whole(run, cli, tmp_path, width):
    folder = tmp_path / "a_folder_with_a_long_name"
    folder.mkdir()
    line = 'launch("mul", 1)  # a remark that takes room'
    (folder / "user.py").write_text(
        f"from standin import *\n\n\nfor row in range(40):\n    {line}\n"
    )
    result = run([folder / "user.py"], program=sys.executable, env=installed_standin(tmp_path))
    text = cli(["report", result.json_path], env={"COLUMNS": width}).stdout
    assert max(map(len, text[: text.index("Your kernels")].splitlines())) <= width
    assert " ".join(line.split()) in " ".join(text.split())
    assert "> a_folder_with_a_long_name/user.py:4" in text
    assert (f"user.py:5       {line}" in text) == (width == 140)


def test_the_terminals_own_width_comes_before_columns(run):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    try:
        run("begin r launch k 1 128 40 end", env={"COLUMNS": 200, "NO_COLOR": 1}, stderr=terminal)
        text = os.read(reader, 4096).decode()
    finally:
        os.close(reader)
        os.close(terminal)
    assert "Launch once, with a grid over all the data. If each\r\n" in text


def test_a_healthy_region_takes_twelve_lines_at_most(run):
    kernels = " ".join(f"launch k{i} 500" for i in range(12))
    work = f"{kernels} copy d2h sync stream sync event sync context memset"
    result = run(f"copy h2d repeat 3 [ begin step {work} end ]", "--skip 1")
    assert result.status == PASS
    assert len(result.stderr.splitlines()) <= 12
    assert "Your kernels in step" in result.stderr


@pytest.mark.parametrize(("kernel", "own"), [("mine", True), (TORCH_KERNEL, False)])
def test_geometry_is_in_view_only_for_the_users_kernels(run, kernel, own):
    script = f"begin r launch {kernel} 1 100 end"
    for text, shown in (run(script).stderr, own), (run(script, "--verbose").stderr, True):
        assert [word in text for word in ("blocks/SMs", "[idle-sms]", "[partial-warp]")] == [
            shown
        ] * 3


def test_a_kernel_is_the_users_in_python_when_the_line_names_it(run, tmp_path):
    source = """
        import blas
        scale = lambda: blas.call("scale")
        with region("r"):
            scale()
            blas.matmul()
    """
    library = {"blas.py": "def call(name): launch(name, 1)\ndef matmul(): call('gemm')\n"}
    text = run_script(run, tmp_path, source, installed=library).stderr
    assert "left most SMs idle: scale [" in text and "gemm" not in text


def test_a_kernel_in_two_shapes_is_named_once_on_its_line(run, tmp_path):
    source = """
        with region("r"):
            launch("eq", 500, 64), launch("eq", 500, 128), launch("abs", 500)
    """
    assert "2 x eq, 1 x abs\n" in run_script(run, tmp_path, source, "--max-launches 1").stderr


def test_a_copy_and_its_sync_are_one_wait(run, tmp_path):
    source = """
        with region("r"):
            launch("k", 500)
            copy("d2h", 4); sync()
    """
    rows = rows_of(run_script(run, tmp_path, source, "--verbose").stderr)
    header = rows.index("wait count line source")
    assert rows[header + 1 : header + 3] == [
        'copy 4 B to host 1 user.py:5 copy("d2h", 4); sync()',
        "",
    ]


def test_lesser_counts_get_a_column_when_they_are_limited(run):
    script = "begin r launch k 500 copy h2d end"
    assert "to device" not in run(script).stderr
    assert "syncs  to device" in run(script, "--max-bytes-to-device 1MiB").stderr
    assert "to device" in run(script, "--verbose").stderr


def test_a_selected_region_is_shown_alone(run, cli):
    others = "begin other launch k sync context end rows k 40"
    result = run(f"begin wanted launch a 500 end {others}")
    assert "loop-outside" in result.stderr
    shown = cli(["report", "--region", "wanted", result.json_path])
    assert shown.status == PASS
    assert not re.search("other|sync |utside", shown.stdout)


@pytest.mark.parametrize(
    ("flags", "note"),
    [("--no-lines", "With no call stacks"), ("--loop-rule share", "as --loop-rule or the budget")],
)
def test_the_report_says_when_the_share_judged(run, tmp_path, flags, note):
    assert note in run_script(run, tmp_path, ROWS, flags).stderr
    assert "share" not in run_script(run, tmp_path, ROWS).stderr


def test_a_report_of_the_release_leads_with_its_finding_and_gives_no_times(cli):
    paths = [p for p in (ROOT / "tests/samples").glob("*-1*.json") if '"loop"' in p.read_text()]
    failed = [r for r in (cli(["report", path]) for path in paths) if r.status == FAIL]
    assert failed
    for result in failed:
        assert re.search(r"\A.*\n\n  1\. ", result.stdout)
        assert " ms " not in result.stdout


def annotated(result):
    return re.findall(r"^::error file=([^,]+),line=(\d+)", result.stdout + result.stderr, re.M)


def test_an_annotation_for_a_librarys_loop_goes_on_the_users_call(run, cli, tmp_path):
    result = run_script(run, tmp_path, LIBRARY_LOOP, installed=LIBRARY)
    shown = cli(["report", result.json_path], env={**GITHUB, "GITHUB_WORKSPACE": tmp_path})
    assert annotated(shown) == [("user.py", "5")]


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/src").mkdir()
    (tmp_path / "repo/tools").mkdir()
    (tmp_path / "repo/src/rows.py").write_text(
        "import standin\nfor row in range(40): standin.launch('k', 1 + row % 2)\n"
    )
    (tmp_path / "link").symlink_to("repo")
    return tmp_path / "repo"


@pytest.mark.parametrize(
    ("workspace", "script"),
    [
        ("link", "repo/src/rows.py"),
        ("repo", "link/src/rows.py"),
        ("repo", "repo/tools/../src/rows.py"),
    ],
)
def test_annotations_are_relative_to_the_repository(run, tmp_path, checkout, workspace, script):
    env = {**GITHUB, "GITHUB_WORKSPACE": tmp_path / workspace}
    result = run([tmp_path / script], program=sys.executable, env=env)
    assert annotated(result) == [("src/rows.py", "2")]


@pytest.mark.parametrize("copies", [1, 2])
def test_annotations_hold_in_another_checkout(run, cli, tmp_path, checkout, copies):
    env = {"GITHUB_WORKSPACE": None}
    script = [checkout / "tools/../src/rows.py"]
    saved = [
        run(script, program=sys.executable, env=env, cwd=checkout / "tools").json_path
        for _ in range(copies)
    ]
    shutil.move(checkout, tmp_path / "other")
    shown = cli(["report", *saved], env={**GITHUB, "GITHUB_WORKSPACE": tmp_path / "other"})
    assert annotated(shown) == [("src/rows.py", "2")]


def test_an_annotation_starts_a_line_after_a_progress_bar(run, checkout):
    with (checkout / "src/rows.py").open("a") as script:
        script.write("import sys; sys.stderr.write('50%|###   |')\n")
    result = run([checkout / "src/rows.py"], "--quiet", program=sys.executable, env=GITHUB)
    assert result.stderr.startswith("50%|###   |\n::error ")


def test_diff_puts_the_worst_first_and_stays_short(run, cli):
    def script(extra):
        kernels = " ".join(f"launch k{i} 500 128 {1 + extra * (i + 1)}" for i in range(30))
        regions = " ".join(f"begin r{i} launch a 500 128 {1 + extra} end" for i in range(30))
        return f"{regions} begin worst {kernels} copy h2d {1024 + extra * 2**20} end"

    paths = [run(script(0)).json_path, run(script(3)).json_path]
    rows = rows_of(cli(["diff", "--region", "[rw]*", *paths]).stdout)
    assert rows[3] == "worst" and len(rows) < 60
    assert "bytes_to_device 1 KiB 3.0 MiB +3 MiB" in rows
    assert next(row for row in rows if re.match(r"k\d", row)).startswith("k29 1 91 +90")
    assert rows[-1].startswith("31 of 31 regions changed. These are the worst 6")
    assert len(cli(["diff", "--verbose", *paths]).stdout.splitlines()) > 200


def test_diff_compares_time_only_when_asked(run, cli):
    paths = [run(f"begin r launch k sleep {ms} launch k end").json_path for ms in (1, 30)]
    assert cli(["diff", *paths]).stdout.endswith("No change.\n")
    assert re.search(r"^  time .* ms", cli(["diff", "--time", *paths]).stdout, re.M)


def test_a_warning_on_the_line_of_a_broken_limit_joins_it(run, tmp_path):
    source = """
        with region("r"):
            for size in range(1, 9):
                copy("d2d", size << 20)
    """
    assert "1. warning: " in run_script(run, tmp_path, source, "--verbose").stderr
    text = run_script(run, tmp_path, source, "--max-copies 1").stderr
    assert re.findall(r"^ +\d\. .*?(\[.*?\])", text, re.M) == ["[max-copies]"]
    assert "also a warning: this line's size grows with each turn [growing-size]" in text
    assert "Collect the pieces in a list" in text


def test_ten_counts_do_not_make_the_table_wider_than_the_terminal(run):
    script = "begin a_region_with_a_long_name launch k 500 memset copy h2d copy d2h end"
    flags = "--max-bytes-to-device 1MiB --max-bytes-to-host 1MiB --max-builds 9"
    text = run(script, flags, env={"COLUMNS": 80}).stderr
    assert max(map(len, text.splitlines())) <= 80
    assert "  a_region_with_a_long_name  " in text


def test_an_unmarked_program_gets_a_sentence_on_its_steps(run, tmp_path):
    source = """
        for step in range(30):
            for name in "abc":
                launch(name, 40000, 256)
            if step % 10 == 9:
                launch("evaluate", 40000, 256)
    """
    text = " ".join(run_script(run, tmp_path, source, "--verbose").stderr.split())
    assert re.search(r"A step \(user.py:3\) takes [\d.]+ \w+: 3 launches\.", text)
    assert re.search(r"3 of 30 steps differ; each takes [\d.]+ \w+: 4 launches\.", text)


def test_the_report_says_when_stacks_were_cut(run, cli, tmp_path):
    report = run("launch k").json
    (tmp_path / "cut.json").write_text(json.dumps(report | {"stacks_cut": True}))
    assert "some are cut short" in cli("report cut.json").stdout


@pytest.mark.parametrize("build_ms", [1, 50])
def test_what_fails_comes_before_a_warning_that_saves_more(run, cli, tmp_path, build_ms):
    report = run("repeat 8 [ begin r load repeat 40 [ launch k ] end ]").json
    (region,) = [region for region in report["regions"] if region["name"] == "r"]
    region["loops"][0]["host_ns"] = 10_000_000
    (build,) = region["steady"]["upkeep"]
    build["host_ns"] = build["count"] * build_ms * 1_000_000
    (tmp_path / "timed.json").write_text(json.dumps(report))
    text = cli("report timed.json --loop-threshold 16").stdout
    assert text.startswith("FAIL  r: 1 loop to batch\n")
    assert re.findall(r"\[(loop|rebuilds)\]", text) == ["loop", "rebuilds"]
