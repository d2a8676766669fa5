"""Work that escapes a stream capture, calls that break one, and graphs that go unused."""

import shutil
import sys

import pytest
from harness import FAIL, PASS, PROGRAM_FAILED, ROOT


def incidents(result, *keys):
    return [tuple(each.get(key) for key in keys) for each in result.json.get("incidents", [])]


def warnings(result):
    return [warning["code"] for warning in result.json["warnings"]]


@pytest.mark.parametrize(
    "prefix, work, label, stream",
    [
        ("", "default-stream [ launch lost ]", "lost", "legacy"),
        ("per-thread", "default-stream [ launch lost ]", "lost", "per-thread"),
        ("", "stream [ launch lost ]", "lost", None),
        ("", "default-stream [ copy d2d ]", "device-to-device copy", "legacy"),
        ("", "copy-sync h2d", "host-to-device copy", "none"),
        ("", "default-stream [ memset ]", "memset", "legacy"),
        ("", "threads 1 [ default-stream [ launch lost ] launch kept ]", "lost", "legacy"),
    ],
)
def test_work_outside_the_capture_fails(run, prefix, work, label, stream):
    result = run(f"{prefix} capture a [ launch kept {work} ] replay a 3")
    assert (result.status, result.codes) == (FAIL, {"escapes-capture"})
    assert result.regions["(program)"]["verdict"] == "fail"
    assert incidents(result, "work", "stream", "count") == [(label, stream, 3)]


def test_work_that_escapes_to_two_streams_is_told_with_the_first(run):
    twice = "default-stream [ launch lost ] stream [ launch lost ]"
    result = run(f"capture a [ launch kept {twice} ] replay a", "--no-lines")
    assert incidents(result, "work", "stream") == [("lost", "legacy")]


@pytest.mark.parametrize(
    "use",
    [
        "nest b a replay b",
        "capture b [ launch kept ] update b a replay b",
        "instantiate a destroy-graph a replay a",
    ],
)
def test_the_loss_follows_the_graph(run, use):
    assert run(f"capture a [ launch kept stream [ launch lost ] ] {use}").codes == {
        "escapes-capture"
    }


@pytest.mark.parametrize(
    "script",
    [
        "capture a [ launch k branch [ launch k copy d2d ] ] replay a",
        "capture a [ launch k threads 2 [ stream [ launch own copy h2d ] ] ] replay a",
        "capture a [ launch k load ] replay a",
        "capture a [ launch k capture b [ launch k ] ] replay a replay b",
        "launch k capture a [ launch k ] launch k replay a",
        "capture a [ stream [ launch lost ] ] destroy-graph a capture a [ launch k ] replay a",
        "capture a [ launch k stream [ launch lost ] ] instantiate a"
        " capture b [ launch k ] update a b replay a",
    ],
)
def test_healthy_captures_raise_nothing(run, script):
    result = run(script)
    assert (result.status, incidents(result, "kind")) == (PASS, [])


PYTHON = """from standin import capture, launch, replay, sync
with capture() as graph:
    launch("kept", stream=graph.stream)
    {}
{}
"""


@pytest.fixture
def run_python(run, tmp_path):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    shutil.copy(ROOT / "tests/standin/standin.py", packages)

    def run_text(inside, after="replay(graph)", flags=""):
        (tmp_path / "main.py").write_text(PYTHON.format(inside, after))
        return run("main.py", flags, program=sys.executable, env={"PYTHONPATH": packages})

    return run_text


def test_an_escape_names_the_kernel_both_lines_and_the_fix(run_python):
    result = run_python('launch("lost")')
    text = " ".join(result.stderr.split())
    assert result.json["items"][0]["site"]["line"] == 4
    for words in "lacks lost", "> main.py:4", "began at main.py:2", "Pass the current stream":
        assert words in text


def test_a_comment_accepts_an_escape(run_python):
    assert run_python('launch("once")  # gpuflight: allow(escapes-capture)').status == PASS


def test_an_escape_is_in_every_output_and_in_replay(run_python, cli, tmp_path):
    names = ["junit", "markdown", "html"]
    flags = " ".join(f"--{name} out.{name}" for name in names)
    result = run_python('launch("lost")', flags=f"{flags} --record run.rec")
    assert all("escapes-capture" in (tmp_path / f"out.{name}").read_text() for name in names)
    assert "<failure" in (tmp_path / "out.junit").read_text()
    (tmp_path / "main.py").unlink()
    replayed = cli("replay run.rec")
    assert replayed.status == FAIL and "main.py:4" in replayed.stdout + replayed.stderr
    assert cli(f"report --max-kernels 9 {result.json_path}").status == FAIL


@pytest.mark.parametrize(
    "call, function",
    [
        ("sync stream", "cuStreamSynchronize"),
        ("allocate device", "cuMemAlloc_v2"),
        ("threads 1 [ sync context ]", "cuCtxSynchronize"),
    ],
)
def test_a_swallowed_break_warns_at_the_first_call(run, call, function):
    result = run(f"capture-spoiled [ launch k ignoring [ {call} launch k sync stream ] ] launch k")
    assert (result.status, warnings(result)) == (PASS, ["capture-broken"])
    assert incidents(result, "function", "error") == [
        (function, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED")
    ]


def test_a_break_comes_first_when_the_program_fails(run_python):
    result = run_python("sync(graph.stream)")
    first = result.json["items"][0]
    assert (result.status, first["code"], first["site"]["line"]) == (
        PROGRAM_FAILED,
        "capture-broken",
        4,
    )


def test_a_capture_that_never_ends_or_never_begins(run):
    assert warnings(run("launch k capture a [ sync stream ]")) == ["capture-broken"]
    assert warnings(run("launch k ignoring [ capture-default a [ launch k ] ]")) == [
        "capture-broken"
    ]


BUILT = "capture a [ launch x launch y ] instantiate a"


@pytest.mark.parametrize(
    "then, rounds",
    [
        ("repeat 20 [ launch x launch y ]", 20),
        ("replay a 2 repeat 20 [ launch x 1 64 launch y launch z ]", 20),
        ("destroy-exec a repeat 6 [ launch x launch y ]", 6),
        ("replay a 20", None),
        ("replay a 20 repeat 20 [ launch x launch y ]", None),
        ("repeat 20 [ launch x ]", None),
        ("repeat 2 [ launch x launch y ]", None),
        (f"repeat 9 [ launch x launch y ] {BUILT} replay a", None),
    ],
)
def test_a_fall_back_to_eager_launches_warns(run, then, rounds):
    result = run(f"{BUILT} {then}", "--max-launches 1000")
    assert incidents(result, "kind", "count") == ([("unused-graph", rounds)] if rounds else [])
    assert ("graph-unused" in warnings(result)) == bool(rounds)


def test_one_common_kernel_is_no_fall_back(run):
    result = run("capture a [ launch x ] replay a 2 launch x 1 128 20", "--max-launches 1000")
    assert "graph-unused" not in warnings(result)


def test_a_graph_that_is_built_in_each_step_warns_once(run):
    result = run("repeat 9 [ begin step capture a [ launch k ] replay a destroy-exec a end ]")
    assert warnings(result).count("graph-unused") == warnings(result).count("rebuilds") == 1
    assert [item["code"] for item in result.json["items"]] == ["graph-unused"]


STEPS = """#include "runtime/runtime.h"
int main(void) {
    void *x, *more, *pinned;
    char plain[64];
    cudaMalloc(&x, 1 << 20);
    cudaMallocHost(&pinned, 64);
    cudaMemcpy(x, plain, 64, 0);
    for (int step = 0; step < 40; step++) {
        cudaMemcpyAsync(x, pinned, 64, 0, 0);
        %s
%s
    }
    return cudaDeviceSynchronize();
}"""
LAYERS = "\n".join(f'STANDIN_LAUNCH("k{i % 50}", 1, (uint64_t)x, 7);' for i in range(80))


@pytest.mark.parametrize(
    "line, obstacle",
    [
        ("", None),
        ("if (step == 0) cudaMalloc(&more, 64);", None),
        (
            "for (int i = 0; i < 99 * !step; i++) cudaMalloc(&more, 64), cudaDeviceSynchronize();",
            None,
        ),
        ("cudaMemcpyAsync(pinned, x, 64, 0, 0);", None),
        ("cudaStreamSynchronize(0);", "a wait for the GPU"),
        ("cudaMemcpyAsync(x, plain, 64, 0, 0);", "a copy of pageable memory"),
        ("cudaMalloc(&more, 64);", "an allocation or a free"),
        ('STANDIN_LAUNCH("grows", step + 1, 0);', "a launch whose size changes"),
        ('STANDIN_LAUNCH("at_time", 1, (uint64_t)x, step);', "a launch whose arguments change"),
        ('if (step % 4 == 0) STANDIN_LAUNCH("rare", 1, 0);', "a launch that only some steps make"),
    ],
)
def test_advice_of_a_graph_says_what_is_in_its_way(run, compile_c, line, obstacle):
    result = run("", program=compile_c("main", STEPS % (line, LAYERS), "-g -O0"))
    (advice,) = [
        culprit["advice"]
        for finding in result.json["warnings"] + result.json["reasons"]
        for culprit in finding.get("culprits", [])
        if "graph" in culprit.get("advice", "")
    ]
    ending = f"capture: {obstacle} at main.c:10." if obstacle else "prevent a capture was seen."
    assert advice.endswith(ending)
    assert ending in " ".join(result.stderr.split())
