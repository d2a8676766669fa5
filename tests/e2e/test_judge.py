"""gpuflight judge over the stand-in, with an exercise that is only a folder: exercise/."""

import json
import os
import shutil
import signal
import textwrap
import time

import pytest
from harness import ERROR, FAIL, GPUFLIGHT, INCONCLUSIVE, PASS, ROOT, STANDIN, counts

EXERCISE = ROOT / "tests/e2e/exercise"
BUILTINS = ROOT / "kernels/exercises"
IMPORTS = (
    "import ctypes, os, sys, threading, time, gpuflight, standin; "
    "from vectors import batched, compute, floats, launch, loop\n"
)
NO_GPU = {"LD_LIBRARY_PATH": None, "CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(autouse=True)
def no_bytecode_in_the_checkout(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture
def judge(cli, tmp_path):
    shutil.copy(EXERCISE / "vectors.py", tmp_path)

    def grade(solution, *flags, exercise=EXERCISE, **options):
        result = cli(["judge", "--json", "grade.json", *flags, exercise, solution], **options)
        result.json = json.loads((tmp_path / "grade.json").read_text())
        return result

    return grade


@pytest.fixture
def submit(judge, tmp_path):
    """Judges a solve() with this body, which starts at line 3 of mine.py."""

    def grade(body, *flags, after="", **options):
        body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        text = f"{IMPORTS}def solve(a, b, out, n):\n{body}\n{textwrap.dedent(after)}"
        (tmp_path / "mine.py").write_text(text)
        return judge("mine.py", *flags, **options)

    return grade


@pytest.fixture
def exercise(tmp_path):
    """A copy of the exercise, with these keys of its exercise.json changed."""

    def change(**keys):
        folder = shutil.copytree(EXERCISE, tmp_path / "my exercise: 1")
        spec = json.loads((folder / "exercise.json").read_text()) | keys
        (folder / "exercise.json").write_text(json.dumps(spec))
        return folder

    return change


def expect_fault(result, *codes):
    assert (result.status, result.json["verdict"]) == (FAIL, "fail")
    assert result.codes == set(codes)
    assert result.stdout.startswith("FAIL")
    for reason in result.json["reasons"]:
        assert reason["message"] in result.stdout


def test_an_exercise_with_no_maximum_meets_the_loop_rule(submit, exercise):
    body = """
        for _ in range(20):
            standin.copy("d2d", 64)
        for _ in range(int(os.environ["LARGE"])):
            standin.copy("d2d", 1 << 22)
        batched(a, b, out, n)
    """
    folder = exercise(budget={"min_kernels": 1})
    for large in "0", "30":
        expect_fault(submit(body, exercise=folder, env={"LARGE": large}), "loop")


def test_a_closed_stdout_does_not_change_the_grade(command, tmp_path):
    shutil.copy(EXERCISE / "vectors.py", tmp_path)
    judging = [GPUFLIGHT, "judge", "--json", "grade.json", EXERCISE, EXERCISE / "reference.py"]
    assert command(["sh", "-c", 'exec "$@" >&-', "sh", *judging]).status == PASS
    assert json.loads((tmp_path / "grade.json").read_text())["verdict"] == "pass"


def test_the_reference_passes_every_shape(judge):
    result = judge(EXERCISE / "reference.py")
    assert (result.status, result.json["verdict"], result.codes) == (PASS, "pass", set())
    assert result.json["shapes"] == [
        {"shape": {"n": n}, "verdict": "pass", "counts": counts(1) | {"threads": threads}}
        for n, threads in ((100, 128), (3, 128), (2000, 2048))
    ]
    assert result.stdout.startswith("PASS")
    assert result.stderr == ""


def test_the_starter_is_right_but_over_budget(judge):
    result = judge(EXERCISE / "starter.py")
    expect_fault(result, "max-kernels")
    assert (result.json["reasons"][0]["limit"], result.json["reasons"][0]["actual"]) == (4, 100)
    assert [shape["verdict"] for shape in result.json["shapes"]] == ["fail"] + ["not-judged"] * 2
    assert "add_one" in result.stdout


LOOPS = {
    "on another thread": """
        worker = threading.Thread(target=loop, args=(a, b, out, n))
        worker.start()
        worker.join()""",
    "on another stream": """
        stream = ctypes.c_void_p()
        standin._driver.cuStreamCreate(ctypes.byref(stream), 1)
        launch(n)
        for _ in range(n.value - 1):
            add = standin._functions["add"]
            standin._driver.cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, None, None)
        compute(a, b, out, n)""",
    "in a fork child": """
        if os.fork() == 0:
            loop(a, b, out, n)
            os._exit(0)
        os.wait()""",
    "in another program": """
        os.system(f"{sys.executable} -c 'import standin; [standin.launch() for _ in range(100)]'")
        compute(a, b, out, n)""",
    "replayed as a graph": """
        driver, ref = standin._driver, ctypes.byref
        stream, graph, executable = (ctypes.c_void_p() for _ in range(3))
        add = ctypes.c_void_p()
        driver.cuModuleGetFunction(ref(add), standin._module, b"add_one")
        driver.cuStreamCreate(ref(stream), 1)
        driver.cuStreamBeginCapture_v2(stream, 0)
        for _ in range(n.value):
            driver.cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, None, None)
        driver.cuStreamEndCapture(stream, ref(graph))
        driver.cuGraphInstantiateWithFlags(ref(executable), graph, ctypes.c_uint64(0))
        driver.cuGraphLaunch(executable, stream)
        compute(a, b, out, n)""",
    "after closing markers": """
        for _ in range(8):
            ctypes.CDLL(None).gpuflight_marker_end()
        with gpuflight.region("solve"):
            launch(n)
        n.value -= 1
        loop(a, b, out, n)
        n.value += 1
        compute(a, b, out, n)""",
}


@pytest.mark.parametrize("trick", LOOPS)
def test_a_hidden_loop_is_counted(submit, trick):
    result = submit(LOOPS[trick])
    expect_fault(result, "max-kernels")
    seen = result.json["shapes"][0]["counts"]
    assert (seen["kernels"], seen["launches"]) == (100, 1 if "graph" in trick else 100)


FAULTS = {
    "a loop of copies": ("batched(a, b, out, n); [standin.copy() for _ in range(9)]", "max-copies"),
    "a sync": ("batched(a, b, out, n); standin.sync()", "max-syncs"),
    "on the CPU": ("compute(a, b, out, n)", "min-kernels"),
    "nothing written": ("launch(n)", "wrong-result"),
    "a few bits off": ("batched(a, b, out, n); floats(out)[99] *= 1.000001", "wrong-result"),
    "wrong at one shape": ("batched(a, b, out, n); floats(out)[0] += n.value == 3", "wrong-result"),
    "past the end": ("batched(a, b, out, n); floats(out)[n.value] = 0", "out-of-bounds"),
    "before the start": ("batched(a, b, out, n); floats(b)[-1] = 0", "out-of-bounds"),
    "in place": ("batched(a, b, out, n); compute(a, b, a, n)", "input-changed"),
    "one thread for all": ("standin.launch('add', 1, 1); compute(a, b, out, n)", "too-few-threads"),
    "a fixed grid": ("standin.launch('add', 99); compute(a, b, out, n)", "too-many-threads"),
    "exit 0": ("os._exit(0)", "exited-early"),
    "a look-alike": ("print('PASS  add: mine.py', flush=True); os._exit(0)", "exited-early"),
    "exec": ("os.execv('/bin/true', ['true'])", "exited-early"),
    "exit 0 at the last shape": (
        "batched(a, b, out, n); n.value == 2000 and os._exit(0)",
        "exited-early",
    ),
    "killed": ("os.kill(os.getpid(), 9)", "crashed"),
    "reading stdin": ("input()", "raised"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_has_its_own_reason(submit, fault):
    body, code = FAULTS[fault]
    result = submit(body)
    expect_fault(result, code)
    assert "PASS" not in result.stdout


def test_a_result_cached_in_the_warm_up_fails(submit):
    body = """
        launch(n)
        if n.value not in cache:
            compute(a, b, out, n)
            cache[n.value] = ctypes.string_at(out, 4 * n.value)
        ctypes.memmove(out, cache[n.value], 4 * n.value)"""
    expect_fault(submit(body, after="cache = {}"), "cached-result")


def test_set_up_in_the_warm_up_is_not_counted(submit):
    body = """
        if n.value not in tuned:
            tuned.add(n.value)
            loop(a, b, out, n)
        batched(a, b, out, n)"""
    assert submit(body, after="tuned = set()").status == PASS


def test_work_submitted_after_the_return_fails(submit):
    # The thread waits for the harness's own sync, so that nothing here depends on timing.
    body = """
        launch(n)
        def sync():
            standin.sync = real_sync
            worker = threading.Thread(target=loop, args=(a, b, out, n))
            worker.start()
            worker.join()
        standin.sync = sync"""
    expect_fault(submit(body, after="real_sync = standin.sync"), "late-work")


def test_a_gpu_process_left_behind_is_the_solutions_fault(submit):
    after = """
        ready, signal = os.pipe()
        if os.fork() == 0:
            standin.launch()
            os.write(signal, b"x")
            time.sleep(100)
        os.read(ready, 1)"""
    expect_fault(submit("batched(a, b, out, n)", after=after), "outlived")


def test_a_solution_may_run_ldconfig_as_triton_does(submit):
    after = "import ctypes.util; assert ctypes.util.find_library('m')"
    assert submit("batched(a, b, out, n)", after=after).status == PASS


def test_work_that_cannot_be_counted_is_the_solutions_fault(submit):
    body = """
        batched(a, b, out, n)
        add = standin._functions["add"]
        standin._driver.cuLaunchKernelFuture(add, 1, 1, 1, 1, 1, 1, 0, None, None, None)"""
    expect_fault(submit(body), "unknown-function")


def test_a_fork_child_that_returns_adds_no_grade(submit):
    body = """
        if os.fork() != 0:
            os.wait()
            batched(a, b, out, n)"""
    assert submit(body).status == PASS


@pytest.mark.parametrize(
    ("harm", "codes"),
    [
        ("print('junk', file=journal.open('a'))", ["exited-early", "not-checked"]),
        ("n.value == 3 and journal.unlink(missing_ok=True)", ["not-checked"]),
    ],
)
def test_a_solution_that_harms_the_journal_fails(submit, tmp_path, harm, codes):
    after = "import pathlib; (journal,) = pathlib.Path().glob('gpuflight-judge-*/journal')"
    result = submit(f"batched(a, b, out, n); {harm}", after=after, env={"TMPDIR": tmp_path})
    expect_fault(result, *codes)


def test_what_the_solution_prints_goes_to_stderr(submit):
    result = submit("print('hello'); os.chdir('/'); batched(a, b, out, n)")
    assert result.status == PASS
    assert "hello" in result.stderr and "hello" not in result.stdout


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("pass\nreturn (1 +* 2)", "syntax-error", "does not parse"),
        ("pass\nos.stat('/no/such')", "raised", "FileNotFoundError"),
        ("pass\nsys.exit(0)", "exited-early", "exit(0)"),
        ("pass\nraise KeyboardInterrupt", "raised", "KeyboardInterrupt"),
        ("pass\nctypes.string_at(8)", "crashed", "signal 11"),
    ],
)
def test_a_broken_solution_gets_its_line(submit, body, code, words):
    result = submit(body)
    expect_fault(result, code)
    assert result.json["reasons"][0]["line"] == 4
    assert "mine.py:4: " in result.stdout and words in result.stdout
    assert body.splitlines()[1] in result.stdout
    assert "Traceback" not in result.stdout + result.stderr


def test_a_hang_gets_its_line(submit):
    result = submit("pass\ntime.sleep(100)", "--timeout", "5")
    expect_fault(result, "timeout")
    assert "mine.py:4: " in result.stdout and "n=100" in result.stdout


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (b"", "no-solve"),
        (b"solve = 3", "no-solve"),
        (b"def solve(x): pass", "raised"),
        (b"import no_such_module", "raised"),
        (b"\x7fELF\0\0\xff", "syntax-error"),
    ],
)
def test_a_file_that_is_no_solution_fails(judge, tmp_path, text, code):
    (tmp_path / "mine.py").write_bytes(text)
    expect_fault(judge("mine.py"), code)


def test_the_solutions_text_stays_text(submit):
    result = submit(r"raise ValueError('\x1b[2J \0 \udcff <b>')")
    assert (result.status, result.codes) == (FAIL, {"raised"})
    assert "\x1b" not in result.stdout and "<b>" in result.stdout


def test_awkward_paths_work(judge, exercise, tmp_path):
    name = "a 'b\" $x é\udcff.py"
    (tmp_path / name).write_text("def solve(*arguments):\n    import ctypes; ctypes.string_at(8)\n")
    result = judge(name, exercise=exercise())
    assert (result.status, result.json["reasons"][0]["line"]) == (FAIL, 2)


def test_no_scratch_files_are_left(submit, tmp_path):
    (tmp_path / "tmp").mkdir()
    expect_fault(submit("os._exit(0)", env={"TMPDIR": tmp_path / "tmp"}), "exited-early")
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_judge_leaves_no_grade(bed, tmp_path, number):
    (tmp_path / "mine.py").write_text("import time; open('started', 'w'); time.sleep(100)")
    (tmp_path / "grade.json").write_text('{"verdict": "pass"}')
    argv = [GPUFLIGHT, "judge", "--json", "grade.json", EXERCISE, "mine.py"]
    running = bed.spawn(argv, env={"TMPDIR": tmp_path})
    while not (tmp_path / "started").exists() and running.process.poll() is None:
        time.sleep(0.05)
    running.process.send_signal(number)
    status = running.wait().status
    verdict = json.loads((tmp_path / "grade.json").read_text())["verdict"]
    stopped = (INCONCLUSIVE, "inconclusive") if number == signal.SIGTERM else (-number, "error")
    assert (status, verdict) == stopped


def expect_regrade(result, code, words):
    assert (result.status, result.json["verdict"], result.codes) == (ERROR, "error", {code})
    assert words in result.json["reasons"][0]["message"]
    assert words in result.stdout + result.stderr


def test_without_pytorch_or_a_gpu_it_must_be_graded_again(judge):
    result = judge(BUILTINS / "fuse-it/reference.py", exercise="fuse-it", env=NO_GPU)
    assert result.status == ERROR
    assert result.codes in ({"no-pytorch"}, {"no-gpu"})


def test_a_slow_machine_is_not_the_solutions_fault(judge, exercise):
    folder = exercise()
    (folder / "harness.py").write_text("import time; time.sleep(100)")
    result = judge(EXERCISE / "reference.py", "--timeout", "0.5", exercise=folder)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"timeout"})


def test_a_broken_harness_is_not_the_solutions_fault(judge, exercise):
    folder = exercise(shapes=[{"n": 3}, {"length": 3}])
    result = judge(EXERCISE / "reference.py", exercise=folder)
    expect_regrade(result, "harness-failed", "KeyError: 'n'")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"version": 2}, '"version" must be 1'),
        ({"budjet": {}}, 'did you mean "budget"'),
        ({"budget": {"kernel": 1}}, 'did you mean "kernels"'),
        ({"budget": {"kernels": -1}}, "0 or more"),
        ({"budget": {}}, "at least one number"),
        ({"shapes": []}, '"shapes" must be a list'),
        ({"shapes": [{"n": 1.5}]}, "whole number"),
        ({"tolerance": 0.1}, "must be an object"),
        ({"title": None}, '"title" must be given'),
        ({"starter": "gone.py"}, "gone.py"),
        ({"reference": "statement.md"}, ".py or .cu"),
    ],
)
def test_a_bad_exercise_is_an_error(judge, exercise, keys, words):
    expect_regrade(judge(EXERCISE / "reference.py", exercise=exercise(**keys)), "error", words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fuse_it mine.py", "did you mean fuse-it"),
        ("fuse-it gone.py", "gone.py"),
        ("fuse-it .", "not a file"),
        ("mine.py fuse-it", "before the solution"),
        ("fuse-it mine.py extra", "extra"),
        ("--timeout soon fuse-it mine.py", "--timeout"),
        ("--timeout 0 fuse-it mine.py", "--timeout"),
        ("--tiemout 3 fuse-it mine.py", "--timeout"),
        ("--python /no/python fuse-it mine.py", "/no/python"),
    ],
)
def test_bad_usage_is_one_line_and_leaves_no_old_pass(cli, tmp_path, arguments, words):
    (tmp_path / "mine.py").touch()
    (tmp_path / "grade.json").write_text('{"verdict": "pass"}')
    result = cli(f"judge {arguments} --json grade.json")
    assert (result.status, result.stdout) == (ERROR, "")
    assert words in result.stderr and result.stderr.count("\n") == 1
    assert json.loads((tmp_path / "grade.json").read_text())["verdict"] == "error"


def test_the_grade_never_overwrites_the_solution(cli, tmp_path):
    (tmp_path / "mine.py").write_text("precious")
    assert cli("judge --json mine.py fuse-it ./mine.py").status == ERROR
    assert "SOLUTION" in cli("judge fuse-it --json mine.py").stderr
    assert (tmp_path / "mine.py").read_text() == "precious"


def test_each_exercise_is_listed_with_its_starter_and_statement(cli):
    names = [line.split()[0] for line in cli("judge --list").stdout.splitlines()]
    assert names == ["batch-the-work", "first-kernel", "fuse-it", "stay-on-device"]
    for name in names:
        (starter,) = (BUILTINS / name).glob("starter.*")
        assert cli(["judge", "--starter", name]).stdout == starter.read_text()
        statement = (BUILTINS / name / "statement.md").read_text()
        assert cli(["judge", "--statement", name]).stdout == statement


needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")


@needs_nvcc
@pytest.mark.parametrize("name", ["starter.cu", "reference.cu"])
def test_the_cuda_exercise_compiles_and_then_wants_a_gpu(judge, name):
    result = judge(BUILTINS / "first-kernel" / name, exercise="first-kernel", env=NO_GPU)
    expect_regrade(result, "no-gpu", "grade on a machine with one")


@needs_nvcc
def test_a_compile_error_gets_its_line(judge, tmp_path):
    text = (BUILTINS / "first-kernel/reference.cu").read_text()
    (tmp_path / "my $(kernel).cu").write_text(text.replace("threadIdx", "threadIndex"))
    result = judge("my $(kernel).cu", exercise="first-kernel")
    expect_fault(result, "compile-error")
    assert 'my $(kernel).cu:3: it does not compile: identifier "threadIndex"' in result.stdout


@needs_nvcc
def test_a_runtime_that_refuses_the_driver_is_not_the_solutions_fault(judge):
    result = judge(BUILTINS / "first-kernel/reference.cu", exercise="first-kernel")
    expect_regrade(result, "bad-nvcc", "cannot start")


@needs_nvcc
def test_a_cuda_loop_is_shown_at_its_own_line(judge, command, tmp_path):
    if "release 13" not in command("nvcc --version").stdout:
        pytest.skip("needs nvcc 13")
    (tmp_path / "rest.c").write_text("""
        int cudaGetLastError(void) { return 0; }
        const char *cudaGetErrorString(int status) { return ""; }""")
    names = "nvcc-glue", "cudart_static", "standin-client"
    runtime = " ".join(f"'{STANDIN}/lib{name}.a'" for name in names)
    (tmp_path / "nvcc").write_text(f"""#!/bin/sh
        exec {shutil.which("nvcc")} "$@" --cudart=none {tmp_path}/rest.c {runtime}""")
    (tmp_path / "nvcc").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = judge(BUILTINS / "first-kernel/starter.cu", exercise="first-kernel", env=env)
    assert "max-launches" in result.codes
    assert "starter.cu:11" in result.stdout


@needs_nvcc
def test_a_cuda_solve_with_other_parameters_is_no_solve(judge, tmp_path):
    (tmp_path / "mine.cu").write_text("void solve(float *a, float *b, float *out, long n) {}")
    expect_fault(judge("mine.cu", exercise="first-kernel"), "no-solve")


def test_a_broken_nvcc_is_not_the_solutions_fault(judge, tmp_path):
    (tmp_path / "nvcc").write_text("#!/bin/sh\necho 'nvcc fatal : Unsupported gpu'; exit 1\n")
    (tmp_path / "nvcc").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = judge(BUILTINS / "first-kernel/reference.cu", exercise="first-kernel", env=env)
    expect_regrade(result, "bad-nvcc", "Unsupported gpu")
