"""Choosing a few rules and their weights, by forward selection in a multinomial logistic model.

A rule adds its weight to the score of its own class, in the rows that meet it.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from rulebase._core.arrays import Floats, Ints

# A Student prior holds the weights of weak rules near 0 with this precision. It fades beyond a large weight,
# so that a sure rule can still outweigh the rarity of its class.
_RIDGE, _LARGE_WEIGHT = 6.0, 1.5
# A rule must promise to lower the deviance by this much, which is Akaike's criterion.
_LEAST_GAIN = 2.0
# The prior rewards splitting a weight between twins, such as x ≥ 48 and x ≥ 50, which only lengthens the list.
# Rules are twins if both meet this share of the rows that either meets.
_TWINS = 0.9


class Weights(NamedTuple):
    rules: list[int]
    of_rules: Floats
    of_classes: Floats


def fitted_weights(met: Any, rule_classes: Ints, truth: Floats, row_weights: Floats, most: int) -> Weights:
    """`met` is sparse, rows by rules, and `truth` has a 1 in each row for its class."""
    met, n_classes, every = met.tocsc(), truth.shape[1], np.arange(len(rule_classes))
    chosen: list[int] = []

    def by_rule(values: Floats, rules: Any) -> Floats:
        """For each rule, the weighted sum of its class's values in the rows that meet it."""
        sums = met[:, rules].T @ (values * row_weights[:, np.newaxis])
        return np.asarray(sums[np.arange(len(rules)), rule_classes[rules]])

    def log_chances(weights: Floats) -> Floats:
        of_rules = np.eye(n_classes)[rule_classes[chosen]] * weights[n_classes:, np.newaxis]
        return np.asarray(log_softmax(weights[:n_classes] + met[:, chosen] @ of_rules, axis=1))

    def loss_and_slopes(weights: Floats) -> tuple[float, Floats]:
        logs, largeness = log_chances(weights), 1 + (weights[n_classes:] / _LARGE_WEIGHT) ** 2
        loss = _RIDGE * _LARGE_WEIGHT**2 / 2 * np.log(largeness).sum() - (row_weights @ (truth * logs)).sum()
        errors = np.exp(logs) - truth
        return loss, np.append(row_weights @ errors, by_rule(errors, chosen) + _RIDGE * weights[n_classes:] / largeness)

    sizes, is_taken = met.T @ np.ones(len(truth)), np.zeros(len(every), np.bool_)
    weights = np.log(row_weights @ truth)
    while len(chosen) < most:
        chances = np.exp(log_chances(weights))
        slopes = np.where(is_taken, 0, by_rule(truth - chances, every).clip(0))
        spreads = by_rule(chances * (1 - chances), every)
        # A class's constant takes over the part of a rule's weight that all its rows share.
        totals = row_weights @ (chances * (1 - chances))
        gains = slopes**2 / (spreads * (1 - spreads / totals[rule_classes]) + _RIDGE)
        if gains.max(initial=0) < _LEAST_GAIN:
            break
        chosen.append(int(gains.argmax()))
        shared = met.T @ met[:, [chosen[-1]]].toarray().ravel()
        is_taken |= shared >= _TWINS * (sizes + sizes[chosen[-1]] - shared)
        weights = minimize(loss_and_slopes, np.append(weights, 0), jac=True, method="L-BFGS-B").x
    return Weights(chosen, weights[n_classes:], weights[:n_classes])
