"""Tells a regression from first-call work that has only moved to another test.

A first call does more than later ones, and which test makes it depends on the order. The record has
that work under the test that met it first. Another test may borrow it, so long as its process does
no more of it in all than the whole suite did.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from .._limits import COUNTS, FIRST_FIVE, GPU_WORK, is_bytes
from .._shim import Reply
from .record import Entry

_BIT = {name: 1 << bit for bit, name in enumerate(COUNTS)}
_UPKEEP = _BIT["stalls"] | _BIT["allocations"] | _BIT["builds"]
# Making a handle of cuDNN takes 4 memsets, and a plan of cuFFT 2 copies.
_MOST_SET_UP = 8
# Another algorithm may clear a buffer, and transpose its input and its output.
_MOST_FOR_ONE_KERNEL = 5


def loose_limit(name: str, recorded: int) -> int:
    """As for what lies outside a budget's steps."""
    return max(2 * recorded, recorded + (64 << 20 if is_bytes(name) else 1000))


def made_fewer_first_calls(entry: Entry, reply: Reply) -> bool:
    return bool(entry.tuning or reply["counts"]["builds"] < entry.limits.get("builds", 0))


def entry_of_two_runs(first: Entry, second: Entry) -> tuple[Entry, str | None]:
    """The lower of each count that can be expected to repeat, and a remark."""
    if any(first.limits.get(n) for n in GPU_WORK) and not any(map(second.limits.get, GPU_WORK)):
        return first, "did no GPU work in their second run, so the first was recorded"
    limits = {}
    # A caching allocator decides these two, by what is left in its pool.
    pool_varies = second.limits["allocations"] or first.limits["stalls"] > second.limits["stalls"]
    for name in first.limits.keys() & second.limits.keys():
        one, two = first.limits[name], second.limits[name]
        if is_bytes(name) and one != two or name not in FIRST_FIVE and two > one:
            continue
        if not (pool_varies and (name == "allocations" or name == "stalls" and two)):
            limits[name] = min(one, two)
    rose = any(limit < second.limits[name] for name, limit in limits.items())
    remark = "did more in their second run, so their counts may not repeat" if rose else None
    return Entry(limits, second.words, second.lines, rerun=True), remark


def _chosen_here(entry: Entry, reply: Reply) -> set[str]:
    """The words that a compiler's tuning may move a little.

    It may choose to call a library. And its threads are known for a tuner's only from their first
    trial on, so what they prepare before that counts as the program's.
    """
    words = reply["words"].items()
    compiled = {word[4:] for word, (_, _, counted, *_) in words if counted == _BIT["builds"]}
    lines = compiled & entry.lines.keys() if reply["chose"] else set()
    return {
        word
        for word, (count, *_) in words
        if word[4:] in lines and count <= entry.words.get(word, (0, 0))[0] + _MOST_SET_UP
    }


def _shift(limits: dict[str, int], counted: int, count: int, size: int) -> None:
    for name, bit in _BIT.items():
        if counted & bit and name in limits and name not in ("builds", "allocations"):
            limits[name] = max(0, limits[name] + (size if is_bytes(name) else count))


class Ledger:
    """What one process has done, against what the suite did."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._left: Counter[str] = Counter()  # by word, and of "builds"
        self._recurring: set[str] = set()
        self._lenders: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
        self._seen: set[str] = set()
        self._counted: dict[str, int] = {}  # for each name seen, the counts that it adds to
        self._borrowers: dict[str, str] = {}
        self._tried: set[str] = set()  # the names of the work that a library timed
        self._tunes = False
        parts = ((test, part) for test, each in entries.items() for part in (each, each.fixtures))
        for test, entry in ((test, part) for test, part in parts if part):
            self._left["builds"] += entry.limits.get("builds", 0)
            self._recurring |= entry.words.keys() - entry.first
            self._tunes |= bool(entry.tuning)
            for word, (count, _) in entry.words.items():
                self._left[word] += count
                if word[4:] in entry.tuning and count > 1:
                    self._tried.add(word[:4])
                self._lenders[word].append((test.partition("[")[0], entry))
        self._names = {word[:4] for word in self._left}
        self._recurring_names = {word[:4] for word in self._recurring}

    def note(self, reply: Reply) -> Entry:
        """The work of a reply as an entry. From now on it has been seen."""
        words = reply["words"]
        entry = Entry(
            {name: n for name, n in reply["counts"].items() if name not in reply["inexact"]},
            {word: (count, size) for word, (count, size, *_) in words.items()},
            reply["lines"],
            {word for word in words if word not in self._seen},
            set(reply["tuning"]),
        )
        self._seen |= words.keys()
        self._counted |= {word[:4]: counted for word, (_, _, counted, *_) in words.items()}
        return entry

    def spend(self, reply: Reply) -> str | None:
        """Gives a test that borrowed some of this work, if that has now been done too often."""
        self._left.subtract({word: count for word, (count, *_) in reply["words"].items()})
        self._left["builds"] -= reply["counts"]["builds"]
        overdrawn = [w for w in reply["words"] if self._left[w] < 0 and w in self._borrowers]
        return max([self._borrowers.pop(word) for word in overdrawn], default=None)

    def _may_borrow(self, test: str, entry: Entry, word: str, caller: str, outermost: str) -> bool:
        """Not for more of what the test did anyway, nor for a new call of what recurs."""
        if word in entry.words or entry.rerun:
            return False
        if word[4:] in entry.lines:
            return True  # a library does more at its first call
        if not caller or word not in self._recurring:
            return bool(caller)
        # A cache is filled once for each key, and by a call that the test made before.
        called_so = {function for function, lender in self._lenders[word] if caller in lender.lines}
        if outermost in entry.lines:
            return bool(called_so) or caller == outermost
        return test.partition("[")[0] in called_so

    def _sets_up(self, entry: Entry, word: str, more: int, counted: int) -> bool:
        """Whether a library that loads itself may do this too. Its line is not the lender's."""
        is_own, launches = word in entry.words, counted & _BIT["launches"]
        if (is_own and (launches or counted & _BIT["syncs"])) or counted & _BIT["bytes_to_host"]:
            return False
        if launches and word[:4] in self._recurring_names:
            return False
        # A second run has no set-up, so its record cannot tell what that is.
        is_known = word[:4] in self._names or (entry.rerun and not launches)
        return is_known and 0 < more <= _MOST_SET_UP

    def _chosen_anew(self, entry: Entry, reply: Reply) -> set[str]:
        """The words that differ as the tuning in an earlier test came out otherwise.

        They are of work that was tried then, and take the place of such work on their line. Two
        algorithms can share a name, so some may come with none gone, but fewer than a second call.
        """
        changes = Counter({word: count for word, (count, *_) in reply["words"].items()})
        changes.subtract({word: count for word, (count, _) in entry.words.items()})
        tried, come, room = [], Counter[str](), Counter[str]()
        for word, change in changes.items():
            counted = self._counted.get(word[:4], 0)
            if word[:4] in self._tried and counted & ~_UPKEEP:
                tried.append(word)
                come[word[4:]] += max(change, 0)
                room[word[4:]] += max(-change, 0) * _MOST_FOR_ONE_KERNEL
                if counted & _BIT["launches"]:
                    room[word[4:]] += entry.words.get(word, (0, 0))[0]
        return {word for word in tried if 0 < come[word[4:]] < room[word[4:]]}

    def allow(self, test: str, entry: Entry, reply: Reply) -> tuple[Entry, list[str]]:
        """The entry as it holds after what this process has done, and the words that it borrows."""
        limits, words, borrowed = dict(entry.limits), dict(entry.words), []
        tuning = entry.tuning | set(reply["tuning"] if self._tunes or entry.rerun else ())
        chosen = self._chosen_anew(entry, reply) | _chosen_here(entry, reply)
        loading = {
            word[4:]
            for word, (count, _, counted, *_) in reply["words"].items()
            if counted == _BIT["builds"] and count > entry.words.get(word, (0, 0))[0]
        } & entry.lines.keys()
        for word in entry.words.keys() - reply["words"].keys():
            moved = word in self._seen and (word in self._borrowers or word not in self._recurring)
            if moved or word in chosen:
                count, size = words.pop(word)
                _shift(limits, self._counted[word[:4]], -count, -size)
        for word, (count, size, counted, *path) in reply["words"].items():
            old_count, old_size = entry.words.get(word, (0, 0))
            more = count - old_count
            # How much a cache frees depends on what earlier tests left in it.
            varies = word[4:] in tuning or (counted == _BIT["stalls"] and old_count)
            is_modest = size <= loose_limit("bytes_to_device", old_size)
            varies = varies and count <= loose_limit("launches", old_count)
            if (word in chosen or varies) and is_modest:
                pass
            elif count <= self._left[word] and self._may_borrow(test, entry, word, *path):
                borrowed += [word] if counted & ~_UPKEEP else []
            elif word[4:] not in loading or not self._sets_up(entry, word, more, counted):
                continue
            _shift(limits, counted, more, size - old_size)
            words[word] = count, size
        # Any line may be the first to need a module, or to find a caching allocator's pool empty.
        for name in limits.keys() & {"builds", "allocations"}:
            is_loose = name == "allocations" or entry.rerun or tuning or reply["compiled"]
            left = max(limits[name], self._left[name])
            limits[name] = loose_limit(name, left) if is_loose else left
        return Entry(limits, words, entry.lines), borrowed

    def lend(self, test: str, words: Iterable[str]) -> None:
        """`test` is empty for one that has failed anyway."""
        self._borrowers |= dict.fromkeys(words, test)
