"""A list of rules, as positions in two tables of itemsets. Bases, findings, shifts and changes all use it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Flags, Indices, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import recode, subtract, take

# Long lists are made, filtered and labelled this many rules at a time.
PIECE = 1 << 18


@dataclass(frozen=True, eq=False)
class Rules:
    """Rule i leads from `lefts[left[i]]` to the rest of `wholes[whole[i]]`.

    `rules[name]` is a further column, such as `right_count` where that is known. The last axis of a column or a count
    runs over the rules. Where two sets of transactions are compared, the counts are [before or after, rule].
    """

    lefts: Ragged
    wholes: Ragged
    left: Indices
    whole: Indices
    left_count: Ints
    both_count: Ints
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, lefts: Ragged, wholes: Ragged, left_count: Ints, both_count: Ints, **columns: NDArray[Any]) -> "Rules":
        """Rules that each have their own two itemsets."""
        each = np.arange(lefts.n)
        return cls(lefts, wholes, each, each, left_count, both_count, columns)

    @classmethod
    def empty(cls, *columns: str) -> "Rules":
        """With these further columns of floats."""
        sets, counts = ragged([]), np.zeros(0, np.int64)
        return cls.of(sets, sets, counts, counts, **dict.fromkeys(columns, np.zeros(0)))

    @property
    def n(self) -> int:
        return len(self.left)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def with_columns(self, **columns: NDArray[Any]) -> "Rules":
        return replace(self, columns={**self.columns, **columns})

    def at(self, chosen: Indices | Flags | slice) -> "Rules":
        part: Callable[[NDArray[Any]], NDArray[Any]]
        if isinstance(chosen, slice):
            part = itemgetter((..., chosen))
        else:
            part = methodcaller("take", chosen.nonzero()[0] if chosen.dtype.kind == "b" else chosen, -1)
        left, whole, left_count, both_count = map(part, (self.left, self.whole, self.left_count, self.both_count))
        columns = {name: part(column) for name, column in self.columns.items()}
        return Rules(self.lefts, self.wholes, left, whole, left_count, both_count, columns)

    def sizes(self) -> Ints:
        """The number of items in each rule."""
        return self.wholes.lengths_at(self.whole)

    def itemsets(self) -> Ragged:
        return take(self.wholes, self.whole)

    def antecedents(self) -> Ragged:
        return take(self.lefts, self.left)

    def consequents(self) -> Ragged:
        return subtract(self.wholes, self.whole, self.lefts, self.left)

    def recoded(self, new_code: Indices) -> "Rules":
        return replace(self, lefts=recode(self.lefts, new_code), wholes=recode(self.wholes, new_code))

    def detached(self, *names: str) -> "Rules":
        """The same rules with itemsets of their own and only these further columns, so that the rest can be freed."""
        columns = {name: self[name] for name in names}
        return Rules.of(self.antecedents(), self.itemsets(), self.left_count, self.both_count, **columns)


def joined(pieces: Sequence[Rules]) -> Rules:
    """One list after another, with the further columns that all have."""
    if len(pieces) == 1:
        return pieces[0]

    def column(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(piece, name) for piece in pieces], axis=-1)

    first, counts = pieces[0], (column("left_count"), column("both_count"))
    shared = [name for name in first.columns if all(name in piece.columns for piece in pieces)]
    columns = {name: np.concatenate([piece[name] for piece in pieces], axis=-1) for name in shared}
    if all(piece.lefts is first.lefts and piece.wholes is first.wholes for piece in pieces):
        return Rules(first.lefts, first.wholes, column("left"), column("whole"), *counts, columns)
    lefts, wholes = (concatenate(list(map(sets, pieces))) for sets in (Rules.antecedents, Rules.itemsets))
    return Rules.of(lefts, wholes, *counts, **columns)
