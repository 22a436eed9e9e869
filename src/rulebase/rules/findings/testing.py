"""The tests that a rule must pass to be a finding. Its p-value is that of the test that it passes worst."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Flags, Floats, Indices, Ints, Ragged, concatenate
from rulebase._core.itemsets import recode, unite
from rulebase._core.table import distinct_sets
from rulebase._engine import CandidateSets, Counter, Rows, as_itemsets
from rulebase.rules.rules import Rules
from rulebase.stats.null_model import NullModel
from rulebase.stats.significance import log_binomial_tail, log_fisher_tail

# Sizes near s fall in classes of width 2√s / 3. They then vary far less than those of independent items would.
_CLASSES_PER_ROOT = 3


def _class_of(sizes: Indices) -> Ints:
    return (_CLASSES_PER_ROOT * np.sqrt(sizes)).astype(np.int64)


def _in_each_class(count: Callable[[Rows], Ints], rows: Rows) -> dict[int, Ints]:
    classes = _class_of(rows.sets.lengths)
    return {each: count(rows.take(np.flatnonzero(classes == each))) for each in np.unique(classes).tolist() if each}


def _item_counts(rows: Rows) -> Ints:
    return rows.item_counts


class SizeClasses:
    """The transactions that are not empty, by class of size, for sums as by Mantel and Haenszel (1959)."""

    def __init__(self, counter: Counter, null: NullModel) -> None:
        self._counter, self._null = counter, null
        self._sizes = np.flatnonzero(counter.size_counts[1:]) + 1
        self._classes, self._starts = np.unique(_class_of(self._sizes), return_index=True)

    def _summed(self, count: Callable[[Rows], Ints], n_counts: int) -> Ints:
        """[class, count], in one pass."""
        counts = np.zeros((len(self._classes), n_counts), np.int64)
        for part in self._counter.map(partial(_in_each_class, count)):
            for each, found in part.items():
                counts[self._classes.searchsorted(each)] += found
        return counts

    @cached_property
    def _items(self) -> Ints:
        return self._summed(_item_counts, self._counter.n_items)

    def expected_within(self, lefts: Ragged, rights: Ragged, shared: Ragged) -> Floats:
        """How often each left and right would meet, were they independent where the items that they share are."""
        sets, numbers = distinct_sets(concatenate([lefts, rights, shared]))
        expected = np.zeros(lefts.n)
        for counts in self._summed(partial(Rows.count, sets=sets), sets.n):
            left, right, among = counts[numbers].reshape(3, -1)
            expected += left * right / np.maximum(among, 1)
        return expected

    def shape_factor(self, first: Indices, second: Indices) -> Floats:
        """How much more two items should meet than the null model expects, given the sizes that really hold them."""
        items, numbers = np.unique(np.append(first, second), return_inverse=True)
        transactions = self._counter.size_counts[self._sizes]
        held = self._null.held(items, self._sizes[:, None]) * transactions[:, None]
        totals = np.add.reduceat(transactions, self._starts)[:, None]

        def meetings(counts: Floats | Ints) -> Floats:
            one, other = np.split(counts[:, numbers], 2, axis=1)
            return np.asarray((one * other / totals).sum(axis=0))

        return meetings(self._items[:, items]) / meetings(np.add.reduceat(held, self._starts))


def _count_marked(mark_of: Codes, sets: Ragged, rows: Rows) -> Ints:
    marked = unite(rows.sets, recode(rows.sets, mark_of))
    return Rows(marked, int(mark_of.max()) + 1, rows.weights).count(sets)


class EmptyCells:
    """Where two columns are filled in together, each value of one meets each of the other, and that is no link.

    A column with empty cells gets a mark: a further item, held by the rows that have a value there. A column with a
    single value has none, since its empty cells mean "no".
    """

    def __init__(self, counter: Counter, column_of: Codes) -> None:
        items = np.flatnonzero((column_of >= 0) & (counter.item_counts > 0))
        columns = column_of[items]
        has_gaps = (np.bincount(columns) > 1) & (np.bincount(columns, counter.item_counts[items]) < counter.total)
        self._counter, self._mark_of = counter, np.full(counter.n_items, -1, np.int32)
        self._mark_of[items] = np.where(has_gaps[columns], counter.n_items + columns, -1)

    def log_p(self, lefts: Codes, right: Codes, both: Ints) -> Floats:
        """The weakest item on the left, by Fisher's test among the rows that have a value in all the rule's columns."""
        wholes, log_p = np.column_stack([lefts, right]), np.full(len(right), -np.inf)
        marked = (self._mark_of[wholes] >= 0).any(axis=1)
        if not marked.any():
            return log_p
        wholes, n_left = wholes[marked], lefts.shape[1]
        marks = recode(as_itemsets(wholes), self._mark_of)
        left_out = [[n_left], *([x] for x in range(n_left)), *([x, n_left] for x in range(n_left))]
        sets = concatenate([unite(as_itemsets(np.delete(wholes, each, axis=1)), marks) for each in left_out])
        counts = np.sum(list(self._counter.map(partial(_count_marked, self._mark_of, sets))), axis=0)
        left, others_and_right, others = np.split(counts.reshape(len(left_out), -1), [1, 1 + n_left])
        tests = [log_fisher_tail(both[marked], left[0], *cells) for cells in zip(others_and_right, others, strict=True)]
        log_p[marked] = np.max(tests, axis=0)
        return log_p


# A pair is strong if its count has come this share of the way from the expected count to the count of its rarer item.
_STRONG_LINK = 1 / 3
# The check on other pairs comes on top of the corrected test, so it needs no correction of its own.
_LEVEL_OF_CHECK = 0.01
# The null model can be off by a tenth, and the check by 1%, and with enough rows such an error is significant. So a
# pair below 1.15 times its expected count is always checked, against an expected count that is raised by 2%.
_SLIGHT_LINK, _MARGIN = 1.15, 1.02


def _every_direction(candidates: CandidateSets, item_counts: Ints) -> Rules:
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


def bound_on_pairs(candidates: CandidateSets, null: NullModel) -> Floats:
    """No pair has a lower log p-value than this, which it has if its rarer item never comes alone."""
    return _log_perfect(candidates.counts, null.expected_alike(candidates.sets))


def bound_on_twins(items: Indices, null: NullModel) -> Floats:
    """The log p-value of each item with another of its count, if they always met."""
    return _log_perfect(null.item_counts[items], null.expected_twins(items))


def _log_perfect(counts: Ints, expected: Floats) -> Floats:
    return np.asarray(counts * np.log(np.clip(expected / counts, np.finfo(np.float64).tiny, 1)))


def significant(candidates: CandidateSets, null: NullModel, sizes: SizeClasses, cells: EmptyCells, cut: float) -> Rules:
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


def _expected(rules: Rules, null: NullModel) -> Floats:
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
