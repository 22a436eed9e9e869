"""Exact one-sided tests, and the sharing of one error rate among them (Bonferroni's correction, in layers by length).

P-values are logs, so that tiny ones stay apart. Arrays of pairs are [before or after, ...].
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rulebase._core.arrays import Flags, Floats, Indices, Ints
from rulebase._core.jit import inline, kernel
from rulebase._core.messages import InputError, spelt
from rulebase._core.threads import in_pieces

# A sum of falling terms ends where a term no longer changes it.
_NEGLIGIBLE = 1e-17
_TESTS_A_CALL = 1 << 15


@inline
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@inline
def _falling_hypergeometric(both: float, left: float, right: float, n: float) -> float:
    """The log of the tail from `both` up, where the terms only fall."""
    first = _log_choose(left, both) + _log_choose(n - left, right - both) - _log_choose(n, right)
    total = term = 1.0
    while term > _NEGLIGIBLE * total:
        term *= (
            max(min(left, right) - both, 0.0) * (max(left, right) - both) / ((both + 1) * (n - left - right + both + 1))
        )
        total += term
        both += 1
    return first + math.log(total)


@inline
def _falling_binomial(hits: float, trials: float, chance: float) -> float:
    """The log of the tail from `hits` up, where the terms only fall."""
    first = _log_choose(trials, hits) + hits * math.log(chance) + (trials - hits) * math.log1p(-chance)
    total = term = 1.0
    while term > _NEGLIGIBLE * total:
        term *= max(trials - hits, 0.0) * chance / ((hits + 1) * (1 - chance))
        total += term
        hits += 1
    return first + math.log(total)


@kernel
def _fisher(counts: Floats, lefts: Floats, rights: Floats, totals: Floats, logs: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        both, left, right, n = counts[i], lefts[i], rights[i], totals[i]
        if both < 1 + max(0.0, left + right - n):
            logs[i] = 0.0
        elif both * n > left * right:
            logs[i] = _falling_hypergeometric(both, left, right, n)
        else:
            logs[i] = math.log1p(-math.exp(_falling_hypergeometric(left - both + 1, left, n - right, n)))


@kernel
def _binomial(all_hits: Floats, all_trials: Floats, chances: Floats, logs: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        hits, trials, chance = all_hits[i], all_trials[i], chances[i]
        if hits < 1 or not chance < 1:
            logs[i] = 0.0
        elif hits > trials or chance <= 0:
            logs[i] = -math.inf
        elif hits > trials * chance:
            logs[i] = _falling_binomial(hits, trials, chance)
        else:
            logs[i] = math.log1p(-math.exp(_falling_binomial(trials - hits + 1, trials, 1 - chance)))


def _tails(test: Callable[..., None], *values: ArrayLike) -> Floats:
    columns = [np.array(each, np.float64, ndmin=1, order="C") for each in np.broadcast_arrays(*values)]
    logs = np.empty(len(columns[0]))
    in_pieces(partial(test, *columns, logs), len(logs), _TESTS_A_CALL)
    return logs


def log_fisher_tail(both: ArrayLike, left: ArrayLike, right: ArrayLike, total: ArrayLike) -> Floats:
    """The log of the chance that independent sides with these counts would meet at least `both` times."""
    return _tails(_fisher, both, left, right, total)


def log_binomial_tail(hits: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> Floats:
    """The log of the chance of at least so many hits. For at most so many, ask about the misses."""
    return _tails(_binomial, hits, trials, chance)


def log_excess_tail(counts: ArrayLike, trials: ArrayLike, expected: ArrayLike, design_effect: ArrayLike = 1) -> Floats:
    """The binomial tail with that mean, in a sample that is worth `design_effect` times fewer transactions.

    The binomial varies more than a count with fixed margins does, so it errs on the safe side.
    """
    chance = np.divide(expected, np.maximum(trials, 1))
    return log_binomial_tail(np.divide(counts, design_effect), np.divide(trials, design_effect), chance)


# The shares of the error rate for single items, pairs and triples. Each is halved between rises and falls.
SHARES = (0.5, 0.4, 0.1)


def log_p_of_shares(counts: Ints, among: Ints, rises: Flags) -> Floats:
    """Fisher's exact test that `counts` are equal shares of `among`, against a rise or a fall."""
    count, trials = (np.where(rises, each[1], each[0]) for each in (counts, among))
    return log_fisher_tail(count, trials, counts.sum(axis=0), among.sum(axis=0))


def log_p_of_rates(counts: Ints, among: Ints, expected: Floats, rises: Flags) -> Floats:
    """The same for counts that are equal multiples of their expected ones.

    It is the likelihood ratio of two binomials, which also bounds the tail (Chernoff). The common multiple is the
    smaller root of a quadratic (Miettinen and Nurminen, 1985).
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        chances, total = expected / among, counts.sum(axis=0)
        square, linear = among.sum(axis=0) * chances.prod(axis=0), (chances * (among + counts[::-1])).sum(axis=0)
        multiple = 2 * total / (linear + np.sqrt(np.maximum(linear**2 - 4 * square * total, 0)))
        fitted, misses = np.minimum(multiple * expected, among), among - counts
        terms = [
            np.where(seen > 0, seen * np.log(seen / due), 0)
            for seen, due in ((counts, fitted), (misses, among - fitted))
        ]
        log_p = -(terms[0] + terms[1]).sum(axis=0)
    agrees = np.where(rises, counts[1] > fitted[1], counts[0] > fitted[0]) & (expected > 0).all(axis=0)
    return np.asarray(np.where(agrees & np.isfinite(log_p), log_p, 0))


class Corrections(NamedTuple):
    """For each length from 1 up and each direction, as [length - 1, fall or rise]."""

    least_count: Ints  # on the side that holds the itemset more often
    log_tests: Floats  # what to add to a log p-value


def corrections_for(item_counts: Ints, size_counts: Ints, alpha: float) -> Corrections:
    """Bonferroni's correction over the itemsets that are common enough to reach significance at all (Tarone, 1990).

    Their number is bounded from the items' counts and the transactions' sizes, both sides together. Those stay the
    same however the transactions are split, so the correction does not depend on what is tested.
    """
    pooled, totals = np.sort(item_counts.sum(axis=0)), size_counts.sum(axis=1).tolist()
    least_count, log_tests = np.zeros((len(SHARES), 2), np.int64), np.zeros((len(SHARES), 2))
    occurrences, sizes = size_counts.sum(axis=0).astype(np.float64), np.arange(size_counts.shape[1])
    for length, share in enumerate(SHARES, 1):
        occurrences *= (sizes - length + 1) / length
        for side in (0, 1):
            family = _Family(length, share / 2, pooled, float(occurrences.sum()), totals[side], sum(totals))
            least = 1 + bisect_left(range(1, totals[side] + 1), -math.log(alpha), key=family.best_surprise)
            least_count[length - 1, side], log_tests[length - 1, side] = least, family.log_tests(least)
    return Corrections(least_count, log_tests)


class _Family(NamedTuple):
    """The itemsets of one length, tested for being more common on one side."""

    length: int
    share: float
    rising_item_counts: Ints
    n_occurrences: float
    n_on_side: int
    n: int

    def log_tests(self, count: int) -> float:
        """The correction if only itemsets with this count or more are tested."""
        n_items = len(self.rising_item_counts) - int(self.rising_item_counts.searchsorted(count))
        return math.log(max(min(math.comb(n_items, self.length), self.n_occurrences / count), 1) / self.share)

    def best_surprise(self, count: int) -> float:
        """Minus the corrected log p-value of an itemset that occurs this often, always on the side."""
        ways = [math.lgamma(n + 1) - math.lgamma(n - count + 1) for n in (self.n, self.n_on_side)]
        return ways[0] - ways[1] - self.log_tests(count)


DEFAULT_ALPHA = 0.05
# One transaction alone is an anecdote, whatever its chance.
LEAST_COUNT = 2
# Each length takes this share of what the shorter ones left. Longer sets are so many more that the rest costs them
# little, while pairs are what most people act on.
_SHARE_OF_REST = 0.8


def checked_alpha(alpha: float) -> float:
    if isinstance(alpha, bool) or not isinstance(alpha, int | float | np.floating) or not 0 < alpha < 1:
        raise InputError(f"{spelt('alpha')} takes an error rate between 0 and 1, such as 0.05, not {alpha!r}.")
    return float(alpha)


def log_itemsets(n_items: int, lengths: ArrayLike) -> Floats:
    """The log of the number of itemsets of each length."""
    steps = np.arange(1, np.max(lengths, initial=0) + 1)
    logs = np.cumsum(np.log(np.maximum(n_items - steps + 1, 1) / steps))
    return np.asarray(np.maximum(np.append(0.0, logs)[np.asarray(lengths)], 0))


def log_correction(n_items: int, lengths: ArrayLike, shortest: int = 2) -> Floats:
    """What to add to the log p-value of an itemset, where each from the `shortest` length up is tested once.

    The chance that any true null hypothesis then has a corrected p-value of alpha or less is at most alpha.
    """
    log_share = np.log(_SHARE_OF_REST) + (np.asarray(lengths) - shortest) * np.log1p(-_SHARE_OF_REST)
    return np.asarray(log_itemsets(n_items, lengths) - log_share)


def least_testable_count(item_counts: Ints, best_log_p: Callable[[Indices], Floats], length: int) -> int:
    """Items too rare ever to pass are not tested, so they need no share of the error rate (Tarone, 1990).

    `best_log_p` is the lowest that an itemset of the shortest `length` can reach, if these are its rarest items.
    """
    counts, items, n_alike = np.unique(item_counts, return_index=True, return_counts=True)
    n_from = n_alike[::-1].cumsum()[::-1]
    n_tests = np.prod([(n_from - step) / (step + 1) for step in range(length)], axis=0).clip(1)
    passes = best_log_p(items) + np.log(n_tests / _SHARE_OF_REST) <= math.log(DEFAULT_ALPHA)
    return int(counts[passes & (counts >= LEAST_COUNT)].min(initial=item_counts.max(initial=0) + LEAST_COUNT))
