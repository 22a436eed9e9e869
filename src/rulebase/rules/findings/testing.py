"""The tests that a rule must pass to be a finding. Its p-value is that of the test that it passes worst.

The right side is tested against the whole left side, and against each item of a longer left side among the
transactions that hold the others. All these tests have one form. With *rest* for the left items that are not under
test, the expected count is

    count(left) · count(rest and right) / count(rest) × interaction,

where the interaction is the ratio that the null model gives the true count to that same product.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Floats, Indices, Ints
from rulebase._core.table import distinct_sets
from rulebase._engine import CandidateSets, as_itemsets
from rulebase.rules.findings.columns import EmptyCells, Restatement, restatements
from rulebase.rules.groups import Subject, columns_of, null_model_of
from rulebase.rules.rules import Rules
from rulebase.stats.null_model import NullModel
from rulebase.stats.significance import (
    DEFAULT_ALPHA,
    least_testable,
    log_correction,
    log_excess_tail,
    log_fisher_tail,
)

# The test against the items' real sizes only guards the others against a misfit of the size term. Those sizes are
# themselves shaped by real links, so it takes just this share of the correction, in logs.
_SHAPE_CORRECTION = 1 / 3
# Its classes of size are off by about 1%, which with enough rows would be significant.
_SHAPE_MARGIN = 1.02
# No misfit comes near this factor. A set that is always bought together passes it, by making sizes of its own.
_MOST_SHAPE = 1.5
_TINY = np.finfo(np.float64).tiny


class RuleTests:
    """The tests in one set of transactions. Items below `least_count` are too rare to be tested."""

    def __init__(self, subject: Subject) -> None:
        self.null, self.columns = null_model_of(subject), columns_of(subject.vocabulary)
        self._counter, self._cells = subject.counter, EmptyCells(subject.counter, self.columns.number_of)
        counts, items, n_alike = np.unique(self.null.item_counts, return_index=True, return_counts=True)
        self.least_count = int(least_testable(counts, n_alike[::-1].cumsum()[::-1], self.bound_on_items(items), 2))
        self.n_tested = int(np.count_nonzero(self.null.item_counts >= self.least_count))

    def log_correction(self, lengths: Indices | int) -> Floats:
        """A pair is one test, and a longer itemset one for each item that can be on the right."""
        return np.asarray(log_correction(self.n_tested, lengths) + np.log(np.where(lengths > 2, lengths, 1)))

    @cached_property
    def restatements(self) -> list[Restatement]:
        return restatements(self._counter, self.columns, math.log(DEFAULT_ALPHA) - float(self.log_correction(2)))

    def bound_on_pairs(self, pairs: CandidateSets) -> Floats:
        """No pair has a lower log p-value than this, which it has if its rarer item never comes alone."""
        return _log_perfect(pairs.counts, self.null.by_size(pairs.sets))

    def bound_by_rarer(self, items: Indices, counts: Ints) -> Floats:
        """A looser bound that is quicker, from each pair's rarer item alone."""
        return _log_perfect(counts, self.null.expected_twins(np.arange(self._counter.n_items))[items])

    def bound_on_items(self, items: Indices) -> Floats:
        """The log p-value of each item with another of its count, if they always met."""
        return _log_perfect(self.null.item_counts[items], self.null.expected_twins(items))

    def passing(self, rules: Rules, cut: float, bar: float, null: NullModel | None = None) -> Rules:
        """Of `rules_of`, those with a `log_p` of at most `cut`, if some rule of their itemset also reaches `bar`.

        Each step can only raise it, and the cheap ones come first.
        """
        null, n_left = null or self.null, len(rules["left_items"])

        def sieved(rules: Rules, log_p: Floats) -> Rules:
            log_p, is_hopeful = np.maximum(rules["log_p"], log_p), np.zeros(rules.wholes.n, np.bool_)
            is_hopeful[rules.whole[log_p <= bar]] = True
            return rules.with_columns(log_p=log_p).at((log_p <= cut) & is_hopeful[rules.whole])

        def log_p_at(rules: Rules, means: Floats) -> Floats:
            tests = zip(rules["trials"], means, strict=True)
            return np.asarray(
                np.max([log_excess_tail(rules.both_count, *each, rules["design_effect"]) for each in tests], 0)
            )

        def tested(rules: Rules, **columns: NDArray[Any]) -> Rules:
            rules = rules.with_columns(**columns)
            return sieved(rules, log_p_at(rules, rules["means"]))

        for item in range(n_left if n_left > 1 else 0):
            without_item = rules["others_and_right"][item], rules["others"][item]
            rules = sieved(rules, log_fisher_tail(rules.both_count, rules.left_count, *without_item))
        # Where there is nothing to allow for, those exact tests are all that the single items need.
        rests = [np.arange(0), *(_all_but_one(n_left) if n_left > 1 and null.allowed_for else ())]
        with_right = np.vstack([rules["right_count"], rules["others_and_right"]])[: len(rests)]
        among = np.vstack([np.full(rules.n, null.total), rules["others"]])[: len(rests)]
        # Small baskets make a pair rarer than independence would. A longer rule gets no such benefit.
        by_size = _interactions(null.by_size, rules, rests).clip(0 if n_left == 1 else 1)
        means = rules.left_count * with_right / among.clip(1) * by_size
        rules = tested(rules, trials=np.minimum(rules.left_count, with_right), means=means)
        if null.circumstances.customers is not None:
            _, first, position = np.unique(rules.whole, return_index=True, return_inverse=True)
            customers, design_effect = (each[position] for each in null.spread(np.sort(_items_of(rules)[first])))
            rules = tested(rules, customers=customers, design_effect=design_effect)
        if null.sizes_differ:
            means = rules["means"] * _interactions(null.shape_factor, rules, rests).clip(0, _MOST_SHAPE) * _SHAPE_MARGIN
            rules = sieved(rules, log_p_at(rules, means) - (1 - _SHAPE_CORRECTION) * self.log_correction(n_left + 1))
        lefts, rights = rules["left_items"].T, rules["right_item"]
        rules = sieved(rules, self._cells.log_p(lefts, rights, rules.both_count, rules["design_effect"]))
        if null.circumstances.has_strata:
            rules = tested(rules, means=rules["means"] * _interactions(null.strata_factor, rules, rests).clip(1))
        return rules.with_columns(expected=rules["means"][0])


def _log_perfect(counts: Ints, expected: Floats) -> Floats:
    return np.asarray(counts * np.log(np.clip(expected / counts.clip(1), _TINY, 1)))


def _items_of(rules: Rules, left_positions: Indices | slice = slice(None)) -> Indices:
    """Each rule's right item with these of its left ones."""
    return np.column_stack([rules["left_items"][left_positions].T, rules["right_item"]])


def _interactions(model: Callable[[Indices], Floats], rules: Rules, rests: list[Indices]) -> Floats:
    """[test, rule], from what the null model gives to itemsets."""

    def modelled(sets: Indices) -> Floats:
        """Once for each itemset, which also makes its directions round alike."""
        distinct, position = distinct_sets(as_itemsets(sets))
        return model(distinct.values.reshape(distinct.n, sets.shape[1]))[position]

    lefts = rules["left_items"]
    whole, left = modelled(_items_of(rules)), modelled(lefts.T)
    parts = [(modelled(lefts[rest].T), modelled(_items_of(rules, rest))) for rest in rests]
    return np.array([whole * rest / np.maximum(left * with_right, _TINY) for rest, with_right in parts])


def rules_of(candidates: CandidateSets, item_counts: Ints) -> Rules:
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
        "design_effect": np.ones(n * length),
    }
    sets = as_itemsets(left_items), as_itemsets(candidates.sets)
    counts = candidates.without_one.ravel(), candidates.counts.repeat(length)
    return Rules(*sets, np.arange(n * length), np.arange(n).repeat(length), *counts, columns)


def _all_but_one(length: int) -> Indices:
    """Row i has every position but i."""
    return np.nonzero(~np.eye(length, dtype=np.bool_))[1].reshape(length, length - 1)
