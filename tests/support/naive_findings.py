"""Findings as `docs/rules.md` defines them, one rule at a time, with every possible basket written out."""

from functools import cache
from itertools import combinations, product
from math import comb, isqrt, prod

import numpy as np
from scipy import stats


class EveryBasket:
    """The null model for a dozen items or so: each possible basket, and how many transactions it would be."""

    def __init__(self, held):
        self.baskets = np.array(list(product([False, True], repeat=held.shape[1])))
        self.sizes, counts = self.baskets.sum(axis=1), held.sum(axis=0)
        of_size, weights = np.bincount(held.sum(axis=1), minlength=held.shape[1] + 1), counts / len(held)
        for _ in range(300):
            products = np.where(self.baskets, weights, 1).prod(axis=1)
            self.n = of_size[self.sizes] * products / np.bincount(self.sizes, products)[self.sizes]
            weights = weights * counts / (self.n @ self.baskets)

    def holding(self, items):
        return self.n * self.baskets[:, sorted(items)].all(axis=1)


def naive_findings(rows, alpha=0.05, max_antecedent=3, wanted=lambda left, right: True, is_table=False):
    """{(left, right): (count, expected, p_chance)}. Items are 0, 1 and so on, and each is common enough to test."""
    n, items = len(rows), range(max(map(max, filter(None, rows))) + 1)
    held = np.array([[item in row for item in items] for row in rows])
    null, class_of = None if is_table else EveryBasket(held), np.array([isqrt(9 * size) for size in range(99)])

    @cache
    def count(*items):
        return int(held[:, list(items)].all(axis=1).sum())

    @cache
    def by_size(*items):
        return n * prod(count(item) / n for item in items) if is_table else null.holding(items).sum()

    @cache
    def shape(*items):
        classes = class_of[held.sum(axis=1)]
        totals = np.bincount(classes, minlength=30).clip(1)
        real = prod(np.bincount(classes, held[:, item], 30) / totals for item in items)
        modelled = prod(np.bincount(class_of[null.sizes], null.holding([item]), 30) / totals for item in items)
        return (real @ totals) / (modelled @ totals) if len(items) > 1 else 1

    def tested(left, y):
        both, shorter = count(*left, y), (part for k in range(len(left)) for part in combinations(left, k))
        if both < 2 or any(both * count(*part) <= count(*part, y) * count(*left) for part in shorter):
            return both, 0, 1
        length = len(left) + 1
        correction = comb(len(items), length) * (length if length > 2 else 1) / (0.8 * 0.2 ** (length - 2))
        rests = list(combinations(left, len(left) - 1)) if len(left) > 1 else []
        p_values = [stats.hypergeom.sf(both - 1, count(*rest), count(*left), count(*rest, y)) for rest in rests]
        means = []
        for rest in [()] if is_table else [(), *rests]:

            def interaction(modelled, rest=rest):
                return modelled(*left, y) * modelled(*rest) / (modelled(*left) * modelled(*rest, y))

            def tail(mean, rest=rest):
                trials = min(count(*left), count(*rest, y))
                return stats.binom.sf(both - 1, trials, min(mean / trials, 1))

            means.append(count(*left) * count(*rest, y) / count(*rest) * max(interaction(by_size), len(left) > 1))
            p_values.append(tail(means[-1]))
            if not is_table:
                p_values.append(tail(means[-1] * min(interaction(shape), 1.5) * 1.02) / correction ** (2 / 3))
        return both, means[0], max(p_values) * correction

    found = {}
    for whole in (whole for k in range(2, max_antecedent + 2) for whole in combinations(items, k)):
        rules = [(tuple(item for item in whole if item != y), y) for y in whole]
        passing = {rule: figures for rule in rules if wanted(*rule) and (figures := tested(*rule))[2] <= alpha}
        if passing:
            rule = min(passing, key=lambda rule: (count(*rule[0]), -rule[1]))
            found[rule] = passing[rule]
    return found
