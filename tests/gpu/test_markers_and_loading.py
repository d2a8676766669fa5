"""Real libraries' ways of marking ranges and of being loaded, against CUPTI's records."""

import pytest
import toolkit
import truth
from harness import WORKLOADS, gpuflight, python


def assert_agrees_with_cupti(run, case):
    assert f"case {case} ok" in run.stdout, f"{run.stdout[-600:]}\n{run.stderr[-2400:]}"
    assert run.report["doubts"] == []
    records = truth.read(run.folder)
    assert truth.differences(run.region("(program)"), records) == []
    assert truth.differences(run.region(case), [r for r in records if r.case == case]) == []


def kernels_of(region):
    return {work["full_name"] for work in region["work"] if work["kind"] == "kernel"}


def test_the_row_loop_fails_under_emit_nvtx():
    run = gpuflight("emit_nvtx", python(WORKLOADS / "torch_emit_nvtx.py"), truth=True).expect(1)
    assert_agrees_with_cupti(run, "row_loop")
    kernels = {region["name"]: region["total"]["kernels"] for region in run.report["regions"]}
    assert kernels == {"(program)": 514, "row_loop": 513, "pushed": 512}
    assert set(run.reasons) == {"loop"}


def test_the_ranges_of_nccl_end_where_its_calls_do():
    options = ["--report-only", "--region", "NCCL:*", "--region", "collectives"]
    run = gpuflight("nccl_ranges", python(WORKLOADS / "torch_nccl.py"), *options, truth=True)
    assert_agrees_with_cupti(run.expect(0), "collectives")
    ranges = {r["name"]: r for r in run.report["regions"] if r["name"].startswith("NCCL:")}
    totals = {name: (region["visits"], region["total"]) for name, region in ranges.items()}
    assert "NCCL:ncclAllReduce" in ranges, totals
    # NCCL pops this range with a payload. Left open, it would take in the collectives.
    starts = [region for name, region in ranges.items() if "CommInit" in name]
    later = kernels_of(run.region("collectives"))
    assert starts and later, totals
    assert not any(kernels_of(region) & later for region in starts), totals


def test_a_runtime_that_is_opened_as_julia_does_is_counted():
    command = python(WORKLOADS / "deep_bound.py", needs=())
    try:
        for name in "cudart", "cublas":
            command.append(toolkit.find_file(toolkit.LIBRARY_FOLDERS, f"lib{name}.so.*"))
    except toolkit.Missing as reason:
        pytest.skip(str(reason))
    run = gpuflight("deep_bound", command, "--report-only", truth=True).expect(0)
    assert_agrees_with_cupti(run, "work")
    total = run.region("work")["total"]
    assert [total[name] for name in ("kernels", "copies", "memsets")] == [3, 2, 1], total
