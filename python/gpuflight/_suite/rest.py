"""The rest: all work outside the calls of recorded tests, such as that of fixtures and imports.

Which test meets a fixture first depends on the order, so there is one loose limit for it all.
"""

from __future__ import annotations

from collections.abc import Mapping

from .._limits import COUNTS
from .first_calls import Ledger, loose_limit
from .judging import Result, Stretch
from .record import Entry


def says_what_the_rest_did(entries: Mapping[str, Entry]) -> bool:
    """The file's first version does not."""
    return all(entry.fixtures or not entry.rerun for entry in entries.values())


class Rest:
    def __init__(self, entries: Mapping[str, Entry] | None, ledger: Ledger, start: Stretch) -> None:
        """With no `entries`, it has no limit."""
        self.work = Entry()  # since it was last put in an entry
        self.failure: Result | None = None
        self._ledger, self._recorded = ledger, Entry()
        self._stretch: Stretch | None = start
        self._left: dict[str, int] = {}
        if entries is not None and says_what_the_rest_did(entries):
            for entry in entries.values():
                self._recorded.add(entry.fixtures or Entry())
            self._left = {n: loose_limit(n, self._recorded.limits.get(n, 0)) for n in COUNTS}

    def add(self, stretch: Stretch) -> None:
        self.work.add(self._ledger.note(stretch.reply))
        if stretch.exceeds(self._left):
            self.failure = stretch.judge(Entry(self._left, self._recorded.words), minimum=False)
            if "rose" in self.failure:
                used_up = "fixtures, imports and unrecorded tests used up their allowance"
                self.failure["headline"] = f"{used_up} ({self.failure['headline']})"
            self._left = {}  # it is said once
        self._left = {name: n - stretch.reply["counts"][name] for name, n in self._left.items()}

    def pause(self) -> None:
        stretch, self._stretch = self._stretch, None
        if stretch and stretch.is_of_this_process():  # pytest-forked runs each test in a child
            with stretch:
                stretch.end()
                self._ledger.spend(stretch.reply)
                self.add(stretch)
                if "state" in (result := stretch.judge_incidents()):
                    self.failure = result

    def resume(self) -> None:
        self._stretch = Stretch()
