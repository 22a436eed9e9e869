"""The rule bases. Each is a view of a lattice, whole or in part."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Indices, offsets_of, spans
from rulebase._core.itemsets import take
from rulebase._engine import Lattice, SplitLimits, concepts_below, frequent_itemsets, pseudo_closed_sets, splits
from rulebase.rules.conditions import Conditions
from rulebase.rules.rules import PIECE, Rules
from rulebase.state.snapshot import Bottom

# A split that is turned down at once costs little, so this many may be tried for each rule that a listing may keep.
_SPLITS_PER_RULE = 100


class Basis(NamedTuple):
    """`rules` yields at least one piece, and only rules of `possible_wholes`.

    A `local` basis needs no more of the lattice than one concept or one cover for each rule, so its change can
    be read from the part that an update touched.
    """

    name: str
    rules: Callable[[Lattice, Conditions], Iterator[Rules]]
    bottom: Bottom
    local: bool = False
    uses_covers: bool = True


def generic(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    """Exact rules from each generator to the rest of its closure (Definition 4 of the incremental paper)."""
    concepts = _possible_concepts(lattice, conditions)
    return _from_generators(lattice, concepts, concepts)


def informative(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    """Each generator of a parent to the rest of its child (Definition 6 of the incremental paper)."""
    return _from_generators(lattice, *_confident_covers(lattice, _possible_concepts(lattice, conditions), conditions))


def compact(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    """The generic and informative bases together: every rule and its counts follow from them."""
    concepts = _possible_concepts(lattice, conditions)
    yield from _from_generators(lattice, concepts, concepts)
    yield from _from_generators(lattice, *_confident_covers(lattice, concepts, conditions))


def luxenburger(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    """Each parent to the rest of its child (Definition 5 of the incremental paper)."""
    parent, child = _confident_covers(lattice, _possible_concepts(lattice, conditions), conditions)
    yield Rules(lattice.intents, lattice.intents, parent, child, lattice.counts[parent], lattice.counts[child])


def duquenne_guigues(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    """Each pseudo-closed set to the rest of its closure: the fewest exact rules from which all others follow."""
    premises, concepts = pseudo_closed_sets(lattice, conditions.n_items, conditions.limit + lattice.size)
    counts = lattice.counts[concepts]
    rules = Rules(premises, lattice.intents, np.arange(premises.n), concepts, counts, counts)
    yield rules.at(conditions.possible_wholes(lattice.intents)[concepts])


def min_max(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    """Each generator to the rest of any concept that contains it: least antecedents, greatest consequents."""
    possible = conditions.possible_wholes(lattice.intents)
    tops = np.unique(lattice.concept_of[conditions.possible_lefts(lattice.generators)]).astype(np.int64)
    # Rounded down, so it cuts no confident rule. The exact test comes later.
    least = (lattice.counts[tops] * float(conditions.min_confidence)).astype(np.int64)
    yield from _from_generators(lattice, tops[:0], tops[:0])
    for above, below in concepts_below(lattice, tops, least):
        yield from _from_generators(lattice, above[possible[below]], below[possible[below]])


def apriori(lattice: Lattice, conditions: Conditions) -> Iterator[Rules]:
    """Every rule with two non-empty sides, as Apriori lists them."""
    barred = conditions.marks(conditions.either.barred)
    table, counts = frequent_itemsets(lattice, barred, conditions.max_length, conditions.limit)
    sets, wholes = table.contents, np.flatnonzero(conditions.possible_wholes(table.contents))
    # Rounded up, so it cuts no confident rule. The exact test comes later.
    most_left = (counts[wholes] / max(float(conditions.min_confidence), 2.0**-31) + 1).astype(np.int64)
    most_looks = _SPLITS_PER_RULE * max(conditions.limit, 10 * lattice.size)
    wish = SplitLimits(wholes, most_left, conditions.consequent.max_length, conditions.least_interest, most_looks)
    yield Rules(sets, sets, wholes[:0], wholes[:0], counts[:0], counts[:0], {"right_count": counts[:0]})
    for whole, left, right in splits(table, counts, wish):
        yield Rules(sets, sets, left, whole, counts[left], counts[whole], {"right_count": counts[right]})


def _from_generators(lattice: Lattice, above: Indices, below: Indices) -> Iterator[Rules]:
    """Each generator of a concept `above` to the rest of the matching concept `below`, where there is a rest."""
    ends = offsets_of(lattice.n_generators_of[above])
    for start, stop in pairwise([*ends.searchsorted(range(0, max(ends[-1], 1), PIECE)), len(above)]):
        tops, bottoms, repeats = above[start:stop], below[start:stop], ends[start + 1 : stop + 1] - ends[start:stop]
        left, whole = spans(lattice.first_generator[tops], repeats), bottoms.repeat(repeats)
        left_count = lattice.counts[tops].repeat(repeats)
        rules = Rules(lattice.generators, lattice.intents, left, whole, left_count, lattice.counts[whole])
        if (tops == bottoms).any():
            rules = rules.at(lattice.generators.lengths_at(left) < rules.sizes())
        yield rules


def _possible_concepts(lattice: Lattice, conditions: Conditions) -> Indices:
    return np.flatnonzero(conditions.possible_wholes(lattice.intents))


def _confident_covers(lattice: Lattice, children: Indices, conditions: Conditions) -> tuple[Indices, Indices]:
    """The parent and the child of each cover of these children that is confident enough."""
    parents = lattice.parents if len(children) == lattice.n else take(lattice.parents, children)
    parent, child = parents.values, np.repeat(children, parents.lengths)
    if not conditions.min_confidence:
        return parent, child
    confident = conditions.confident(lattice.counts[child], lattice.counts[parent])
    return parent[confident], child[confident]


BASES = {
    basis.name: basis
    for basis in (
        Basis("compact", compact, "generators", local=True),
        Basis("generic", generic, "generators", local=True, uses_covers=False),
        Basis("informative", informative, "concept", local=True),
        Basis("luxenburger", luxenburger, "concept", local=True),
        Basis("duquenne-guigues", duquenne_guigues, "concept"),
        Basis("min-max", min_max, "generators"),
        Basis("all", apriori, "none"),
    )
}
