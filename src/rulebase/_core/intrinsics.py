"""The operations that kernels need and Numba lacks."""

from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils
from numba.core.typing import signature
from numba.extending import intrinsic, lower_builtin, models, register_model

from rulebase._core.arrays import Codes, Ragged


def _popcount(_typing: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def _lowest_bit(_typing: Any, word: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), lower


class _BitsType(numba.types.SimpleIteratorType):  # type: ignore[misc]
    """Its value points to the bits that are still to come."""


@register_model(_BitsType)
class _BitsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.IntType(64).as_pointer())


def _bits_of(_typing: Any, word: Any) -> Any:
    """The positions of a word's set bits, lowest first, for a `for` loop."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return _BitsType("rulebase.bits", numba.int64)(numba.uint64), lower


@lower_builtin("iternext", _BitsType)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_bit(_context: Any, builder: Any, _signature: Any, args: Any, result: Any) -> None:
    rest = builder.load(args[0])
    result.set_valid(cgutils.is_true(builder, rest))
    result.yield_(builder.cttz(rest, cgutils.false_bit))
    builder.store(builder.and_(rest, builder.sub(rest, rest.type(1))), args[0])


def _prefetch(_typing: Any, array: Any, position: Any) -> Any:
    """Start loading a cell that will be read soon, so that several cache misses overlap."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        cell = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading_data = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(cell, cgutils.voidptr_t), *for_reading_data])

    return signature(numba.void, array, numba.intp), lower


def _member(_typing: Any, sets: Any, position: Any) -> Any:
    """`Ragged.at`. Without reference counting a compiled function may not return a slice, but this may."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        offsets, values = (
            context.make_array(kind)(context, builder, builder.extract_value(args[0], i)) for i, kind in enumerate(sets)
        )
        one = context.get_constant(numba.intp, 1)
        start, stop = (builder.load(builder.gep(offsets.data, [at])) for at in (args[1], builder.add(args[1], one)))
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, args[1], builder.sub(offsets.nitems, one))
            cgutils.do_boundscheck(context, builder, stop, builder.add(values.nitems, one))
        result, step = context.make_array(sets[1])(context, builder), values.itemsize
        data, size = builder.gep(values.data, [start]), builder.sub(stop, start)
        context.populate_array(result, data=data, shape=[size], strides=[step], itemsize=step, meminfo=None)
        return result._getvalue()

    return (signature(sets[1], sets, numba.intp), lower) if all(kind.layout == "C" for kind in sets) else None


popcount: Callable[[Any], int] = intrinsic(_popcount)
lowest_bit: Callable[[Any], int] = intrinsic(_lowest_bit)
bits_of: Callable[[Any], Iterator[int]] = intrinsic(_bits_of)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
member: Callable[[Ragged, Any], Codes] = intrinsic(_member)
# A step is compiled again for each integer type that it is called with, so callers cast to this one.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]
