"""Each test runs once. First-call work may move between tests; no work goes without a limit."""

import json
import shutil

import pytest
from harness import STANDIN
from suites import XDIST, Suite

RECORD, CHECK = "--gpuflight-record", "--gpuflight"
REVERSED = {"REVERSE": "1"}
CONFTEST = """
    import os

    def pytest_collection_modifyitems(items):
        if os.environ.get("REVERSE"):
            items.reverse()
"""


@pytest.fixture
def suite(command, tmp_path):
    suite = Suite(command, tmp_path)
    suite.write(CONFTEST, "conftest.py")
    return suite


def launches(suite):
    tests = json.loads((suite.folder / "gpuflight-tests.json").read_text())["tests"]
    return {test.rpartition("::")[2]: entry["launches"] for test, entry in tests.items()}


def test_no_test_runs_twice(suite):
    text = """
        import os

        def test_one():
            print("ran", file=open("log", "a"))
            [standin.launch() for _ in range(int(os.environ.get("TIMES", 1)))]
    """
    assert suite(text, RECORD).status == 0
    assert suite.run(CHECK, env={"TIMES": 2}).status == 1
    assert (suite.folder / "log").read_text() == "ran\n" * 2


CACHES = """
    import functools

    @functools.cache
    def weights():
        standin.copy("h2d", blocking=True), standin.launch("convert")

    @functools.cache
    def table(size):
        standin.launch("fill")

    @functools.cache
    def of_a_fixture():
        standin.memset()

    def forward(size):
        table(size)
        standin.launch("layer")  # more

    @pytest.fixture
    def warm():
        of_a_fixture()

    def test_only_cached(warm):
        weights()

    @pytest.mark.parametrize("size", [1, 2])
    def test_first(size):
        forward(size)

    def test_last():
        forward(2)
        weights(), of_a_fixture()
"""


@pytest.mark.parametrize("how", [[], XDIST], ids=["plain", "xdist"])
def test_first_call_work_moves_to_whichever_test_meets_it_first(suite, how):
    assert suite(CACHES, RECORD, *how).status == 0
    for flags, env in ([], None), ([], REVERSED), (XDIST, REVERSED), (["-k", "last"], None):
        result = suite.run(CHECK, *flags, env=env)
        assert result.status == 0, result.stdout
    suite.write(CACHES.replace("  # more", ", standin.launch('layer')"))
    assert set(suite.run(CHECK, "-k", "last").problems) == {"test_last"}
    assert len(suite.run(CHECK, env=REVERSED).problems) == 3


def test_work_that_is_done_again_was_no_first_call(suite):
    text = """
        def slow():
            standin.launch("slow")

        def test_early():
            standin.launch()
            # slow()

        def test_middle():
            slow()

        def test_late():
            standin.launch()
            # slow()
    """
    assert suite(text, RECORD).status == 0
    problems = suite(text.replace("# ", ""), CHECK).problems
    assert "test_early did more than its record" in problems["test_middle"]
    assert "launches 1 -> 2" in problems["test_late"]


@pytest.mark.parametrize("how", [[], XDIST], ids=["plain", "xdist"])
def test_work_that_is_cached_drained_or_in_a_subprocess_is_gated(suite, how):
    text = """
        import functools, os, subprocess, sys
        TIMES = int(os.environ.get("TIMES", 3))

        @functools.cache
        def solve():
            [standin.launch("solve") for _ in range(TIMES)]

        @pytest.fixture(scope="module")
        def batches():
            return (standin.launch("batch") for _ in range(TIMES))

        def test_cached():
            solve()

        def test_drained(batches):
            list(batches)

        def test_subprocess():
            code = f"import standin; [standin.launch() for _ in range({TIMES})]"
            subprocess.run(["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", code])

        def test_bystander():
            import time
            time.sleep(0.5)
    """
    gated = {"test_cached", "test_drained", "test_subprocess"}
    assert suite(text, RECORD, *how).status == 0
    assert launches(suite) == dict.fromkeys(gated, 3) | {"test_bystander": 0}
    assert suite.run(CHECK, *how).status == 0
    assert set(suite.run(CHECK, *how, env={"TIMES": 4}).problems) == gated


REST = """
    import os

    def flood(where):
        for _ in range(5000 if os.environ.get("FLOOD") == where else 0):
            standin.launch("flood")

    flood("import")

    @pytest.fixture(scope="session")
    def data():
        flood("setup"), standin.copy("h2d")
        yield
        flood("teardown")

    def test_one(data):
        standin.launch()

    @pytest.mark.xfail
    def test_known_fault():
        flood("xfail")
        assert False
"""


def test_fixtures_imports_and_tests_with_no_record_are_under_a_limit(suite):
    assert suite(REST, RECORD).status == 0
    suite.write(REST + "\n    def test_new(): flood('new'), standin.launch()")
    result = suite.run(CHECK)
    assert result.status == 0 and "1 test checked" in result.stdout
    assert "not checked, with GPU work and no record: test_it.py::test_new" in result.stdout
    assert "skipped or did not pass: test_it.py::test_known_fault" in result.stdout
    for where in "import", "setup", "teardown", "xfail", "new":
        result = suite.run(CHECK, env={"FLOOD": where})
        (problem,) = result.problems.values()
        assert result.status == 1 and "+5000 flood" in problem and "> test_it.py:" in problem, (
            problem
        )


def test_names_with_escapes_keep_their_entries(suite):
    text = r"""
        @pytest.mark.parametrize("text", ["größe", "é".encode(), "\\xe9", "a\n"])
        def test_é(text):
            standin.launch()
    """
    assert suite(text, RECORD).status == 0
    assert "4 kept, 0 failed\n" in suite.run(CHECK).stdout


# As measured on a GPU: cuDNN's handle and its benchmark mode, and Triton's autotuner.
LIBRARY = """
    import ctypes, os, triton.testing
    plugin = ctypes.CDLL(os.path.dirname(__file__) + "/plugin.so")
    trials = int(os.environ.get("TRIALS", 20))
    called = set()

    def call(kind, first, always):
        words = (f"{first} {always}" if kind not in called else always).encode().split()
        called.add(kind)
        script = (ctypes.c_char_p * len(words))(*words)
        plugin.script_main(script, ctypes.byref(script, ctypes.sizeof(script)))

    def attention():
        call("handle", "load 4 repeat 4 [ memset ]", "memset launch attend")

    def convolve():
        call("tuning", f"repeat {trials} [ launch trial launch conv sync event ]", "launch conv")

    def tuned():
        "triton" in called or triton.testing.do_bench(100 * trials)
        call("triton", "", "launch tuned")
"""
USES = """
    import library

    def test_first():
        library.attention()
        library.convolve()
        library.tuned()

    def test_second():
        assert not library.attention()
        assert not library.convolve()
        assert not library.tuned()
        # standin.memset()
"""


def test_a_library_sets_up_and_tunes_at_whichever_line_calls_it_first(suite):
    (suite.folder / "site-packages/triton").mkdir()
    bench = "def do_bench(times): [standin.launch('tuned') for _ in range(times)]"
    suite.write(bench, "site-packages/triton/testing.py")
    shutil.copy(STANDIN / "plugin.so", suite.folder / "site-packages")
    suite.write(LIBRARY, "site-packages/library.py")
    assert suite(USES, RECORD).status == 0
    for env in {}, REVERSED:
        result = suite.run(CHECK, env=env | {"TRIALS": 50})
        assert result.status == 0 and "improved" not in result.stdout, result.stdout
    suite.write(USES.replace("# ", ""))
    assert "+1 memset" in suite.run(CHECK, "-k", "second").problems["test_second"]


def test_a_test_runs_the_kernels_that_the_tuning_in_an_earlier_one_chose(suite):
    library = LIBRARY.replace("import ctypes, os, triton.testing", "import ctypes, os")
    library += """
    def choose():
        trial = "launch direct launch tiled launch pad memset sync event"
        choice = os.environ.get("CHOICE", "launch direct launch pad")
        call("choice", f"repeat {trials} [ {trial} ]", choice)
    """
    shutil.copy(STANDIN / "plugin.so", suite.folder / "site-packages")
    suite.write(library, "site-packages/library.py")
    text = """
        import library

        def test_tunes():
            library.choose()

        def test_reuses():
            assert not library.choose()
    """
    assert suite(text, RECORD).status == 0
    for other in "memset launch tiled", "launch direct launch pad launch pad":
        assert suite.run(CHECK, env={"CHOICE": other}).status == 0, other
    twice, flood = "repeat 2 [ launch direct launch pad ]", "repeat 20 [ launch tiled ]"
    for more in twice, flood, "launch tiled launch pad launch untried":
        assert "test_reuses" in suite.run(CHECK, env={"CHOICE": more}).problems, more
    suite.write(text.replace("assert not library.choose()", "assert library.choose() is None"))
    assert suite.run(CHECK).status == 0


@pytest.mark.parametrize(
    "trial, may_vary",
    [("gemm_fusion_dot", True), ("RepeatBufferKernelImpl", True), ("own_kernel", False)],
)
def test_a_compiler_that_times_its_kernels_may_choose_a_library(suite, trial, may_vary):
    (suite.folder / "site-packages/jax/_src").mkdir(parents=True)
    compiler = f"def build(): standin.launch('{trial}')"
    suite.write(compiler, "site-packages/jax/_src/compiler.py")
    shutil.copy(STANDIN / "plugin.so", suite.folder / "site-packages")
    library = LIBRARY.replace("triton.testing\n", "jax._src.compiler\n")
    library += """
    def multiply():
        jax._src.compiler.build()
        call("product", "load 1", os.environ.get("CHOICE", "launch fused"))
    """
    suite.write(library, "site-packages/library.py")
    assert suite("import library\ndef test_it(): library.multiply()", RECORD).status == 0
    by_library = "repeat 5 [ memset ] sync stream launch gemm launch reduce"
    assert suite.run(CHECK, env={"CHOICE": by_library}).status == (0 if may_vary else 1)
    assert suite.run(CHECK, env={"CHOICE": "repeat 10 [ launch fused ]"}).status == 1
    flooded = suite.run(CHECK, env={"CHOICE": "launch fused copy h2d 100000000"})
    assert "bytes_to_device 0 -> 100,000,000" in flooded.problems.get("test_it", "")


def test_a_secret_in_a_parameter_stays_out_of_the_record(suite):
    text = """
        @pytest.mark.parametrize("url", ["db://me:hunter2@host", "db://me:hunter23@host"])
        def test_one(url):
            [standin.launch() for _ in url]
    """
    file = suite.folder / "gpuflight-tests.json"
    old = {"test_it.py::test_one[db://me:hunter2@host]": {"launches": 1}}
    file.write_text(json.dumps({"version": 1, "tests": old}))
    assert "0 kept, 1 failed, 1 new\n" in suite(text, CHECK).stdout
    assert suite.run(RECORD).status == 0
    assert "hunter" not in file.read_text() and sorted(launches(suite).values()) == [20, 21]
    assert "2 kept, 0 failed\n" in suite.run(CHECK).stdout
