"""The size term of the null model: every transaction keeps its size, and every item its count.

A transaction of size s then holds an itemset of that size with a chance in proportion to the product of its items'
weights. This is conditional Poisson sampling (Chen, Dempster and Liu, 1994), and the weights are fitted to the counts.

To reckon with it, let each item come alone, with odds `scale * weight`, and keep the outcomes of size s. A Fourier
sum picks those out, so the chance of an itemset is a sum, over a few nodes, of a product with one factor an item.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Floats, Indices, Ints

_Complex = NDArray[np.complex128]
# A size's Fourier sum has 15 nodes, in mirrored pairs. It confuses sizes that lie 7 standard deviations apart, which
# leaves an error of about 1 in 100,000.
_NODES = np.arange(8)
_DEVIATIONS_APART = 7
# Large sizes are shared between neighbours this far apart. That raises an expected count by less than 1 in 1,000.
_SIZE_STEP = 1.05
# The fit ends when each item's count is met to this share of its standard deviation, or to this many transactions.
_FIT_DEVIATIONS, _FIT_TRANSACTIONS = 0.01, 0.001
_MOST_ROUNDS = 100
# Full steps would swing for ever between two items that share one place.
_DAMPING = 0.9
_CELLS_AT_ONCE = 1 << 16


class SizeFit(NamedTuple):
    """Items of equal count are of one kind."""

    weights: Floats  # [kind]
    factors: _Complex  # [kind, node]
    shares: _Complex  # [node], in transactions
    singles: Floats  # [kind], the fitted count of an item
    twins: Floats  # [kind], the fitted count of two items of that kind
    sizes: Ints
    held: Floats  # [kind, size], the chance that a transaction of that size holds an item


def expected_pairs(fit: SizeFit, first: Indices, second: Indices) -> Floats:
    """For two items of different weight, the sum over the nodes has a closed form."""
    one, other = fit.weights[first], fit.weights[second]
    apart = np.abs(one - other) > 1e-8 * one
    crossed = one * fit.singles[second] - other * fit.singles[first]
    return np.asarray(np.divide(crossed, one - other, out=fit.twins[first], where=apart))


def expected_sets(fit: SizeFit, kinds: Indices) -> Floats:
    expected, step = np.empty(len(kinds)), 1 + _CELLS_AT_ONCE // len(fit.shares)
    for start in range(0, len(kinds), step):
        first, *others = kinds[start : start + step].T
        product = fit.factors[first]
        for kind in others:
            product *= fit.factors[kind]
        expected[start : start + step] = np.einsum("sn,n->s", product, fit.shares).real
    return expected


def fit_sizes(counts: Ints, n_alike: Ints, size_counts: Ints) -> SizeFit:
    """Newton's steps on each weight alone, until the expected counts are the true ones."""
    sizes, transactions = _coarse_sizes(size_counts)
    weights = counts / (transactions.sum() - counts + 1)
    scales = sizes / (weights @ n_alike)
    for _ in range(_MOST_ROUNDS):
        scales = _scales_for(sizes, scales, weights, n_alike)
        factors, shares = _nodes(sizes, np.outer(weights, scales), n_alike)
        held = np.einsum("ksn,sn->ks", factors, shares).real.clip(0, 1)
        missing, variance = counts - held @ transactions, (held * (1 - held)) @ transactions
        if (np.abs(missing) <= _FIT_DEVIATIONS * np.sqrt(variance) + _FIT_TRANSACTIONS).all():
            break
        fitted, weights = weights, weights * np.exp(_DAMPING * (missing / (variance + _FIT_TRANSACTIONS)).clip(-1, 1))
    else:
        weights = fitted
    factors, shares = factors.reshape(len(counts), -1), (shares * transactions[:, None]).ravel()
    singles, twins = (np.einsum("kn,n->k", each, shares).real for each in (factors, factors**2))
    return SizeFit(weights, factors, shares, singles, twins, sizes, held)


def _coarse_sizes(size_counts: Ints) -> tuple[Ints, Floats]:
    """Fewer sizes, from 1 up, and their numbers of transactions. Together they hold as many items as before."""
    sizes = np.flatnonzero(size_counts[1:]) + 1
    steps = sizes[0] * _SIZE_STEP ** np.arange(np.log(sizes[-1] / sizes[0]) / np.log(_SIZE_STEP))
    grid = np.unique(np.append(steps.round(), sizes[-1]).astype(np.int64))
    if len(grid) >= len(sizes):
        return sizes, size_counts[sizes].astype(np.float64)
    upper_share, lower = np.modf(np.interp(sizes, grid, np.arange(len(grid))))
    transactions = np.zeros(len(grid) + 1)
    np.add.at(transactions, lower.astype(np.int64), size_counts[sizes] * (1 - upper_share))
    np.add.at(transactions, lower.astype(np.int64) + 1, size_counts[sizes] * upper_share)
    return grid[transactions[:-1] > 0], transactions[transactions > 0]


def _scales_for(sizes: Ints, scales: Floats, weights: Floats, n_alike: Ints) -> Floats:
    """Scales at which lone items come to about each size. Any that is near will do, as the Fourier sum is exact."""
    for _ in range(_MOST_ROUNDS):
        absent = 1 / (1 + np.outer(weights, scales))
        # A little under the size, since no scale reaches a size that takes every item.
        missing = sizes - 0.25 - n_alike @ (1 - absent)
        if np.abs(missing).max() < 0.2:
            break
        scales = scales * np.exp((missing / (n_alike @ (absent * (1 - absent)) + 0.1)).clip(-1, 1))
    return scales


def _nodes(sizes: Ints, odds: Floats, n_alike: Ints) -> tuple[_Complex, _Complex]:
    """Each item's factor as [kind, size, node], and each node's share in its size as [size, node]."""
    present = odds / (1 + odds)
    deviation = np.sqrt(n_alike @ (present * (1 - present)))
    period = np.maximum(2 * np.ceil(_DEVIATIONS_APART * deviation / 2) + 1, 2 * len(_NODES) - 1)
    angles = 2 * np.pi * _NODES / period[:, None]
    turned = present[:, :, None] * np.exp(1j * angles)
    either = turned + (1 - present)[:, :, None]
    lone = n_alike == 1
    shares = either[lone].prod(axis=0) * (either[~lone] ** n_alike[~lone, None, None]).prod(axis=0)
    shares *= np.where(_NODES, 2, 1) * np.exp(-1j * angles * sizes[:, None])
    return turned / either, shares / shares.real.sum(axis=1, keepdims=True)


def fit_of_groups(fit: SizeFit, kind_of: Indices, group_of: Indices, group_counts: Ints) -> SizeFit:
    """Groups as they would occur if their items came by chance, scaled to their true counts. Each is its own kind.

    A large group is in nearly every big basket, which no single weight can express.
    """
    absent = np.ones((len(group_counts), len(fit.shares)), np.complex128)
    for item in np.flatnonzero(group_of >= 0):
        absent[group_of[item]] *= 1 - fit.factors[kind_of[item]]
    fitted = np.einsum("gn,n->g", 1 - absent, fit.shares).real
    return fit._replace(factors=(1 - absent) * (group_counts / np.maximum(fitted, _FIT_TRANSACTIONS))[:, None])
