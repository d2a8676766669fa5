"""Stalls, allocations, builds and bytes: against CUPTI's records, and against what really waits."""

import re
from functools import cache

import pytest
import truth
from harness import WORKLOADS, cuda_workload, gpuflight
from test_counts import ALL_WORKLOADS, fail_on, on, run_of

CALLS = ("syncs", "stalls", "allocations", "builds")
EXPERIMENTS = dict(
    re.findall(r'^EXPERIMENT\((\w+),\s*"([^"]*)"', (WORKLOADS / "waits.cu").read_text(), re.M)
)
together = pytest.mark.xdist_group("waits")


@pytest.mark.parametrize("workload", [on(workload) for workload in ALL_WORKLOADS])
def test_each_case_agrees_with_cupti(workload):
    run = run_of(workload).expect(0)
    records = truth.read(run.folder)
    parts = {
        case: [record for record in records if record.case == case]
        for case in re.findall(r"^case (\w+) ok", run.stdout, re.M)
    }
    fail_on(
        [
            f"{name}: {difference}"
            for name, part in {"(program)": records, **parts}.items()
            for difference in truth.cost_differences(run.region(name)["total"], part)
        ]
    )


@cache
def experiments():
    command = [cuda_workload("waits.cu")]
    return gpuflight("waits", command, "--report-only", truth=True)


@together
@pytest.mark.parametrize("name, promised", EXPERIMENTS.items(), ids=EXPERIMENTS)
def test_a_call_that_waits_behind_a_kernel_is_counted(name, promised):
    run = experiments()
    found = re.search(rf"^{name} (waited|returned)$", run.stdout, re.M)
    assert found, f"{run.stdout[-1500:]}\n{run.stderr[:1500]}"
    total = run.region(name)["total"]
    words = promised.split()
    counted = [f"{count}={total[count]}" for count in CALLS if total[count]]
    assert counted == [word for word in words if "=" in word]
    waited = found[1] == "waited"
    if "waits" in words:
        assert waited
    if "limit" not in words:
        assert not waited or total["syncs"] or total["stalls"]


@together
def test_the_experiments_agree_with_cupti():
    run = experiments().expect(0)
    fail_on(truth.cost_differences(run.report["total"], truth.read(run.folder)))


@together
def test_verify_adds_nothing_to_the_counts():
    command = [cuda_workload("waits.cu"), "no-waiting"]
    plain = gpuflight("waits-plain", command, "--report-only").expect(0)
    verified = gpuflight("waits-verified", command, "--report-only", "--verify").expect(0)
    assert verified.report["total"] == plain.report["total"]


def test_a_green_context_has_its_own_sms():
    run = gpuflight("green_context", [cuda_workload("green_context.cu")], "--report-only").expect(0)
    whole, green = map(int, re.search(r"(\d+) SMs, (\d+) green", run.stdout).groups())
    assert green < whole
    for region, sms in ("before", whole), ("green", green), ("after", whole):
        (launch,) = [work for work in run.region(region)["work"] if work["kind"] == "kernel"]
        assert launch["geometry"]["sms"] == sms


def test_a_kernel_that_launches_kernels_is_a_lower_bound_without_verify():
    command = [cuda_workload("device_side.cu", "-rdc=true", "-lcudadevrt"), "dynamic-parallelism"]
    run = gpuflight("dynamic-parallelism", command, "--max-kernels", "5").expect(3)
    assert "9 kernels ran" in run.stdout
    assert run.reasons == ["lower-bound"]
