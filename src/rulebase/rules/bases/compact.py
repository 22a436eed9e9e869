"""The generic and informative bases together: every rule and its counts follow from them."""

from collections.abc import Iterator

from rulebase._engine import Lattice
from rulebase.rules.bases.generic import generic
from rulebase.rules.bases.informative import informative
from rulebase.rules.bases.rules import Conditions, Rules


def compact(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    yield from generic(lattice, conditions)
    yield from informative(lattice, conditions)
