"""The tests that a rule must pass to be a finding. Its p-value is that of the test that it passes worst."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints, Ragged, concatenate
from rulebase._core.table import distinct_sets
from rulebase._engine.counting.rows import Counter, Rows
from rulebase._engine.findings.levels import as_itemsets
from rulebase._engine.findings.search import Suspects
from rulebase.stats.chance import Chance
from rulebase.stats.tails import log_binomial_tail, log_fisher_tail

# Sizes near s fall in classes of width 2√s / 3. They then vary far less than those of independent items would.
_CLASSES_PER_ROOT = 3


class Tested(NamedTuple):
    """Rules of one length. Column x of `others` and `rest` is about the left side without its item x."""

    itemset: Indices  # rules of one itemset have the same number
    lefts: Codes  # [rule, item]
    right: Codes
    both: Ints
    left: Ints
    others_and_right: Ints  # [rule, item]
    others: Ints  # [rule, item]
    expected: Floats
    log_p: Floats

    def at(self, chosen: Flags) -> "Tested":
        return Tested._make(column[chosen] for column in self)


def _every_direction(suspects: Suspects) -> Tested:
    n, length = suspects.sets.shape
    others = _all_but_one(length)
    return Tested(
        itemset=np.arange(n).repeat(length),
        lefts=suspects.sets[:, others].reshape(-1, length - 1),
        right=suspects.sets.ravel(),
        both=suspects.counts.repeat(length),
        left=suspects.without_one.ravel(),
        others_and_right=suspects.without_one[:, others].reshape(-1, length - 1),
        others=suspects.without_two.reshape(-1, length - 1),
        expected=np.zeros(n * length),
        log_p=np.full(n * length, -np.inf),
    )


def _all_but_one(length: int) -> Indices:
    """Row i has every position but i."""
    return np.nonzero(~np.eye(length, dtype=np.bool_))[1].reshape(length, length - 1)


def _log_tail(both: Ints, trials: Ints, expected: Floats) -> Floats:
    """The binomial with that mean varies more than the true count does, so it errs on the safe side."""
    return log_binomial_tail(both, trials, expected / trials)


def bound_on_pairs(suspects: Suspects, chance: Chance) -> Floats:
    """No pair has a lower log p-value than this, which it has if its rarer item never comes alone."""
    return _log_perfect(suspects.counts, chance.expected_alike(suspects.sets))


def bound_on_twins(items: Indices, chance: Chance) -> Floats:
    """The log p-value of each item with another of its count, if they always met."""
    return _log_perfect(chance.item_counts[items], chance.expected_twins(items))


def _log_perfect(counts: Ints, expected: Floats) -> Floats:
    return np.asarray(counts * np.log(np.clip(expected / counts, np.finfo(np.float64).tiny, 1)))


def passing(suspects: Suspects, counter: Counter, chance: Chance, cut: float) -> Tested:
    """The rules of these itemsets with a log p-value of at most `cut`. The cheap tests come first."""

    def sieved(rules: Tested, log_p: Floats) -> Tested:
        return rules._replace(log_p=np.maximum(rules.log_p, log_p)).at(log_p <= cut)

    rules = _every_direction(suspects)
    n_left = rules.lefts.shape[1]
    for x in range(n_left if n_left > 1 else 0):
        rules = sieved(rules, log_fisher_tail(rules.both, rules.left, rules.others_and_right[:, x], rules.others[:, x]))
    rules = rules._replace(expected=_expected(rules, chance))
    rules = sieved(
        rules, _log_tail(rules.both, np.minimum(rules.left, chance.item_counts[rules.right]), rules.expected)
    )
    if n_left > 1 and chance.sizes_differ and len(rules.both):
        rules = sieved(rules, _log_p_within_sizes(rules, counter))
    return rules


def _expected(rules: Tested, chance: Chance) -> Floats:
    """The count of each rule, if its right side came by chance into the transactions that hold its left."""
    # In order, so that a pair's two directions round alike.
    together = chance.expected_alike(np.sort(np.column_stack([rules.lefts, rules.right]), axis=1))
    if rules.lefts.shape[1] == 1:
        return together
    by_size = together / np.maximum(chance.expected_alike(rules.lefts), np.finfo(np.float64).tiny)
    return np.asarray(rules.left * np.maximum(by_size, chance.item_counts[rules.right] / chance.total))


def _count_by_size(sets: Ragged, rows: Rows) -> dict[int, Ints]:
    classes = (_CLASSES_PER_ROOT * np.sqrt(rows.sets.lengths)).astype(np.int64)
    return {int(each): rows.take(np.flatnonzero(classes == each)).count(sets) for each in np.unique(classes)}


def _log_p_within_sizes(rules: Tested, counter: Counter) -> Floats:
    """Each item on the left against the right, among transactions of like size that hold the other items.

    The expected count is summed over the classes of size, as by Mantel and Haenszel (1959).
    """
    n, n_left = rules.lefts.shape
    others = rules.lefts[:, _all_but_one(n_left)].reshape(n * n_left, n_left - 1)
    asked = [rules.lefts, np.column_stack([others, rules.right.repeat(n_left)]), others]
    sets, numbers = distinct_sets(concatenate([as_itemsets(each) for each in asked]))
    by_class: dict[int, Ints] = {}
    for part in counter.map(partial(_count_by_size, sets)):
        by_class |= {size: counts + by_class.get(size, 0) for size, counts in part.items()}
    expected = np.zeros(n * n_left)
    for size in sorted(by_class):
        left, with_right, alone = np.split(by_class[size][numbers], [n, n + n * n_left])
        expected += left.repeat(n_left) * with_right / np.maximum(alone, 1)
    trials = np.minimum(rules.left[:, None], rules.others_and_right).ravel()
    return np.asarray(_log_tail(rules.both.repeat(n_left), trials, expected).reshape(n, n_left).max(axis=1))
