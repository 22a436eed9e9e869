"""Whether two sets of transactions hold an itemset equally often. Arrays of pairs are [before or after, itemset]."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Flags, Floats, Ints
from rulebase.stats.tails import log_fisher_tail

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
