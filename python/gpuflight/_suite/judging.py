"""Has the CLI hold a stretch of the run to an entry, and words what came of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from .._limits import FIRST_FIVE, GPU_WORK
from .._shim import Reply, Window, find_faults
from .record import Entry

# It travels from an xdist worker on a test's report, so it is plain data. It has a "state", and may
# have "warnings", and a "change" and a "note" under which the summary lists the test.
Result = dict[str, Any]
REMEDY = "If this is meant, run `pytest --gpuflight-record` and commit the record."
LEFT_GPU = "not met"
_BELOW = "pytest_runtest_call"
_ITEM = re.compile(r" +\d+\. ")  # a paragraph of a report that is something to fix
_RUNNERS_ROWS = re.compile(
    r"^ {7}(\S+:\d+ .*\n +|\S+:\d+\n +|\.\.\. .*\n +)*\.\.\. .* and _pytest\n", re.M
)
_MOST_WORDS = 1200  # what a query can carry


def failure(problem: str, headline: str, remedy: str = "") -> Result:
    return {"state": "failed", "problem": problem, "headline": headline, "remedy": remedy}


def doubt(reasons: list[Reply]) -> Result:
    return failure("not confirmed", "; ".join(map(_with_place, reasons)))


def _with_place(finding: Reply) -> str:
    place = f", at {finding['place']}" if "place" in finding else ""
    return f"{finding['message']}{place} [{finding['code']}]"


class Stretch(Window):
    """The work of this process and its children in a test's call, or between two calls."""

    def __init__(self, name: str = "fixtures and imports") -> None:
        super().__init__(name, "family")
        self.reply: Reply = {}  # empty until the end

    def end(self, compilers: bool = False) -> None:
        """What compilers and autotuners do is left out, unless a second run is there to shed it."""
        find_faults()
        self.reply = self.read(fingerprint=True, below=_BELOW, compilers=compilers)

    def did(self, *names: str) -> bool:
        return any(self.reply["counts"][name] for name in names)

    def exceeds(self, limits: Mapping[str, int | None]) -> bool:
        return any(n is not None and self.reply["counts"][name] > n for name, n in limits.items())

    def judge(self, entry: Entry, minimum: bool = True) -> Result:
        """With `minimum`, a test that did GPU work must still do some."""
        counts, limits = self.reply["counts"], entry.limits
        witness = next((name for name in GPU_WORK if minimum and limits.get(name)), None)
        if witness and not self.did(*(GPU_WORK[:2] if witness in GPU_WORK[:2] else GPU_WORK)):
            headline = f"{witness} {limits[witness]:,} -> 0; it may have fallen back to the CPU"
            return failure(LEFT_GPU, headline, REMEDY)
        answer = self.read(
            limits=limits | {"min_kernels": 0},
            before={"words": dict(islice(entry.words.items(), _MOST_WORDS)), "lines": entry.lines},
            below=_BELOW,
            compilers=entry.rerun,
        )
        rose = {name: counts[name] - n for name, n in limits.items() if counts[name] > n}
        fell = [name for name, n in limits.items() if counts[name] < n and name in FIRST_FIVE]
        result: Result = {"warnings": list(map(_with_place, answer["warnings"]))}
        if answer["verdict"] == "pass":
            return result | {"state": "kept", "change": "improved" if fell else None}
        items = "\n\n".join(filter(_ITEM.match, answer["text"].split("\n\n")))
        result |= {"report": _RUNNERS_ROWS.sub("", items), "annotations": answer["annotations"]}
        if answer["verdict"] != "fail" or not rose:
            return result | doubt(answer["reasons"])
        up, down = (
            ", ".join(f"{name} {limits[name]:,} -> {counts[name]:,}" for name in names)
            for names in (rose, fell)
        )
        headline = f"{up} (and {down})" if down and minimum else up
        return result | failure("exceeded", headline, REMEDY) | {"rose": rose}

    def judge_incidents(self) -> Result:
        """Faults, refused calls and broken graphs need no entry. Only a failure has a state."""
        if not self.reply["incidents"]:
            return {}
        result = self.judge(Entry())
        return result if result["state"] == "failed" else {"warnings": result["warnings"]}


def plain(text: str) -> str:
    """On one line, and with no character that a terminal would act on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def describe(result: Result) -> str:
    title = f"GPU record {result['problem']}: {plain(result['headline'])}"
    return "\n\n".join(filter(None, [title, result.get("report", "").rstrip(), result["remedy"]]))
