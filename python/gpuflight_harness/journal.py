"""What the harness tells the judge: one JSON object a line, in a file that the judge made.

A record with a "code" is a reason, one with a "verdict" grades the next shape, and any other says
where the harness stands. The judge passes a solution only on a pass of each shape, and "done". So
nothing that the solution prints counts, and a harness that ends early, even with 0, fails it.
cli/exercises/grade.c is the reader.
"""

import faulthandler
import json
import os
import signal
from pathlib import Path
from typing import Any


def _printable(value: Any) -> Any:
    """JSON readers refuse lone surrogates and NUL, which an exception's text can hold."""
    if isinstance(value, str):
        return value.replace("\0", "\\x00").encode(errors="backslashreplace").decode()[:65536]
    return value


class Journal:
    def __init__(self, scratch: Path, solution: Path) -> None:
        self._path = scratch / "journal"
        self._pid = os.getpid()
        # A crash, or the judge's SIGTERM at the timeout, leaves the Python stacks for the judge.
        stacks = os.open(scratch / "stacks", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        faulthandler.enable(stacks)
        faulthandler.register(signal.SIGTERM, stacks, chain=True)
        name = str(solution).encode("ascii", "backslashreplace").decode()
        self.write(frame=f'File "{name}", line ')

    def write(self, **fields: Any) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # a fork child of the solution has returned into the harness
        # Opened each time: the solution may close descriptors.
        with self._path.open("a", encoding="ascii") as file:
            file.write(json.dumps({key: _printable(one) for key, one in fields.items()}) + "\n")

    def stage(self, doing: str, *, blame_solution: bool = True) -> None:
        """Says what goes on from now, and whose fault a hang, a crash or a doubt would be."""
        self.write(doing=doing, blame_solution=blame_solution)
