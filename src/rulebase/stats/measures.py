"""Measures of a rule, each defined once from its counts. An undefined value is null, and infinity is infinity."""

from collections.abc import Callable, Mapping
from functools import cached_property
from operator import methodcaller
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Floats, Ints
from rulebase._core.messages import InputError, spelt, unknown
from rulebase.stats.significance import log_fisher_tail, log_itemsets


class Counts:
    """Of `n` transactions, `left` hold a rule's antecedent, `right` its consequent, and `both` both.

    What takes work to count is a function, called only if a measure needs it. `tested` holds the results of
    the findings' test.
    """

    def __init__(
        self,
        n: int,
        n_items: int,
        both: Ints,
        left: Ints,
        count_right: Callable[[], Ints],
        sizes: Ints,
        best_shorter: Callable[[], Floats] | None = None,
        tested: Mapping[str, Floats] | None = None,
    ) -> None:
        self.n, self.n_items, self.both, self.left, self.sizes = n, n_items, both, left, sizes
        self._count_right, self.best_shorter, self._tested = count_right, best_shorter, tested or {}

    def tested(self, name: str) -> Floats:
        if not self.has(name):
            if self.has("expected") and name in WHERE_KNOWN:
                raise InputError(f"For {name}, mine the model with {spelt(WHERE_KNOWN[name], 'COLUMN')}.")
            raise InputError(
                f"Only findings have {name.removeprefix('log_')}. Ask for them with {spelt('basis', 'findings')}."
            )
        return self._tested[name]

    def has(self, name: str) -> bool:
        return name in self._tested

    @cached_property
    def right(self) -> Ints:
        return self._count_right()

    @cached_property
    def excess(self) -> Ints:
        """n times the number of transactions with both sides beyond those expected by chance."""
        return self.n * self.both - self.left * self.right

    @cached_property
    def log_p(self) -> Floats:
        return log_fisher_tail(self.both, self.left, self.right, self.n)


def antecedent_support(c: Counts) -> Floats:
    return c.left / c.n


def consequent_support(c: Counts) -> Floats:
    return c.right / c.n


def support(c: Counts) -> Floats:
    return c.both / c.n


def confidence(c: Counts) -> Floats:
    """An implication whose antecedent never occurs holds."""
    return np.where(c.left == 0, 1.0, c.both / c.left)


def confidence_floor(c: Counts) -> Floats:
    """The lower end of Wilson's 95% interval: 3 of 3 gives 0.44, and 90 of 100 gives 0.83."""
    z = 1.959963984540054
    spread = z * np.sqrt(c.both * (c.left - c.both) / c.left + z * z / 4)
    return np.maximum((c.both + z * z / 2 - spread) / (c.left + z * z), 0)


def lift(c: Counts) -> Floats:
    return c.n * c.both / (c.left * c.right)


def leverage(c: Counts) -> Floats:
    return c.excess / c.n**2


def conviction(c: Counts) -> Floats:
    return c.left * (c.n - c.right) / (c.n * (c.left - c.both))


def certainty(c: Counts) -> Floats:
    return c.excess / (c.left * (c.n - c.right))


def jaccard(c: Counts) -> Floats:
    return c.both / (c.left + c.right - c.both)


def kulczynski(c: Counts) -> Floats:
    return c.both * (c.left + c.right) / (2 * c.left * c.right)


def zhang(c: Counts) -> Floats:
    return c.excess / np.maximum(c.both * (c.n - c.left), c.left * (c.right - c.both))


def odds_ratio(c: Counts) -> Floats:
    return c.both * (c.n - c.left - c.right + c.both) / ((c.left - c.both) * (c.right - c.both))


def evidence(c: Counts) -> Floats:
    """The G statistic of independence, negative where the sides avoid each other. It grows with lift and count."""

    def term(cell: Ints | int) -> Floats:
        return np.multiply(cell, np.log(np.maximum(cell, 1)))

    # Grouped so that a rule and its reverse round alike, and tie.
    cells = term(c.both) + (term(c.left - c.both) + term(c.right - c.both)) + term(c.n - c.left - c.right + c.both)
    margins = (term(c.left) + term(c.n - c.left)) + (term(c.right) + term(c.n - c.right))
    return 2 * np.sign(c.excess) * np.maximum(cells + term(c.n) - margins, 0)


def interest(c: Counts) -> Floats:
    """Evidence per item. Flukes have little evidence, and the long rules of a few huge baskets share theirs out."""
    return evidence(c) / c.sizes


def p_value(c: Counts) -> Floats:
    """Fisher's exact test, one-sided."""
    return np.exp(c.log_p)


def log_p_adjusted(c: Counts) -> Floats:
    """Bonferroni over every rule that the items could form, whatever the basis, threshold or filters.

    The rules of k items share 1 / 2^(k-1) of the error rate, so short rules do not pay for the many long ones.
    """
    k = c.sizes
    log_tests = log_itemsets(c.n_items, k) + 2 * (k - 1) * np.log(2) + np.log1p(-(0.5 ** np.maximum(k - 1, 1)))
    return np.minimum(c.log_p + np.maximum(log_tests, 0), 0)


def p_adjusted(c: Counts) -> Floats:
    return np.exp(log_p_adjusted(c))


def improvement(c: Counts) -> Floats:
    """The gain in confidence over the best rule with a part of the antecedent, be it none."""
    return confidence(c) - c.best_shorter() if c.best_shorter else np.full(len(c.both), np.nan)


def expected(c: Counts) -> Floats:
    return c.tested("expected")


def p_chance(c: Counts) -> Floats:
    return np.exp(c.tested("log_p_chance"))


def count(c: Counts) -> Ints:
    return c.both


MEASURES: dict[str, Callable[[Counts], NDArray[Any]]] = {
    measure.__name__: measure
    for measure in (
        count,
        support,
        confidence,
        lift,
        leverage,
        conviction,
        jaccard,
        kulczynski,
        zhang,
        odds_ratio,
        certainty,
        evidence,
        interest,
        confidence_floor,
        improvement,
        p_value,
        p_adjusted,
        antecedent_support,
        consequent_support,
    )
}
FINDINGS_ONLY: dict[str, Callable[[Counts], Floats]] = {"expected": expected, "p_chance": p_chance}
# Findings have these if the model was mined with the option beside them.
WHERE_KNOWN = {"customers": "customer", "worth": "value"}
_ALL = MEASURES | FINDINGS_ONLY | {name: methodcaller("tested", name) for name in WHERE_KNOWN}
# A p-value below 1e-324 is 0 as a float, so p-values are ranked by their logs.
_LOGS: dict[str, Callable[[Counts], Floats]] = {
    "p_value": lambda c: c.log_p,
    "p_adjusted": log_p_adjusted,
    "p_chance": lambda c: c.tested("log_p_chance"),
}
STANDARD = ("count", "support", "confidence", "lift")


def checked_name(name: str) -> str:
    if name not in _ALL:
        raise unknown("measure", name, _ALL)
    return name


def values_of(name: str, counts: Counts) -> NDArray[Any]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return _ALL[name](counts)


def badness(name: str, counts: Counts) -> Floats:
    """Lowest for the best rules by this measure, and NaN, which sorts last, where it is undefined."""
    return _LOGS[name](counts) if name in _LOGS else -values_of(name, counts)


def columns_of(names: tuple[str, ...], counts: Counts) -> dict[str, pl.Series]:
    if "p_chance" in names:
        known = [name for name in WHERE_KNOWN if counts.has(name)]
        names = (*(name for name in names if name not in known), *known)
    return {name: pl.Series(values_of(name, counts), nan_to_null=True) for name in names}
