"""Itemsets put together from others, or with one item taken out, in bulk."""

import numpy as np

from rulebase._core.arrays import Indices, Ragged, spans
from rulebase._core.itemsets import recode, subtract


def singletons(items: Indices) -> Ragged:
    return Ragged(np.arange(len(items) + 1), items.astype(np.int32))


def unite(one: Ragged, other: Ragged) -> Ragged:
    """For each i, the union of `one[i]` and `other[i]`."""
    offsets = one.offsets + other.offsets
    values = np.empty(offsets[-1], np.int32)
    values[spans(offsets[:-1], one.lengths)] = one.values
    values[spans(offsets[:-1] + one.lengths, other.lengths)] = other.values
    return recode(Ragged(offsets, values), np.arange(values.max(initial=0) + 1))


def each_left_out(sets: Ragged) -> Ragged:
    """For each item of each set, the set without it."""
    return subtract(sets, sets.owners(), singletons(sets.values), np.arange(len(sets.values)))
