"""The JIT policy: how kernels are compiled and cached.

Kernels allocate nothing. Python owns every array, and a kernel that runs out of room or of its work budget
returns, to be called again. That lets Numba drop reference counting, which would dominate the inner loops.
Kernels avoid `:=`, which Numba fails to type inside a loop.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.experimental import structref

from rulebase._core.errors import notices

_Function = TypeVar("_Function", bound=Callable[..., Any])

# What a resumable kernel returns.
DONE, PAUSED, FULL = 0, 1, 2


def _sources_digest() -> str:
    digest = hashlib.sha256()
    root = Path(__file__).parents[1]
    for source in sorted([*root.glob("_core/*.py"), *root.glob("_engine/**/*.py"), root / "stats/fisher.py"]):
        digest.update(source.read_bytes())
    return digest.hexdigest()


_SOURCES = _sources_digest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache misses a changed callee in another file, and ignores bounds checking."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        checked = "-checked" if numba.config.BOUNDSCHECK else ""
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, self._impl.filename_base + checked, _SOURCES)


def _compiled(function: _Function, **options: bool) -> Any:
    return numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def _cached(function: _Function, **options: bool) -> _Function:
    dispatcher = _compiled(function, **options)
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


@structref.register
class _BoxType(numba.types.StructRef):  # type: ignore[misc]
    pass


class Box(structref.StructRefProxy):  # type: ignore[misc]
    """Holds a tuple of arrays as `state`, so that a call need not unpack each array again."""


structref.define_proxy(Box, _BoxType, ["state"])


@boxed_kernel
def boxed(state: Any) -> Any:
    return Box(state)
