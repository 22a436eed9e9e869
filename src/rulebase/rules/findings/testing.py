"""The tests that a rule must pass to be a finding. Its p-value is that of the test that it passes worst."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Flags, Floats, Indices, Ints
from rulebase._engine import Suspects, as_itemsets
from rulebase.rules.findings.strata import EmptyCells, SizeClasses
from rulebase.rules.rules import Rules
from rulebase.stats.chance import Chance
from rulebase.stats.tails import log_binomial_tail, log_fisher_tail

# A pair is strong if its count has come this share of the way from the expected count to the count of its rarer item.
_STRONG_LINK = 1 / 3
# The check on other pairs comes on top of the corrected test, so it needs no correction of its own.
_LEVEL_OF_CHECK = 0.01
# The null model can be off by a tenth, and the check by 1%, and with enough rows such an error is significant. So a
# pair below 1.15 times its expected count is always checked, against an expected count that is raised by 2%.
_SLIGHT_LINK, _MARGIN = 1.15, 1.02


def _every_direction(candidates: Suspects, item_counts: Ints) -> Rules:
    """Each itemset once with each of its items on the right.

    `left_items`, `others` and `others_and_right` are [item, rule]. The last two count the left side less that item.
    """
    n, length = candidates.sets.shape
    others = _all_but_one(length)
    left_items, right_item = candidates.sets[:, others].reshape(-1, length - 1), candidates.sets.ravel()
    columns: dict[str, NDArray[Any]] = {
        "left_items": left_items.T,
        "right_item": right_item,
        "right_count": item_counts[right_item],
        "others": candidates.without_two.reshape(-1, length - 1).T,
        "others_and_right": candidates.without_one[:, others].reshape(-1, length - 1).T,
        "log_p": np.full(n * length, -np.inf),
    }
    sets = as_itemsets(left_items), as_itemsets(candidates.sets)
    counts = candidates.without_one.ravel(), candidates.counts.repeat(length)
    return Rules(*sets, np.arange(n * length), np.arange(n).repeat(length), *counts, columns)


def _all_but_one(length: int) -> Indices:
    """Row i has every position but i."""
    return np.nonzero(~np.eye(length, dtype=np.bool_))[1].reshape(length, length - 1)


def _log_tail(both: Ints, trials: Ints, expected: Floats) -> Floats:
    """The binomial with that mean varies more than the true count does, so it errs on the safe side."""
    return log_binomial_tail(both, trials, expected / trials)


def bound_on_pairs(candidates: Suspects, null: Chance) -> Floats:
    """No pair has a lower log p-value than this, which it has if its rarer item never comes alone."""
    return _log_perfect(candidates.counts, null.expected_alike(candidates.sets))


def bound_on_twins(items: Indices, null: Chance) -> Floats:
    """The log p-value of each item with another of its count, if they always met."""
    return _log_perfect(null.item_counts[items], null.expected_twins(items))


def _log_perfect(counts: Ints, expected: Floats) -> Floats:
    return np.asarray(counts * np.log(np.clip(expected / counts, np.finfo(np.float64).tiny, 1)))


def significant(candidates: Suspects, null: Chance, sizes: SizeClasses, cells: EmptyCells, cut: float) -> Rules:
    """The rules of these itemsets with a `log_p` of at most `cut`. The cheap tests come first."""

    def sieved(rules: Rules, log_p: Floats) -> Rules:
        return rules.with_columns(log_p=np.maximum(rules["log_p"], log_p)).at(log_p <= cut)

    rules, n_left = _every_direction(candidates, null.item_counts), candidates.sets.shape[1] - 1
    for item in range(n_left if n_left > 1 else 0):
        without_item = rules["others_and_right"][item], rules["others"][item]
        rules = sieved(rules, log_fisher_tail(rules.both_count, rules.left_count, *without_item))
    rules = rules.with_columns(expected=_expected(rules, null))
    rules = sieved(rules, _log_tail(rules.both_count, _trials(rules), rules["expected"]))
    rules = sieved(rules, cells.log_p(rules["left_items"].T, rules["right_item"], rules.both_count))
    if not null.sizes_differ or not rules.n:
        return rules
    if n_left == 1:
        return rules.at(_is_more_than_size(rules, sizes))
    return sieved(rules, _log_p_within_sizes(rules, sizes))


def _trials(rules: Rules) -> Ints:
    return np.asarray(np.minimum(rules.left_count, rules["right_count"]))


def _expected(rules: Rules, null: Chance) -> Floats:
    """The count of each rule, if its right side came by chance into the transactions that hold its left."""
    lefts = rules["left_items"].T
    # In order, so that a pair's two directions round alike.
    together = null.expected_alike(np.sort(np.column_stack([lefts, rules["right_item"]]), axis=1))
    if lefts.shape[1] == 1:
        return together
    by_size = together / np.maximum(null.expected_alike(lefts), np.finfo(np.float64).tiny)
    return np.asarray(rules.left_count * np.maximum(by_size, rules["right_count"] / null.total))


def _log_p_within_sizes(rules: Rules, sizes: SizeClasses) -> Floats:
    """Each item on the left against the right, among transactions of like size that hold the other items."""
    lefts = rules["left_items"].T
    n, n_left = lefts.shape
    others = lefts[:, _all_but_one(n_left)].reshape(n * n_left, n_left - 1)
    asked = lefts.repeat(n_left, axis=0), np.column_stack([others, rules["right_item"].repeat(n_left)]), others
    expected = sizes.expected_within(*map(as_itemsets, asked))
    trials = np.minimum(rules.left_count, rules["others_and_right"]).T.ravel()
    return np.asarray(_log_tail(rules.both_count.repeat(n_left), trials, expected).reshape(n, n_left).max(axis=1))


def _is_more_than_size(pairs: Rules, sizes: SizeClasses) -> Flags:
    """In the null model all items gain alike from a bigger basket. Two that gain more than others look weakly linked.

    A strong link is not checked, since it shapes the sizes of its own baskets.
    """
    both, expected = pairs.both_count, pairs["expected"]
    is_slight = both < _SLIGHT_LINK * expected
    is_weak = is_slight | (both - expected < _STRONG_LINK * (_trials(pairs) - expected))
    passes = ~is_weak
    if is_weak.any():
        weak, margin = pairs.at(is_weak), np.where(is_slight[is_weak], _MARGIN, 1)
        expected = weak["expected"] * sizes.shape_factor(weak["left_items"][0], weak["right_item"]) * margin
        passes[is_weak] = _log_tail(weak.both_count, _trials(weak), expected) <= np.log(_LEVEL_OF_CHECK)
    return np.asarray(passes)
