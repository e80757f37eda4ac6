"""How numba compiles this package, and keeps what it has compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit, typeof

# Nothing here allocates, so numba's reference counting (_nrt) would be pure cost.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))

stage = njit(no_cpython_wrapper=True, **_OPTIONS)  # called only by compiled code
inlined = njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)  # the same, and its vectors stay in registers


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep it on disk if there is a folder that can be written.

    Numba looks for changes only in the function's own file. It names its cache after the function, so the name
    carries a digest of the whole package, and an edit or an upgrade never meets stale code.
    """
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:12]
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # there is no such folder, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def bound(compiled: Any, *arguments: Any) -> Callable[[], Any]:
    """A call of an entry point that is ready to repeat. Numba would spend 0.2 ms on the arguments' types each time."""
    return partial(compiled.compile(tuple(map(typeof, arguments))), *arguments)
