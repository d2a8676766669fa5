"""Counts inside the process."""

from ._limits import COUNTS, FIRST_FIVE
from ._shim import Error, NotObservedError, Reply, Window, explain


class Count:
    """What count() returns. Inside the block it gives the counts so far; after it, the totals."""

    launches: int  # kernel launches by the host, and each graph launch once
    kernels: int  # launched directly or as nodes of a graph
    copies: int  # in any direction, direct or in a graph
    memsets: int  # direct or in a graph
    syncs: int  # context, stream and event synchronisations, and blocking copies

    def __init__(self) -> None:
        self._window: Window | None = None
        self._final: Reply | None = None

    def __enter__(self) -> "Count":
        if self._window is not None:
            raise Error("this count is already open; call gpuflight.count() again to nest")
        self._final = None
        self._window = Window("count")
        return self

    def __exit__(self, exception_type: object, *details: object) -> None:
        try:
            self._final = self._ask(close=True)
            self._reply()
        except Error:
            # The block's own exception matters more. Reading a count still raises.
            if exception_type is None:
                raise
        finally:
            self._window = None

    def _ask(self, *, close: bool) -> Reply:
        if self._window is None:
            raise Error("nothing was counted; use `with gpuflight.count() as c:`")
        return self._window.read(close=close)

    def _reply(self) -> Reply:
        reply = self._final or self._ask(close=False)
        if not reply["observed"]:
            raise NotObservedError(f"some GPU work was not observed: {explain(reply)}")
        return reply

    def as_dict(self, *, all: bool = False) -> dict[str, int]:
        """Launches, kernels, copies, memsets and syncs, or else all counts, from one moment."""
        counts = self._reply()["counts"]
        return {name: counts[name] for name in (counts if all else FIRST_FIVE)}

    def __getattr__(self, name: str) -> int:
        """Any count of the CLI's: those above, and others such as stalls or bytes_to_device."""
        if name not in COUNTS:
            raise AttributeError(f"'Count' object has no attribute {name!r}", name=name, obj=self)
        return self.as_dict(all=True)[name]

    def __setattr__(self, name: str, value: object) -> None:
        if name in COUNTS:
            raise AttributeError(f"the count {name!r} is read-only")
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *COUNTS})

    @property
    def lower_bound(self) -> bool:
        """Whether a graph held nodes whose runs the host cannot count, such as conditional ones."""
        return bool(self._reply()["lower_bound"])

    def __repr__(self) -> str:
        try:
            counts = ", ".join(f"{name}={value}" for name, value in self.as_dict().items())
        except Error as error:
            return f"<Count: {error}>"
        return f"Count({counts})"


def count() -> Count:
    """Counts the GPU work that all threads of this process submit during a `with` block.

    Raises NotRunningError outside `gpuflight run`, and NotObservedError in place of counts that
    may have missed some work.
    """
    return Count()
