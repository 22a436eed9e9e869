"""Fisher's exact test, one-sided, for millions of tables and in logs, so that tiny chances stay apart."""

import math

import numpy as np

from rulebase._core.arrays import Floats, Ints
from rulebase._core.jit import inline, kernel
from rulebase._core.threads import in_pieces


@inline
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@inline
def _log_tail(both: float, left: float, right: float, n: float) -> float:
    """The log of the hypergeometric tail from `both` up, where the terms only fall."""
    first = _log_choose(left, both) + _log_choose(n - left, right - both) - _log_choose(n, right)
    total = term = 1.0
    while term > 1e-17 * total:
        term *= (left - both) * (right - both) / ((both + 1) * (n - left - right + both + 1))
        total += term
        both += 1
    return first + math.log(total)


@kernel
def _log_p(counts: Ints, lefts: Ints, rights: Ints, n: float, logs: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        both, left, right = float(counts[i]), float(lefts[i]), float(rights[i])
        if both <= max(0.0, left + right - n):
            logs[i] = 0.0
        elif both * n > left * right:
            logs[i] = _log_tail(both, left, right, n)
        else:
            logs[i] = math.log1p(-math.exp(_log_tail(left - both + 1, left, n - right, n)))


def log_p_values(counts: Ints, lefts: Ints, rights: Ints, n: int) -> Floats:
    """The log of the chance that independent sides would meet at least this often."""
    logs = np.empty(len(counts))
    in_pieces(lambda start, stop: _log_p(counts, lefts, rights, float(n), logs, start, stop), len(logs), 1 << 15)
    return logs
