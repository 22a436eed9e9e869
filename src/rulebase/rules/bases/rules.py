"""Rules as pairs of positions, and the conditions that a basis applies before it builds any."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Flags, Indices, Ints, Ragged, offsets_of, spans
from rulebase._core.itemsets import count_marked, subtract, take
from rulebase._engine.lattice.lattice import Lattice
from rulebase.data.thresholds import reaches
from rulebase.state.snapshot import Bottom

PIECE = 1 << 18
ANY_LENGTH = 2**31 - 1


class Rules(NamedTuple):
    """Rule i leads from `lefts[left[i]]` to the rest of `wholes[whole[i]]`."""

    lefts: Ragged
    wholes: Ragged
    left: Indices
    whole: Indices
    left_count: Ints
    both_count: Ints

    def at(self, chosen: Indices | Flags | slice) -> "Rules":
        return Rules(self.lefts, self.wholes, *(column[chosen] for column in self[2:]))

    @property
    def n(self) -> int:
        return len(self.left)

    def sizes(self) -> Ints:
        """The number of items in each rule."""
        return self.wholes.lengths_at(self.whole)

    def antecedents(self) -> Ragged:
        return take(self.lefts, self.left)

    def consequents(self) -> Ragged:
        return subtract(self.wholes, self.whole, self.lefts, self.left)


def joined(pieces: list[Rules]) -> Rules:
    """Pieces of one listing, which share their itemsets."""
    if len(pieces) == 1:
        return pieces[0]
    return Rules(
        pieces[0].lefts,
        pieces[0].wholes,
        *map(np.concatenate, zip(*(piece[2:] for piece in pieces), strict=True)),
    )


class Side(NamedTuple):
    """Conditions on an antecedent, a consequent, or both together."""

    required: tuple[int, ...] = ()
    barred: tuple[int, ...] = ()
    min_length: int = 0
    max_length: int = ANY_LENGTH


ANY_SIDE = Side()


@dataclass(frozen=True)
class Conditions:
    n_items: int
    limit: int
    min_confidence: Fraction = Fraction(0)
    antecedent: Side = ANY_SIDE
    consequent: Side = ANY_SIDE
    either: Side = ANY_SIDE
    # The parts of a basis ask about the same itemsets.
    _answered: list[tuple[Ragged, Flags]] = field(default_factory=list, init=False)

    @property
    def max_length(self) -> int:
        return min(self.antecedent.max_length + self.consequent.max_length, self.either.max_length)

    def marks(self, items: tuple[int, ...]) -> Flags:
        marked = np.zeros(self.n_items, np.bool_)
        marked[list(items)] = True
        return marked

    def _meet(self, side: Side, sets: Ragged) -> Flags:
        met = np.ones(sets.n, np.bool_)
        if side.min_length or side.max_length < ANY_LENGTH:
            met = (side.min_length <= (lengths := sets.lengths)) & (lengths <= side.max_length)
        if side.required:
            met &= count_marked(sets, self.marks(side.required)) == len(side.required)
        if side.barred:
            met &= count_marked(sets, self.marks(side.barred)) == 0
        return met

    def possible_wholes(self, sets: Ragged) -> Flags:
        """The itemsets that a wanted rule can be made of."""
        if self._answered and self._answered[0][0] is sets:
            return self._answered[0][1]
        required = tuple({*self.antecedent.required, *self.consequent.required, *self.either.required})
        least = max(self.antecedent.min_length + self.consequent.min_length, self.either.min_length)
        possible = self._meet(Side(required, self.either.barred, least, self.max_length), sets)
        self._answered[:] = [(sets, possible)]
        return possible

    def possible_lefts(self, sets: Ragged) -> Flags:
        return self._meet(self.antecedent._replace(barred=self.antecedent.barred + self.consequent.required), sets)

    def confident(self, counts: Indices, left_counts: Indices) -> Flags:
        return reaches(self.min_confidence, counts, left_counts)

    def applied(self, rules: Rules) -> Rules:
        """Those of the rules, whose itemsets are possible, that meet the other conditions."""
        if self.min_confidence:
            rules = rules.at(self.confident(rules.both_count, rules.left_count))
        if self.antecedent != ANY_SIDE or self.consequent.required:
            rules = rules.at(self.possible_lefts(rules.antecedents()))
        if self.consequent._replace(required=()) != ANY_SIDE:
            rules = rules.at(self._meet(self.consequent, rules.consequents()))
        return rules


class Basis(NamedTuple):
    """`rules` yields at least one piece, and only rules of `possible_wholes`.

    A `local` basis needs no more of the lattice than one concept or one cover for each rule, so its change can
    be read from the part that an update touched.
    """

    rules: Callable[[Lattice, Conditions], Iterator[Rules]]
    bottom: Bottom
    local: bool = False
    uses_covers: bool = True


def from_generators(lattice: Lattice, above: Indices, below: Indices) -> Iterator[Rules]:
    """Each generator of a concept `above` to the rest of the matching concept `below`, where there is a rest."""
    ends = offsets_of(lattice.n_generators_of[above])
    for start, stop in pairwise([*ends.searchsorted(range(0, max(ends[-1], 1), PIECE)), len(above)]):
        tops, bottoms, repeats = above[start:stop], below[start:stop], ends[start + 1 : stop + 1] - ends[start:stop]
        left, whole = spans(lattice.first_generator[tops], repeats), bottoms.repeat(repeats)
        left_count = lattice.counts[tops].repeat(repeats)
        rules = Rules(lattice.generators, lattice.intents, left, whole, left_count, lattice.counts[whole])
        if (tops == bottoms).any():
            rules = rules.at(lattice.generators.lengths_at(left) < rules.sizes())
        yield rules


def wanted_covers(lattice: Lattice, conditions: Conditions) -> tuple[Indices, Indices]:
    """The parents and children of the covers that can give wanted rules."""
    children = np.flatnonzero(conditions.possible_wholes(lattice.intents))
    parents = lattice.parents if len(children) == lattice.n else take(lattice.parents, children)
    parent, child = parents.values, np.repeat(children, parents.lengths)
    if not conditions.min_confidence:
        return parent, child
    confident = conditions.confident(lattice.counts[child], lattice.counts[parent])
    return parent[confident], child[confident]
