"""Annotations and the step summary, under GitHub Actions."""

import fcntl
import os
import re
from collections.abc import Sequence
from pathlib import Path

from . import wording
from .wording import Result

_MOST_ANNOTATIONS = 10  # GitHub shows no more for one step
_MOST_TESTS = 30
_MOST_PATHS = 5
_MOST_COLUMNS = 300


def is_running() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _workspace(root: Path) -> Path:
    return Path(os.environ.get("GITHUB_WORKSPACE") or root)


def _escaped(text: str, special: str) -> str:
    return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", text)


def annotations(failures: Sequence[Result], root: Path) -> list[str]:
    """One for each guilty line, with the worst test that it touched."""
    folder = _workspace(root)
    by_place: dict[str, list[Result]] = {}
    for result in failures:
        frame = wording.guilty_frame(result) or {}
        file, line = wording.relative(frame.get("file", ""), folder), frame.get("line")
        # GitHub can only show it on a file of the repository.
        if not file or os.path.isabs(file) or "-packages/" in file:
            file, line = wording.relative(str(root / result["file"]), folder), result["line"]
        place = f"file={_escaped(wording.plain(file), ':,')},line={line}"
        by_place.setdefault(place, []).append(result)
    commands = []
    for place, (worst, *others) in list(by_place.items())[:_MOST_ANNOTATIONS]:
        lines = [f"{wording.plain(worst['test'])}: {wording.headline(worst)}"]
        lines += wording.details(worst, folder)
        if others:
            lines.append(f"It also fails {wording.counted(len(others), 'other test')}.")
        message = _escaped("\n".join(lines), "")
        commands.append(f"::error {place},title=gpuflight record::{message}")
    return commands


def _block(lines: Sequence[str]) -> str:
    """Indented code, which nothing in its text can end."""
    return "".join(f"    {line[:_MOST_COLUMNS]}\n" for line in lines)


def add_step_summary(failures: Sequence[Result], tallies: Sequence[str], root: Path) -> None:
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    parts = [f"\n### gpuflight: {'FAIL' if failures else 'test suite'}\n", _block(tallies)]
    if failures:
        ranking = wording.ranking(failures, _workspace(root), _MOST_TESTS, _MOST_PATHS)
        parts += ["The worst first:\n", _block(ranking), f"{wording.REMEDY}\n"]
    with open(path, "a", encoding="utf-8") as summary:
        fcntl.flock(summary, fcntl.LOCK_EX)
        summary.write("\n".join(parts))
