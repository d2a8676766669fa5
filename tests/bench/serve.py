"""The Python workers' side of what serve.h describes. They do not know their launches."""

import contextlib
import ctypes
import math
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

Work = dict[str, Callable[[int], None]]


class Server:
    """Each batch is timed from when `batches` gives it until the next is asked for."""

    def __init__(
        self,
        wait: Callable[[], object] = lambda: None,
        around: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext,
    ) -> None:
        self.wait, self.around = wait, around
        self.failed = False
        self.batches = self.read_requests()

    def read_requests(self) -> Iterator[tuple[str, int]]:
        tool = ctypes.CDLL(os.environ.get("BENCH_TOOL"))
        pause = getattr(tool, "gpuflight_benchmark_pause", lambda _: None)
        with open(sys.argv[1]) as requests, open(sys.argv[2], "w", buffering=1) as replies:
            print(os.getpid(), file=replies)
            for name, count in map(str.split, requests):
                if name == "pause":
                    pause(int(count))
                    continue
                if name == "pause-probes":
                    tool.gpuflight_benchmark_pause_probes(int(count))
                    continue
                self.failed = False
                with self.around():
                    start = time.perf_counter_ns()
                    yield name, int(count)
                    self.wait()
                    each = (time.perf_counter_ns() - start) / int(count)
                print(math.nan if self.failed else each, -1, file=replies)

    def serve(self, work: Work) -> None:
        for name, count in self.batches:
            try:
                work[name](count)
            except Exception:  # The other rows go on.
                traceback.print_exc()
                self.failed = True
