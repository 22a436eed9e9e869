"""Which concepts a diagram draws: all, the top, the most stable, or the neighbourhood of one."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Ints
from rulebase._core.errors import InputError
from rulebase._core.itemsets import hold_all
from rulebase._core.spelling import counted
from rulebase._engine import Lattice
from rulebase.api.model import Model, snapshot_of
from rulebase.data.items import Label
from rulebase.render.wording import visible


class Choice(NamedTuple):
    """The ids of the concepts, in rising order, and a sentence that says which they are."""

    ids: Ints
    scope: str
    centre: int | None = None
    stability: dict[int, float] | None = None


def top_concepts(lattice: Lattice, top: int | None) -> Choice:
    if top is not None and top < lattice.n:
        return Choice(np.arange(top), f"The top {top:,} of {lattice.n:,} concepts, by count.")
    scope = f"The whole lattice: {counted(lattice.n, 'concept')}." if lattice.n else "The model has no concepts."
    return Choice(np.arange(lattice.n), scope)


def stable_concepts(model: Model, n: int) -> Choice:
    """A concept that no transaction holds has a stability of 1 and says nothing, so it comes last."""
    concepts = model.concepts(generators=False, stability=True)
    best = concepts.sort(concepts["count"] > 0, "stability", descending=True, maintain_order=True).head(n).sort("id")
    scope = f"The {best.height:,} most stable of {counted(concepts.height, 'concept')}."
    return Choice(best["id"].to_numpy().astype(np.int64), scope, stability=dict(best.select("id", "stability").rows()))


def concepts_around(model: Model, items: list[Label], depth: int, top: int | None) -> Choice:
    snapshot = snapshot_of(model)
    lattice = snapshot.lattice("concept")
    # Concepts come by falling count, so the first that holds the items is their closure.
    holders = np.flatnonzero(hold_all(lattice.intents, snapshot.vocabulary.codes(items), snapshot.n_items))
    if not len(holders):
        raise InputError(
            f"There is no concept around {{{', '.join(map(visible, items))}}}: it is in "
            f"{counted(model.count(items), 'transaction')}, and the model's min count is {model.min_count:,}. "
            "Give fewer items, or mine with a lower threshold."
        )
    near = _neighbourhood(lattice, centre := int(holders[0]), depth)
    part = f"{top:,} of the {len(near):,}" if top is not None and top < len(near) else f"The {len(near):,}"
    scope = f"{part} concepts within {counted(depth, 'step')} of the outlined one; the lattice has {lattice.n:,}."
    return Choice(np.sort(near[:top]), scope, centre)


def _neighbourhood(lattice: Lattice, centre: int, depth: int) -> list[int]:
    """The centre and the concepts up to `depth` covers above or below it: nearest first, then by falling count."""
    parents, children = lattice.parents.values, lattice.parents.owners()
    steps = {centre: 0}
    for start, end in ((children, parents), (parents, children)):
        frontier, step = [centre], 0
        while frontier and (step := step + 1) <= depth:
            frontier = [
                concept for concept in np.unique(end[np.isin(start, frontier)]).tolist() if concept not in steps
            ]
            steps |= dict.fromkeys(frontier, step)
    return sorted(steps, key=lambda concept: (steps[concept], concept))
