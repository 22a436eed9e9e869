"""Exact one-sided tests, and the sharing of one error rate among them (Bonferroni's correction, in layers by length).

P-values are logs, so that tiny ones stay apart. Counts need not be whole, since a design effect divides them.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rulebase._core.arrays import Floats, Ints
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


DEFAULT_ALPHA = 0.05
# One transaction alone is an anecdote, whatever its chance.
LEAST_COUNT, _NEVER = 2, np.iinfo(np.int64).max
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


def least_testable(counts: Ints, n_from: Ints, best_log_p: Floats, length: int) -> Ints:
    """The least count of an item that is tested. Rarer ones could never pass, so they need no share (Tarone, 1990).

    Along the last axis, `n_from` items reach each count, and no itemset of that count and length beats `best_log_p`.
    """
    n_tests = np.prod([(n_from - step) / (step + 1) for step in range(length)], axis=0).clip(1)
    passes = (best_log_p + np.log(n_tests / _SHARE_OF_REST) <= math.log(DEFAULT_ALPHA)) & (counts >= LEAST_COUNT)
    return np.asarray(np.where(passes, counts, _NEVER).min(axis=-1, initial=_NEVER))
