"""A verdict names the right line, and a passing report stays short."""

import pytest
from harness import (
    EXAMPLES,
    WORKLOADS,
    cuda_workload,
    example,
    gpuflight,
    line_of,
    line_with,
    python,
)

SCREEN_LINES, SCREEN_COLUMNS = 40, 120
DEBUG_BUILDS = pytest.mark.parametrize("flags", [["-g"], ["-g", "-O2"]], ids="".join)


def test_resnet50_step_passes_in_one_screen():
    command = python(WORKLOADS / "resnet50.py", needs=["torch", "torchvision"])
    run = gpuflight("resnet50", command).expect(0)
    assert run.region("step")["max"]["kernels"] > 300
    lines = run.text.splitlines()
    assert len(lines) <= SCREEN_LINES
    assert "blocks/SMs" not in run.text and "[idle-sms]" not in run.text
    assert max(map(len, lines)) <= SCREEN_COLUMNS
    sites = [work["site"] for work in run.region("step")["work"]]
    assert {site["kind"] for site in sites} == {"source"}


@pytest.mark.parametrize("pattern", ["experts", "items"])
def test_python_loop_is_named_first(pattern):
    source = WORKLOADS / "patterns.py"
    run = gpuflight(pattern, python(source, pattern)).expect(1)
    line = line_with(source, f"# {pattern}")
    assert run.reasons == ["loop"]
    name, number = line.split(":")
    assert line_of(run.report["reasons"][0]) == f"{name}:{int(number) - 1}"
    assert run.first_line_named == f"{name}:{int(number) - 1}", run.text
    assert {line_of(work) for work in run.region("step")["work"]} == {line}
    if pattern == "items":
        assert run.region("step")["total"]["syncs"] == 256


@DEBUG_BUILDS
def test_cuda_row_loop_is_named_first(flags):
    run = gpuflight("row_loop.cu" + "".join(flags), [example("row_loop.cu", *flags)]).expect(1)
    source = EXAMPLES / "row_loop.cu"
    lines = {kernel: line_with(source, f"{kernel}<<<") for kernel in ("scale_row", "bias_row")}
    assert {work["name"]: line_of(work) for work in run.region("solve")["work"]} == lines
    assert run.first_line_named == lines["scale_row"]


@DEBUG_BUILDS
def test_two_lines_that_launch_one_kernel(flags):
    program = [cuda_workload("markers.cu", *flags)]
    run = gpuflight("two-lines" + "".join(flags), program, "--loop-rule", "share").expect(1)
    source = WORKLOADS / "markers.cu"
    assert {line_of(work): work["count"] for work in run.region("two lines")["work"]} == {
        line_with(source, "once a turn"): 10,
        line_with(source, "three times a turn"): 30,
    }


def test_without_debug_information_the_function_is_named():
    run = gpuflight("row_loop.cu-function", [example("row_loop.cu")]).expect(1)
    assert {work["site"].get("function") for work in run.region("solve")["work"]} == {"solve"}


def test_geometry_comes_from_the_device():
    run = gpuflight("row_loop.cu-geometry", [example("row_loop.cu")]).expect(1)
    geometry = run.region("solve")["work"][0]["geometry"]
    assert (geometry["grid"], geometry["block"]) == ([4, 1, 1], [256, 1, 1])
    assert geometry["sms"] == run.report["devices"][0]["sms"] > 0
    # A kernel this light is limited only by the SM's threads.
    assert geometry["blocks_per_sm"] * 8 == geometry["warps_per_sm"] > 0
