"""The entries of gpuflight-tests.json. The CLI reads and writes the file, as it does a budget."""

from __future__ import annotations

import functools
import json
import os
import re
import subprocess
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._install import cli_path
from .._shim import Error, ask

# NAME and LINE are hashes; cli/query/fingerprint.h explains them. A word is NAMELINE:count/bytes,
# with a ! if its process had not done that work before. LINE:count is all work beneath a line,
# and LINE~ says that a library tuned its kernels there.
_WORD = re.compile(r"\b([0-9a-f]{8}):(\d{1,18})(?:/(\d{1,18}))?(!?)")
_LINE = re.compile(r"\b([0-9a-f]{4}):(\d{1,18})")
_TUNING = re.compile(r"\b([0-9a-f]{4})~")


@dataclass
class Entry:
    limits: dict[str, int] = field(default_factory=dict)  # a count that is left out has no limit
    words: dict[str, tuple[int, int]] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    first: set[str] = field(default_factory=set)
    tuning: set[str] = field(default_factory=set)
    rerun: bool = False  # its limits are for a second run, which has no first-call work
    fixtures: Entry | None = None  # all that was done since the last recorded test, but this call

    @classmethod
    def from_json(cls, members: Mapping[str, Any]) -> Entry:
        limits = dict(members)
        work, fixtures = limits.pop("work", ""), limits.pop("fixtures", None)
        limits.pop("reason", None)
        rerun, words = limits.pop("rerun", False), _WORD.findall(work)
        return cls(
            limits,
            {word: (int(count), int(size or 0)) for word, count, size, _ in words},
            {line: int(count) for line, count in _LINE.findall(work)},
            {word for word, *_, first in words if first},
            set(_TUNING.findall(work)),
            rerun,
            None if fixtures is None else cls.from_json(fixtures),
        )

    def to_json(self) -> dict[str, Any]:
        words = [
            f"{word}:{count}{f'/{size}' if size else ''}{'!' if word in self.first else ''}"
            for word, (count, size) in sorted(self.words.items())
        ]
        lines = [f"{line}:{count}" for line, count in sorted(self.lines.items())]
        work = " ".join([*words, *lines, *(f"{line}~" for line in sorted(self.tuning))])
        return self.limits | ({"work": work} if work else {})

    def change_from(self, old: Entry | None) -> str | None:
        if old is None:
            return "new"
        moves = [self.limits[n] - old.limits[n] for n in self.limits.keys() & old.limits.keys()]
        if any(moves):
            return "higher" if max(moves) > 0 else "lower"
        return None

    def add(self, other: Entry) -> None:
        for sums, more in (self.limits, other.limits), (self.lines, other.lines):
            sums |= {key: sums.get(key, 0) + count for key, count in more.items() if count}
        self.first -= other.words.keys()
        self.first |= other.first
        self.tuning |= other.tuning
        for word, (count, size) in other.words.items():
            old_count, old_size = self.words.get(word, (0, 0))
            self.words[word] = old_count + count, old_size + size


@functools.cache
def name_in_file(test: str) -> str:
    """Parameters that hold a secret are masked, and a digest tells them apart."""
    raw = test.encode(errors="surrogateescape")
    function, bracket, parameters = raw.decode(errors="backslashreplace").partition("[")
    if bracket and not re.search(r" #[0-9a-f]{6}$", parameters):
        masked = ask(op="mask", text=parameters[:-1][:4000]).get("masked")
        raw = f"{function}[{masked}] #{zlib.crc32(raw) >> 8:06x}".encode() if masked else raw
    # The CLI takes \xe9 in JSON for a byte, and so gives back those that spell a character.
    raw = re.sub(rb"\\x([89a-f][0-9a-f])", lambda byte: bytes.fromhex(byte[1].decode()), raw)
    return raw.decode(errors="backslashreplace")


def _ask_cli(action: str, path: Path, text: str = "") -> str:
    command = [cli_path(), "pytest-record", action, str(path)]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise Error(done.stderr.strip() or f"gpuflight ended with status {done.returncode}")
    return done.stdout


def load(path: Path, recording: bool) -> dict[str, Entry] | None:
    """None if there is no such file, and none is to be written."""
    if not recording and not os.path.lexists(path):
        return None
    tests = json.loads(_ask_cli("open" if recording else "read", path))["tests"]
    return {name_in_file(test): Entry.from_json(members) for test, members in tests.items()}


def update(path: Path, changes: Mapping[str, Mapping[str, Any] | None]) -> None:
    """Changes these tests alone, in the file as it is now. None takes one out."""
    present = json.loads(_ask_cli("open", path))["tests"]
    unmasked = dict.fromkeys(test for test in present if name_in_file(test) in changes)
    _ask_cli("update", path, json.dumps({"version": 2, "tests": unmasked | dict(changes)}))
