"""The IPython extension, with its `%%gpuflight` cell magic."""

import ast
import atexit
import contextlib
import importlib
import os
import re
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import Any

from ._limits import parse_argument
from ._shim import Window, is_active
from .notebook import DISPLAY_NAME

_NOT_OBSERVED = (
    "gpuflight: this kernel is not observed, so the cell runs without a report.\n"
    f"Run `{sys.executable} -m gpuflight.notebook install` once, then choose the kernel "
    f'"{DISPLAY_NAME}".'
)
# A report may show any end of a path, so a cell is known by the name of its file.
_CELL_LINE = re.compile(r"(?:[^\s(]*/)?(\d+\.py)(:\d+)( {2,})?")


def _remove(folder: Path, kernel: int) -> None:
    if os.getpid() == kernel:  # not at the exit of a fork child
        shutil.rmtree(folder, ignore_errors=True)


class _Cells:
    """ipykernel names a file for each cell but writes none. The CLI needs them, for the text of
    lines and to find loops, so this writes them, as ipykernel's debugger does."""

    def __init__(self, compiler: Any) -> None:
        self.latest = 0
        self._numbers: dict[str, int] = {}
        self._folder = self._make_folder()
        self._cache, compiler.cache = compiler.cache, self.cache

    @staticmethod
    def _make_folder() -> Path | None:
        if "ipykernel.compiler" not in sys.modules:
            return None
        folder = Path(sys.modules["ipykernel.compiler"].get_tmp_directory())
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            # Its name can be guessed, so it may be another user's.
            if folder.is_symlink() or folder.stat().st_uid != os.geteuid():
                return None
        except OSError:
            return None
        atexit.register(_remove, folder, os.getpid())
        return folder

    def cache(self, code: str, number: int = 0, raw_code: str | None = None) -> str:
        path = Path(name := self._cache(code, number, raw_code))
        self.latest = self._numbers[path.name] = number
        if path.parent == self._folder:
            # Without the file, a report only lacks the text of these lines.
            with contextlib.suppress(OSError):
                path.write_text(code, encoding="utf-8", errors="replace")
        return str(name)

    def rename(self, report: str) -> str:
        """Gives "In[3]:2" for line 2 of that cell."""

        def name(found: re.Match[str]) -> str:
            if found[1] not in self._numbers:
                return found[0]
            place = f"In[{self._numbers[found[1]]}]{found[2]}"
            return f"{place:10}  " if found[3] else place

        return _CELL_LINE.sub(name, report)


def _read_limits(line: str) -> dict[str, int]:
    limits = {}
    # A report's advice names the flags of the command, so "--max-syncs 0" is "syncs=0".
    line = re.sub(r"--(?:max-)?([\w-]+)[ =]+", lambda flag: flag[1].replace("-", "_") + "=", line)
    for word in line.split():
        name, _, value = word.partition("=")
        try:
            limits[name] = parse_argument(name, int(value) if value.isdecimal() else value)
        except ValueError as error:
            usage_error = importlib.import_module("IPython.core.error").UsageError
            raise usage_error(f"%%gpuflight: {error}") from None
    return limits


def _end_with_jupyter() -> None:
    """ipykernel ends when its parent does, but its parent here is gpuflight, not Jupyter."""
    jupyter = os.environ.get("JPY_PARENT_PID", "")

    def is_there() -> bool:
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{os.getppid()}/stat").read_text(errors="replace")
            return status.rpartition(")")[2].split()[1] == jupyter
        return False

    def watch() -> None:
        while is_there():
            time.sleep(1)
        os._exit(1)

    if is_there():
        threading.Thread(target=watch, name="gpuflight", daemon=True).start()


def load(shell: Any) -> None:
    cells = _Cells(shell.compile) if is_active() else None
    if cells:
        _end_with_jupyter()

    def compile_cell(cell: str) -> tuple[Any, Any]:
        """Its statements, and the expression at its end."""
        # The magic's own line is line 1, as the notebook shows it.
        source = "\n" + cell[: len(cell) - len(cell.lstrip("\n"))] + shell.transform_cell(cell)
        name = shell.compile.cache(source, cells.latest if cells else 0, source)
        tree = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
        last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        value = shell.compile(ast.Expression(last), name, "eval") if last else None
        return shell.compile(tree, name, "exec"), value

    def gpuflight(line: str, cell: str) -> Any:
        """Runs the cell, and shows its GPU work. Limits may follow: %%gpuflight syncs=0"""
        limits = _read_limits(line)
        statements, value = compile_cell(cell)
        window = Window("cell") if cells else None
        if not window:
            print(_NOT_OBSERVED, file=sys.stderr)
        finished = False
        try:
            exec(statements, shell.user_global_ns, shell.user_ns)
            result = eval(value, shell.user_global_ns, shell.user_ns) if value else None
            finished = True
        finally:
            # A verdict on a part of the cell would be no verdict on the cell.
            if window and not finished:
                window.close()
        if window and cells:
            print(cells.rename(window.read(close=True, limits=limits)["text"]), end="")
        return result

    shell.register_magic_function(gpuflight, "cell", "gpuflight")
