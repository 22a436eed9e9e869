"""Array types, and ragged arrays of item codes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Records = NDArray[np.void]
Indices = NDArray[np.signedinteger[Any]]

_Scalar = TypeVar("_Scalar", bound=np.generic)
_Columns = TypeVar("_Columns", bound=tuple[Any, ...])


class Ragged(NamedTuple):
    """Lists of codes, end to end: list i is `values[offsets[i]:offsets[i + 1]]`.

    An itemset is such a list in rising order.
    """

    offsets: Ints
    values: Codes

    @property
    def n(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def lengths_at(self, positions: Indices) -> Ints:
        return self.offsets[1:][positions] - self.offsets[positions]

    def at(self, position: int) -> Codes:
        return self.values[self.offsets[position] : self.offsets[position + 1]]

    def between(self, start: int, stop: int) -> "Ragged":
        """The lists from `start` up to `stop`, sharing this array's values."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(offsets - offsets[0] if start else offsets, self.values[offsets[0] : offsets[-1]])

    def owners(self) -> Codes:
        """For each value, the position of its list."""
        return np.arange(self.n, dtype=np.int32).repeat(self.lengths)


def offsets_of(lengths: NDArray[Any]) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def ragged(lists: Iterable[Sequence[int]]) -> Ragged:
    lists = list(lists)
    values = np.array([code for each in lists for code in each], np.int32)
    return Ragged(offsets_of(np.array([len(each) for each in lists], np.int64)), values)


def concatenate(parts: Sequence[Ragged]) -> Ragged:
    if len(parts) == 1:
        return parts[0]
    offsets, at = np.zeros(sum(part.n for part in parts) + 1, np.int64), 0
    for part in parts:
        np.add(part.offsets[1:], offsets[at], out=offsets[at + 1 : at + part.n + 1])
        at += part.n
    return Ragged(offsets, np.concatenate([part.values for part in parts]))


def joined(pieces: Sequence[_Columns]) -> _Columns:
    """Named tuples of arrays, ragged or not, as one: each field is concatenated."""
    fields = zip(*pieces, strict=True)
    return type(pieces[0])(
        *(concatenate(each) if isinstance(each[0], Ragged) else np.concatenate(each) for each in fields)
    )


def compacted(numbers: Indices, bound: int) -> tuple[Ints, Codes]:
    """The numbers below `bound` that occur, and each given one's position among them: `np.unique` without the sort."""
    occurs = np.zeros(bound, np.bool_)
    occurs[numbers] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[numbers]


def spans(starts: Indices, lengths: Indices) -> Ints:
    """The ranges `start, start + 1, ...` of the given lengths, end to end."""
    offsets = offsets_of(lengths)
    return np.asarray((starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1]))


def with_capacity(array: NDArray[_Scalar], capacity: int) -> NDArray[_Scalar]:
    """`array` itself if it is long enough, else a copy that goes on in zeros."""
    if len(array) >= capacity:
        return array
    # The system hands out zeroed pages when they are first touched, so spare room costs no memory.
    grown = np.zeros((capacity, *array.shape[1:]), array.dtype)
    cell = np.dtype((np.void, array.itemsize))  # NumPy would copy records field by field, at a third of the speed.
    grown.view(cell)[: len(array)] = array.view(cell)
    return grown
