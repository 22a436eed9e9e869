"""What the listings of changed concepts and changed rules share. Sets are matched by their items, never by number."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Indices, Ints, Ragged
from rulebase._core.itemsets import count_items
from rulebase.analysis.changes.comparison import Comparison, names_in
from rulebase.data.items import Vocabulary, label_order

NO_PARTNER = -1


def partners(mine: Indices, theirs: Indices) -> Ints:
    """For each of my keys, its position among theirs, which are distinct."""
    if not len(theirs):
        return np.full(len(mine), NO_PARTNER)
    order = np.argsort(theirs)
    found = order[np.minimum(np.searchsorted(theirs[order], mine), len(order) - 1)]
    return np.where(theirs[found] == mine, found, NO_PARTNER)


class Naming(NamedTuple):
    """A vocabulary in label order, and each of a comparison's codes in it."""

    vocabulary: Vocabulary
    new_code: Codes


def naming_for(comparison: Comparison, sets: Ragged) -> Naming:
    """Enough to name these sets. A live model's later codes are not in label order."""
    labels, names = comparison.labels, names_in(comparison)
    if not names and sets.values.max(initial=-1) < comparison.n_ordered:
        return Naming(Vocabulary(labels, names), np.arange(len(labels), dtype=np.int32))
    used = np.flatnonzero(count_items(sets, len(labels)))
    used = used[label_order(labels[used])]
    new_code = np.full(len(labels), -1, np.int32)
    new_code[used] = np.arange(len(used))
    return Naming(Vocabulary(labels[used], names), new_code)
