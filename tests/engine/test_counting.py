"""The passes over rows against dense matrices, at sizes that take several blocks and pieces."""

from itertools import combinations

import numpy as np
import pytest
from support.lattices import rows_from, sets_of

from rulebase._core.arrays import joined, ragged
from rulebase._core.messages import LimitExceededError
from rulebase._core.sorting import occurrences
from rulebase._engine import Rows, apply_rules
from rulebase._engine.counting.partners import partners
from rulebase._engine.findings.levels import candidates, single_items
from rulebase._engine.findings.pairs import pairs


def random_rows(n_rows, n_items, commonest, weighted=False):
    """The rows, their matrix and their weights. Item i is in the share `commonest / sqrt(i + 1)` of them."""
    rng = np.random.default_rng(n_items)
    held = rng.random((n_rows, n_items)) < commonest / np.sqrt(np.arange(1, n_items + 1))
    weights = rng.integers(1, 5, n_rows) if weighted else None
    rows = rows_from([np.flatnonzero(row).tolist() for row in held], weights, n_items)
    return rows, held, rows.all_weights


def pair_counts(held, weights):
    return (held.T * weights.astype(np.float32) @ held.astype(np.float32)).astype(np.int64)


class Halves:
    """A counter of two parts, as rows on disk are."""

    def __init__(self, rows: Rows):
        self.total, self.item_counts, self.size_counts = rows.total, rows.item_counts, rows.size_counts
        self.count, self.parts = rows.count, [rows.between(0, rows.n // 2), rows.between(rows.n // 2, rows.n)]

    def map(self, work):
        return map(work, self.parts)


@pytest.mark.parametrize("weighted", [False, True])
def test_partners(weighted):
    rows, held, weights = random_rows(6000, 120, 0.9, weighted)
    together, rank = pair_counts(held, weights), np.random.default_rng(0).permutation(120).astype(np.int32)
    everywhere = occurrences(rows.sets, 120, np.arange(120))
    found, table = partners(rows, everywhere, rank, rank, 150), np.zeros_like(together)
    table[found.items.owners(), found.items.values] = found.counts
    assert np.array_equal(table, together * ((together >= 150) & (rank > rank[:, np.newaxis])))
    assert len(found.counts) == np.count_nonzero(table) > 500
    with pytest.raises(LimitExceededError):
        partners(rows, everywhere, rank, rank, 150, limit=len(found.counts) - 1)


@pytest.mark.parametrize(("n_items", "commonest", "least_pieces"), [(10, 0.99, 1), (900, 0.5, 2)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("in_parts", [False, True])
def test_pairs(n_items, commonest, least_pieces, weighted, in_parts):
    rows, held, weights = random_rows(3000, n_items, commonest, weighted)
    items = rows.item_counts.argsort().astype(np.int32)
    pieces = list(pairs(Halves(rows) if in_parts else rows, items, lambda: 3))
    level, together = joined(pieces[::-1]), np.triu(pair_counts(held[:, items], weights), 1)
    assert len(pieces) >= least_pieces
    assert np.array_equal(level.sets, np.argwhere(together >= 3))
    assert np.array_equal(level.counts, together[together >= 3])


def test_more_candidates_than_one_piece_holds():
    n_items = 200
    two = joined(list(candidates(single_items(np.arange(n_items)))))
    two = two.at(two.sets.sum(axis=1) % 31 > 0)
    pieces = list(candidates(two))
    three, every = joined(pieces), np.array(list(combinations(range(n_items), 3)))
    assert len(pieces) > 1
    assert np.array_equal(three.sets, every[((every.sum(axis=1, keepdims=True) - every) % 31 > 0).all(axis=1)])
    for dropped in range(3):
        assert np.array_equal(two.sets[three.parents[:, dropped]], np.delete(three.sets, dropped, axis=1))


@pytest.mark.parametrize("n_baskets", [0, 1, 64, 4096, 4200])
def test_rules_add_items_in_their_order(n_baskets):
    rows, rng = random_rows(n_baskets, 30, 0.6)[0], np.random.default_rng(0)
    sides = [[sorted(rng.choice(25, rng.integers(least, 3), replace=False)) for _ in range(40)] for least in (0, 1)]
    expected = []
    for number, basket in enumerate(sets_of(rows.sets)):
        added = {}
        for rule, (left, right) in enumerate(zip(*sides, strict=True)):
            for item in right if basket.issuperset(left) else ():
                added.setdefault(item, rule)
        expected += [(number, item, rule) for item, rule in added.items() if item not in basket][:12]
    assert list(zip(*apply_rules(*map(ragged, sides), rows.sets, 30, 12), strict=True)) == expected
