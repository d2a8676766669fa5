"""Samples a process's program counters with the kernel's timer, on a machine without perf."""

import contextlib
import ctypes
import mmap
import os
import platform
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
# From linux/perf_event.h.
TYPE_SOFTWARE, CPU_CLOCK, SAMPLE_IP, RECORD_SAMPLE, EXCLUDE_KERNEL = 1, 0, 1, 9, 1 << 5
ATTRIBUTE_BYTES, HEAD_OFFSET, TAIL_OFFSET = 64, 1024, 1032
PERIOD_NS = 100_000
BUFFER_BYTES = 16 * mmap.PAGESIZE


def sample_thread(thread: int) -> mmap.mmap:
    """Only root may see the kernel's share."""
    flags = EXCLUDE_KERNEL if os.geteuid() else 0
    fields = (TYPE_SOFTWARE, ATTRIBUTE_BYTES, CPU_CLOCK, PERIOD_NS, SAMPLE_IP, 0, flags)
    attributes = struct.pack("IIQQQQQ", *fields).ljust(ATTRIBUTE_BYTES, b"\0")
    number, *rest = map(ctypes.c_long, (PERF_EVENT_OPEN[platform.machine()], thread, -1, -1, 0))
    event = ctypes.CDLL(None, use_errno=True).syscall(number, attributes, *rest)
    if event < 0:
        raise OSError(ctypes.get_errno(), f"perf_event_open: {os.strerror(ctypes.get_errno())}")
    try:
        return mmap.mmap(event, mmap.PAGESIZE + BUFFER_BYTES)
    finally:
        os.close(event)


def function_names(module: str, offsets: list[int]) -> list[str]:
    if not offsets or not shutil.which("addr2line"):
        return [hex(offset) for offset in offsets]
    addresses = "\n".join(map(hex, offsets))
    command = ["addr2line", "--functions", "--exe", module]
    return subprocess.check_output(command, input=addresses, text=True).splitlines()[::2]


class Sampler:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.buffers = []
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(ProcessLookupError):
                self.buffers.append(sample_thread(int(thread)))
        self.samples: dict[str, Counter[int]] = {}

    def collect(self, state: str) -> None:
        """Files the samples since the last call under `state`."""
        found = self.samples.setdefault(state, Counter())
        for buffer in self.buffers:
            head, tail = struct.unpack_from("QQ", buffer, HEAD_OFFSET)
            data = buffer[mmap.PAGESIZE :] * 2 if tail < head else b""
            while tail < head:
                kind, _, size, address = struct.unpack_from("IHHQ", data, tail % BUFFER_BYTES)
                if kind == RECORD_SAMPLE:
                    found[address] += 1
                tail += size
            struct.pack_into("Q", buffer, TAIL_OFFSET, tail)

    def code_ranges(self) -> list[tuple[int, int, int, str]]:
        """The start, end, load address and path of each."""
        ranges, bases = [], dict[str, int]()
        for line in Path(f"/proc/{self.pid}/maps").read_text().splitlines():
            span, access, _, _, _, path = [*line.split(maxsplit=5), "generated code"][:6]
            start, end = (int(it, 16) for it in span.split("-"))
            bases.setdefault(path, start)
            if "x" in access:
                ranges.append((start, end, bases[path], path))
        return ranges

    def finish(self) -> dict[str, Any]:
        """For each state, the samples by module, and the shim's by function and by offset."""
        for buffer in self.buffers:
            buffer.close()
        ranges = self.code_ranges()
        profile: dict[str, Any] = {"modules": {}, "functions": {}, "offsets": {}}
        for state, samples in self.samples.items():
            modules, functions, offsets = Counter[str](), Counter[str](), Counter[int]()
            shim = ""
            for address, count in samples.items():
                places = ((base, path) for low, high, base, path in ranges if low <= address < high)
                base, path = next(places, (0, "kernel"))
                modules[Path(path).name] += count
                if path.endswith("/libgpuflight.so"):
                    shim = path
                    offsets[address - base] += count
            for name, offset in zip(function_names(shim, list(offsets)), offsets, strict=True):
                functions[f"shim: {name}"] += offsets[offset]
            for kind, counts in zip(profile, (modules, functions, offsets), strict=True):
                profile[kind][state] = dict(counts.items())
        return profile
