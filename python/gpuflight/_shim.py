"""The shim's exports. They are in the process only under `gpuflight run`."""

import ctypes
import json
import os
from collections.abc import Mapping
from typing import Any

Reply = Mapping[str, Any]
_REPLY_CAPACITY = 65536


class Error(RuntimeError):
    """The base of gpuflight's errors."""


class NotRunningError(Error):
    """No `gpuflight run` is observing this process."""


class NotObservedError(Error):
    """Some GPU work may have been missed, so there are no counts to give."""


def find(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    """None outside `gpuflight run`."""
    function = getattr(library, f"gpuflight_{name}", None)
    if function is not None:
        function.restype = result
        function.argtypes = arguments
    return function


_query = find(
    ctypes.CDLL(None), "query", ctypes.c_long, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t
)
# Lets the GPU finish, in no sync, so that the next read holds any fault of the work so far.
find_faults = find(ctypes.CDLL(None), "find_faults", None)


def ask(**request: Any) -> Reply:
    if _query is None:
        raise NotRunningError(
            "this process is not observed by gpuflight; start it with `gpuflight run python ...`"
        )
    reply = ctypes.create_string_buffer(_REPLY_CAPACITY)
    if _query(json.dumps(request).encode(), reply, len(reply)) < 0:
        raise NotRunningError("the `gpuflight run` that observed this process is gone")
    answer: Reply = json.loads(reply.value.decode(errors="replace"))
    if "error" in answer:
        raise Error(f"gpuflight refused a request: {answer['error']}")
    return answer


class Window:
    """A stretch of the run, from now until it is closed, that the CLI counts and judges."""

    def __init__(self, name: str, scope: str = "process") -> None:
        self._name = name[:1000].encode(errors="backslashreplace").decode()
        self._id = ask(op="open", scope=scope)["window"]
        self._opener = os.getpid()

    def read(self, **wishes: Any) -> Reply:
        """The work so far. cli/query/query.c lists what may be wished for."""
        # A fork child that leaves a `with` block must not close its parent's window.
        if not self.is_of_this_process():
            raise Error("this count belongs to the parent process; open a new one after the fork")
        return ask(op="read", window=self._id, name=self._name, **wishes)

    def is_of_this_process(self) -> bool:
        return os.getpid() == self._opener

    def close(self) -> None:
        ask(op="close", window=self._id)

    def __enter__(self) -> "Window":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def is_active() -> bool:
    """Whether a `gpuflight run` is observing this process, and answers."""
    try:
        ask(op="mask")  # any request would do
    except NotRunningError:
        return False
    return True


def explain(reply: Reply) -> str:
    """The reasons of a reply, on one line."""
    return "; ".join(reason["message"] for reason in reply["reasons"])


def breakdown(reply: Reply) -> str:
    """The report of a reply, less its first paragraph, which is what explain() gives."""
    return str(reply["text"].partition("\n\n")[2])
