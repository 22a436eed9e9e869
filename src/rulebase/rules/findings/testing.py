"""The tests that a rule must pass to be a finding. Its p-value is that of the test that it passes worst."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints
from rulebase._engine import Suspects, as_itemsets
from rulebase.rules.findings.gaps import Gaps
from rulebase.rules.findings.sizes import SizeClasses
from rulebase.stats.chance import Chance
from rulebase.stats.tails import log_binomial_tail, log_fisher_tail

# A pair is strong if its count has come this share of the way from chance to the count of its rarer item.
_STRONG_LINK = 1 / 3
# The check on other pairs comes on top of the corrected test, so it needs no correction of its own.
_LEVEL_OF_CHECK = 0.01
# Chance can be off by a tenth, and the check by 1%. With enough rows that alone is significant. So a pair is slight,
# however high its confidence, below the first multiple of its expected count. The check then adds the margin.
_SLIGHT_LINK, _MARGIN = 1.15, 1.02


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


def passing(suspects: Suspects, chance: Chance, sizes: SizeClasses, gaps: Gaps, cut: float) -> Tested:
    """The rules of these itemsets with a log p-value of at most `cut`. The cheap tests come first."""

    def sieved(rules: Tested, log_p: Floats) -> Tested:
        return rules._replace(log_p=np.maximum(rules.log_p, log_p)).at(log_p <= cut)

    rules = _every_direction(suspects)
    n_left = rules.lefts.shape[1]
    for x in range(n_left if n_left > 1 else 0):
        rules = sieved(rules, log_fisher_tail(rules.both, rules.left, rules.others_and_right[:, x], rules.others[:, x]))
    rules = rules._replace(expected=_expected(rules, chance))
    rules = sieved(rules, _log_tail(rules.both, _trials(rules, chance), rules.expected))
    rules = sieved(rules, gaps.log_p(rules.lefts, rules.right, rules.both))
    if not chance.sizes_differ or not len(rules.both):
        return rules
    if n_left == 1:
        return rules.at(_is_more_than_size(rules, _trials(rules, chance), sizes))
    return sieved(rules, _log_p_within_sizes(rules, sizes))


def _trials(rules: Tested, chance: Chance) -> Ints:
    return np.minimum(rules.left, chance.item_counts[rules.right])


def _expected(rules: Tested, chance: Chance) -> Floats:
    """The count of each rule, if its right side came by chance into the transactions that hold its left."""
    # In order, so that a pair's two directions round alike.
    together = chance.expected_alike(np.sort(np.column_stack([rules.lefts, rules.right]), axis=1))
    if rules.lefts.shape[1] == 1:
        return together
    by_size = together / np.maximum(chance.expected_alike(rules.lefts), np.finfo(np.float64).tiny)
    return np.asarray(rules.left * np.maximum(by_size, chance.item_counts[rules.right] / chance.total))


def _log_p_within_sizes(rules: Tested, sizes: SizeClasses) -> Floats:
    """Each item on the left against the right, among transactions of like size that hold the other items."""
    n, n_left = rules.lefts.shape
    others = rules.lefts[:, _all_but_one(n_left)].reshape(n * n_left, n_left - 1)
    asked = rules.lefts.repeat(n_left, axis=0), np.column_stack([others, rules.right.repeat(n_left)]), others
    expected = sizes.expected_within(*map(as_itemsets, asked))
    trials = np.minimum(rules.left[:, None], rules.others_and_right).ravel()
    return np.asarray(_log_tail(rules.both.repeat(n_left), trials, expected).reshape(n, n_left).max(axis=1))


def _is_more_than_size(pairs: Tested, trials: Ints, sizes: SizeClasses) -> Flags:
    """Chance has all items gain alike from a bigger basket. Two that gain more than others look weakly linked.

    A strong link is not checked, since it shapes the sizes of its own baskets.
    """
    is_slight = pairs.both < _SLIGHT_LINK * pairs.expected
    is_weak = is_slight | (pairs.both - pairs.expected < _STRONG_LINK * (trials - pairs.expected))
    passes = ~is_weak
    if is_weak.any():
        weak, margin = pairs.at(is_weak), np.where(is_slight[is_weak], _MARGIN, 1)
        expected = weak.expected * sizes.shape_factor(weak.lefts[:, 0], weak.right) * margin
        passes[is_weak] = _log_tail(weak.both, trials[is_weak], expected) <= np.log(_LEVEL_OF_CHECK)
    return np.asarray(passes)
