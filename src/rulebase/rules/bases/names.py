"""The bases by the names that users ask for."""

from rulebase._core.errors import InputError, unknown
from rulebase.rules.bases.apriori import apriori
from rulebase.rules.bases.compact import compact
from rulebase.rules.bases.duquenne_guigues import duquenne_guigues
from rulebase.rules.bases.generic import generic
from rulebase.rules.bases.informative import informative
from rulebase.rules.bases.luxenburger import luxenburger
from rulebase.rules.bases.min_max import min_max
from rulebase.rules.bases.rules import Basis

BASES = {
    "compact": Basis(compact, "generators", local=True),
    "generic": Basis(generic, "generators", local=True, uses_covers=False),
    "informative": Basis(informative, "concept", local=True),
    "luxenburger": Basis(luxenburger, "concept", local=True),
    "duquenne-guigues": Basis(duquenne_guigues, "generators"),
    "min-max": Basis(min_max, "generators"),
    "all": Basis(apriori, "none"),
}
# Findings are asked for like a basis, but come from a search of the rows.
FINDINGS = "findings"


def checked_basis(name: str) -> str:
    if name != FINDINGS and name not in BASES:
        raise unknown("basis", name, [FINDINGS, *BASES])
    return name


def basis_named(name: str) -> Basis:
    if checked_basis(name) == FINDINGS:
        raise InputError(f"This needs a basis of the lattice, not findings. Choose from: {', '.join(BASES)}.")
    return BASES[name]
