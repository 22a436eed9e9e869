"""One new habit moves many counts: of its items, of their pairs, and of whatever else goes with them.

A shift repeats another if it is gone from the transactions that do not hold the other's items.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Indices, Ints, Ragged, concatenate
from rulebase._core.itemsets import recode, take, unite
from rulebase._core.sorting import dictionary_ranks, group_by
from rulebase._core.table import distinct_sets
from rulebase.analysis.shifts.samples import Sample
from rulebase.analysis.shifts.testing import log_p_of_shares
from rulebase.data.items import codes_in
from rulebase.rules.ranking import best_of_each, sorted_positions
from rulebase.rules.rules import Rules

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
    """What repeats old news is old news, so that leads. Two mirror images tie, and then the rise comes first."""
    ranks = dictionary_ranks(shifts.itemsets())
    return shifts.at(sorted_positions(~shifts["ongoing"], shifts["log_p"].round(6), ~shifts["rises"], ranks))


class Repeats:
    """Shifts are only tried on those of their `segment` that share a variable: an item, or a column of a table."""

    def __init__(self, sample: Sample, variables: Ints, alpha: float) -> None:
        self._sample, self._variables, self._alpha = sample, variables, alpha

    def links(self, links: Rules) -> Folded:
        """Between the same columns of a table, one value's gain is another's loss, so only the surest rise stays."""
        links = _surest_first(links)
        _, variables = distinct_sets(recode(links.itemsets(), self._variables))
        folded = Folded.of(links.at(np.sort(best_of_each(links["segment"] * links.n + variables, ~links["rises"]))))
        folded = self._among_themselves(folded)
        if self._sample.is_table:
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
        link, n_items = involved.owners(), len(self._variables)
        in_links = links.shifts["segment"][link] * n_items + involved.values
        item = codes_in(pl.Series(items["segment"] * n_items + items["right_item"]), pl.Series(in_links))
        item, link = item[item >= 0], link[item >= 0]
        if self._sample.is_table:
            is_surer = links.shifts["log_p"][link] <= items["log_p"][item]
            item, link = item[is_surer], link[is_surer]
        stays = np.ones(items.n, np.bool_)
        stays[item[self._are_gone(items.at(item), links.shifts.at(link))]] = False
        return Folded.of(items.at(stays))

    def _among_themselves(self, folded: Folded) -> Folded:
        """In each round, a shift that is the best left for all its variables stays, and is tried on the rest."""
        shifts, involved, waiting = folded.shifts, folded.involved(), np.ones(folded.shifts.n, np.bool_)
        owners, repeated = involved.owners(), np.arange(shifts.n)
        keys = shifts["segment"][owners] * len(self._variables) + self._variables[involved.values]
        distinct, variables = np.unique(keys, return_inverse=True)
        while len(owners):
            best = np.full(len(distinct), shifts.n)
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
        wholes, stretches, counts = shifts.itemsets(), shifts["stretch"], shifts.both_count
        sets = concatenate([others.itemsets(), unite(wholes, others.itemsets())])
        others_counts, shared = np.split(self._sample.count(sets, np.tile(stretches, 2)), 2, axis=1)
        totals = self._sample.totals(stretches)
        outside, among = counts - shared, totals - others_counts
        moved, left = np.diff(counts / totals, axis=0)[0], np.diff(outside / among.clip(1), axis=0)[0]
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
