"""Folding the shifts that only repeat another into that one.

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
from rulebase.analysis.shifts.samples import TwoSamples
from rulebase.rules.ranking import best_of_each, sorted_positions
from rulebase.rules.rules import Rules
from rulebase.stats.differences import log_p_of_shares

# A shift is gone where it is no longer significant, and its share moves by less than this part of what it did.
_MOST_LEFT = 0.5


class Folded(NamedTuple):
    """Shifts, and for each the further items of the shifts that repeated it."""

    shifts: Rules
    also: Ragged

    @classmethod
    def of(cls, shifts: Rules) -> "Folded":
        return cls(shifts, Ragged(np.zeros(shifts.n + 1, np.int64), np.zeros(0, np.int32)))

    def involved(self) -> Ragged:
        return unite(self.shifts.itemsets(), self.also)


def _surest_first(shifts: Rules) -> Rules:
    """Two mirror images tie, and then the rise comes first."""
    return shifts.at(sorted_positions(shifts["log_p"].round(6), ~shifts["rises"], dictionary_ranks(shifts.itemsets())))


class Repeats:
    """Shifts are only tried on those that share a variable with them: an item, or a column of a table."""

    def __init__(self, samples: TwoSamples, variables: Ints, alpha: float) -> None:
        self._samples, self._variables, self._alpha = samples, variables, alpha

    def links(self, links: Rules) -> Folded:
        """Between the same columns of a table, one value's gain is another's loss, so only the surest rise stays."""
        links = _surest_first(links)
        _, variables = distinct_sets(recode(links.itemsets(), self._variables))
        folded = Folded.of(links.at(np.sort(best_of_each(variables, ~links["rises"]))))
        folded = self._among_themselves(folded)
        if self._samples.is_table:
            # Every row has a value in every column, so a list of further ones would say nothing.
            return Folded.of(folded.shifts)
        # Two parts of one habit may share no item until they have taken in their repeats.
        return self._among_themselves(folded)

    def items(self, items: Rules, links: Folded) -> Folded:
        """An item repeats a better value of its column, or a link that holds it.

        Each row of a table lies in very many links, so there it must be a surer one.
        """
        items = self._among_themselves(Folded.of(_surest_first(items))).shifts
        involved = links.involved()
        position = np.full(len(self._variables), -1)
        position[items["right_item"]] = np.arange(items.n)
        item, link = position[involved.values], involved.owners()
        item, link = item[item >= 0], link[item >= 0]
        if self._samples.is_table:
            is_surer = links.shifts["log_p"][link] <= items["log_p"][item]
            item, link = item[is_surer], link[is_surer]
        stays = np.ones(items.n, np.bool_)
        stays[item[self._are_gone(items.at(item), links.shifts.at(link))]] = False
        return Folded.of(items.at(stays))

    def _among_themselves(self, folded: Folded) -> Folded:
        """In each round, a shift that is the best left for all its variables stays, and is tried on the rest."""
        shifts, involved, waiting = folded.shifts, folded.involved(), np.ones(folded.shifts.n, np.bool_)
        owners, variables = involved.owners(), self._variables[involved.values]
        repeated = np.arange(shifts.n)
        while len(owners):
            best = np.full(len(self._variables), shifts.n)
            np.minimum.at(best, variables, owners)
            stays = waiting.copy()
            stays[owners[best[variables] < owners]] = False
            tried = stays[best[variables]] & ~stays[owners]
            worse, better = owners[tried], best[variables][tried]
            gone = self._are_gone(shifts.at(worse), shifts.at(better))
            repeated[worse[gone]] = shifts.n
            np.minimum.at(repeated, worse[gone], better[gone])
            waiting &= ~stays & (repeated == np.arange(shifts.n))
            owners, variables = owners[waiting[owners]], variables[waiting[owners]]
        kept = np.flatnonzero(repeated == np.arange(shifts.n))
        return Folded(shifts.at(kept), take(self._further_items(folded, repeated), kept))

    def _are_gone(self, shifts: Rules, others: Rules) -> Flags:
        """Whether each shift is gone from the transactions without its other."""
        recent, wholes = self._samples.recent, shifts.itemsets()
        counts, others_counts = shifts.both_count, others.both_count
        if recent is not self._samples:
            counts, others_counts = recent.count(wholes), recent.count(others.itemsets())
        outside = counts - recent.count(unite(wholes, others.itemsets()))
        among = recent.totals[:, None] - others_counts
        moved, left = np.diff(counts / recent.totals[:, None], axis=0)[0], np.diff(outside / among.clip(1), axis=0)[0]
        is_small = (left * moved < _MOST_LEFT * moved**2) | (among == 0).any(axis=0)
        return np.asarray(
            is_small & (log_p_of_shares(outside, among, shifts["rises"]) + shifts["log_tests"] > np.log(self._alpha))
        )

    def _further_items(self, folded: Folded, repeated: Indices) -> Ragged:
        """For each shift, the items on other variables in its repeats that move the same way."""
        shifts, involved, n_items = folded.shifts, folded.involved(), len(self._variables)
        owners, wholes = involved.owners(), shifts.itemsets()
        kept_for = repeated[owners]
        own_variables = wholes.owners().astype(np.int64) * n_items + self._variables[wholes.values]
        is_new = ~np.isin(kept_for * n_items + self._variables[involved.values], own_variables)
        further = is_new & (shifts["rises"][owners] == shifts["rises"][kept_for])
        offsets, order = group_by(kept_for[further].astype(np.int32), shifts.n)
        return recode(Ragged(offsets, involved.values[further][order]), np.arange(n_items))
