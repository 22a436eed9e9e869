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
"""

import numpy as np

from rulebase._core.arrays import Floats, Ragged, concatenate
from rulebase._core.itemsets import take
from rulebase._core.unions import each_left_out, singletons
from rulebase._engine import Screen, differing_sets
from rulebase.analysis.shifts.samples import TwoSamples
from rulebase.rules.conditions import Conditions
from rulebase.rules.rules import Rules
from rulebase.stats.differences import Corrections, corrections_for, log_p_of_rates, log_p_of_shares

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
    screen = Screen(least_count[[1, 2, 1]], np.vstack([log_tests[1:] - np.log(alpha), [-_LOG_CHECK] * 2]))
    sets = differing_sets(*samples.latest_rows, screen)
    shifts = _by_shares(take(sets, np.flatnonzero(conditions.possible_wholes(sets))), samples.recent, alpha)
    if samples.recent is not samples:
        shifts = _by_shares(take(shifts.wholes, np.unique(shifts.whole)), samples, alpha)
    if not shifts.n:
        return shifts
    with np.errstate(divide="ignore", invalid="ignore"):
        chances = samples.expected(shifts.itemsets()) / samples.expected(shifts.antecedents())
    return _by_sizes(shifts, shifts.left_count * np.nan_to_num(chances).clip(0, 1), alpha)
