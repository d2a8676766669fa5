"""--verify over a mock CUPTI, and --trace. The GPU suite has the real CUPTI."""

import itertools
import json
import sys
from collections import Counter
from decimal import Decimal

import pytest
from harness import FAIL, INCONCLUSIVE, PASS, ROOT, STANDIN, missing

MOCK = STANDIN / "libcupti-mock.so"
SECOND = 10**9


@pytest.fixture
def verify(run, compile_c):
    if not MOCK.exists():
        missing("CUPTI's headers")

    def go(body, flags="", env=None):
        source = f"""#include "runtime/mock_cupti.h"
            #include "runtime/runtime.h"
            #include <gpuflight.h>
            #define S {SECOND}ULL
            static void launch(const char *name, uint64_t after, uint64_t duration) {{
                const void *kernel = standin_kernel(name);
                mock_next_call();
                cudaLaunchKernel(kernel, (dim3){{1, 1, 1}}, (dim3){{32, 1, 1}}, 0, 0, 0);
                if (duration) mock_ran(name, after, duration);
            }}
            int main(void) {{ cudaDeviceSynchronize(); {body}; return 0; }}"""
        program = compile_c("verified", source, [MOCK])
        return run("", f"--verify {flags}", program=program, env=env)

    return go


def test_gpu_time_goes_to_its_kernel_and_region(verify):
    result = verify("""gpuflight_begin("a"); launch("slow", 0, 300 * S);
        launch("quick", 600 * S, 100 * S);
        gpuflight_end(); gpuflight_begin("b"); launch("quick", 0, 7 * S); gpuflight_end()""")
    assert (result.status, result.json["verify"]["kernels_run"]) == (PASS, 3)
    a, b = result.regions["a"], result.regions["b"]
    assert {w["name"]: w["gpu_ns"] // SECOND for w in a["work"]} == {"slow": 300, "quick": 100}
    assert [work["gpu_ns"] for work in b["work"]] == [7 * SECOND]
    assert round(a["busy_ns"] / a["span_ns"], 2) == 0.4


def test_a_kernel_that_the_shim_did_not_see_is_inconclusive(verify):
    body = 'launch("seen", 0, 5); mock_ran("unseen", 0, 5)'
    result = verify(body)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"verify-mismatch"})
    assert verify(body, "--max-kernels 0").status == FAIL


def test_a_kernel_that_can_launch_others_is_inconclusive_though_counts_agree(verify):
    result = verify('launch("plain", 0, 5); launch("parent", 0, 5)')
    assert (result.status, result.codes) == (INCONCLUSIVE, {"device-launch"})
    assert "'parent'" in result.json["reasons"][0]["message"]


def test_a_kernel_without_a_record_is_inconclusive(verify):
    assert verify('launch("a", 0, 5); launch("b", 0, 0)').codes == {"verify-mismatch"}


def test_the_drivers_own_kernels_for_graph_copies_are_left_out(verify):
    result = verify('launch("a", 0, 5); mock_in_graph(); mock_ran("memcpy32_post", 0, 5)')
    assert result.status == PASS


@pytest.mark.parametrize(
    "env, cause",
    [
        ({"GPUFLIGHT_CUPTI": "/absent/libcupti.so"}, "CUPTI was not found"),
        ({"MOCK_CUPTI_TAKEN": 1}, "another tool has taken CUPTI"),
        ({"MOCK_CUPTI_BROKEN": 1}, "CUPTI_ERROR_OF_THE_MOCK"),
        ({"MOCK_CUPTI_DROPS": 1}, "dropped records"),
    ],
)
def test_without_a_working_cupti_nothing_passes(verify, env, cause):
    result = verify('launch("a", 0, 5)', env=env)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"verify-unavailable"})
    assert cause in result.json["reasons"][0]["message"]


@pytest.mark.parametrize("name", ["libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8"])
def test_cupti_is_found_beside_the_runtime_under_each_of_its_names(run, tmp_path, name):
    if not MOCK.exists():
        missing("CUPTI's headers")
    folder = tmp_path / "toolkit/lib64"
    folder.mkdir(parents=True)
    (folder / name).symlink_to(MOCK)
    (folder / "libcudart.so.13").symlink_to(STANDIN / "libcudart.so.13")
    # The mock's error tells it from any CUPTI that the machine has.
    env = {"LD_LIBRARY_PATH": f"{folder}:{STANDIN}", "MOCK_CUPTI_BROKEN": 1}
    result = run("launch k", "--verify", program=STANDIN / "program-cudart13", env=env)
    assert "CUPTI_ERROR_OF_THE_MOCK" in result.stderr


def trace_events(tmp_path):
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    return [event for event in events if event["ph"] != "M"]


def test_the_trace_holds_all_work_inside_its_visit(run, tmp_path):
    script = ["launch", "before", "begin", '"<r>\x1b', "repeat", "3", "[", "launch", "k"]
    run([*script, "copy", "d2h", "]", "sync", "stream", "end"], "--trace trace.json")
    events = trace_events(tmp_path)
    (visit,) = [event for event in events if event["cat"] == "region"]
    work = [event for event in events if event is not visit]
    inside = [e["name"] for e in work if visit["ts"] <= e["ts"] <= visit["ts"] + visit["dur"]]
    assert visit["name"] == '"<r>\x1b'
    assert (inside, len(work)) == (["k", "copy"] * 3 + ["stream sync"], 8)


def test_the_trace_of_a_killed_program_is_whole(run, tmp_path):
    run("begin r threads 3 [ launch k 1 32 1000 ] kill", "--trace trace.json")
    events = trace_events(tmp_path)
    assert sorted(Counter(e["tid"] for e in events if e["name"] == "k").values()) == [1000] * 3
    assert [e["args"]["finished"] for e in events if e["name"] == "r"] == [False]


def test_the_trace_has_the_gpus_own_track_under_verify(verify, tmp_path):
    verify('launch("a", 0, 5000)', "--trace trace.json")
    assert [(e["name"], e["dur"]) for e in trace_events(tmp_path) if e["cat"] == "gpu"] == [
        ("a", 5)
    ]


def test_busy_time_is_the_union_whatever_the_order_of_records(verify):
    """In seconds, the kernels ran at 500-600, 100-200, 150-300 and 550-560."""
    result = verify("""gpuflight_begin("r"); launch("a", 500 * S, 100 * S);
        launch("b", -500 * S, 100 * S); launch("c", -50 * S, 150 * S);
        launch("d", 250 * S, 10 * S); gpuflight_end()""")
    region = result.regions["r"]
    assert (region["busy_ns"], round(region["busy_ns"] / region["span_ns"], 1)) == (
        300 * SECOND,
        0.5,
    )


def nested_tracks(tmp_path):
    """The names of each track's slices. Perfetto drops one that partly overlaps another."""
    events = json.loads((tmp_path / "trace.json").read_bytes(), parse_float=Decimal)["traceEvents"]
    titles = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    slices = [e for e in events if e["ph"] == "X"]
    for a, b in itertools.permutations(slices, 2):
        crossing = a["ts"] < b["ts"] < a["ts"] + a["dur"] < b["ts"] + b["dur"]
        assert not (crossing and (a["pid"], a["tid"]) == (b["pid"], b["tid"])), (a, b)
    tracks = {}
    for event in sorted(slices, key=lambda event: event["ts"]):
        tracks.setdefault(titles.get(event["tid"], event["tid"]), []).append(event["name"])
    return tracks


def test_ranges_that_cross_get_tracks_of_their_own(run, tmp_path):
    crossing = """range-start a 0 launch k range-start b 1 launch k push c launch k
        range-end 0 launch k range-end 1 launch k pop"""
    run(f"begin outer repeat 2 [ {crossing} ] end", "--trace trace.json")
    assert nested_tracks(tmp_path) == {
        1: ["outer", "c", "c"],
        "regions of thread 1": ["a", "a"],
        "regions of thread 1 (2)": ["b", "b"],
    }


def test_python_regions_that_cross_get_tracks_of_their_own(run, tmp_path):
    source = """if True:
        import gpuflight, standin
        def work(name):
            with gpuflight.region(name):
                yield standin.launch()
        first, second = work("first"), work("second")
        next(first), next(second), list(first), standin.launch(), list(second)"""
    env = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/standin"}
    run(["-c", source], "--trace trace.json", program=sys.executable, env=env)
    assert nested_tracks(tmp_path) == {1: ["second"], "regions of thread 1": ["first"]}


def test_each_stream_has_a_track_and_another_where_its_kernels_overlap(verify, tmp_path):
    verify(
        """launch("b", 5 * S, 2 * S); launch("a", -5 * S, 2 * S); launch("c", 2 * S, 2 * S);
        mock_on_stream(9); launch("d", -3 * S, 9 * S)""",
        "--trace trace.json",
    )
    assert nested_tracks(tmp_path) == {
        "GPU stream 7": ["a", "b"],
        "GPU stream 7 (2)": ["c"],
        "GPU stream 9": ["d"],
    }
