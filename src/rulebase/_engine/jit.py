"""The JIT policy: how kernels are compiled and cached.

Kernels allocate nothing. Python owns every array, and a kernel that runs out of room or of its work budget
returns, to be called again. That lets Numba drop reference counting, which would dominate the inner loops.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.extending import intrinsic

from rulebase.errors import notices

_Function = TypeVar("_Function", bound=Callable[..., Any])

# What a resumable kernel returns.
DONE, PAUSED, FULL = 0, 1, 2


def _sources_digest() -> str:
    digest = hashlib.sha256()
    engine = Path(__file__).parent
    for source in [*sorted(engine.glob("*.py")), engine.parent / "arrays.py"]:
        digest.update(source.read_bytes())
    return digest.hexdigest()


_SOURCES = _sources_digest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache misses a changed callee in another file, and ignores bounds checking."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        checked = "-checked" if os.environ.get("NUMBA_BOUNDSCHECK") == "1" else ""
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, self._impl.filename_base + checked, _SOURCES)


def _compiled(function: _Function, **options: bool | str) -> Any:
    return numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def _cached(function: _Function, **options: bool | str) -> _Function:
    dispatcher = _compiled(function, **options)
    if not numba.config.DISABLE_JIT:
        # With no writable cache folder Numba raises this, and the kernel runs uncached.
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls."""
    return _cached(function, _nrt=False)


def boxed_kernel(function: _Function) -> _Function:
    """Compile a function that Python calls with a structref, which needs reference counting."""
    return _cached(function, _nrt=True)


def step(function: _Function) -> _Function:
    """Compile a function that only kernels call."""
    return cast(_Function, _compiled(function, _nrt=False, no_cpython_wrapper=True))


def inline(function: _Function) -> _Function:
    """Compile a step of an inner loop, where passing arrays would cost more than the work."""
    return cast(_Function, _compiled(function, _nrt=False, no_cpython_wrapper=True, forceinline=True))


def view(function: _Function) -> _Function:
    """Compile a step that returns a slice. Without reference counting, Numba must paste it into its caller."""
    return cast(_Function, _compiled(function, _nrt=False, inline="always"))


def _popcount(_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _target, builder, _signature, args: builder.ctpop(args[0])


def _lowest_bit(_context: Any, word: Any) -> Any:
    def lower(target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), lower


popcount: Callable[[Any], int] = intrinsic(_popcount)
lowest_bit: Callable[[Any], int] = intrinsic(_lowest_bit)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("rulebase."):
            self.said = True
            notices.warning("Compiling the engine for this machine. Later runs reuse it and start at once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
