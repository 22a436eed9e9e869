"""The concepts below a concept, as far as a least count allows."""

from collections.abc import Iterator

import numpy as np

from rulebase._core.arrays import Codes, Ints, Ragged
from rulebase._core.intrinsics import member
from rulebase._core.jit import kernel
from rulebase._core.sorting import transposed
from rulebase._engine.lattice.lattice import Lattice


@kernel
def _descend(children: Ragged, counts: Ints, tops: Ints, least: Ints, seen: Ints, below: Ragged) -> int:
    """Breadth first from each of `tops`, while there is room for a whole lattice. Returns how many are done."""
    end = 0
    for i in range(len(tops)):
        if end + len(counts) > len(below.values):
            return i
        at, below.values[end] = end, tops[i]
        end += 1
        while at < end:
            for child in member(children, below.values[at]):
                if counts[child] < least[i]:
                    break
                if seen[child] != tops[i] and child != tops[i]:
                    seen[child], below.values[end] = tops[i], child
                    end += 1
            at += 1
        below.offsets[i + 1] = end
    return len(tops)


def concepts_below(lattice: Lattice, tops: Ints, least: Ints) -> Iterator[tuple[Ints, Codes]]:
    """In pieces, each of `tops` paired with itself and each concept below it whose count reaches its `least`."""
    children, seen = transposed(lattice.parents, lattice.n), np.full(lattice.n, -1)
    while len(tops):
        below = Ragged(np.zeros(len(tops) + 1, np.int64), np.empty(lattice.n + (1 << 19), np.int32))
        below = below.between(0, _descend(children, lattice.counts, tops, least, seen, below))
        yield tops[below.owners()], below.values
        tops, least = tops[below.n :], least[below.n :]
