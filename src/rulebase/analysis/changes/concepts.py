"""The concepts that differ between two states of a model, in the roles of the incremental paper."""

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, concatenate
from rulebase._core.itemsets import recode, take
from rulebase._core.sorting import group_sets
from rulebase._engine import Lattice, empty_lattice
from rulebase.analysis.changes.comparison import Comparison
from rulebase.analysis.changes.matching import NO_PARTNER, Naming, matched, naming_for, sublattice
from rulebase.rules.bases import BASES
from rulebase.rules.conditions import Conditions
from rulebase.rules.frames import generators_column

ROLES = ("new", "modified", "genitor", "removed")
_NEW, _MODIFIED, _GENITOR, _REMOVED = range(len(ROLES))


class ChangedConcepts:
    """Positions in the two lattices. Nothing is built until `frame` is called."""

    def __init__(self, comparison: Comparison) -> None:
        basis = BASES["generic"]._replace(bottom="concept")
        self._comparison = comparison = comparison.for_basis(basis)
        lattices = comparison.lattices(basis, Conditions(len(comparison.labels), limit=0), True)
        self._before, self._after = before, after = lattices or (empty_lattice(), empty_lattice())

        was, becomes, is_genitor = matched(before, after)
        is_new, gone = was == NO_PARTNER, np.flatnonzero(becomes == NO_PARTNER)
        is_modified = ~is_new
        is_modified[~is_new] = after.counts[~is_new] != before.counts[was[~is_new]]
        listed = np.flatnonzero(is_new | is_modified | is_genitor)

        roles = np.select([is_new, is_modified], [_NEW, _MODIFIED], _GENITOR)
        self._roles = np.append(roles[listed], np.full(len(gone), _REMOVED))
        self._was, self._is = np.append(was[listed], gone), np.append(listed, np.full(len(gone), NO_PARTNER))
        self._is_genitor = np.append(is_genitor[listed], np.zeros(len(gone), np.bool_))

    @property
    def totals(self) -> dict[str, int]:
        return dict(zip(ROLES, np.bincount(self._roles, minlength=len(ROLES)).tolist(), strict=True))

    def frame(self, top: int | None = None) -> pl.DataFrame:
        """All, or the `top` commonest in each role. A lattice lists its commonest concepts first."""
        chosen = np.concatenate([np.flatnonzero(self._roles == role)[:top] for role in range(len(ROLES))])
        roles, was, now = self._roles[chosen], self._was[chosen], self._is[chosen]
        intents = concatenate(
            [take(self._after.intents, now[roles != _REMOVED]), take(self._before.intents, was[roles == _REMOVED])]
        )
        naming = naming_for(self._comparison, intents)
        counts_before, counts = self._comparison.counts(intents)
        columns = {
            "status": pl.Series(ROLES).gather(roles),
            "items": naming.vocabulary.column(recode(intents, naming.new_code)),
            "count": counts,
            "count_before": counts_before,
            "generators": _generators(self._after, now, naming),
            "generators_before": _generators(self._before, was, naming),
            "is_genitor": self._is_genitor[chosen],
        }
        return pl.DataFrame(columns).sort(pl.Series(roles), -pl.col("count"), "items")


def _generators(lattice: Lattice, concepts: Ints, naming: Naming) -> pl.Series:
    """Each concept's generators in dictionary order, or null where it is not in this lattice."""
    is_absent, present = concepts == NO_PARTNER, concepts[concepts != NO_PARTNER]
    chosen = sublattice(lattice, present)
    generators = recode(chosen.generators, naming.new_code)
    chosen.generators = take(generators, group_sets(generators, chosen.concept_of, chosen.n).members)
    column = generators_column(chosen, naming.vocabulary, 0, chosen.n)
    return column.gather(pl.Series(np.cumsum(~is_absent) - 1).set(pl.Series(is_absent), None))
