"""The shim's markers. Outside `gpuflight run` they do nothing."""

import ctypes
from collections.abc import Callable
from typing import Any

# The key that closes the visit which this thread opened last.
NEWEST_OF_THREAD = 0

# A marker is over too soon to be worth handing the GIL to another thread.
_process = ctypes.PyDLL(None)


def _find(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_process, f"gpuflight_marker_{name}", None)
    if function is not None:
        function.restype = result
        function.argtypes = arguments
    return function


# The shim of gpuflight 0.1 has no keys: there, an end closes the newest visit of its thread.
_begin = _find("begin", ctypes.c_uint64, ctypes.c_char_p) or (lambda _name: NEWEST_OF_THREAD)
_end = _find("end", None) or (lambda: None)

open_visit: Callable[[bytes], int] = _find("open", ctypes.c_uint64, ctypes.c_char_p) or _begin
close_visit: Callable[[int], None] = _find("close", None, ctypes.c_uint64) or (lambda _key: _end())
doubt_pairing: Callable[[bytes], None] = _find("doubt", None, ctypes.c_char_p) or (lambda _: None)
