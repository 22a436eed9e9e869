"""Choosing among rules: the best k, the best rule of each itemset, and those that are no near repeats."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Floats, Ints
from rulebase.rules.rules import Rules, joined

# Sort keys, the weightiest first. The lowest value is the best, and NaN the worst.
Keys = list[NDArray[Any]]


def could_be_best(badness: NDArray[Any], top: int | None) -> Ints:
    """The positions of the `top` lowest values and of all that tie with them, found without a sort."""
    if top is None or top >= len(badness):
        return np.arange(len(badness))
    return np.flatnonzero(~(badness > np.partition(badness, top - 1)[top - 1]))


def sorted_positions(*keys: NDArray[Any]) -> Ints:
    """The best first, by the first key and then by the next. Equals keep their order."""
    return np.lexsort(keys[::-1])


def by_counts(rules: Rules) -> Keys:
    """The higher count, then the higher confidence."""
    return [-rules.both_count, rules.left_count]


class Ranking:
    """The best `top` of the rules that are offered piece by piece, or all of them. `ties` orders equally good ones.

    Once it is full, `bar` is the badness of its worst rule, and a search may skip all that is worse.
    """

    def __init__(self, top: int | None, ties: Callable[[Rules], Keys] = by_counts, bar: float = math.inf) -> None:
        self.bar, self.n, self._top, self._ties = bar, 0, top, ties
        self._pieces: list[Rules] = []

    def offer(self, rules: Rules, badness: Floats) -> None:
        rules = rules.with_columns(badness=badness)
        self._pieces.append(rules.at(~(badness > self.bar)) if self.bar < math.inf else rules)
        self.n += self._pieces[-1].n
        if self._top is not None and self.n >= self._top:
            held = joined(self._pieces)
            held = held.at(could_be_best(held["badness"], self._top))
            held = self._sorted(held) if held.n > self._top else held
            self._pieces, self.n, self.bar = [held], held.n, float(held["badness"].max())

    def best_first(self) -> Rules:
        """At least one piece must have been offered, be it empty."""
        return self._sorted(joined(self._pieces))

    def _sorted(self, rules: Rules) -> Rules:
        return rules.at(sorted_positions(rules["badness"], *self._ties(rules))[: self._top])


def best_of_each(kinds: NDArray[Any], *keys: NDArray[Any]) -> Ints:
    """The position of the best of each kind, such as the best rule of each itemset. Kinds are numbers from 0 up."""
    order = sorted_positions(kinds, *keys)
    return order[np.diff(kinds[order], prepend=-1) > 0]


def itemsets_of(rules: Rules) -> Iterator[frozenset[int]]:
    """Rules of one itemset share one set, which may be very long."""
    known: dict[int, frozenset[int]] = {}
    for whole in rules.whole.tolist():
        if whole not in known:
            known[whole] = frozenset(rules.wholes.at(whole).tolist())
        yield known[whole]


def unlike_earlier(itemsets: Iterable[Iterable[Hashable]]) -> Iterator[int]:
    """The positions of the itemsets that are no near repeats: not at least half the same as an earlier one of these."""
    kept: list[frozenset[Hashable]] = []
    for position, items in enumerate(map(frozenset, itemsets)):
        if not any(items is other or 2 * len(items & other) >= len(items | other) for other in kept):
            kept.append(items)
            yield position


def without_repeats(itemsets: Iterable[Iterable[Hashable]], n: int, preferred: Iterable[int] = ()) -> list[int]:
    """The positions of n itemsets: the preferred ones, then those unlike earlier ones, and then any."""
    itemsets, again = tee(itemsets)
    choices = chain(preferred, islice(unlike_earlier(itemsets), n), (at for at, _ in enumerate(islice(again, n))))
    return sorted(list(dict.fromkeys(choices))[:n])
