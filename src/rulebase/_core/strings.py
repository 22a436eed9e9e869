"""Python's own lists of strings, read by kernels. That takes a third of the time of the quickest way in Python.

The kernels get objects by their address. They hold the interpreter's lock, and call only its stable C interface.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.types import ExternalFunction, intc, intp, void

from rulebase._core.arrays import Ints, Ragged
from rulebase._core.jit import kernel
from rulebase._core.tokens import Bytes, number_tokens

_lock = ExternalFunction("PyGILState_Ensure", intc())
_unlock = ExternalFunction("PyGILState_Release", void(intc))
_clear_error = ExternalFunction("PyErr_Clear", void())
# On an object of another type, or past the end, these give 0, or -1 for a size.
_list_size = ExternalFunction("PyList_Size", intp(intp))
_list_item = ExternalFunction("PyList_GetItem", intp(intp, intp))
_utf8_of = ExternalFunction("PyUnicode_AsUTF8AndSize", intp(intp, intp))
_copy_bytes = ExternalFunction("memmove", intp(intp, intp, intp))

# A first guess at the room that a string needs.
_USUAL_BYTES = 32


class Numbered(NamedTuple):
    lists: Ragged  # a number for each string
    texts: Ragged  # the bytes of each number, which may repeat


@kernel
def _measure(lists: int, offsets: Ints) -> bool:
    """False if one of them is no list."""
    state, size = _lock(), 0
    for i in range(len(offsets) - 1):
        strings = _list_item(lists, i)
        size = _list_size(strings) if strings else -1
        if size < 0:
            _clear_error()
            break
        offsets[i + 1] = offsets[i] + size
    _unlock(state)
    return size >= 0


@kernel
def _write(lists: int, start: int, stop: int, size: Ints, text: Bytes) -> int:
    """Write each string and its final zero, as far as there is room. Returns the room needed, or -1 for no string."""
    state, end, source = _lock(), 0, 1
    for i in range(start, stop):
        strings = _list_item(lists, i)
        for j in range(_list_size(strings) if strings else 0):
            source = _utf8_of(_list_item(strings, j), np.intp(size.ctypes.data))
            if not source:
                break
            if end + size[0] < len(text):
                _copy_bytes(np.intp(text.ctypes.data) + end, source, size[0] + 1)
            end += size[0] + 1
        if not source:
            break
    _clear_error()
    _unlock(state)
    return end if source else -1


def number_strings(lists: list[Any]) -> Numbered | None:
    """None unless these are lists that hold only valid strings without a zero."""
    offsets = np.zeros(len(lists) + 1, np.int64)

    def text_of(start: int, stop: int) -> bytes:
        needed, text = _USUAL_BYTES * (offsets[stop] - offsets[start]), np.empty(0, np.uint8)
        while needed > len(text):
            text = np.empty(needed, np.uint8)
            needed = _write(id(lists), start, stop, np.zeros(1, np.int64), text)
        return text[: max(needed, 0)].tobytes()

    numbered = _measure(id(lists), offsets) and number_tokens(text_of, offsets)
    return Numbered(Ragged(offsets, numbered[0]), numbered[1]) if numbered else None
