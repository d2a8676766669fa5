"""The examples get the verdicts and counts that the documentation gives for them."""

import pytest
from harness import EXAMPLES, example, gpuflight, line_of, line_with, python


def counts(region):
    return tuple(region["total"][name] for name in ("launches", "kernels", "copies", "syncs"))


def test_pytorch_row_loop_fails_at_its_line():
    source = EXAMPLES / "row_loop.py"
    run = gpuflight("row_loop.py", python(source)).expect(1)
    assert "correct" in run.stdout
    assert run.reasons == ["loop"]
    assert counts(run.region("solve")) == (512, 512, 256, 0)
    assert line_of(run.report["reasons"][0]) == line_with(source, "for i in")
    line = line_with(source, "out[i] =")
    work = sorted((work["name"], line_of(work)) for work in run.region("solve")["work"])
    assert work == [("add", line), ("copy", line), ("mul", line)]


@pytest.mark.parametrize("name, kernels", [("batched.py", 2), ("fused.py", 1)])
def test_pytorch_form_passes(name, kernels):
    run = gpuflight(name, python(EXAMPLES / name)).expect(0)
    assert "correct" in run.stdout
    assert counts(run.region("solve")) == (kernels, kernels, 0, 0)
    assert len(run.text.splitlines()) <= 12 and "warning" not in run.text, run.text


@pytest.mark.parametrize(
    "name, region, kernels, status",
    [
        ("row_loop.cu", "solve", 512, 1),
        ("batched.cu", "solve", 2, 0),
        ("fused.cu", "solve", 1, 0),
        ("vector_add.cu", "add", 1, 0),
    ],
)
def test_cuda_with_markers(name, region, kernels, status):
    run = gpuflight(name, [example(name)]).expect(status)
    assert "correct" in run.stdout
    assert counts(run.region(region)) == (kernels, kernels, 0, 0)
    assert "blocks/SMs" in run.text, run.text


@pytest.mark.parametrize("name, kernels, status", [("row_loop.cu", 512, 1), ("batched.cu", 2, 0)])
def test_cuda_without_markers(name, kernels, status):
    run = gpuflight(f"{name}-no-markers", [example(name, "-DNO_MARKERS")]).expect(status)
    assert "correct" in run.stdout
    assert [region["name"] for region in run.report["regions"]] == ["(program)"]
    assert counts(run.region("(program)")) == (kernels, kernels, 4, 4)


def test_row_count_is_an_argument():
    run = gpuflight("row_loop.cu-8-rows", [example("row_loop.cu"), "8"]).expect(0)
    assert counts(run.region("solve")) == (16, 16, 0, 0)
