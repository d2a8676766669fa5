"""What the harness tells the judge: one JSON object a line, in a file that the judge made.

The judge passes a solution only on a passing "shape" record for each shape and a "done" record.
So nothing that the solution prints counts, and a harness that ends early, even with 0, fails it.
cli/exercises/outcome.c is the reader.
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
    if isinstance(value, dict):
        return {key: _printable(one) for key, one in value.items() if one is not None}
    return [_printable(one) for one in value] if isinstance(value, list) else value


class Journal:
    def __init__(self, scratch: Path, solution: Path) -> None:
        self._path = scratch / "journal"
        self._pid = os.getpid()
        # A crash, or the judge's SIGTERM at the timeout, leaves the Python stacks for the judge.
        stacks = os.open(scratch / "stacks", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        faulthandler.enable(stacks)
        faulthandler.register(signal.SIGTERM, stacks, chain=True)
        name = str(solution).encode("ascii", "backslashreplace").decode()
        self.write("start", frame=f'File "{name}", line ')

    def write(self, event: str, **fields: Any) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # a fork child of the solution has returned into the harness
        # Opened each time: the solution may close descriptors.
        with self._path.open("a", encoding="ascii") as file:
            file.write(json.dumps(_printable({"event": event, **fields})) + "\n")

    def stage(self, doing: str, *, blame_solution: bool = True) -> None:
        """Says what goes on from now, and whose fault a hang, a crash or a doubt would be."""
        self.write("stage", doing=doing, blame_solution=blame_solution)
