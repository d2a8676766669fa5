"""Counts each test's call, in the process that runs it, and puts the result on its report.

Attributes of a report travel from an xdist worker to the controller, so they are plain data.
"""

from __future__ import annotations

import gc
from collections.abc import Generator
from dataclasses import asdict, dataclass, field
from typing import Any

import pytest

from .._shim import Error, Window, explain
from . import judging, marks, rerun, wording
from .collection import name_of
from .record_file import Entry
from .settings import Settings

_Wrapper = Generator[None, Any, None]
_limits_key = pytest.StashKey[dict[str, int] | None]()


@dataclass
class _Call:
    """One run of a test function."""

    wishes: dict[str, Any] | None  # what the record needs of the CLI; None if it needs nothing
    is_rerun: bool = False
    running: bool = False
    subtest_failed: bool = False
    reply: dict[str, Any] = field(default_factory=dict)
    doubt: str | None = None
    budget_failure: BaseException | None = None


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._call: _Call | None = None
        self._since_first_call: Window | None = None
        self._pool_was_emptied = False

    def _entry(self, item: pytest.Item) -> Entry | None:
        return (self._settings.record or {}).get(name_of(item))

    def _wishes(self, item: pytest.Item) -> dict[str, Any] | None:
        if item.get_closest_marker(marks.UNRECORDED):
            return None
        if self._settings.recording:
            return {"fingerprint": True}
        entry = self._entry(item)
        return {"record": asdict(entry)} if entry else None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        item.stash[_limits_key] = marks.read_limits(item)

    def _read(self, window: Window, item: pytest.Item, limits: dict[str, int] | None) -> Any:
        assert self._call
        wishes = {"below": "pytest_runtest_call", **(self._call.wishes or {})}
        judge = limits is not None
        return window.read(
            close=True, name=item.name[:1000], limits=limits, judge=judge, quiet=True, **wishes
        )

    # Innermost, and only around the call: fixtures are set up and torn down outside it.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> _Wrapper:
        if not (self._call and self._call.is_rerun):
            self._call = _Call(self._wishes(item))
        call = self._call
        checked = self._settings.checking and not call.is_rerun
        limits = item.stash.get(_limits_key, None) if checked else None
        window = None
        try:
            self._end_interlude()
            if limits is not None or call.wishes is not None:
                window = Window()
        except Error as error:
            call.doubt = str(error)
        call.running = True
        outcome = yield
        call.running = False
        try:
            if window:
                call.reply = self._read(window, item, limits)
                call.doubt = None if call.reply["observed"] else explain(call.reply)
        except Error as error:
            call.doubt = str(error)
        if limits is None or outcome.excinfo is not None:
            return
        unconfirmed = f"GPU budget not confirmed: {call.doubt}"
        if failure := marks.describe_failure(call.reply) if call.reply else unconfirmed:
            call.budget_failure = pytest.fail.Exception(failure, pytrace=False)
            rerun.force_exception(outcome, call.budget_failure)

    # Outermost: other plugins and fixtures get to see the test's own outcome first.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> _Wrapper:
        report = (yield).get_result()
        counted = self._call
        if call.when != "call" or counted is None:
            return
        if counted.running:  # the report of a subtest
            counted.subtest_failed |= report.failed
            if counted.is_rerun:
                report.outcome = "passed"
        elif not counted.is_rerun:
            try:
                self._conclude(item, counted, call, report)
            finally:
                self._call = None

    def _conclude(
        self, item: pytest.Item, first: _Call, call: pytest.CallInfo[None], report: Any
    ) -> None:
        finished = call.excinfo is None and not first.subtest_failed
        if item.stash.get(_limits_key, None) is not None:
            # For a TestCase, pytest has by now put the test's own failure or skip in our place.
            broken = call.excinfo is not None and call.excinfo.value is first.budget_failure
            kept = finished and self._settings.checking
            report.gpu_budget = "failed" if broken else "kept" if kept else "unchecked"
        if not self._settings.uses_record or item.get_closest_marker(marks.UNRECORDED):
            return
        result: dict[str, Any] = {"state": "unfinished"}
        if finished and report.passed and not hasattr(report, "wasxfail"):
            result = self._result(item, first)
        report.gpu_record = {"test": name_of(item), **result}
        if result["state"] == "failed":
            report.outcome = "failed"
            report.longrepr = wording.failure(report.gpu_record, item.config.invocation_params.dir)

    def _result(self, item: pytest.Item, first: _Call) -> dict[str, Any]:
        entry = self._entry(item)
        if first.doubt and first.wishes:
            return {"state": "failed", "doubt": first.doubt}
        if self._settings.recording:
            return self._record(item, first)
        return self._check(item, first, entry) if entry else {"state": "new"}

    def _end_interlude(self) -> None:
        window, self._since_first_call = self._since_first_call, None
        if window:
            reply = window.read(close=True, name="fixtures", judge=False)
            self._pool_was_emptied = bool(reply["frees"])

    def _run_again(self, item: pytest.Item, first: _Call, wishes: dict[str, Any]) -> _Call | None:
        """None if it may not. A run that did not pass has no reply."""
        if not self._settings.reruns or item.get_closest_marker(marks.NO_RERUN):
            return None
        second = self._call = _Call(wishes, is_rerun=True)
        # Garbage of the first run may hold the blocks that the second would take from the pool.
        allocated = first.reply["counts"].get("allocations")
        try:
            self._since_first_call = Window()
            passed = rerun.run_again(item, gc.collect if allocated else lambda: None)
            self._end_interlude()
        except Error as error:
            passed, second.doubt = False, str(error)
        if not passed or second.subtest_failed:
            second.reply = {}
        return second

    def _record(self, item: pytest.Item, first: _Call) -> dict[str, Any]:
        did_anything = any(first.reply["counts"].values())
        second = self._run_again(item, first, {"fingerprint": True}) if did_anything else None
        if second and second.doubt:
            return {"state": "failed", "doubt": second.doubt}
        runs = [call.reply for call in (first, second) if call and call.reply]
        entry = judging.entry_of(runs, len(runs) == 2 and self._pool_was_emptied)
        return {
            "state": "recorded",
            "entry": asdict(entry),
            "rerun_failed": bool(second and not second.reply),
            "rose": judging.rose(runs),
        }

    def _check(self, item: pytest.Item, first: _Call, entry: Entry) -> dict[str, Any]:
        counts = first.reply["counts"]
        if witness := judging.left_the_gpu(counts, entry.limits):
            return {"state": "failed", "left_gpu": [witness, entry.limits[witness]]}
        runs, second = [first.reply], None
        if over := judging.exceeded(counts, entry.limits):
            second = self._run_again(item, first, {"record": asdict(Entry(over, entry.work))})
        if second and second.doubt:
            return {"state": "failed", "doubt": second.doubt}
        if second and second.reply:
            runs.append(second.reply)
            counts = judging.lowest(runs)
            over = judging.exceeded(counts, entry.limits)
            if self._pool_was_emptied:
                over.pop("allocations", None)
        under = judging.fell(counts, entry.limits)
        inexact = [name for name in entry.limits if any(name in run["inexact"] for run in runs)]
        if inexact and not over:
            cause = "a graph has nodes whose runs cannot be counted; record the test again"
            return {"state": "failed", "doubt": f"{', '.join(inexact)} may be higher: {cause}"}
        if not over:
            return {"state": "improved" if under.keys() - judging.POOL_COUNTS else "kept"}
        return {
            "state": "failed",
            "rose": [[name, limit, counts[name]] for name, limit in over.items()],
            "fell": [[name, limit, counts[name]] for name, limit in under.items()],
            "growth": [line for line in runs[-1]["growth"] if line["count"] in over],
            "rerun_failed": bool(second and not second.reply),
        }
