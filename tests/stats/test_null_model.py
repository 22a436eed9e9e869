from itertools import combinations
from math import comb, log, prod

import numpy as np
import pytest

from rulebase._core.arrays import ragged
from rulebase._engine.counting.rows import Rows
from rulebase.stats.null_model import NullModel
from rulebase.stats.significance import log_binomial_tail, log_correction


@pytest.mark.parametrize("seed", range(6))
def test_expected_counts_are_those_of_all_baskets_written_out(seed):
    rng = np.random.default_rng(seed)
    weights = np.exp(rng.normal(0, 2, 8))
    weights[1] = weights[0]
    size_counts = rng.integers(0, 3, 9) * 10**7 + np.array([0, 10**7, 10**7, 0, 0, 0, 0, 0, 0])
    baskets = {}
    for size, n in enumerate(size_counts):
        products = {basket: prod(weights[list(basket)]) for basket in combinations(range(8), size)}
        baskets |= {basket: n * product / sum(products.values()) for basket, product in products.items()}
    sets = [each for length in range(5) for each in combinations(range(8), length)]
    true = np.array([sum(n for basket, n in baskets.items() if set(each) <= set(basket)) for each in sets])
    chance = NullModel.fitted(true[1:9].round().astype(np.int64), size_counts)
    assert chance.expected(ragged(sets)) == pytest.approx(true, rel=1e-3, abs=1)


def test_a_table_with_gaps_is_recognised_and_small_baskets_are_not():
    rng = np.random.default_rng(0)
    table = [[3 * column + rng.integers(3) for column in range(6) if rng.random() < 0.6] for _ in range(2000)]
    baskets = [sorted(rng.choice(18, rng.integers(1, 4), replace=False)) for _ in range(2000)]
    assert NullModel.of(Rows(ragged(table), 18)).is_table
    assert not NullModel.of(Rows(ragged(baskets), 18)).is_table


def test_binomial_tail_is_the_sum_of_its_terms():
    for trials, chance in [(1, 0.5), (30, 0.01), (30, 0.7), (200, 0.3)]:
        terms = [comb(trials, k) * chance**k * (1 - chance) ** (trials - k) for k in range(trials + 1)]
        tails = [log(sum(terms[hits:])) for hits in range(trials + 1)]
        assert log_binomial_tail(np.arange(trials + 1), trials, chance) == pytest.approx(tails, abs=1e-9)
    assert log_binomial_tail([0, 3, 3], 3, [0, 0, 1]).tolist() == [0, -np.inf, 0]


def test_the_corrections_of_all_itemsets_spend_the_error_rate_once():
    lengths = np.arange(2, 21)
    spent = sum(comb(20, k) / np.exp(each) for k, each in zip(lengths, log_correction(20, lengths), strict=True))
    assert 0.99 < spent <= 1
