"""gpuflight-tests.json: each test's counts, a line for each test."""

import contextlib
import fcntl
import json
import os
import re
import secrets
import stat
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._limits import count_names, parse_limit, suggest
from .._shim import Error

VERSION = 1
_MAX_MIB = 256
# What a query can carry, with room for the rest of it.
_WORK = re.compile(r"[0-9a-z:/ ]{0,60000}")
_CONFLICT = re.compile(r"^([<=>|])\1{6}", re.MULTILINE)
_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|([\[{])|[\]}]')
_REMEDY = "mend the line, or restore the file from version control"


class RecordError(Error):
    """The record cannot be read or written."""


@dataclass(frozen=True)
class Entry:
    limits: dict[str, int]  # a count that is left out has no limit
    work: str = ""  # the CLI's fingerprint of what each line did; it only explains


class _Damage(Exception):
    def __init__(self, problem: str, *keys: str, repeated: bool = False) -> None:
        super().__init__(problem)
        self.keys, self.repeated = keys, repeated


class _Pairs(list[tuple[str, Any]]):
    """A JSON object as it was written, with any key that it has twice."""


def _number(text: str) -> int | float:
    """2.0 is 2, as some tools write it. One too long to be a limit must not raise an error here."""
    if len(text) <= 20 and text.isdigit():
        return int(text)
    return int(number) if (number := float(text)).is_integer() else number


def _as_dict(value: object, what: str, *keys: str) -> dict[str, Any]:
    if not isinstance(value, _Pairs):
        raise _Damage(f"{what} must be an object in braces", *keys)
    found: dict[str, Any] = {}
    for key, member in value:
        if key in found:
            raise _Damage(f"{key!r:.200} is there twice", *keys, key, repeated=True)
        found[key] = member
    return found


def _read_entry(test: str, value: object) -> Entry:
    members = _as_dict(value, "a test's counts", "tests", test)
    work = members.pop("work", "")
    if not isinstance(work, str) or not _WORK.fullmatch(work):
        raise _Damage('"work" is not as gpuflight wrote it', "tests", test, "work")
    limits = {}
    for name, limit in members.items():
        try:
            if name not in count_names():
                raise ValueError(f"unknown count {name!r:.60}; {suggest(name[:60], count_names())}")
            if limit is not None:
                limits[name] = parse_limit(name, limit)
        except ValueError as error:
            raise _Damage(str(error), "tests", test, name) from None
    return Entry(limits, work)


def _read_document(document: object) -> dict[str, Entry]:
    top = _as_dict(document, "the record")
    version = top.pop("version", None)
    if type(version) is not int or version < 1:
        raise _Damage(f'a record of tests starts with "version": {VERSION}', "version")
    if version > VERSION:
        problem = f"it has version {version}, and this gpuflight reads {VERSION}; upgrade gpuflight"
        raise _Damage(problem, "version")
    for key in top:
        if key != "tests":
            raise _Damage(f'unknown key {key!r:.60}; there are "version" and "tests"', key)
    tests = _as_dict(top.get("tests"), '"tests"', "tests")
    return {test: _read_entry(test, value) for test, value in tests.items()}


def _offset_of(damage: _Damage, text: str) -> int:
    """The parser keeps no positions, so this walks the keys of the text, which is valid JSON."""
    keys: list[str | None] = []
    to_pass = int(damage.repeated)
    for token in _TOKEN.finditer(text):
        if token[2]:
            keys[-1] = json.loads(token[1])
            if tuple(keys) == damage.keys and (to_pass := to_pass - 1) < 0:
                return token.start()
        elif token[3]:
            keys.append(None)
        elif not token[1]:
            keys.pop()
    return 0


def parse(content: bytes, name: object) -> dict[str, Entry]:
    def error_after(before: str, problem: str) -> RecordError:
        line = before.count("\n") + 1
        return RecordError(f"{name}:{line}: {problem}" + ("" if ";" in problem else f"; {_REMEDY}"))

    encoding = json.detect_encoding(content)
    try:
        text = re.sub(r"\r\n?", "\n", content.decode(encoding))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        raise error_after(before, "this is not UTF-8; save the file as UTF-8") from None
    if conflict := _CONFLICT.search(text):
        raise error_after(
            text[: conflict.start()],
            "a merge conflict; keep one line for each test, then run pytest --gpuflight-record",
        )
    try:
        document = json.loads(
            text, object_pairs_hook=_Pairs, parse_int=_number, parse_float=_number
        )
        return _read_document(document)
    except json.JSONDecodeError as error:
        # A comma that is missing, or one too many, is noticed only on the next line.
        before = text[: error.pos]
        if "','" in error.msg or before.rstrip().endswith(",") and text[error.pos :][:1] in "}":
            before = before.rstrip()
        raise error_after(before, f"not valid JSON ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise error_after("", "it is nested too deeply to be a record of tests") from None
    except _Damage as damage:
        raise error_after(text[: _offset_of(damage, text)], str(damage)) from None


def load(path: Path) -> dict[str, Entry] | None:
    """None if there is no such file."""
    if not os.path.lexists(path):
        return None
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_MIB << 20:
            raise RecordError(f"{path} is no regular file of up to {_MAX_MIB} MiB; move it away")
        return parse(path.read_bytes(), path)
    except OSError as error:
        raise RecordError(f"cannot read {path}: {error.strerror}") from None


def render(tests: Mapping[str, Entry]) -> bytes:
    def line(test: str) -> str:
        entry = tests[test]
        members = {**entry.limits, "work": entry.work} if entry.work else entry.limits
        return f"\n    {json.dumps(test, ensure_ascii=False)}: {json.dumps(members)}"

    lines = ",".join(map(line, sorted(tests)))
    text = f'{{\n  "version": {VERSION},\n  "tests": {{{lines}\n  }}\n}}\n'
    # A file name that is no UTF-8 leaves surrogates, which this turns into JSON's escapes.
    return text.encode(errors="backslashreplace")


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[Path]:
    """Gives the file behind any links. The lock is on its folder, as the file is replaced."""
    target = Path(os.path.realpath(path))
    try:
        folder = os.open(target.parent, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield target
        finally:
            os.close(folder)
    except OSError as error:
        raise RecordError(f"cannot write {path}: {error.strerror}") from None


def _keep_access(descriptor: int, old: os.stat_result) -> None:
    # Only root may give a file away; others may still be able to keep its group.
    for owner in (-1, old.st_gid), (old.st_uid, -1):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, *owner)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".gpuflight-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _keep_access(file.fileno(), target.stat())
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """So that a long recording does not end in an error that was certain from the start."""
    with _locked(path) as target:
        for each in target.parent, target:
            if each.exists() and not os.access(each, os.W_OK):
                raise RecordError(f"cannot write {path}: {each} is read-only; allow writing to it")
        if os.path.ismount(target):
            raise RecordError(f"cannot replace {path}, a mounted file; mount its folder instead")


def update(path: Path, recorded: Mapping[str, Entry], removed: Collection[str]) -> None:
    """Changes these tests alone, in the file as it is now."""
    with _locked(path) as target:
        tests = {test: entry for test, entry in (load(target) or {}).items() if test not in removed}
        content = render(tests | dict(recorded))
        if len(content) > _MAX_MIB << 20:
            raise RecordError(f"{path} would be over {_MAX_MIB} MiB; record fewer tests in it")
        _replace(target, content)
