"""The tests that an itemset must pass to be a shift.

A shift is an itemset whose count moved against every simpler account of how it would fall on the two sides:

1. by their numbers of transactions;
2. by the transactions that hold all but one of its items, so that no link shifts because an item or a pair did;
3. by the sizes of the transactions, under the null model, and for a link by its items' counts in each place;
4. by the numbers of transactions in each stratum, such as the Sundays of one store.

Each account gives the trials of Fisher's exact test. The p-value is that of the account that fits best, with all counts
divided by the customers' design effect, and corrected for all itemsets and stretches.

A pair is *confined* if its moving item stayed as it was in the transactions without the other. Each simpler account
would have moved it there too, so the pair goes by its surer direction, and the others need only fail at 1%.

Shifts are `Rules` with counts [before or after, shift]. Their further columns are the `stretch`, whether the itemset
`rises`, the `trials` of the best account, its `log_p` and the correction `log_tests`. Later steps set the `segment`,
and whether a shift is `ongoing` or `has_ended`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from rulebase._core.arrays import Flags, Floats, Ints, Ragged
from rulebase._core.itemsets import each_left_out, singletons, take
from rulebase.analysis.shifts.samples import Holders, Sample, distinct_stretches, each_side, sides
from rulebase.rules.ranking import best_of_each
from rulebase.rules.rules import Rules, joined
from rulebase.stats.customers import design_effect
from rulebase.stats.significance import log_fisher_tail

LOG_CHECK = np.log(0.01)
# A mere hint that an item moved elsewhere too is enough for its pair not to count as confined.
_LOG_HINT = np.log(0.05)
# An item causes a change in mean size if all the others together move by less than this part of its own move.
_OTHERS_GROWTH = 0.5
# This bounds the lists of rows that are held at one time.
_HOLDERS_AT_ONCE = 1 << 23


def log_p_of_shares(counts: Ints | Floats, trials: Ints | Floats, rises: Flags) -> Floats:
    """Fisher's exact test that `counts` are equal shares of `trials`, against a rise or a fall."""
    count, among = (np.where(rises, each[1], each[0]) for each in (counts, trials))
    pooled, total = counts.sum(axis=0), trials.sum(axis=0)
    log_p, agrees = np.zeros(len(count)), count * total > among * pooled
    log_p[agrees] = log_fisher_tail(*(each[agrees] for each in (count, np.maximum(among, count), pooled, total)))
    return log_p


def unshifted(sample: Sample, sets: Ragged, stretches: Ints, **columns: Ints | Flags | Floats) -> Rules:
    """Itemsets with their counts in their stretches, before any test."""
    counts, totals = sample.count(sets, stretches), sample.totals(stretches)
    rises, log_p = counts[1] * totals[0] > counts[0] * totals[1], np.full(sets.n, -np.inf)
    own = {"stretch": stretches, "rises": rises, "trials": totals.astype(np.float64), "log_p": log_p}
    own |= dict.fromkeys(("is_confined", "ongoing", "has_ended"), np.zeros(sets.n, np.bool_))
    return Rules.of(sets, sets, totals, counts, segment=np.zeros(sets.n, np.int64), **own, **columns)


def _by_transactions(sample: Sample, shifts: Rules) -> Floats:
    return sample.totals(shifts["stretch"]).astype(np.float64)


def _given_confinement(sample: Sample, shifts: Rules) -> Rules:
    """A confined pair starts out with the test of its surer direction, which could have been either."""
    pairs = np.flatnonzero(shifts.sizes() == 2)
    counts, rises, stretches = shifts.both_count[:, pairs], shifts["rises"][pairs], shifts["stretch"][:, pairs]
    first, second = (
        sample.count(singletons(each), stretches) for each in take(shifts.itemsets(), pairs).values.reshape(-1, 2).T
    )
    is_first = log_p_of_shares(counts, first, rises) < log_p_of_shares(counts, second, rises)
    left, right = np.where(is_first, [first, second], [second, first])
    is_confined = log_p_of_shares(right - counts, sample.totals(stretches) - left, rises) > _LOG_HINT
    columns = {name: shifts[name].copy() for name in ("is_confined", "trials", "log_p", "log_tests")}
    confined = pairs[is_confined]
    columns["is_confined"][confined], columns["trials"][:, confined] = True, left[:, is_confined]
    columns["log_p"][confined] = log_p_of_shares(counts, left, rises)[is_confined]
    columns["log_tests"][confined] += np.log(2)
    return shifts.with_columns(**columns)


def _by_other_items(sample: Sample, shifts: Rules) -> Floats:
    sets = shifts.itemsets()
    owners = sets.owners()
    trials = sample.count(each_left_out(sets), shifts["stretch"][:, owners])
    log_p = log_p_of_shares(shifts.both_count[:, owners], trials, shifts["rises"][owners])
    return trials[:, best_of_each(owners, -log_p)].astype(np.float64)


def expected_unlinked(sample: Sample, sets: Ragged, stretches: Ints) -> Floats:
    """The counts that each side's own sizes and item counts in each place would give, if no items were linked."""
    items, own, expected = singletons(sets.values), stretches[:, sets.owners()], np.zeros((2, sets.n))
    for place in sample.places:
        ratios = place.count(items, own) / place.expected(items, own).clip(np.finfo(np.float64).eps)
        expected += place.expected(sets, stretches) * np.multiply.reduceat(ratios, sets.offsets[:-1], axis=1)
    return expected


def _link_by_sizes(sample: Sample, shifts: Rules) -> Floats:
    return _in_proportion(sample, shifts, expected_unlinked(sample, shifts.itemsets(), shifts["stretch"]))


def _item_by_sizes(sample: Sample, shifts: Rules) -> Floats:
    """Sizes explain nothing of an item that is itself the cause of their change."""
    stretches, totals = shifts["stretch"], sample.totals(shifts["stretch"])
    growth, own_growth = (np.diff(each, axis=0) for each in (sample.mean_sizes(stretches), shifts.both_count / totals))
    is_cause = np.abs(growth - own_growth) < _OTHERS_GROWTH * np.abs(own_growth)
    return _in_proportion(sample, shifts, np.where(is_cause, totals, sample.expected(shifts.itemsets(), stretches)))


def _by_strata(sample: Sample, shifts: Rules) -> Floats:
    """Each transaction with the itemset would fall on a side as often as those of its stratum do."""
    if sample.strata is None or sample.running_strata is None:
        return np.asarray(shifts["trials"])
    held = Holders(sample, shifts.itemsets()).rows(shifts["stretch"])
    (distinct, numbers), owners = distinct_stretches(shifts["stretch"]), held.owners()
    before, after = sides(sample.running_strata[distinct])
    shares = (after / (before + after).clip(1))[numbers[owners], sample.strata[held.values]]
    expected = np.bincount(owners, shares * sample.weights[held.values], shifts.n)
    return _in_proportion(sample, shifts, np.array([shifts.both_count.sum(axis=0) - expected, expected]))


def _in_proportion(sample: Sample, shifts: Rules, expected: Floats) -> Floats:
    """All transactions as trials, shared out between the sides as the expected counts are."""
    shares = expected / expected.sum(axis=0).clip(np.finfo(np.float64).tiny)
    return np.asarray(shares * sample.totals(shifts["stretch"]).sum(axis=0))


def _given_customers(sample: Sample, shifts: Rules) -> Rules:
    """The design effect is that of the side that holds the itemset more often, if its share were the pooled one."""
    effects = np.ones(shifts.n)
    if sample.customers.any():
        held = Holders(sample, shifts.itemsets()).rows(shifts["stretch"], ~shifts["rises"], shifts["rises"])
        shares = shifts.both_count.sum(axis=0) / sample.totals(shifts["stretch"]).sum(axis=0)
        for stretch, is_after, these in each_side(shifts["stretch"], shifts["rises"]):
            effects[these] = _design_effects(sample, stretch, is_after, take(held, these), shares[these])
    log_p = log_p_of_shares(shifts.both_count / effects, shifts["trials"] / effects, shifts["rises"])
    return shifts.with_columns(log_p=log_p)


def _design_effects(sample: Sample, stretch: Ints, is_after: bool, held: Ragged, shares: Floats) -> Floats:
    """Of itemsets with these rows on one side. A transaction without a customer is its own."""
    rows = sample.rows_on(stretch, is_after)
    visits = np.bincount(sample.clusters(rows, stretch), sample.weights[rows])
    visits[0] = 0
    keys = held.owners() * np.int64(len(visits)) + sample.clusters(held.values, stretch)
    keys, cells = np.unique(keys, return_inverse=True)
    (sets, clusters), observed = np.divmod(keys, len(visits)), np.bincount(cells, sample.weights[held.values])
    terms = np.where(clusters > 0, observed**2, observed), observed * visits[clusters], observed
    squares, crossed, counts = (np.bincount(sets, each, held.n) for each in terms)
    return design_effect(squares, shares * crossed, shares**2 * np.einsum("c,c", visits, visits), counts)


def _given(account: Callable[[Sample, Rules], Floats], sample: Sample, shifts: Rules) -> Rules:
    trials = account(sample, shifts)
    log_p = log_p_of_shares(shifts.both_count, trials, shifts["rises"])
    fits_better = (log_p > shifts["log_p"]) & ~(shifts["is_confined"] & (log_p <= LOG_CHECK))
    trials, log_p = np.where(fits_better, trials, shifts["trials"]), np.where(fits_better, log_p, shifts["log_p"])
    return shifts.with_columns(trials=trials, log_p=log_p)


_Test = Callable[[Sample, Rules], Rules]
# The cheap ones come first.
_OF_ITEMS: list[_Test] = [partial(_given, each) for each in (_by_transactions, _item_by_sizes, _by_strata)]
_OF_LINKS: list[_Test] = [
    _given_confinement,
    *(partial(_given, each) for each in (_by_transactions, _by_other_items, _link_by_sizes, _by_strata)),
]


def tested(sample: Sample, shifts: Rules, alpha: float = np.inf) -> Rules:
    """Those that are significant, of only items or only links."""
    if shifts.n > 1 and shifts.both_count.sum() > _HOLDERS_AT_ONCE:
        return joined([tested(sample, shifts.at(half), alpha) for half in np.array_split(np.arange(shifts.n), 2)])
    for test in [*(_OF_LINKS if (shifts.sizes() > 1).any() else _OF_ITEMS), _given_customers]:
        if shifts.n:
            shifts = test(sample, shifts)
            shifts = shifts.at(shifts["log_p"] + shifts["log_tests"] <= np.log(alpha))
    return shifts
