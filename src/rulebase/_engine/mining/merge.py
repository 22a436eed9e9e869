"""Merging lattices: Algorithm 2 of the merge paper, without its loop over all pairs of concepts.

Over a union of rows, an itemset's count is the sum and its closure the intersection of those in the parts.
A generator of the union that a part holds is either a generator there too, or a smaller generator of the union
and one more item from its closure in that part (Propositions 1 and 2). So the generators are built size by
size, each with its concept in every part: its genitors.

A part mined at a threshold may have hidden a set. Its count there is below that threshold, which often
settles that it is infrequent. Only otherwise are that part's rows asked.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Codes, Flags, Ints, Ragged, compacted, concatenate, joined, offsets_of
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import copy, intersect, take
from rulebase._core.jit import kernel
from rulebase._core.messages import LimitExceededError
from rulebase._core.sorting import group_by
from rulebase._core.table import ABSENT, distinct_sets, table_over
from rulebase._engine.lattice.extensions import Generators, Tails, extensions
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR, Lattice, canonical

# Given itemsets and bounds for each part, `Rows.close` on each part's rows.
AskRows = Callable[[list[tuple[Ragged, Ragged]]], Sequence[tuple[Ints, Ragged]]]


class _Layer(NamedTuple):
    """The union's generators of one size."""

    sets: Ragged
    genitors: Codes  # [generator, part]: a concept among all the parts', or ABSENT
    concept_of: Codes  # among this layer's
    counts: Ints
    intents: Ragged


class _Proposals(NamedTuple):
    """Generators of the union, all of one size, each with its concept in one part."""

    items: Codes  # end to end
    genitors: Codes


@kernel
def _intersect_genitors(genitors: Ragged, intents: Ragged, closures: Ragged) -> None:
    for number in range(len(genitors.offsets) - 1):
        start, size = closures.offsets[number], -1
        for genitor in member(genitors, number):
            if genitor != ABSENT and size < 0:
                size = copy(member(intents, genitor), closures.values, start) - start
            elif genitor != ABSENT:
                size = intersect(closures.values[start : start + size], member(intents, genitor))
        closures.offsets[number + 1] = start + size


def _intersected(genitors: Codes, intents: Ragged, room: int) -> Ragged:
    """For each row of `genitors`, the items that all its intents have."""
    closures = Ragged(np.zeros(len(genitors) + 1, np.int64), np.empty(room, np.int32))
    _intersect_genitors(_even(genitors.ravel(), len(genitors)), intents, closures)
    return closures.between(0, closures.n)


def _even(cells: Codes, n: int) -> Ragged:
    """n lists of equal length."""
    return Ragged(np.arange(n + 1) * (len(cells) // max(n, 1)), cells)


class _Merger:
    def __init__(self, parts: Sequence[Lattice], floors: Sequence[int], min_count: int, ask_rows: AskRows) -> None:
        self.min_count, self.ask_rows = min_count, ask_rows
        self.most_hidden = np.array(floors) - 1
        starts = offsets_of(np.array([part.n for part in parts]))
        self.part_of = np.repeat(np.arange(len(parts)), np.diff(starts))
        self.intents = concatenate([part.intents for part in parts])
        # One more entry serves ABSENT.
        self.counts = np.concatenate([*(part.counts for part in parts), [0]])
        self.sizes = np.append(self.intents.lengths, 0)
        self.generators = concatenate([part.generators for part in parts])
        self.concept_of = np.concatenate([part.concept_of + np.int32(starts[i]) for i, part in enumerate(parts)])
        self.by_size = Ragged(*group_by(self.generators.lengths.astype(np.int32), LONGEST_GENERATOR + 1))  # type: ignore[arg-type]

    def _extensions(self, layer: _Layer) -> _Proposals:
        """Each generator with each item that its closure has in some part, but not in the union."""
        bases, parts = np.nonzero(self.sizes[layer.genitors] > layer.intents.lengths[layer.concept_of][:, np.newaxis])
        genitors, (starts, items) = layer.genitors[bases, parts], self.intents
        tails = Tails(np.ascontiguousarray(bases), starts[genitors], starts[genitors + 1], items)
        sets, origins = extensions(Generators(table_over(layer.sets), layer.concept_of, layer.intents), tails, False)
        return _Proposals(sets.values, genitors[origins])

    def _candidates(self, size: int, smaller: _Layer | None) -> tuple[Ragged, Codes]:
        """The sets of this size that are generators if they are frequent, and their genitors."""
        own = self.by_size.at(size)
        proposals = [_Proposals(take(self.generators, own).values, self.concept_of[own])]
        proposals += [self._extensions(smaller)] if smaller else []
        items, concepts = joined(proposals)
        sets, numbers = distinct_sets(_even(items, len(concepts)))
        genitors = np.full((sets.n, len(self.most_hidden)), ABSENT, np.int32)
        genitors[numbers, self.part_of[concepts]] = concepts
        return sets, genitors

    def _uncover(self, sets: Ragged, hidden: Flags, bounds: Ragged) -> tuple[Ints, Ragged]:
        """What the parts that hid these sets add to their counts, and their closures over all parts."""
        asked = [np.flatnonzero(column) for column in hidden.T]
        answers = self.ask_rows([(take(sets, these), take(bounds, these)) for these in asked])
        counts, closures = np.zeros(sets.n, np.int64), [bounds]
        # Each answer is one more genitor beside the bound.
        genitors = np.column_stack([np.arange(sets.n), np.full(hidden.shape, ABSENT)]).astype(np.int32)
        for part, (these, (found, closed)) in enumerate(zip(asked, answers, strict=True)):
            counts[these] += found
            genitors[these, 1 + part] = sum(each.n for each in closures) + np.arange(len(these))
            closures.append(closed)
        return counts, _intersected(genitors, concatenate(closures), len(bounds.values))

    def layer(self, size: int, smaller: _Layer | None) -> _Layer:
        sets, genitors = self._candidates(size, smaller)
        # Candidates with the same genitors have the same count and closure, as far as the parts show them.
        pairs, concept_of = distinct_sets(_even(genitors.ravel(), len(genitors)))
        distinct = pairs.values.reshape(-1, genitors.shape[1])
        counts, hidden = self.counts[distinct].sum(axis=1), (distinct == ABSENT) & (self.most_hidden > 0)
        intents = _intersected(distinct, self.intents, self.sizes[distinct].max(axis=1).sum())

        in_doubt = hidden.any(axis=1) & (counts + hidden @ self.most_hidden >= self.min_count)
        if len(doubtful := np.flatnonzero(in_doubt[concept_of])):
            known = concept_of[doubtful]
            more, closures = self._uncover(take(sets, doubtful), hidden[known], take(intents, known))
            concept_of[doubtful] = len(counts) + np.arange(len(doubtful))
            counts, intents = np.append(counts, counts[known] + more), concatenate([intents, closures])
        kept = np.flatnonzero(counts[concept_of] >= self.min_count)
        used, concept_of = compacted(concept_of[kept], len(counts))
        return _Layer(take(sets, kept), genitors[kept], concept_of, counts[used], take(intents, used))


def merge_lattices(
    parts: Sequence[Lattice], floors: Sequence[int], min_count: int, ask_rows: AskRows, limit: int
) -> Lattice:
    """The lattice of the union, from lattices in the same codes that are whole from their floors up.

    No frequent set may be hidden in all parts: the floors less 1 must sum to less than `min_count`.
    """
    merger = _Merger(parts, floors, min_count, ask_rows)
    layers = [merger.layer(0, None)]
    while layers[-1].sets.n:
        if sum(layer.sets.n for layer in layers) > limit:
            raise LimitExceededError
        progress.report("Merging", len(layers) / (len(layers) + 3))
        layers.append(merger.layer(len(layers), layers[-1]))
    starts = offsets_of(np.array([len(layer.counts) for layer in layers]))
    lattice = canonical(
        np.concatenate([layer.counts for layer in layers]),
        concatenate([layer.intents for layer in layers]),
        concatenate([layer.sets for layer in layers]),
        np.concatenate([layer.concept_of + start for layer, start in zip(layers, starts, strict=False)]),
    )
    if lattice.size > limit:
        raise LimitExceededError
    return lattice
