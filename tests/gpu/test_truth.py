"""The comparison itself: it must notice each kind of difference. These need no GPU."""

import pytest
import truth

KERNEL = "kernel\t_Z4stepv\t1\t0\t0\t0\t1"
COPY = "copy\thost-to-device\t1\t64\t0\t0\t2"
END = "end\t\t0\t0\t0\t0\t0"
REGION = {
    "total": {"kernels": 1, "copies": 1, "memsets": 0},
    "work": [
        {"kind": "kernel", "full_name": "step()", "count": 1},
        {"kind": "copy", "direction": "host-to-device", "count": 1, "size_total": 64},
    ],
}


def compare(folder, *lines):
    (folder / "1.tsv").write_text("\n".join(lines) + "\n")
    return truth.differences(REGION, truth.read(folder))


def test_equal_records_agree(tmp_path):
    assert compare(tmp_path, KERNEL, COPY, END) == []


@pytest.mark.parametrize(
    "lines, difference",
    [
        ([KERNEL, KERNEL, COPY], "gpuflight 1, CUPTI 2: kernels"),
        ([KERNEL.replace("step", "stop"), COPY], "gpuflight 0, CUPTI 1: kernel stop()"),
        ([KERNEL], "gpuflight 1, CUPTI 0: copies"),
        (
            [KERNEL, COPY.replace("64", "32")],
            "gpuflight 64, CUPTI 32: bytes of copy host-to-device",
        ),
        ([KERNEL, COPY.replace("host", "device")], "gpuflight 0, CUPTI 1: copy device-to-device"),
        ([KERNEL, COPY, "kernel\tmemset32\t1\t0\t7\t9\t3"], "gpuflight 0, CUPTI 1: memsets"),
    ],
)
def test_difference_is_named(tmp_path, lines, difference):
    assert difference in compare(tmp_path, *lines, END)


@pytest.mark.parametrize("ending", [[], ["error\tdropped records\t3\t0\t0\t0\t0", END]])
def test_incomplete_truth_is_refused(tmp_path, ending):
    with pytest.raises(AssertionError):
        compare(tmp_path, KERNEL, COPY, *ending)


def call(name, correlation=0, first_argument=1):
    return f"call\t{name}\t{first_argument}\t0\t0\t0\t{correlation}"


PAGEABLE = "pageable\t\t1\t64\t0\t0\t2"
COSTS = {"stalls": 0, "allocations": 0, "builds": 0, "bytes_to_device": 0, "bytes_to_host": 0}


@pytest.mark.parametrize(
    "lines, counted",
    [
        (
            [call("cuMemAlloc_v2"), call("cuArray3DCreate_v2"), call("cuMemCreate")],
            "3: allocations",
        ),
        ([call("cuMemFree_v2"), call("cuMemFree_v2", first_argument=0)], "1: stalls"),
        ([call("cuLibraryLoadData"), call("cuMemFreeAsync"), call("cuMemPoolCreate")], "1: builds"),
        ([call("cuMemcpyHtoDAsync_v2_ptsz", 2), call("cuMemcpyAsync", 3), PAGEABLE], "1: stalls"),
        ([call("cuMemcpyHtoD_v2", 2), COPY, PAGEABLE], "64: bytes_to_device"),
    ],
)
def test_a_call_adds_to_its_own_count(tmp_path, lines, counted):
    (tmp_path / "1.tsv").write_text("\n".join([*lines, END]) + "\n")
    (difference,) = truth.cost_differences(COSTS, truth.read(tmp_path))
    assert difference.startswith(f"gpuflight 0, CUPTI {counted}")
