"""Saying each thing once.

One new habit moves many counts: of its items, of their pairs, and of whatever else goes with them. A shift repeats
another if it is gone from the transactions that do not hold the other's items.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Flags, Indices, Ints, Ragged
from rulebase._core.itemsets import recode, take
from rulebase._core.sorting import dictionary_ranks, group_by
from rulebase._core.table import distinct_sets
from rulebase._core.unions import unite
from rulebase.analysis.shifts.search import Shifts
from rulebase.analysis.shifts.sides import Sides
from rulebase.stats.differences import log_p_of_shares

# A shift is gone where it is no longer significant, and its share moves by less than this part of what it did.
_MOST_LEFT = 0.5


class Told(NamedTuple):
    """Shifts, and for each the further items of the shifts that repeated it."""

    shifts: Shifts
    also: Ragged

    @classmethod
    def of(cls, shifts: Shifts) -> "Told":
        return cls(shifts, Ragged(np.zeros(shifts.n + 1, np.int64), np.zeros(0, np.int32)))

    def involved(self) -> Ragged:
        return unite(self.shifts.wholes(), self.also)


def best_first(shifts: Shifts) -> Shifts:
    """Two mirror images tie, and then the rise comes first."""
    return shifts.at(np.lexsort((dictionary_ranks(shifts.wholes()), ~shifts.rises, shifts.log_p.round(6))))


class Repeats:
    """Shifts are only tried on those that share a subject with them: an item, or a column of a table."""

    def __init__(self, sides: Sides, subjects: Ints, alpha: float) -> None:
        self._sides, self._subjects, self._alpha = sides, subjects, alpha

    def links(self, links: Shifts) -> Told:
        """Between the same columns of a table, one value's gain is another's loss, so the best rise tells it all."""
        links = best_first(links)
        rises_first = np.argsort(~links.rises, kind="stable")
        _, topics = distinct_sets(recode(take(links.wholes(), rises_first), self._subjects))
        told = Told.of(links.at(np.sort(rises_first[np.unique(topics, return_index=True)[1]])))
        told = self._among_themselves(told)
        if self._sides.is_table:  # Every row has a value in every column, so a list of further ones would tell nothing.
            return Told.of(told.shifts)
        # Two parts of one habit may share no item until they have taken in their repeats.
        return self._among_themselves(told)

    def items(self, items: Shifts, links: Told) -> Told:
        """An item repeats a better value of its column, or a link that holds it.

        Each row of a table lies in very many links, so there it must be a surer one.
        """
        items = self._among_themselves(Told.of(best_first(items))).shifts
        involved = links.involved()
        position = np.full(len(self._subjects), -1)
        position[items.consequent] = np.arange(items.n)
        item, link = position[involved.values], involved.owners()
        item, link = item[item >= 0], link[item >= 0]
        if self._sides.is_table:
            is_surer = links.shifts.log_p[link] <= items.log_p[item]
            item, link = item[is_surer], link[is_surer]
        stays = np.ones(items.n, np.bool_)
        stays[item[self._are_gone(items.at(item), links.shifts.at(link))]] = False
        return Told.of(items.at(stays))

    def _among_themselves(self, told: Told) -> Told:
        """In each round, a shift that is the best left for all its subjects stays, and is tried on the rest."""
        shifts, involved, waiting = told.shifts, told.involved(), np.ones(told.shifts.n, np.bool_)
        owners, subjects = involved.owners(), self._subjects[involved.values]
        repeated = np.arange(shifts.n)
        while len(owners):
            best = np.full(len(self._subjects), shifts.n)
            np.minimum.at(best, subjects, owners)
            stays = waiting.copy()
            stays[owners[best[subjects] < owners]] = False
            tried = stays[best[subjects]] & ~stays[owners]
            worse, better = owners[tried], best[subjects][tried]
            gone = self._are_gone(shifts.at(worse), shifts.at(better))
            repeated[worse[gone]] = shifts.n
            np.minimum.at(repeated, worse[gone], better[gone])
            waiting &= ~stays & (repeated == np.arange(shifts.n))
            owners, subjects = owners[waiting[owners]], subjects[waiting[owners]]
        kept = np.flatnonzero(repeated == np.arange(shifts.n))
        return Told(shifts.at(kept), take(self._further_items(told, repeated), kept))

    def _are_gone(self, shifts: Shifts, others: Shifts) -> Flags:
        """Whether each shift is gone from the transactions without its other."""
        sample, wholes = self._sides.sample, shifts.wholes()
        counts, others_counts = shifts.counts, others.counts
        if sample is not self._sides:
            counts, others_counts = sample.count(wholes), sample.count(others.wholes())
        outside = counts - sample.count(unite(wholes, others.wholes()))
        among = sample.totals[:, None] - others_counts
        moved, left = np.diff(counts / sample.totals[:, None], axis=0)[0], np.diff(outside / among.clip(1), axis=0)[0]
        is_small = (left * moved < _MOST_LEFT * moved**2) | (among == 0).any(axis=0)
        return np.asarray(
            is_small & (log_p_of_shares(outside, among, shifts.rises) + shifts.log_tests > np.log(self._alpha))
        )

    def _further_items(self, told: Told, repeated: Indices) -> Ragged:
        """For each shift, the items on other subjects in its repeats that move the same way."""
        shifts, involved, n_items = told.shifts, told.involved(), len(self._subjects)
        owners, wholes = involved.owners(), shifts.wholes()
        tellers = repeated[owners]
        own_subjects = wholes.owners().astype(np.int64) * n_items + self._subjects[wholes.values]
        is_new = ~np.isin(tellers * n_items + self._subjects[involved.values], own_subjects)
        further = is_new & (shifts.rises[owners] == shifts.rises[tellers])
        offsets, order = group_by(tellers[further].astype(np.int32), shifts.n)
        return recode(Ragged(offsets, involved.values[further][order]), np.arange(n_items))
