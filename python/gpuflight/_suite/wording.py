"""Words for a test that failed its record. Text from the program is made harmless here."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._limits import is_bytes

Result = Mapping[str, Any]
_MOST_LINES = 3
_MOST_SOURCE = 100
REMEDY = "If this is meant, run `pytest --gpuflight-record` and commit the record."


def plain(text: str) -> str:
    """On one line, and with no character that a terminal would act on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def relative(file: str, folder: Path) -> str:
    """As it is, unless it lies in the folder."""
    real, root = Path(os.path.realpath(file)), os.path.realpath(folder)
    return (
        str(real.relative_to(root)) if os.path.isabs(file) and real.is_relative_to(root) else file
    )


def worst_first(results: Iterable[Result]) -> list[Result]:
    """A test that left the GPU, then the most operations added, then the most bytes."""

    def rank(result: Result) -> tuple[bool, int, int, str]:
        added = [(name, now - before) for name, before, now in result.get("rose", [])]
        operations = max((more for name, more in added if not is_bytes(name)), default=0)
        size = sum(more for name, more in added if is_bytes(name))
        return "left_gpu" not in result, -operations, -size, result["test"]

    return sorted(results, key=rank)


def _changes(changes: Sequence[Sequence[Any]]) -> str:
    return ", ".join(f"{name} {before:,} -> {now:,}" for name, before, now in changes)


def headline(result: Result) -> str:
    if "doubt" in result:
        return plain(result["doubt"])
    if "left_gpu" in result:
        name, before = result["left_gpu"]
        return f"{name} {before:,} -> 0; it may have fallen back to the CPU"
    fell = f" (and {_changes(result['fell'])})" if result["fell"] else ""
    return _changes(result["rose"]) + fell


def grown_lines(result: Result) -> list[tuple[str, list[Any]]]:
    """What each line added, and its call path. The CLI gives a line once for each count."""
    lines: dict[str, tuple[dict[str, str], list[Any]]] = {}
    for growth in result.get("growth", []):
        additions, _ = lines.setdefault(str(growth["path"]), ({}, growth["path"]))
        more, what = growth["more"], plain(growth["what"])[:_MOST_SOURCE]
        if not is_bytes(growth["count"]):
            additions.setdefault(what, f"+{more:,} {what}")
        else:
            additions.setdefault(what, f"+{more:,} bytes of {what}")
    return [(", ".join(additions.values()), path) for additions, path in lines.values()][
        :_MOST_LINES
    ]


def guilty_frame(result: Result) -> Mapping[str, Any] | None:
    frames = (frame for _, path in grown_lines(result) for frame in path)
    return next((frame for frame in frames if frame.get("guilty")), None)


def _path_lines(path: Sequence[Mapping[str, Any]], folder: Path) -> list[str]:
    def place(frame: Mapping[str, Any]) -> str:
        if "file" not in frame:
            return plain(frame["place"])
        file = relative(frame["file"], folder).rpartition("-packages/")[2]
        return f"{plain(file)}:{frame['line']}"

    width = max((len(place(frame)) for frame in path if "source" in frame), default=0)
    return [
        f"  {'>' if frame.get('guilty') else ' '} {place(frame):{width}}   "
        f"{plain(frame.get('source', ''))[:_MOST_SOURCE]}".rstrip()
        for frame in path
    ]


def details(result: Result, folder: Path) -> list[str]:
    lines = []
    for additions, path in grown_lines(result):
        lines += [additions, *_path_lines(path, folder)]
    if result.get("rerun_failed"):
        lines.append("It did not pass when run again, so these counts may hold first-use work.")
    return lines


def failure(result: Result, folder: Path) -> str:
    if "doubt" in result:
        return f"GPU record not confirmed: {headline(result)}"
    state = "not met" if "left_gpu" in result else "exceeded"
    paragraphs = [f"GPU record {state}: {headline(result)}", "\n".join(details(result, folder))]
    return "\n\n".join(filter(None, [*paragraphs, REMEDY]))


def ranking(failures: Sequence[Result], folder: Path, most: int, most_paths: int) -> list[str]:
    """One change often fails many tests, so each guilty line's call path is shown once."""
    lines: list[str] = []
    shown: list[object] = []
    for number, result in enumerate(failures[:most], 1):
        lines.append(f"{number}. {plain(result['test'])}: {headline(result)}")
        frame = guilty_frame(result)
        if frame and frame not in shown and len(shown) < most_paths:
            shown.append(frame)
            lines += [f"     {line}" for line in details(result, folder)]
        elif frame:
            lines.append(f"     {_path_lines([frame], folder)[0]}")
    if len(failures) > most:
        lines.append(f"and {len(failures) - most:,} more")
    return lines
