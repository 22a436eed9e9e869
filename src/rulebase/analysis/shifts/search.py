"""Which items, pairs and triples shifted, and in which stretches: the correction, and the screens before the tests."""

import numpy as np

from rulebase._core.arrays import Floats, Indices, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import singletons, take
from rulebase._core.table import distinct_sets
from rulebase._engine import MAX_ROWS, ContrastCutoffs, contrast_sets
from rulebase.analysis.shifts.samples import MOST_ROWS, Sample, distinct_stretches, fair_share
from rulebase.analysis.shifts.testing import LOG_CHECK, tested, unshifted
from rulebase.rules.conditions import Conditions
from rulebase.rules.rules import Rules
from rulebase.stats.significance import least_testable, log_correction

_LENGTHS = (1, 2, 3)
# The least counts that Tarone's rule chooses from. Fewer transactions than the first make no shift.
_COUNTS = np.unique(np.geomspace(5, MAX_ROWS, 200).astype(np.int64))
# Links are looked for among so many rows of each side. At four rows to one, a share's standard error is within 12% of
# what any number of rows could give.
_ROWS_TO_ONE, _LEAST_ROWS = 4, 5_000
# Where nearly everything has shifted, only the surest links are tested: so many in all, or so many in each stretch.
_MOST_LINKS, _MOST_LINKS_EACH = 100_000, 5_000


class Search:
    """In these stretches, of which each shares its error rate among `n_sharing`. A shift has its stretch's `number`."""

    def __init__(self, sample: Sample, stretches: Ints, n_sharing: Ints | int, alpha: float) -> None:
        self._sample, self._stretches, self._alpha = sample, stretches, alpha
        self._totals = sample.totals(stretches)
        self._common = np.flatnonzero(sample.rows.counter.item_counts >= _COUNTS[0])
        self._running = sample.running_counts(singletons(self._common))
        self._least_count, self._log_tests = self._corrections(np.log(2 * n_sharing) + np.zeros(stretches.shape[1]))

    def _corrections(self, log_shares: Floats) -> tuple[Ints, Floats]:
        """As [length - 1, fall or rise, stretch], the least count on the side with more, and the correction.

        They follow from the counts of both sides together, so they do not depend on what is tested.
        """
        ranges, numbers = distinct_stretches(self._stretches[[0, 0, 3, 3]])
        pooled = (np.sort(self._running[last] - self._running[first]) for first, last in ranges[1:3].T)
        n_from = np.array([len(each) - each.searchsorted(_COUNTS) for each in pooled], np.int64)
        n_from = n_from.reshape(-1, len(_COUNTS))[numbers]
        best_log_p = np.log(self._totals / self._totals.sum(axis=0))[:, :, None] * _COUNTS + log_shares[:, None]
        least = np.array([least_testable(_COUNTS, n_from, best_log_p, length) for length in _LENGTHS])
        n_items, at = np.unique((n_from * (least[..., None] == _COUNTS)).sum(axis=-1), return_inverse=True)
        logs = np.array([log_correction(n, _LENGTHS, shortest=1) for n in n_items]).reshape(-1, len(_LENGTHS))
        return least.clip(max=MAX_ROWS), logs[
            at.reshape(least.shape), np.arange(len(_LENGTHS))[:, None, None]
        ] + log_shares

    def _significant(self, sets: Ragged, numbers: Indices) -> Rules:
        """Of only items or only links, each in the stretch with its number."""
        shifts = unshifted(self._sample, sets, self._stretches[:, numbers], number=numbers)
        least_count, log_tests = (
            each[sets.lengths - 1, shifts["rises"] * 1, numbers] for each in (self._least_count, self._log_tests)
        )
        is_common = np.where(shifts["rises"], shifts.both_count[1], shifts.both_count[0]) >= least_count
        return tested(self._sample, shifts.with_columns(log_tests=log_tests).at(is_common), self._alpha)

    def items(self, *, on_one_side: bool = False) -> Rules:
        """Pearson's statistic is at least minus the log of the exact p-value, so it screens all items cheaply."""
        found, least_chi_squares = [], self._log_tests[0].min(axis=0) - np.log(self._alpha)
        for number, (first, start, stop, last) in enumerate(self._stretches.T):
            pooled, total = self._running[last] - self._running[first], self._totals[:, number].sum()
            items = np.flatnonzero(pooled >= self._least_count[0, :, number].min())
            pooled, share = pooled[items].astype(np.float64), self._totals[1, number] / total
            after = self._running[stop, items] - self._running[start, items]
            excess = np.where(on_one_side & (after > 0) & (after < pooled), 0, after - pooled * share)
            variance = pooled * (1 - pooled / total) * share * (1 - share)
            found.append(self._common[items[excess**2 > least_chi_squares[number] * variance]])
        candidates = ragged(found)
        return self._significant(singletons(candidates.values), candidates.owners())

    def _candidate_links(self, number: int, conditions: Conditions, most_links: int) -> Ragged:
        """The pairs and triples that pass the same screen in one stretch, among a fair share of its larger side."""
        least_count, log_tests = self._least_count[1:, :, number], self._log_tests[1:, :, number]
        rows, totals = self._sample.rows.counter, self._totals[:, number]
        if least_count[:, totals.argmin()].min() > totals.min():
            return ragged([])
        positions = [self._sample.rows_on(self._stretches[:, number], is_after) for is_after in (False, True)]
        most = min(max(_LEAST_ROWS, _ROWS_TO_ONE * min(map(len, positions))), MOST_ROWS)
        before, after = (rows.take(fair_share(each, most)) for each in positions)
        least_count = np.ceil(least_count * np.array([before.total, after.total]) / totals).astype(np.int64)
        least_chi_square = np.vstack([log_tests - np.log(self._alpha), [-LOG_CHECK] * 2])
        while True:
            found = contrast_sets(before, after, ContrastCutoffs(least_count[[0, 1, 0]], least_chi_square))
            if len(wanted := np.flatnonzero(conditions.possible_wholes(found))) <= most_links:
                return take(found, wanted)
            least_chi_square[:2] *= max(2, np.cbrt(len(wanted) / most_links))

    def links(self, searched: Ints, conditions: Conditions, asked: Ints | None = None) -> Rules:
        """Those of the `searched` stretches. They are tested there, or else in all that are `asked`."""
        most_links = max(_MOST_LINKS // max(self._stretches.shape[1], 1), _MOST_LINKS_EACH)
        found = [self._candidate_links(number, conditions, most_links) for number in searched]
        sets, numbers = concatenate([ragged([]), *found]), np.repeat(searched, [each.n for each in found])
        if asked is not None:
            distinct = distinct_sets(sets)[0]
            sets, numbers = take(distinct, np.arange(distinct.n).repeat(len(asked))), np.tile(asked, distinct.n)
        return self._significant(sets, numbers)
