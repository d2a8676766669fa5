"""Prints the rows, and keeps them as Markdown and JSON in a folder."""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from figures import Figure, Row

PROFILE_LINES = 14


def cell(row: Row, figure: Figure | None) -> str:
    if not figure:
        return ""
    is_ratio = row.form == "ratio" or row.unit == "x"
    style = "+.2f" if row.form == "added" else ".3f" if is_ratio else ".2f"
    unit = "" if row.form == "ratio" else f" {row.unit}"
    spread = " to ".join(f"{end:{style}}" for end in figure.interval or ())
    return f"{figure.value:{style}}{unit}{f' ({spread})' if spread else ''}, n={figure.count}"


def table(lines: list[list[str]]) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    cells = [[column[i] for column in columns] for i in range(len(lines))]
    cells.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in cells)


def profile_table(profile: dict[str, Any]) -> str:
    whole = sum(profile["modules"]["paused"].values()) or 1
    lines = [["samples, in % of all while paused", "on", "paused"]]
    for kind, most in (("modules", PROFILE_LINES // 2), ("functions", PROFILE_LINES)):
        on, paused = profile[kind]["on"], profile[kind]["paused"]
        for name in sorted(on, key=on.get, reverse=True)[:most]:
            lines.append([name, *(f"{100 * it.get(name, 0) / whole:.2f}" for it in (on, paused))])
    return table(lines)


@dataclass
class Results:
    folder: Path
    machine: dict[str, str]
    rows: list[dict[str, Any]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    markdown: str = ""

    def say(self, text: str) -> None:
        print(text, flush=True)
        self.markdown += text + "\n"

    def fail(self, what: str) -> None:
        print(f"failed: {what}", file=sys.stderr, flush=True)
        self.failures.append(what)

    def add(self, row: Row) -> None:
        figures = {
            "paired": {it: row.paired(it, row.median_of) for it in row.variants()},
            # A median hides what comes in few batches, as probes do.
            "paired_total": {it: row.paired(it, row.total_of) for it in row.variants()},
            "across_processes": {it: row.across_processes(it) for it in row.variants()},
        }
        lines = [["", *(kind.replace("_", " ") for kind in figures)]]
        for variant in row.variants():
            lines.append([variant, *(cell(row, it[variant]) for it in figures.values())])
            if variant == "bare" and row.form != "alone":
                lines[-1][-1] = f"{median(row.values(variant)):,.2f} {row.unit}"
        self.say(f"### {row.name}: {row.title} (target: {row.target})\n\n{table(lines)}")
        if row.profile:
            self.markdown += profile_table(row.profile) + "\n"
        found = {
            kind: {name: asdict(it) for name, it in by_variant.items() if it}
            for kind, by_variant in figures.items()
        }
        self.rows.append(asdict(row) | found)

    def write(self) -> None:
        failures = "".join(f"\nFailed:\n```\n{failure}\n```\n" for failure in self.failures)
        (self.folder / "bench.md").write_text(self.markdown + failures)
        data = {"machine": self.machine, "rows": self.rows, "failures": self.failures}
        (self.folder / "bench.json").write_text(json.dumps(data) + "\n")
