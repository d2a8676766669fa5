"""Reads what truth.c wrote, and compares it with a region of gpuflight's report."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass

# The driver may run a graph's copy or memset node as a kernel of its own, and CUPTI then reports
# that kernel. The program asked for a copy or a memset, and that is what gpuflight counts.
DRIVER_KERNEL = re.compile(r"(memcpy|memset)\d+(_\w+)?")

# The count that a driver call adds to. The names are without their version and stream suffixes.
COUNTED_CALLS = {
    "allocations": "cuMem(Alloc(Pitch|Managed|Host)?|Host(Alloc|Register)|Create)|.*Array.*Create",
    "stalls": "cu(MemFree(Host)?|MemHostUnregister|MemUnmap|MemRelease|.*ArrayDestroy)",
    "builds": "cu(ModuleLoad|LibraryLoad|GraphInstantiate).*",
}
DIRECTIONS = {"bytes_to_device": "host-to-device", "bytes_to_host": "device-to-host"}


@dataclass
class Record:
    case: str
    kind: str
    name: str  # of a kernel; or a copy's direction
    count: int
    bytes: int
    in_graph: bool
    ran_as_kernel: bool = False
    # A graph's kernel after a module was unloaded. CUPTI 13.0 can give it an earlier kernel's name.
    may_be_misnamed: bool = False


def count_of_call(symbol, copied_pageable_memory):
    name = symbol.split("_")[0]
    if name.startswith("cuMemcpy") and name.endswith("Async") and copied_pageable_memory:
        return "stalls"
    return next(
        (count for count, calls in COUNTED_CALLS.items() if re.fullmatch(calls, name)), None
    )


def read_process(path):
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    errors = [f"{row[1]}: {row[2]}" for row in rows if row[0] == "error"]
    assert not errors, f"CUPTI failed in {path}"
    assert not rows or any(row[0] == "end" for row in rows), f"{path} was not flushed at exit"
    case, unloaded = "", False
    fresh_names = {row[6]: row[1] for row in rows if row[0] == "name"}
    pageable = {row[6] for row in rows if row[0] == "pageable" and row[4] == "0"}
    for kind, name, count, size, graph, _, correlation in rows:
        if kind == "kernel" and graph == "0":
            name = fresh_names.get(correlation, name)
        if kind == "mark":
            case = name
        elif kind == "unload":
            unloaded = True
        elif kind == "kernel" and graph != "0" and DRIVER_KERNEL.fullmatch(name):
            yield Record(
                case, "copy" if name.startswith("memcpy") else "memset", "", 1, 0, True, True
            )
        elif kind in ("kernel", "copy", "memset"):
            doubt = unloaded and kind == "kernel" and graph != "0"
            yield Record(case, kind, name, int(count), int(size), graph != "0", False, doubt)
        elif kind == "call" and (count != "0" or name.startswith("cuMemcpy")):
            if counted := count_of_call(name, correlation in pageable):
                yield Record(case, counted, name, 1, 0, False)


def read(folder):
    files = sorted(folder.glob("*.tsv"))
    assert files, f"the driver did not load the truth library: see {folder}"
    return [record for path in files for record in read_process(path)]


def demangle(names):
    names = sorted(names)
    command = ["c++filt", "--no-recurse-limit", "--no-verbose"]
    text = "".join(f"{name}\n" for name in names)
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return dict(zip(names, done.stdout.splitlines(), strict=True))


def records_of(region):
    for work in region["work"]:
        if work["kind"] == "kernel":
            name, size = work["full_name"], 0
        elif work["kind"] in ("copy", "memset"):
            name, size = work.get("direction") or "", work.get("size_total", 0)
        else:
            continue
        yield Record("", work["kind"], name, work["count"], size, work.get("in_graph", False))


def count(records, kind):
    return sum(record.count for record in records if record.kind == kind)


def tally(records, graph_details, graph_names):
    names = demangle({record.name for record in records if record.kind == "kernel"})
    counts = Counter()
    for record in records:
        if record.kind == "kernel" and record.in_graph and not graph_names:
            counts["kernels in graphs"] += record.count
        elif record.kind == "kernel":
            counts[f"kernel {names[record.name]}"] += record.count
        elif record.kind in ("copy", "memset") and (graph_details or not record.in_graph):
            counts[f"{record.kind} {record.name}"] += record.count
            counts[f"bytes of {record.kind} {record.name}"] += record.bytes
    return counts


def differences(region, truth):
    """Totals first, then kernels by name, and copies and memsets by direction and bytes."""
    listed = list(records_of(region))
    graph_details = not any(record.ran_as_kernel for record in truth)
    graph_names = not any(record.may_be_misnamed for record in truth)
    totals = {"kernel": "kernels", "copy": "copies", "memset": "memsets"}
    ours = Counter({total: region["total"][total] for total in totals.values()})
    ours.update(tally(listed, graph_details, graph_names))
    theirs = Counter({total: count(truth, kind) for kind, total in totals.items()})
    theirs.update(tally(truth, graph_details, graph_names))
    return [
        f"gpuflight {ours[key]}, CUPTI {theirs[key]}: {key[:200]}"
        for key in {**ours, **theirs}
        if ours[key] != theirs[key]
    ]


def cost_differences(total, truth):
    """Stalls, allocations, builds and bytes, with the calls that CUPTI saw."""
    theirs = {name: count(truth, name) for name in COUNTED_CALLS}
    # A copy that the driver ran as a kernel has no direction or size in its record.
    if not any(record.ran_as_kernel for record in truth):
        copies = [record for record in truth if record.kind == "copy"]
        for name, direction in DIRECTIONS.items():
            theirs[name] = sum(copy.bytes for copy in copies if copy.name == direction)
    calls = {name: Counter(it.name for it in truth if it.kind == name) for name in theirs}
    return [
        f"gpuflight {total[name]}, CUPTI {value}: {name} {dict(calls[name]) or ''}".rstrip()
        for name, value in theirs.items()
        if total[name] != value
    ]
