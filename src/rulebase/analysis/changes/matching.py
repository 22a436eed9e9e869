"""What the listings of changed concepts and changed rules share. Sets are matched by their items, never by number."""

from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, offsets_of, spans
from rulebase._core.itemsets import count_items, take
from rulebase._core.table import ABSENT, find_all, table_over
from rulebase._engine import Lattice
from rulebase.analysis.changes.comparison import Comparison, has_names, vocabulary_of
from rulebase.data.items import Vocabulary, label_order
from rulebase.rules.bases import Basis
from rulebase.rules.conditions import Conditions

NO_PARTNER = ABSENT


class Match(NamedTuple):
    was: Ints  # for each concept after, its position before
    becomes: Ints  # for each concept before, its position after
    is_genitor: Flags  # for each concept after


def matched(before: Lattice, after: Lattice) -> Match:
    was, becomes = _positions(before.intents, after.intents), np.full(before.n, NO_PARTNER)
    becomes[was[was != NO_PARTNER]] = np.flatnonzero(was != NO_PARTNER)
    return Match(was, becomes, _genitors(before, after, was))


def _positions(old: Ragged, new: Ragged) -> Ints:
    """For each new set, its position among the old, which are distinct."""
    return find_all(table_over(old), new).astype(np.int64)


def _genitors(before: Lattice, after: Lattice, was: Ints) -> Flags:
    """The concepts that stay while generators leave them or come back to them."""
    staying, is_genitor = np.flatnonzero(was != NO_PARTNER), np.zeros(after.n, np.bool_)
    earlier = _positions(before.generators, after.generators)
    homes = after.concept_of[earlier != NO_PARTNER]
    steady = before.concept_of[earlier[earlier != NO_PARTNER]] == was[homes]
    n_steady = np.bincount(homes[steady], minlength=after.n)[staying]
    is_genitor[staying] = n_steady < np.maximum(after.n_generators_of[staying], before.n_generators_of[was[staying]])
    # The bottom at count 0 lists no generators, but it is a genitor whenever its parents change.
    if after.n and before.n and after.counts[-1] == 0 and was[-1] == before.n - 1:
        is_genitor[-1] |= set(was[after.parents.at(after.n - 1)]) != set(before.parents.at(before.n - 1))
    return is_genitor


def sublattice(lattice: Lattice, concepts: Ints) -> Lattice:
    """These concepts with their generators. It knows nothing of their covers."""
    repeats = lattice.n_generators_of[concepts]
    generators = take(lattice.generators, spans(lattice.first_generator[concepts], repeats))
    return Lattice(lattice.counts[concepts], take(lattice.intents, concepts), offsets_of(repeats), generators)


def differing_parts(
    before: Lattice, after: Lattice, basis: Basis, conditions: Conditions, moved: bool
) -> list[Lattice]:
    """Of two whole lattices, just the concepts and covers where the rules of a local basis may differ.

    A concept that keeps its generators keeps its parents, so the rules of a cover between two such concepts can only
    differ in their counts.
    """
    was, becomes, is_genitor = matched(before, after)
    becomes[was[is_genitor]] = NO_PARTNER
    was[is_genitor] = NO_PARTNER
    sides = [(before, after, becomes), (after, before, was)]
    needed, covers = [], []
    for own, other, twin in sides:
        is_redone, other_counts = twin == NO_PARTNER, np.append(other.counts, 0)[twin]
        differs = is_redone | (moved & (own.counts != other_counts))
        parent, child = (own.parents.values, own.parents.owners()) if basis.uses_covers else (twin[:0], twin[:0])
        kept = differs[parent] | differs[child]
        if conditions.min_confidence:
            here, there = (conditions.confident(each[child], each[parent]) for each in (own.counts, other_counts))
            kept |= here != there
        differs[parent[kept]] = differs[child[kept]] = True
        needed.append(differs)
        covers.append((parent[kept], child[kept]))
    parts = []
    for (own, _, twin), is_needed, theirs, (parent, child) in zip(sides, needed, needed[::-1], covers, strict=True):
        is_needed = is_needed | np.append(theirs, False)[twin]
        parts.append(sublattice(own, np.flatnonzero(is_needed)))
        position = np.cumsum(is_needed, dtype=np.int32) - 1
        parts[-1].parents = Ragged(offsets_of(np.bincount(position[child], minlength=parts[-1].n)), position[parent])
    return parts


class Naming(NamedTuple):
    """A vocabulary in label order, and each of a comparison's codes in it."""

    vocabulary: Vocabulary
    new_code: Codes


def naming_for(comparison: Comparison, sets: Ragged) -> Naming:
    """Enough to name these sets. A live model's later codes are not in label order."""
    labels = comparison.labels
    if not has_names(comparison) and sets.values.max(initial=-1) < comparison.n_ordered:
        return Naming(Vocabulary(labels), np.arange(len(labels), dtype=np.int32))
    used = np.flatnonzero(count_items(sets, len(labels)))
    used = used[label_order(labels[used])]
    new_code = np.full(len(labels), -1, np.int32)
    new_code[used] = np.arange(len(used))
    return Naming(vocabulary_of(comparison, labels[used]), new_code)
