"""Every rule with two non-empty sides, as Apriori lists them."""

from collections.abc import Iterator

import numpy as np

from rulebase._engine import Lattice, Wish, frequent_itemsets, splits
from rulebase.rules.bases.rules import Conditions, Rules

# A rule that is turned down at once costs little, so this many may be tried for each that a listing may keep.
_LOOKS_PER_RULE = 100


def apriori(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    barred = conditions.marks(conditions.either.barred)
    table, counts = frequent_itemsets(lattice, barred, conditions.max_length, conditions.limit)
    sets, wholes = table.contents, np.flatnonzero(conditions.possible_wholes(table.contents))
    # Rounded up, so it cuts no confident rule. The exact test comes later.
    most_left = (counts[wholes] / max(float(conditions.min_confidence), 2.0**-31) + 1).astype(np.int64)
    most_looks = _LOOKS_PER_RULE * max(conditions.limit, 10 * lattice.size)
    wish = Wish(wholes, most_left, conditions.consequent.max_length, conditions.least_interest, most_looks)
    yield Rules(sets, sets, wholes[:0], wholes[:0], counts[:0], counts[:0], counts[:0])
    for whole, left, right in splits(table, counts, wish):
        yield Rules(sets, sets, left, whole, counts[left], counts[whole], counts[right])
