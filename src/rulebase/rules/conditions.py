"""The conditions on items, lengths and confidence, which a basis or a search applies before it builds rules."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Indices, Ragged
from rulebase._core.itemsets import count_marked, recode, singletons, unite
from rulebase.data.thresholds import reaches
from rulebase.rules.rules import Rules

ANY_LENGTH = 2**31 - 1


class SetConditions(NamedTuple):
    """Conditions on an antecedent, a consequent, or both together."""

    required: tuple[int, ...] = ()
    barred: tuple[int, ...] = ()
    min_length: int = 0
    max_length: int = ANY_LENGTH
    choices: tuple[tuple[int, ...], ...] = ()  # at least one item of each


ANY_SET = SetConditions()


@dataclass(frozen=True, eq=False)
class Conditions:
    """With `group_of`, no item on the right may share its group with one on the left.

    A basis may skip rules below `least_interest()`, which rises as a ranking fills.
    """

    n_items: int
    limit: int
    min_confidence: Fraction = Fraction(0)
    antecedent: SetConditions = ANY_SET
    consequent: SetConditions = ANY_SET
    either: SetConditions = ANY_SET
    group_of: Codes | None = None
    least_interest: Callable[[], float] = lambda: 0.0

    @property
    def max_length(self) -> int:
        return min(self.antecedent.max_length + self.consequent.max_length, self.either.max_length)

    @property
    def require_items(self) -> bool:
        """Whether the rules must be about certain items."""
        return any(side.required or side.choices for side in (self.antecedent, self.consequent, self.either))

    def marks(self, items: tuple[int, ...]) -> Flags:
        marked = np.zeros(self.n_items, np.bool_)
        marked[list(items)] = True
        return marked

    def _meet(self, side: SetConditions, sets: Ragged) -> Flags:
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
        sides = self.antecedent, self.consequent, self.either
        required = tuple({item for side in sides for item in side.required})
        choices = tuple(choice for side in sides for choice in side.choices)
        least = max(self.antecedent.min_length + self.consequent.min_length, self.either.min_length)
        return self._meet(SetConditions(required, self.either.barred, least, self.max_length, choices), sets)

    def possible_lefts(self, sets: Ragged) -> Flags:
        return self._meet(self.antecedent._replace(barred=self.antecedent.barred + self.consequent.required), sets)

    def possible_on_left(self) -> Flags:
        """The items that an antecedent may hold."""
        return ~self.marks(self.either.barred + self.antecedent.barred + self.consequent.required)

    def possible_alone_on_right(self) -> Flags:
        """The items that may be a consequent by themselves."""
        singles = singletons(np.arange(self.n_items))
        return self._meet(self.consequent, singles) & ~self.marks(self.either.barred + self.antecedent.required)

    def confident(self, counts: Indices, left_counts: Indices) -> Flags:
        return reaches(self.min_confidence, counts, left_counts)

    def applied(self, rules: Rules) -> Rules:
        """Those of the rules, whose itemsets are possible, that meet the other conditions."""
        if self.min_confidence:
            rules = rules.at(self.confident(rules.both_count, rules.left_count))
        if self.antecedent != ANY_SET or self.consequent.required:
            rules = rules.at(self.possible_lefts(rules.antecedents()))
        if self.consequent._replace(required=()) != ANY_SET:
            rules = rules.at(self._meet(self.consequent, rules.consequents()))
        if self.group_of is not None:
            left, right = (recode(side, self.group_of) for side in (rules.antecedents(), rules.consequents()))
            rules = rules.at(unite(left, right).lengths == left.lengths + right.lengths)
        return rules

    def filtered(self, rules: Rules) -> Rules:
        """Those of any rules that meet all the conditions."""
        return self.applied(rules.at(self.possible_wholes(rules.wholes)[rules.whole]))
