"""Counts each test, in the process that runs it, and puts the result on its report."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from dataclasses import replace
from typing import Any

import pytest

from .._limits import COUNTS, FIRST_FIVE, GPU_WORK
from .._shim import Error
from . import marks, rerun
from .collection import name_of
from .first_calls import Ledger, entry_of_two_runs, made_fewer_first_calls
from .judging import REMEDY, Result, Stretch, describe, doubt, failure
from .record import Entry
from .rest import Rest

_Wrapper = Generator[None, Any, None]
_UNFINISHED = "as they were skipped or did not pass"
_FAILED_AGAIN = f"It did not pass when run again, so this may hold first-call work.\n\n{REMEDY}"
_ONLY_ALONE = f"{REMEDY}\nIf it is over only alone or in another order, add --gpuflight-rerun."
_RECORDED_WARM = (
    "Its record is from a second run, so this may be first-call work. Record again with "
    "`pytest --gpuflight-record`, or allow a second run with --gpuflight-rerun."
)


class _Call(Stretch):
    """One run of a test function."""

    subtest_failed = False
    budget_failure: BaseException | None = None


class Runner:
    def __init__(
        self, config: pytest.Config, entries: Mapping[str, Entry] | None, start: Stretch
    ) -> None:
        self._options, self._entries = config.option, entries
        self._recording = bool(config.option.gpuflight_record)
        held_to = None if self._recording else entries
        self._ledger = Ledger(held_to or {})
        self._rest = Rest(held_to, self._ledger, start)
        self._call: _Call | None = None
        self._result: Result = {}  # of the test that is running
        self._rerunning = False

    def _entry(self, item: pytest.Item) -> Entry | None:
        return (self._entries or {}).get(name_of(item))

    # Innermost, and only around the call: fixtures are set up and torn down outside it.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> _Wrapper:
        limits = None if self._rerunning else marks.read_limits(item)
        try:
            self._rest.pause()
            call = self._call = _Call(item.name)
        except Error as error:
            pytest.exit(f"gpuflight: {error}", pytest.ExitCode.INTERNAL_ERROR)
        outcome = yield
        call.end(compilers=self._goes_by_second_run(item))
        if limits is not None and outcome.excinfo is None:
            if words := marks.describe_failure(call.read(limits=limits)):
                call.budget_failure = pytest.fail.Exception(words, pytrace=False)
                rerun.force_exception(outcome, call.budget_failure)

    # Outermost: other plugins and fixtures get to see the test's own outcome first.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> _Wrapper:
        report = (yield).get_result()
        counted = self._call
        if counted and not counted.reply:  # the report of a subtest
            counted.subtest_failed |= report.failed
            report.outcome = "passed" if self._rerunning else report.outcome
        elif self._rerunning:
            pass
        elif call.when == "teardown":
            self._end_test(item, report)
        elif counted:
            finished = call.excinfo is None and not counted.subtest_failed
            # For a TestCase, pytest has by now put the test's own failure or skip in our place.
            broken = call.excinfo is not None and call.excinfo.value is counted.budget_failure
            budget = "failed" if broken else "kept" if finished else "unchecked"
            with counted:
                self._put(item, report, self._conclude(item, counted, report), budget)
            self._call = None
            self._rest.resume()
        elif not report.passed:
            self._put(item, report, self._left_out(_UNFINISHED), budget="unchecked")

    def _put(self, item: pytest.Item, report: Any, result: Result, budget: str = "") -> None:
        if budget and item.get_closest_marker(marks.BUDGET):
            report.gpu_budget = budget
        report.gpu_record = self._result = result | {"test": name_of(item)}
        if result["state"] == "failed" and not report.failed:
            report.outcome, report.longrepr = "failed", describe(result)

    def _left_out(self, why: str) -> Result:
        verb = "recorded" if self._recording else "checked"
        return {"state": "left out", "note": f"not {verb}, {why}"}

    def _end_test(self, item: pytest.Item, report: Any) -> None:
        self._rest.pause()
        self._rest.resume()
        if "entry" in self._result:
            if fixtures := self._rest.work.to_json():
                self._result["entry"]["fixtures"] = fixtures
                self._put(item, report, self._result)
            self._rest.work = Entry()
        if self._rest.failure:
            self._put(item, report, self._rest.failure)
        self._result, self._rest.failure = {}, None

    def _conclude(self, item: pytest.Item, call: _Call, report: Any) -> Result:
        result = self._left_out(_UNFINISHED)
        incidents = call.judge_incidents() if report.passed else {}
        if self._entries is None or report.failed or call.subtest_failed or "state" in incidents:
            self._ledger.note(call.reply)
        elif item.get_closest_marker(marks.UNRECORDED):
            # So that others may borrow its work.
            self._rest.work.add(replace(self._ledger.note(call.reply), limits={}))
            result = self._left_out(f"as they are marked {marks.UNRECORDED}")
        elif not call.reply["observed"] and report.passed:
            result = doubt(call.reply["reasons"])
        elif not report.passed or hasattr(report, "wasxfail"):
            self._rest.add(call)
        elif self._recording:
            result = self._record(item, call)
        elif entry := self._entry(item):
            result = self._check(item, call, entry)
        else:
            self._rest.add(call)
            result = self._left_out("with GPU work and no record") | {"change": "new"}
            if not call.did(*GPU_WORK):
                del result["note"]
        return incidents if "state" in incidents else result | incidents

    def _may_rerun(self, item: pytest.Item) -> bool:
        forbidden = self._options.gpuflight_no_rerun or item.get_closest_marker(marks.NO_RERUN)
        return self._options.gpuflight_rerun and not forbidden

    def _goes_by_second_run(self, item: pytest.Item) -> bool:
        entry = self._entry(item)
        return self._may_rerun(item) and (self._recording or bool(entry and entry.rerun))

    def _run_again(self, item: pytest.Item) -> _Call | None:
        """None if it did not pass. The caller closes it."""
        self._call, self._rerunning = None, True
        try:
            passed = rerun.run_again(item)
        finally:
            self._rerunning = False
        second: _Call | None = self._call
        if second and not (passed and second.reply and not second.subtest_failed):
            second.close()
            return None
        return second

    def _record(self, item: pytest.Item, first: _Call) -> Result:
        entry, note = self._ledger.note(first.reply), None
        if first.did(*COUNTS) and self._may_rerun(item):
            note = "passed only once, so their counts may depend on the order"
            if second := self._run_again(item):
                second.close()
                if not second.reply["observed"]:
                    return doubt(second.reply["reasons"])
                entry, note = entry_of_two_runs(entry, self._ledger.note(second.reply))
        members = entry.to_json() | ({"rerun": True, "fixtures": {}} if entry.rerun else {})
        change = entry.change_from(self._entry(item)) if self._entries else None
        return {"state": "recorded", "entry": members, "change": change, "note": note}

    def _check(self, item: pytest.Item, first: _Call, entry: Entry) -> Result:
        allowed, loans = entry, list[str]()
        if not self._goes_by_second_run(item):
            allowed, loans = self._ledger.allow(name_of(item), entry, first.reply)
        borrower = self._ledger.spend(first.reply)
        self._ledger.note(first.reply)
        result = first.judge(allowed)
        if made_fewer_first_calls(entry, first.reply):
            result["change"] = None
        if "rose" in result and self._may_rerun(item):
            if not (second := self._run_again(item)):
                return result | {"remedy": _FAILED_AGAIN}
            with second:
                over = {name: allowed.limits[name] for name in result["rose"]}
                return second.judge(replace(allowed, limits=over), minimum=False)
        if "rose" in result:
            result["remedy"] = _RECORDED_WARM if entry.rerun else _ONLY_ALONE
        passed = result["state"] != "failed"
        if loans and first.exceeds({name: entry.limits.get(name) for name in FIRST_FIVE}):
            result["note"] = "allowed first-call work that other tests recorded" if passed else None
            self._ledger.lend(name_of(item) if passed else "", loans)
        if borrower and passed:
            why = "that was no first-call work, since this test did it too"
            return failure("exceeded", f"{borrower} did more than its record: {why}", REMEDY)
        return result
