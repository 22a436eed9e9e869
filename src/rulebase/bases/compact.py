"""The generic and informative bases together: every rule and its counts follow from them."""

from collections.abc import Iterator

from rulebase._engine.lattice import Lattice
from rulebase.bases.generic import generic
from rulebase.bases.informative import informative
from rulebase.bases.rules import Conditions, Rules


def compact(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    yield from generic(lattice, conditions)
    yield from informative(lattice, conditions)
