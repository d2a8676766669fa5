"""Limits on counts, as people write them in marks, records and notebook cells."""

import difflib
import functools
import re
from collections.abc import Sequence
from fractions import Fraction

from ._shim import NotRunningError, ask

FIRST_FIVE = ("launches", "kernels", "copies", "memsets", "syncs")
_WITHOUT_CLI = (*FIRST_FIVE, "stalls", "allocations", "builds", "bytes_to_device", "bytes_to_host")
_LARGEST = 2**63 - 1
_UNITS = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000), ("ib", 1024))
}
_SIZE = re.compile(r"([0-9]{1,19}(?:\.[0-9]{1,19})?) ?([a-z]*)")


@functools.cache
def count_names() -> tuple[str, ...]:
    """The CLI's counts. A process that is not observed can only go by those known here."""
    try:
        return tuple(ask({"op": "counts"})["names"])
    except NotRunningError:
        return _WITHOUT_CLI


def limit_names() -> tuple[str, ...]:
    return (*count_names(), "min_kernels")


def is_bytes(name: str) -> bool:
    return name.startswith("bytes_")


def suggest(name: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"it takes {', '.join(known)}"


def parse_limit(name: str, value: object) -> int:
    """Raises ValueError, with the cause and the remedy."""
    number = value
    size = _SIZE.fullmatch(value.lower()) if is_bytes(name) and isinstance(value, str) else None
    if size and size[2] in _UNITS and not (_UNITS[size[2]] == 1 and "." in size[1]):
        number = int(Fraction(size[1]) * _UNITS[size[2]] + Fraction(1, 2))
    if isinstance(number, bool) or not isinstance(number, int) or not 0 <= number <= _LARGEST:
        or_size = ', or a size such as "64MiB"' if is_bytes(name) else ""
        raise ValueError(
            f"{name}={value!r:.60} is no limit; give a whole number, 0 or more{or_size}"
        )
    return number


def parse_argument(name: str, value: object) -> int:
    if name not in limit_names():
        raise ValueError(f"unknown argument {name}; {suggest(name, limit_names())}")
    return parse_limit(name, value)
