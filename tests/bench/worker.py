"""Starts a program under a variant, pins it, and asks it for batches as serve.h describes."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import ClassVar

from variants import Failed, Variant

TIMEOUT_SECONDS = 90
EXIT_SECONDS = 15

CORES = sorted(os.sched_getaffinity(0))
# Timed threads get the last cores. The CLI, the profilers' threads and this script get the others.
TIMED_CORES = CORES[-min(8, max(1, len(CORES) // 2)) :]
OTHER_CORES = CORES[: -len(TIMED_CORES)] or CORES


def pin_process(pid: int, cores: list[int]) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


class Run:
    """One process. It starts on the cores of the thread that creates it."""

    started: ClassVar[list["Run"]] = []

    def __init__(self, variant: Variant, scratch: Path) -> None:
        self.variant = variant
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.launches: int | None = None

    def start(self, program: list[str], environment: dict[str, str], piped: bool = False) -> None:
        command = self.variant.command(self.folder, program)
        settings = os.environ | environment | self.variant.environment
        with open(self.folder / "log", "w") as log:
            self.start_ns = time.monotonic_ns()
            self.process = subprocess.Popen(
                command,
                env=settings,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        Run.started.append(self)

    def failure(self, what: str) -> Failed:
        log = (self.folder / "log").read_text(errors="replace")
        return Failed(f"{self.variant.name} {what}\n{log[-1000:]}".strip())

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def finish(self) -> None:
        try:
            status = self.process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            status = self.process.returncode
        # A profiler that fails to write its report has still been timed.
        if status and not self.variant.is_peer:
            raise self.failure(f"ended with status {status}")
        self.variant.check(self.folder, self.launches)


class Worker(Run):
    def __init__(
        self, variant: Variant, scratch: Path, program: list[str], environment: dict[str, str]
    ) -> None:
        super().__init__(variant, scratch)
        pipes = [str(self.folder / name) for name in ("requests", "replies")]
        for pipe in pipes:
            os.mkfifo(pipe)
        # Opened both ways, so that neither waits for a worker that may never come.
        self.requests, self.replies = (open(pipe, "r+b", buffering=0) for pipe in pipes)
        self.pid = 0
        self.timeout = TIMEOUT_SECONDS
        self.start(program + pipes, environment)

    def read_line(self) -> list[bytes]:
        deadline = time.monotonic() + self.timeout
        poll = select.poll()
        poll.register(self.replies, select.POLLIN)
        while not poll.poll(500):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not answer")
        return self.replies.readline().split()

    def ask(self, *requests: str) -> list[float]:
        """All go out at once, so that the worker does not sleep between them."""
        self.pid = self.pid or int(self.read_line()[0])
        self.requests.write("".join(f"{request}\n" for request in requests).encode())
        replies = [self.read_line() for request in requests if not request.startswith("pause")]
        self.launches = int(replies[-1][1]) if int(replies[-1][1]) >= 0 else None
        return [float(figure) for figure, _ in replies]

    def pin(self) -> None:
        """Once it has answered, and so has started its threads."""
        for pid in {self.process.pid, self.pid}:
            pin_process(pid, OTHER_CORES)

    def time(self, requests: list[str], threads: int = 1) -> list[float]:
        os.sched_setaffinity(self.pid, TIMED_CORES[-threads:])
        return self.ask(*requests)

    def dismiss(self) -> None:
        if self.pid and self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(self.pid, CORES)
        self.requests.close()
        self.replies.close()
