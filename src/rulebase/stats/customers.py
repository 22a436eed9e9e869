"""How far a count rests on few customers, as the design effect of a clustered sample (Rao and Scott, 1992).

With o and e a customer's observed and expected count, and O the sum of o, it is Σ (o - e)² / O, and at least 1. Fifty
baskets of one household then count as one, and where customers behave alike it is 1.
"""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Floats, Indices, Ints, Ragged
from rulebase._core.intrinsics import member
from rulebase._core.jit import kernel
from rulebase.stats.circumstances import SizeClasses


def design_effect(squares: Floats | Ints, crossed: Floats, expected_squares: Floats, counts: Floats | Ints) -> Floats:
    """From the sums of o², o·e and e² over the customers, and the count."""
    return np.asarray(np.maximum((squares - 2 * crossed + expected_squares) / np.maximum(counts, 1), 1))


class Spread(NamedTuple):
    customers: Ints  # distinct and known
    design_effect: Floats


class _Sums(NamedTuple):
    """For each itemset, over the known customers. They are whole numbers, so the order of the rows does not matter."""

    customers: Ints
    known: Ints
    unknown: Ints  # transactions without a customer
    squares: Floats
    crossed: Floats  # [itemset, class of size]: o times the customer's transactions of that class


@kernel
def _sum(holders: Ragged, customer_of: Codes, weights: Ints, visits: Floats, own: Ints, sums: _Sums) -> None:
    """`own` is zero for each customer, before and after."""
    for position in range(len(sums.known)):
        rows = member(holders, position)
        for row in rows:
            if customer_of[row] < 0:
                sums.unknown[position] += weights[row]
            else:
                own[customer_of[row]] += weights[row]
        for row in rows:
            customer = customer_of[row]
            if customer >= 0 and own[customer] > 0:
                sums.customers[position] += 1
                sums.known[position] += own[customer]
                sums.squares[position] += float(own[customer]) ** 2
                for size in range(visits.shape[1]):
                    sums.crossed[position, size] += own[customer] * visits[customer, size]
                own[customer] = 0


class Customers:
    """A customer's expected count follows from the sizes of their transactions, scaled so that all add up to O.

    So a link that all customers share gives 1, however strong it is. A transaction without a customer is its own.
    """

    def __init__(self, classes: SizeClasses, customer_of: Codes) -> None:
        self._classes, self._customer_of, known = classes, customer_of, customer_of >= 0
        cells = customer_of[known].astype(np.int64) * classes.n + classes.of_row[known]
        n_cells = (int(customer_of.max()) + 1) * classes.n
        self._visits = np.bincount(cells, classes.weights[known], n_cells).astype(np.float64).reshape(-1, classes.n)
        self._products = np.einsum("cs,ct->st", self._visits, self._visits)

    def spread(self, sets: Indices, chances: Floats) -> Spread:
        """`chances` says how likely a transaction of each class is to hold each itemset, up to a factor."""
        n, own = len(sets), np.zeros(len(self._visits), np.int64)
        sums = _Sums._make([*np.zeros((3, n), np.int64), np.zeros(n), np.zeros((n, self._classes.n))])
        for run, holders in self._classes.holders(sets):
            these = _Sums._make(each[run] for each in sums)
            _sum(holders, self._customer_of, self._classes.weights, self._visits, own, these)
        chances = chances * self._classes.room_for(sets.shape[1])
        expected = np.einsum("is,s->i", chances, self._visits.sum(axis=0))
        chances *= np.divide(sums.known, expected, out=np.zeros(n), where=expected > 0)[:, None]
        crossed = (chances * sums.crossed).sum(axis=1)
        expected_squares = np.einsum("is,st,it->i", chances, self._products, chances)
        effect = design_effect(sums.squares + sums.unknown, crossed, expected_squares, sums.known + sums.unknown)
        return Spread(sums.customers, effect)
