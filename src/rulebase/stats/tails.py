"""One-sided exact tests, for millions of counts and in logs, so that tiny chances stay apart."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rulebase._core.arrays import Floats
from rulebase._core.jit import inline, kernel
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
        term *= (left - both) * (right - both) / ((both + 1) * (n - left - right + both + 1))
        total += term
        both += 1
    return first + math.log(total)


@inline
def _falling_binomial(hits: float, trials: float, chance: float) -> float:
    """The log of the tail from `hits` up, where the terms only fall."""
    first = _log_choose(trials, hits) + hits * math.log(chance) + (trials - hits) * math.log1p(-chance)
    total = term = 1.0
    while term > _NEGLIGIBLE * total:
        term *= (trials - hits) * chance / ((hits + 1) * (1 - chance))
        total += term
        hits += 1
    return first + math.log(total)


@kernel
def _fisher(counts: Floats, lefts: Floats, rights: Floats, totals: Floats, logs: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        both, left, right, n = counts[i], lefts[i], rights[i], totals[i]
        if both <= max(0.0, left + right - n):
            logs[i] = 0.0
        elif both * n > left * right:
            logs[i] = _falling_hypergeometric(both, left, right, n)
        else:
            logs[i] = math.log1p(-math.exp(_falling_hypergeometric(left - both + 1, left, n - right, n)))


@kernel
def _binomial(all_hits: Floats, all_trials: Floats, chances: Floats, logs: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        hits, trials, chance = all_hits[i], all_trials[i], chances[i]
        if hits <= 0 or not chance < 1:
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
