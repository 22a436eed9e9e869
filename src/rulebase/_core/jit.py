"""The JIT policy: how kernels are compiled and cached.

Kernels allocate nothing. Python owns every array, and a kernel that runs out of room or of its work budget
returns, to be called again. That lets Numba drop reference counting, which would dominate the inner loops.
Kernels avoid `:=`, which Numba fails to type inside a loop.

This module alone uses Numba's private names, which is why Numba's version is capped. `test_jit.py` tests each use.
All of it is set on rulebase's own functions and types, so the user's own Numba code is compiled as ever.
"""

import gc
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import caching, codegen, compiler, serialize
from numba.core.runtime import rtsys
from numba.experimental import structref

from rulebase._core import kernel_cache
from rulebase._core.messages import notices

_Function = TypeVar("_Function", bound=Callable[..., Any])

# What a resumable kernel returns.
DONE, PAUSED, FULL = 0, 1, 2
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@cache
def _announce_compiling() -> None:
    """Says once why a first run is slow."""
    if kernel_cache.writable_folder():
        notices.warning("Compiling the engine for this machine. Later runs reuse it.")
    else:
        notices.warning(
            "Compiling the engine for this machine. No cache folder can be written, so every run will do this. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        )


class _Cache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _file(self, signature: Any, context: Any) -> str:
        machine = context.codegen().magic_tuple(), numba.__version__, bool(numba.config.BOUNDSCHECK)
        return kernel_cache.file_name(self._function.__module__, self._function.__name__, str(signature), machine)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike Numba, this does not fill the compiler's registries, which would take a third of a short run."""
        stored: Any = kernel_cache.load(self._file(signature, context))
        if stored is None:
            _announce_compiling()
            return None
        (name, kind, (machine_code, bitcode)), descriptor, *rest = stored
        if b"NRT_" in machine_code:
            rtsys.initialize(context)
        # Only a kernel that is compiled around this one needs its bitcode. Numba would parse it to learn these names.
        context.codegen()._engine._defined_symbols |= {descriptor.llvm_func_name, descriptor.llvm_cpython_wrapper_name}
        without_bitcode = name, kind, (machine_code, llvm.parse_assembly("").as_bitcode())
        loaded = compiler.CompileResult._rebuild(context, without_bitcode, descriptor, *rest)
        loaded.library._get_module_for_linking = partial(llvm.parse_bitcode, bitcode)
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:
            kernel_cache.save(self._file(signature, compiled.target_context), serialize.dumps(compiled._reduce()))


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Skips the passes over each function, since those over the whole kernel repeat them."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """One round of passes where Numba makes two. Most loops are short, and unrolling only makes them slower."""
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization, options.loop_unrolling, options.loop_interleaving = True, False, False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _StepLibrary(_Library):
    """A step's code only goes into its callers, so it is neither optimised nor made into machine code alone."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        kind = _StepLibrary if self.state.flags.no_cpython_wrapper else _Library
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        # Compiling makes millions of objects, and the collector would take an eighth of the time to look them over.
        thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*thresholds)


def _compiled(function: _Function, **options: bool) -> Any:
    njit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=_Compiler, **options)
    dispatcher = njit(function)
    if not numba.config.DISABLE_JIT:
        # Numba would compile a step again for each constant that it is called with.
        template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return dispatcher


def _cached(function: _Function, **options: bool) -> _Function:
    dispatcher = _compiled(function, **options)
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


@structref.register
class _BoxType(numba.types.StructRef):  # type: ignore[misc]
    pass


class Box(structref.StructRefProxy):  # type: ignore[misc]
    """Holds a tuple of arrays as `state`, so that a call need not unpack each array again."""


structref.define_proxy(Box, _BoxType, ["state"])


@boxed_kernel
def boxed(state: Any) -> Any:
    return Box(state)
