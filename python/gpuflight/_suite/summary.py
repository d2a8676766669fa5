"""Gathers the tests' results in pytest's main process, writes the record, and sums up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pytest

from . import github, judging, marks, record_file, wording
from .collection import Collection
from .record_file import Entry
from .settings import Settings
from .wording import Result, counted, plain

_MOST_FAILURES = 10
_MOST_PATHS = 3
_MOST_NAMES = 3


class Summary:
    def __init__(self, config: pytest.Config, settings: Settings, collection: Collection) -> None:
        self._config, self._settings, self._collection = config, settings, collection
        # By test, so that one which another plugin retries counts once.
        self._budgets: dict[str, str] = {}
        self._results: dict[str, Result] = {}
        self._removed: set[str] = set()
        self._not_written: str | None = None

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "gpu_budget"):
            self._budgets[report.nodeid] = report.gpu_budget
        if hasattr(report, "gpu_record"):
            file, line, _ = report.location
            place = {"file": file, "line": (line or 0) + 1}
            self._results[report.gpu_record["test"]] = report.gpu_record | place

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._removed.update(getattr(node, "workeroutput", {}).get("gpuflight_removed", []))

    def pytest_collection_finish(self) -> None:
        removed = self._collection.removed(self._settings.record or {})
        self._removed.update(removed)
        # Under xdist only the workers collect.
        getattr(self._config, "workeroutput", {})["gpuflight_removed"] = removed

    def _tests(self, state: str) -> list[str]:
        return sorted(test for test, result in self._results.items() if result["state"] == state)

    def _recorded(self) -> dict[str, Entry]:
        return {test: Entry(**self._results[test]["entry"]) for test in self._tests("recorded")}

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._settings.recording or hasattr(self._config, "workerinput"):
            return
        if session.testsfailed:
            self._not_written = "tests failed; fix them, or leave them out with --deselect"
        elif session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            self._not_written = "the run did not finish"
        elif not self._tests("recorded"):
            self._not_written = "no test ran and passed"
        else:
            try:
                record_file.update(self._settings.path, self._recorded(), self._removed)
            except record_file.RecordError as error:
                self._not_written = plain(str(error))
                session.exitstatus = pytest.ExitCode.USAGE_ERROR

    @property
    def _file(self) -> str:
        return plain(wording.relative(str(self._settings.path), self._config.invocation_params.dir))

    def _named(self, label: str, tests: Sequence[str]) -> list[str]:
        shown = tests if self._config.getoption("verbose") > 0 else tests[:_MOST_NAMES]
        more = f" and {len(tests) - len(shown):,} more" if len(shown) < len(tests) else ""
        return [f"  {label}: {', '.join(map(plain, shown))}{more}"] if tests else []

    def _tally(self, start: str, groups: dict[str, list[str]]) -> list[str]:
        line = start + "".join(
            f", {len(tests):,} {word}" for word, tests in groups.items() if tests
        )
        return [line, *(each for group in groups.items() for each in self._named(*group))]

    def _on_budgets(self) -> list[str]:
        states = Counter(self._budgets.values())
        budgets = counted(len(self._budgets), "GPU budget")
        if not states:
            return []
        if not self._settings.checking:
            return [f"{budgets} not checked; run `pytest --gpuflight` to check"]
        line = f"{budgets}: {states['kept']} kept, {states['failed']} failed"
        if states["unchecked"]:
            line += f", {states['unchecked']} not checked (the test did not finish)"
        return [line]

    def _on_recording(self) -> list[str]:
        if self._not_written:
            return [f"nothing was written to {self._file}: {self._not_written}"]
        old, new = self._settings.record or {}, self._recorded()

        def moved(test: str) -> set[bool]:
            now, before = new[test].limits, old[test].limits
            return {n > before[name] for name, n in now.items() if before.get(name, n) != n}

        known = [test for test in new if test in old]
        groups = {
            "new": [test for test in new if test not in old] if old else [],
            "higher": [test for test in known if True in moved(test)],
            "lower": [test for test in known if moved(test) == {False}],
            "removed": sorted(self._removed),
        }
        lines = self._tally(f"recorded {counted(len(new), 'test')} in {self._file}", groups)
        for flag, label in (
            ("rerun_failed", "passed only once, so their counts may depend on the order"),
            ("rose", "did more in their second run, so their counts may not repeat"),
        ):
            lines += self._named(label, [test for test in new if self._results[test][flag]])
        if not any(judging.did_gpu_work(entry.limits) for entry in new.values()):
            lines.append("  None of them did GPU work. Is there a GPU, and do they use it?")
        return lines

    def _on_record(self) -> list[str]:
        improved, failed = self._tests("improved"), len(self._tests("failed"))
        kept = len(self._tests("kept")) + len(improved)
        start = f"{counted(kept + failed, 'test')} checked against {self._file}: "
        groups = {"improved": improved, "new": self._tests("new"), "removed": sorted(self._removed)}
        lines = self._tally(f"{start}{kept:,} kept, {failed:,} failed", groups)
        if any(groups.values()):
            lines.append("  `pytest --gpuflight-record` brings the record up to date.")
        return lines

    def _on_nothing(self) -> list[str]:
        states = {*self._budgets.values(), *(each["state"] for each in self._results.values())}
        if not self._settings.checking or states & {"kept", "improved", "failed"}:
            return []
        if self._settings.record is not None:
            return [f"checked nothing: no test finished that has a record or a {marks.BUDGET} mark"]
        return [
            f"checked nothing: no test with a {marks.BUDGET} mark finished, and there is no "
            f"{self._file}; `pytest --gpuflight-record` writes it"
        ]

    def _tallies(self) -> list[str]:
        if self._settings.recording:
            return self._on_budgets() + self._on_recording()
        on_record = self._on_record() if self._settings.uses_record else []
        return self._on_budgets() + on_record + self._on_nothing()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        failures = wording.worst_first(self._results[test] for test in self._tests("failed"))
        if failures:
            terminalreporter.write_sep("=", "GPU regressions, the worst first", red=True)
            folder = self._config.invocation_params.dir
            for line in wording.ranking(failures, folder, _MOST_FAILURES, _MOST_PATHS):
                terminalreporter.write_line(line)
        tallies = self._tallies()
        for line in tallies:
            warns = "nothing" in line.partition(":")[0] or not self._settings.checking
            prefix = "" if line.startswith(" ") else "gpuflight: "
            terminalreporter.write_line(prefix + line, yellow=warns)
        if not (self._settings.uses_record and self._settings.github and github.is_running()):
            return
        for command in github.annotations(failures, self._config.rootpath):
            terminalreporter.write_line(command)
        try:
            github.add_step_summary(failures, tallies, self._config.rootpath)
        except OSError as error:  # nobody asked for the summary, so it cannot fail the run
            line = f"gpuflight: cannot add to GITHUB_STEP_SUMMARY: {error.strerror}"
            terminalreporter.write_line(line, yellow=True)
