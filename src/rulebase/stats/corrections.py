"""Sharing one error rate among all the tests of a search (Bonferroni's correction, in layers by length)."""

import numpy as np
from numpy.typing import ArrayLike

from rulebase._core.arrays import Floats
from rulebase._core.errors import InputError
from rulebase._core.spelling import spelt

DEFAULT_ALPHA = 0.05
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
