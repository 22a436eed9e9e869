"""The rule bases, one a file. Each is a view of a lattice, whole or in part."""

from rulebase.bases.apriori import apriori
from rulebase.bases.compact import compact
from rulebase.bases.duquenne_guigues import duquenne_guigues
from rulebase.bases.generic import generic
from rulebase.bases.informative import informative
from rulebase.bases.luxenburger import luxenburger
from rulebase.bases.min_max import min_max
from rulebase.bases.rules import Basis
from rulebase.errors import unknown

BASES = {
    "compact": Basis(compact, "generators", local=True),
    "generic": Basis(generic, "generators", local=True, uses_covers=False),
    "informative": Basis(informative, "concept", local=True),
    "luxenburger": Basis(luxenburger, "concept", local=True),
    "duquenne-guigues": Basis(duquenne_guigues, "generators"),
    "min-max": Basis(min_max, "generators"),
    "all": Basis(apriori, "none"),
}


def basis_named(name: str) -> Basis:
    if name not in BASES:
        raise unknown("basis", name, BASES)
    return BASES[name]
