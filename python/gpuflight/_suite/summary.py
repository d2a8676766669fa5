"""Gathers the tests' results in pytest's main process, writes the record, and sums up."""

from __future__ import annotations

import fcntl
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from .._limits import GPU_WORK, is_bytes
from .._shim import Error
from . import marks, record
from .collection import Collection
from .judging import LEFT_GPU, REMEDY, Result, plain
from .marks import counted
from .rest import says_what_the_rest_did

_MOST_FAILURES = 10  # GitHub shows no more annotations for one step
_MOST_NAMES = 3
_CHANGES = ("improved", "new", "higher", "lower", "removed")


def _rank(result: Result) -> tuple[bool, int, int, str]:
    """A test that left the GPU, then the most operations added, then the most bytes."""
    added = result.get("rose", {})
    operations = max((more for name, more in added.items() if not is_bytes(name)), default=0)
    size = sum(more for name, more in added.items() if is_bytes(name))
    return result["problem"] != LEFT_GPU, -operations, -size, result["test"]


def _title(result: Result) -> str:
    return plain(f"{result['test']}: {result['headline']}")


def _ranking(failures: Sequence[Result]) -> list[str]:
    lines = []
    for number, result in enumerate(failures[:_MOST_FAILURES], 1):
        lines.append(f"{number}. {_title(result)}")
        report = result.get("report", "").splitlines()
        lines += [line for line in report if line.lstrip().startswith("> ")][:1]
    more = len(failures) - _MOST_FAILURES
    return lines + ([f"and {more:,} more"] if more > 0 else [])


def _annotations(failures: Sequence[Result]) -> list[str]:
    """One for each guilty line, with the worst test that it touched."""
    by_place: dict[str, list[str]] = {}
    for result in failures:
        command = result.get("annotations", "").strip().partition("\n")[0]
        command = command or f"::error title=gpuflight record::{_title(result).replace('%', '%25')}"
        by_place.setdefault(command.partition(",title=")[0], []).append(command)
    return [
        worst + (f"%0AIt also fails {counted(len(others), 'other test')}." if others else "")
        for worst, *others in list(by_place.values())[:_MOST_FAILURES]
    ]


def _add_step_summary(path: str, failures: Sequence[Result], tallies: Sequence[str]) -> None:
    # Indented code, which nothing in its text can end.
    block = "".join(f"    {line[:300]}\n" for line in [*tallies, "", *_ranking(failures)])
    title, remedy = ("FAIL", REMEDY) if failures else ("test suite", "")
    with open(path, "a", encoding="utf-8") as summary:
        fcntl.flock(summary, fcntl.LOCK_EX)
        summary.write(f"\n### gpuflight: {title}\n\n{block}\n{remedy}\n")


class Summary:
    def __init__(
        self,
        config: pytest.Config,
        path: Path,
        entries: Mapping[str, record.Entry] | None,
        collection: Collection,
    ) -> None:
        self._config, self._path, self._entries = config, path, entries
        self._collection = collection
        self._file = plain(os.path.relpath(path, config.invocation_params.dir))
        # By test, so that one which another plugin retries counts once.
        self._budgets: dict[str, str] = {}
        self._results: dict[str, Result] = {}
        self._removed: set[str] = set()
        self._ran = False
        self._not_written: str | None = None

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._ran = True
        if hasattr(report, "gpu_budget"):
            self._budgets[report.nodeid] = report.gpu_budget
        if hasattr(report, "gpu_record"):
            self._results[report.gpu_record["test"]] = report.gpu_record

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._removed.update(getattr(node, "workeroutput", {}).get("gpuflight_removed", []))

    def pytest_collection_finish(self) -> None:
        removed = self._collection.removed(self._entries or {})
        self._removed.update(removed)
        # Under xdist only the workers collect.
        getattr(self._config, "workeroutput", {})["gpuflight_removed"] = removed

    def _tests_by(self, key: str) -> defaultdict[str, list[str]]:
        groups = defaultdict(list)
        for test, result in sorted(self._results.items()):
            if result.get(key):
                groups[result[key]].append(test)
        return groups

    def _recorded(self) -> dict[str, Any]:
        return {
            test: result["entry"] for test, result in self._results.items() if "entry" in result
        }

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput"):
            return
        if not self._config.option.gpuflight_record:
            if self._ran and self._entries is None and not self._budgets:
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        elif session.testsfailed:
            self._not_written = "tests failed; fix them, or leave them out with --deselect"
        elif session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            self._not_written = "the run did not finish"
        elif not self._recorded():
            self._not_written = "no test ran and passed"
        else:
            try:
                record.update(self._path, dict.fromkeys(self._removed) | self._recorded())
            except Error as error:
                self._not_written = plain(str(error).removeprefix("gpuflight: "))
                session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _named(self, label: str, tests: Sequence[str]) -> str:
        shown = tests if self._config.getoption("verbose") > 0 else tests[:_MOST_NAMES]
        more = f" and {len(tests) - len(shown):,} more" if len(shown) < len(tests) else ""
        return f"  {label}: {', '.join(map(plain, shown))}{more}"

    def _tally(self, start: str) -> list[str]:
        """Ends that line with how many tests changed, and names those and the ones with a note."""
        by_change = self._tests_by("change") | {"removed": sorted(self._removed)}
        changes = {word: by_change[word] for word in _CHANGES if by_change[word]}
        line = start + "".join(f", {len(tests):,} {word}" for word, tests in changes.items())
        groups = [*changes.items(), *sorted(self._tests_by("note").items())]
        return [line, *(self._named(*group) for group in groups)]

    def _on_budgets(self) -> list[str]:
        states = Counter(self._budgets.values())
        line = f"{counted(len(self._budgets), 'GPU budget')}: "
        line += f"{states['kept']} kept, {states['failed']} failed"
        if states["unchecked"]:
            line += f", {states['unchecked']} not checked (the test did not finish)"
        return [line] if states else []

    def _on_recording(self) -> list[str]:
        if self._not_written:
            return [f"nothing was written to {self._file}: {self._not_written}"]
        entries = self._recorded().values()
        lines = self._tally(f"recorded {counted(len(entries), 'test')} in {self._file}")
        if not any(entry.get(name) for entry in entries for name in GPU_WORK):
            lines.append("  None of them did GPU work. Is there a GPU, and do they use it?")
        return lines

    def _on_record(self, entries: Mapping[str, record.Entry]) -> list[str]:
        kept, failed = (len(self._tests_by("state")[state]) for state in ("kept", "failed"))
        checked = f"{counted(kept + failed, 'test')} checked against {self._file}"
        lines = self._tally(f"{checked}: {kept:,} kept, {failed:,} failed")
        if not says_what_the_rest_did(entries):
            lines.append("  not checked: fixtures and imports, which this older record lacks")
        elif not self._removed and not self._tests_by("change"):
            return lines
        return [*lines, "  `pytest --gpuflight-record` brings the record up to date."]

    def _tallies(self) -> list[str]:
        lines = [
            f"warning: {plain(test)}: {plain(warning)}"
            for test, result in sorted(self._results.items())
            for warning in result.get("warnings", [])
        ]
        lines += self._on_budgets()
        if self._config.option.gpuflight_record:
            return lines + self._on_recording()
        if self._entries is not None:
            lines += self._on_record(self._entries)
        if {*self._budgets.values(), *self._tests_by("state")} & {"kept", "failed"}:
            return lines
        line = f"checked nothing: no test finished that has a record or a {marks.BUDGET} mark"
        if self._entries is None:
            line += f"; `pytest --gpuflight-record` writes {self._file}"
        return [*lines, line]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        failures = sorted((each for each in self._results.values() if "problem" in each), key=_rank)
        if failures:
            terminalreporter.write_sep("=", "GPU regressions, the worst first", red=True)
        for line in _ranking(failures):
            terminalreporter.write_line(line)
        tallies = self._tallies()
        for line in tallies:
            prefix = "" if line.startswith(" ") else "gpuflight: "
            terminalreporter.write_line(prefix + line, yellow="nothing" in line.partition(":")[0])
        on_github = os.environ.get("GITHUB_ACTIONS") == "true"
        if not on_github or self._entries is None or self._config.option.gpuflight_no_github:
            return
        for command in _annotations(failures):
            terminalreporter.write_line(command)
        try:
            if path := os.environ.get("GITHUB_STEP_SUMMARY"):
                _add_step_summary(path, failures, tallies)
        except OSError as error:  # nobody asked for the summary, so it cannot fail the run
            line = f"gpuflight: cannot add to GITHUB_STEP_SUMMARY: {error.strerror}"
            terminalreporter.write_line(line, yellow=True)
