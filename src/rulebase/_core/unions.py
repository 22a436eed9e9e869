"""Itemsets put together from others, or with one item taken out, in bulk."""

import numpy as np

from rulebase._core.arrays import Indices, Ragged
from rulebase._core.itemsets import subtract, unions


def singletons(items: Indices) -> Ragged:
    return Ragged(np.arange(len(items) + 1), items.astype(np.int32))


def unite(one: Ragged, other: Ragged) -> Ragged:
    """For each i, the union of `one[i]` and `other[i]`."""
    return unions(one, np.arange(one.n), other, np.arange(one.n))


def each_left_out(sets: Ragged) -> Ragged:
    """For each item of each set, the set without it."""
    return subtract(sets, sets.owners(), singletons(sets.values), np.arange(len(sets.values)))
