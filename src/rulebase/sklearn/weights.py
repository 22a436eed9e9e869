"""Choosing a few rules and their weights, by forward selection in a multinomial logistic model.

A rule adds its weight to the score of its own class, in the rows that meet it.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from rulebase._core.arrays import Floats, Ints

# A Student prior holds the weights of weak rules near 0 with this precision. It fades beyond a large weight,
# so that a sure rule can still outweigh the rarity of its class.
_RIDGE, _LARGE_WEIGHT = 6.0, 1.5
# A rule must promise to lower the deviance by this much, which is Akaike's criterion.
_LEAST_GAIN = 2.0
# So many of the rules that look best alone are examined for what they add to the chosen ones.
_EXAMINED = 60
# The prior rewards splitting a weight between twins, such as x ≥ 48 and x ≥ 50, which only lengthens the list.
# Rules are twins if both meet this share of the rows that either meets.
_TWINS = 0.9
# Newton's steps overshoot where a class is rare, so they are cut to this length.
_LONGEST_STEP = 2.0
_MOST_STEPS, _SETTLED = 30, 1e-3


class Weights(NamedTuple):
    rules: list[int]
    of_rules: Floats
    of_classes: Floats


class _Terms(NamedTuple):
    """Each class's constant, and then rules."""

    met: Floats  # [row, term]
    classes: Ints

    def ridge(self, weights: Floats, n_classes: int) -> Floats:
        """The constants need a trace of a prior, since only their differences matter."""
        return np.append(np.full(n_classes, 1e-6), _RIDGE / (1 + (weights[n_classes:] / _LARGE_WEIGHT) ** 2))

    def chances(self, weights: Floats, n_classes: int) -> Floats:
        chances: Floats = softmax(self.met @ (np.eye(n_classes)[self.classes] * weights[:, np.newaxis]), axis=1)
        return chances

    def curvature(self, weights: Floats, chances: Floats, row_weights: Floats) -> Floats:
        expected = self.met * chances[:, self.classes]
        weighted, alike = expected.T * row_weights, self.classes == self.classes[:, np.newaxis]
        ridge = self.ridge(weights, chances.shape[1])
        curvature: Floats = weighted @ self.met * alike - weighted @ expected + np.diag(ridge)
        return curvature


def fitted_weights(met: Any, rule_classes: Ints, truth: Floats, row_weights: Floats, most: int) -> Weights:
    """`met` is sparse, rows by rules, and `truth` has a 1 in each row for its class."""
    met, n_classes, every = met.tocsc(), truth.shape[1], np.arange(len(rule_classes))

    def terms_for(rules: list[int]) -> _Terms:
        columns = np.hstack([np.ones_like(truth), met[:, rules].toarray()])
        return _Terms(columns, np.append(np.arange(n_classes), rule_classes[rules]))

    chosen: list[int] = []
    sizes, is_taken = met.T @ np.ones(len(truth)), np.zeros(len(every), np.bool_)
    weights = np.log(row_weights @ truth)
    chances = terms_for(chosen).chances(weights, n_classes)
    while len(chosen) < most:
        slopes = (met.T @ ((truth - chances) * row_weights[:, np.newaxis]))[every, rule_classes]
        spreads = (met.T @ (chances * (1 - chances) * row_weights[:, np.newaxis]))[every, rule_classes]
        slopes[is_taken] = 0
        examined = np.argsort(-slopes / np.sqrt(spreads + _RIDGE), kind="stable")[:_EXAMINED]
        n, padded = len(weights), np.append(weights, np.zeros(len(examined)))
        curvature = terms_for([*chosen, *examined]).curvature(padded, chances, row_weights)
        explained = (curvature[:n, n:] * np.linalg.solve(curvature[:n, :n], curvature[:n, n:])).sum(axis=0)
        gains = np.maximum(slopes[examined], 0) ** 2 / (curvature.diagonal()[n:] - explained)
        if gains.max(initial=0) < _LEAST_GAIN:
            break
        chosen.append(int(examined[gains.argmax()]))
        terms = terms_for(chosen)
        shared = met.T @ terms.met[:, -1]
        is_taken |= shared >= _TWINS * (sizes + sizes[chosen[-1]] - shared)
        weights = _best_weights(terms, np.append(weights, 0), truth, row_weights)
        chances = terms.chances(weights, n_classes)
    return Weights(chosen, weights[n_classes:], weights[:n_classes])


def _best_weights(terms: _Terms, weights: Floats, truth: Floats, row_weights: Floats) -> Floats:
    for _ in range(_MOST_STEPS):
        chances = terms.chances(weights, truth.shape[1])
        slopes = row_weights @ (terms.met * (truth - chances)[:, terms.classes])
        slopes -= terms.ridge(weights, truth.shape[1]) * weights
        step = np.linalg.solve(terms.curvature(weights, chances, row_weights), slopes)
        weights = weights + step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        if np.abs(step).max() < _SETTLED:
            break
    return weights
