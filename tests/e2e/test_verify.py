"""--verify over a mock CUPTI, and --trace. The GPU suite has the real CUPTI."""

import json
from collections import Counter

import pytest
from harness import FAIL, INCONCLUSIVE, PASS, STANDIN, missing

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
