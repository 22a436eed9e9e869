"""Baskets and tables with no links in them, and findings worked out one rule at a time."""

from functools import cache
from itertools import combinations
from math import comb, exp, isqrt, log

import numpy as np
from scipy import stats

from rulebase._core.arrays import ragged
from rulebase._engine.counting.rows import Rows
from rulebase.stats.null_model import NullModel


def shuffled(rows, seed, rounds=30):
    """Curveball trades (Strona et al., 2014): every basket keeps its size, and every item its count."""
    rng = np.random.default_rng(seed)
    sizes = np.array([len(row) for row in rows])
    labels, items = np.unique([item for row in rows for item in row], return_inverse=True)
    owners = np.arange(len(rows)).repeat(sizes)
    for _ in range(rounds):
        pair = (rng.permutation(len(rows)) // 2)[owners]
        _, kind, times = np.unique(pair * len(labels) + items, return_inverse=True, return_counts=True)
        free = np.flatnonzero(times[kind] == 1)
        places, dealt = (free[np.argsort(pair[free] + rng.random(len(free)))] for _ in range(2))
        items[places] = items[dealt]
    return [each.tolist() for each in np.split(labels[items], sizes.cumsum()[:-1])]


def baskets(seed, n=2000, n_items=60, spread=1.0, skew=1.0, level=-3.0):
    """Baskets whose sizes differ by `spread` and whose items by `skew`, in log odds. Items are otherwise unlinked."""
    rng = np.random.default_rng(seed)
    odds = level + rng.normal(0, spread, (n, 1)) + rng.normal(0, skew, n_items)
    return [np.flatnonzero(row).tolist() for row in rng.logistic(size=odds.shape) < odds]


def drawn(seed, n=10_000, n_items=200):
    """Baskets filled by drawing items by popularity, where common items gain more from size than rare ones."""
    rng = np.random.default_rng(seed)
    return [sorted(set((n_items * rng.random(size) ** 3).astype(int).tolist())) for size in rng.geometric(1 / 8, n)]


def table(seed, n=3000, n_columns=6, missing=0.0):
    """Independent columns of two to four values, as `column=value` items."""
    rng = np.random.default_rng(seed)
    columns = [rng.choice(k, n, p=rng.dirichlet([1] * k)) for k in rng.integers(2, 5, n_columns)]
    return [
        [f"c{c}={value}" for c, value in enumerate(row) if rng.random() >= missing]
        for row in zip(*columns, strict=True)
    ]


def naive_findings(rows, alpha=0.05, max_antecedent=3, wanted=lambda left, right: True):
    """{(left, right): (count, expected, p_chance)} as `docs/rules.md` has them. Items are 0, 1 and so on."""
    rows, n = [frozenset(row) for row in rows], len(rows)
    n_items = max(map(max, filter(None, rows))) + 1
    chance = NullModel.of(Rows(ragged(map(sorted, rows)), n_items))
    classes = np.array([isqrt(9 * len(row)) for row in rows])

    @cache
    def by_class(items):
        return np.bincount(classes, [items <= row for row in rows])

    def count(*items):
        return int(by_class(frozenset(items)).sum())

    def by_chance(*items):
        return chance.expected(ragged([sorted(items)]))[0]

    def tail(both, trials, mean):
        return stats.binom.sf(both - 1, trials, min(mean / trials, 1))

    def testable(item):
        m = sum(count(other) >= count(item) for other in range(n_items))
        best = count(item) * log(max(by_chance(item, item), 1e-300) / count(item))
        return count(item) >= 2 and exp(best) * max(comb(m, 2), 1) / 0.8 <= 0.05

    least = min((count(item) for item in range(n_items) if testable(item)), default=n + 1)
    items = [item for item in range(n_items) if count(item) >= least]

    def only_shows_size(x, y, expected):
        both, trials, sizes = count(x, y), min(count(x), count(y)), np.array([len(row) for row in rows])
        modelled = [np.bincount(classes, chance.held(item, sizes) * (sizes > 0)) for item in (x, y)]
        real, totals = [by_class(frozenset([item])) for item in (x, y)], np.maximum(by_class(frozenset()), 1)
        factor = (real[0] * real[1] / totals).sum() / (modelled[0] * modelled[1] / totals).sum()
        if both < 1.15 * expected:
            return tail(both, trials, expected * factor * 1.02) > 0.01
        return 3 * (both - expected) < trials - expected and tail(both, trials, expected * factor) > 0.01

    def tested(left, y):
        both, shorter = count(*left, y), (part for k in range(len(left)) for part in combinations(left, k))
        if both < 2 or any(both * count(*part) <= count(*part, y) * count(*left) for part in shorter):
            return both, 0, 1
        expected, p_values = by_chance(*left, y), []
        if len(left) > 1:
            expected = count(*left) * max(expected / by_chance(*left), count(y) / n)
            for rest in combinations(left, len(left) - 1):
                p_values.append(stats.hypergeom.sf(both - 1, count(*rest), count(*left), count(*rest, y)))
                if len(set(map(len, rows))) > 1:
                    with_x, with_y, alone = (by_class(frozenset(each)) for each in (left, (*rest, y), rest))
                    mean = (with_x * with_y / np.maximum(alone, 1)).sum()
                    p_values.append(tail(both, min(count(*left), count(*rest, y)), mean))
        elif len(set(map(len, rows))) > 1 and only_shows_size(*left, y, expected):
            return both, 0, 1
        length = len(left) + 1
        n_tests = comb(len(items), length) * (length if length > 2 else 1)
        p_value = max([*p_values, tail(both, min(count(*left), count(y)), expected)])
        return both, expected, p_value * n_tests / (0.8 * 0.2 ** (length - 2))

    found = {}
    for whole in (whole for k in range(2, max_antecedent + 2) for whole in combinations(items, k)):
        rules = [(tuple(item for item in whole if item != y), y) for y in whole]
        passing = {rule: figures for rule in rules if wanted(*rule) and (figures := tested(*rule))[2] <= alpha}
        if passing:
            rule = min(passing, key=lambda rule: (count(*rule[0]), -rule[1]))
            found[rule] = passing[rule]
    return found
