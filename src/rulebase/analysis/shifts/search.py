"""Which items, pairs and triples shifted.

The evidence is that one item's share moved among the transactions that hold the others. That exact test alone bounds
the error rate. Three checks then rule out simpler explanations:

1. The itemset's share of all transactions moved likewise.
2. So did each of its items among the transactions that hold the others. A link does not shift because one of its
   items, or one of its pairs, became more or less common.
3. It moved likewise against its expected count. So larger or smaller transactions are no shift.

The checks must be as sure as the evidence, except for a *confined* pair: one whose moving item stayed as it was in the
transactions without the other. Each simpler explanation would have moved it there too.

Shifts are `Rules` with one item on the right, and counts [before or after, rule]. Their further columns are:

- `right_item`, and whether the itemset `rises` and `is_confined`;
- `expected`, the two counts given the left counts, if the right side had no link to the left;
- `log_p`, of the itemset's weakest test, and `log_tests`, the correction for the whole search.

One new habit moves many counts: of its items, of their pairs, and of whatever else goes with them. A shift repeats
another if it is gone from the transactions that do not hold the other's items.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Flags, Floats, Indices, Ints, Ragged, concatenate
from rulebase._core.itemsets import each_left_out, recode, singletons, take, unite
from rulebase._core.sorting import dictionary_ranks, group_by
from rulebase._core.table import distinct_sets
from rulebase._engine import ContrastCutoffs, contrast_sets
from rulebase.analysis.shifts.samples import TwoSamples
from rulebase.rules.conditions import Conditions
from rulebase.rules.ranking import best_of_each, sorted_positions
from rulebase.rules.rules import Rules
from rulebase.stats.significance import Corrections, corrections_for, log_p_of_rates, log_p_of_shares

# The checks on a confined pair come on top of the corrected test, so they need no correction of their own.
_LOG_CHECK = float(np.log(0.01))
# A mere hint that an item moved elsewhere too is enough for its pair not to count as confined.
_LOG_HINT = float(np.log(0.05))


def _surviving(shifts: Rules, log_p: Floats, alpha: float) -> Rules:
    """Those whose itemset is still significant, if it must also pass this check in each of its rules."""
    log_p = np.where(shifts["is_confined"] & (log_p <= _LOG_CHECK), -np.inf, log_p)
    weakest = np.full(shifts.wholes.n, -np.inf)
    np.maximum.at(weakest, shifts.whole, np.maximum(shifts["log_p"], log_p))
    log_p = weakest[shifts.whole]
    return shifts.with_columns(log_p=log_p).at(log_p + shifts["log_tests"] <= np.log(alpha))


def _corrections(samples: TwoSamples, alpha: float) -> Corrections:
    return corrections_for(samples.item_counts, samples.size_counts, alpha)


def _by_shares(sets: Ragged, samples: TwoSamples, alpha: float) -> Rules:
    """The evidence, and checks 1 and 2, for every rule of the sets."""
    lefts, owners, totals = each_left_out(sets), sets.owners(), samples.totals[:, None]
    counts, left_counts = np.split(samples.count(concatenate([sets, lefts])), [sets.n], axis=1)
    counts, lengths = counts[:, owners], sets.lengths[owners]
    rises = counts[1] * totals[0] > counts[0] * totals[1]
    least_count, log_tests = (each[lengths - 1, rises.astype(int)] for each in _corrections(samples, alpha))
    with_left = log_p_of_shares(counts, left_counts, rises)
    without_left = log_p_of_shares(samples.item_counts[:, sets.values] - counts, totals - left_counts, rises)

    surest = np.minimum.reduceat(with_left, sets.offsets[:-1])[owners]
    is_confined = np.isin(owners, owners[(lengths == 2) & (with_left == surest) & (without_left > _LOG_HINT)])
    # Any of the items could have been the surest, so each is a test.
    log_p = np.where(np.where(rises, counts[1], counts[0]) >= least_count, surest + np.log(lengths), 0)
    shifts = Rules(lefts, sets, np.arange(lefts.n), owners, left_counts, counts, {"expected": np.zeros(counts.shape)})
    shifts = shifts.with_columns(right_item=sets.values, rises=rises, is_confined=is_confined)
    shifts = shifts.with_columns(log_p=log_p, log_tests=log_tests)
    return _surviving(shifts, np.maximum(log_p_of_shares(counts, totals, rises), with_left), alpha)


def _by_sizes(shifts: Rules, expected: Floats, alpha: float) -> Rules:
    """Check 3."""
    log_p = log_p_of_rates(shifts.both_count, shifts.left_count, expected, shifts["rises"])
    return _surviving(shifts.with_columns(expected=expected), log_p, alpha)


def shifted_items(samples: TwoSamples, alpha: float) -> Rules:
    """They follow from the item and size counts alone."""
    common = (samples.item_counts >= _corrections(samples, alpha).least_count[0, :, None]).any(axis=0)
    shifts = _by_shares(singletons(np.flatnonzero(common)), samples, alpha)
    return _by_sizes(shifts, samples.expected_items(shifts["right_item"]), alpha) if shifts.n else shifts


def shifted_links(samples: TwoSamples, conditions: Conditions, alpha: float) -> Rules:
    """Every rule of each shifted pair and triple. Older rows are asked only about what shifted in the latest."""
    least_count, log_tests = _corrections(samples.recent, alpha)
    # Pearson's statistic is at least minus the log of the exact p-value, and about twice that for large counts.
    screen = ContrastCutoffs(least_count[[1, 2, 1]], np.vstack([log_tests[1:] - np.log(alpha), [-_LOG_CHECK] * 2]))
    sets = contrast_sets(*samples.latest_rows, screen)
    shifts = _by_shares(take(sets, np.flatnonzero(conditions.possible_wholes(sets))), samples.recent, alpha)
    if samples.recent is not samples:
        shifts = _by_shares(take(shifts.wholes, np.unique(shifts.whole)), samples, alpha)
    if not shifts.n:
        return shifts
    with np.errstate(divide="ignore", invalid="ignore"):
        chances = samples.expected(shifts.itemsets()) / samples.expected(shifts.antecedents())
    return _by_sizes(shifts, shifts.left_count * np.nan_to_num(chances).clip(0, 1), alpha)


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
