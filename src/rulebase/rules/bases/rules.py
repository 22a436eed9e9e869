"""Rules as pairs of positions, and the conditions that a basis applies before it builds any."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints, Ragged, offsets_of, spans
from rulebase._core.itemsets import count_marked, recode, subtract, take
from rulebase._core.unions import singletons, unite
from rulebase._engine import Lattice
from rulebase.data.thresholds import reaches
from rulebase.state.snapshot import Bottom

PIECE = 1 << 18
ANY_LENGTH = 2**31 - 1


class Rules(NamedTuple):
    """Rule i leads from `lefts[left[i]]` to the rest of `wholes[whole[i]]`.

    The right sides take work to count, so their counts may be missing. Only findings have the last two columns.
    """

    lefts: Ragged
    wholes: Ragged
    left: Indices
    whole: Indices
    left_count: Ints
    both_count: Ints
    right_count: Ints | None = None
    expected: Floats | None = None
    log_chance: Floats | None = None

    def at(self, chosen: Indices | Flags | slice) -> "Rules":
        columns: list[Any] = [None if column is None else column[chosen] for column in self[2:]]
        return Rules(self.lefts, self.wholes, *columns)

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
    columns = zip(*(piece[2:] for piece in pieces), strict=True)
    joint: list[Any] = [None if any(each is None for each in column) else np.concatenate(column) for column in columns]
    return Rules(pieces[0].lefts, pieces[0].wholes, *joint)


class Side(NamedTuple):
    """Conditions on an antecedent, a consequent, or both together."""

    required: tuple[int, ...] = ()
    barred: tuple[int, ...] = ()
    min_length: int = 0
    max_length: int = ANY_LENGTH
    choices: tuple[tuple[int, ...], ...] = ()  # at least one item of each


ANY_SIDE = Side()


@dataclass(frozen=True, eq=False)
class Conditions:
    """With `group_of`, no item on the right may share its group with one on the left.

    A basis may skip rules below `least_interest()`, which rises as a ranking fills.
    """

    n_items: int
    limit: int
    min_confidence: Fraction = Fraction(0)
    antecedent: Side = ANY_SIDE
    consequent: Side = ANY_SIDE
    either: Side = ANY_SIDE
    group_of: Codes | None = None
    least_interest: Callable[[], float] = lambda: 0.0
    # The parts of a basis ask about the same itemsets.
    _answered: list[tuple[Ragged, Flags]] = field(default_factory=list, init=False)

    @property
    def max_length(self) -> int:
        return min(self.antecedent.max_length + self.consequent.max_length, self.either.max_length)

    @property
    def name_a_subject(self) -> bool:
        """Whether the rules must be about certain items."""
        return any(side.required or side.choices for side in (self.antecedent, self.consequent, self.either))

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
        for choice in side.choices:
            met &= count_marked(sets, self.marks(choice)) > 0
        return met

    def possible_wholes(self, sets: Ragged) -> Flags:
        """The itemsets that a wanted rule can be made of."""
        if self._answered and self._answered[0][0] is sets:
            return self._answered[0][1]
        self._answered[:] = [(sets, possible := self.allow_itemsets(sets))]
        return possible

    def allow_itemsets(self, sets: Ragged) -> Flags:
        sides = self.antecedent, self.consequent, self.either
        required = tuple({item for side in sides for item in side.required})
        choices = tuple(choice for side in sides for choice in side.choices)
        least = max(self.antecedent.min_length + self.consequent.min_length, self.either.min_length)
        return self._meet(Side(required, self.either.barred, least, self.max_length, choices), sets)

    def possible_lefts(self, sets: Ragged) -> Flags:
        return self._meet(self.antecedent._replace(barred=self.antecedent.barred + self.consequent.required), sets)

    def possible_on_left(self) -> Flags:
        """The items that an antecedent may hold."""
        return ~self.marks(self.either.barred + self.antecedent.barred + self.consequent.required)

    def possible_alone_on_right(self) -> Flags:
        """The items that may be a consequent by themselves."""
        singles = singletons(np.arange(self.n_items))
        return self._meet(self.consequent, singles) & ~self.marks(self.either.barred + self.antecedent.required)

    def allow_rules(self, antecedents: Ragged, consequents: Ragged) -> Flags:
        """Which rules, from anywhere, meet the conditions on items and lengths."""
        allowed = self._meet(self.antecedent, antecedents) & self._meet(self.consequent, consequents)
        return (
            allowed & self._meet(self.either, unite(antecedents, consequents)) & self._cross(antecedents, consequents)
        )

    def _cross(self, antecedents: Ragged, consequents: Ragged) -> Flags:
        if self.group_of is None:
            return np.ones(antecedents.n, np.bool_)
        left, right = (recode(side, self.group_of) for side in (antecedents, consequents))
        return np.asarray(unite(left, right).lengths == left.lengths + right.lengths)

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
        if self.group_of is not None:
            rules = rules.at(self._cross(rules.antecedents(), rules.consequents()))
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
