"""Adding and removing many rows at once.

Adding rows never takes a generator away. It only shrinks closures, which gives more generators beside the old ones
(Proposition 1 of the merge paper), and it lifts sets from the border: those that were below the floor, while all
their subsets are generators. A hidden set can rise by no more than the batch holds it (FUP; Cheung et al. 1996), so
a floor that may rise spares the old rows most questions, or all.

Removing rows never makes a generator. It only joins a concept to a child that is left with the same count.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import (
    Codes,
    Indices,
    Ints,
    Ragged,
    compacted,
    concatenate,
    offsets_of,
    ragged,
    with_capacity,
)
from rulebase._core.itemsets import each_left_out, recode, subtract, take
from rulebase._core.messages import LimitExceededError
from rulebase._core.sorting import Occurrences
from rulebase._core.table import ABSENT, distinct_sets, find_all, intern_all, table_over
from rulebase._engine.counting.partners import partners
from rulebase._engine.counting.rows import Closures, Counter, Rows, stacked
from rulebase._engine.lattice.extensions import Extensions, Generators, Tails, extensions, tails_of
from rulebase._engine.lattice.lattice import Kept, Lattice, canonical

# The floor rises by at least this much, since most of the border is sets that a batch holds only a few times.
_LEAST_RISE = 4
# The floor grows this many times as fast as the data. The slow pace saves slack for later batches. A large batch gets
# the fast one, because searching it deeply would take as long as mining again, which also restores the slack.
_SLOW_PACE, _FAST_PACE, _LARGE_GAIN = 0.75, 3, 1 / 20
# Trying an item on a generator costs about as much as reading this many items of its rows.
_CELLS_PER_CANDIDATE = 24
# A step over more candidates, or more items of closures, would take about a gigabyte, and longer than mining again.
_LARGEST_STEP = 20_000_000
# So many old rows may be fetched into memory, in some tens of megabytes.
_MOST_FETCHED = 1_000_000


class Batch(NamedTuple):
    """What is removed is among the old rows and the added ones. New items have codes above the old ones."""

    added: Rows
    removed: Rows


class _Unordered(NamedTuple):
    """A lattice in any order, perhaps with concepts that no generator leads to."""

    counts: Ints
    intents: Ragged
    generators: Ragged
    concept_of: Codes  # ABSENT for a set that is no generator now

    def in_order(self, new_code: Indices | None = None) -> Lattice:
        counts, intents, generators, concept_of = self
        if (concept_of == ABSENT).any():
            kept = np.flatnonzero(concept_of != ABSENT)
            generators, concept_of = take(generators, kept), concept_of[kept]
        used, concept_of = compacted(concept_of, len(counts))
        if len(used) < len(counts):
            counts, intents = counts[used], take(intents, used)
        if new_code is not None and not np.array_equal(new_code, np.arange(len(new_code))):
            intents, generators = recode(intents, new_code), recode(generators, new_code)
        return canonical(counts, intents, generators, concept_of)


def _next_floor(floor: int, n_old: int, n_added: int, min_count: int) -> int:
    """The floor to aim for. The higher it is, the less of the batch need be searched, and the less slack is left."""
    gain = n_added / max(n_old, 1)
    pace = _SLOW_PACE if gain < _LARGE_GAIN else _FAST_PACE
    return min(floor + max(int(pace * gain * floor), _LEAST_RISE * (n_added > 0)), min_count)


def _reduced(how: np.ufunc, of_item: Indices, sets: Ragged, if_empty: int) -> Ints:
    """For each set, the least or greatest of its items' values."""
    values = how.reduceat(np.append(of_item[sets.values], if_empty), sets.offsets)[:-1]
    return np.where(sets.lengths > 0, values, if_empty)


def _bounds(sets: Ragged, positions: Indices) -> Ragged:
    """`take`, with a limit: a copy of a long closure for each of its many generators can dwarf the lattice."""
    if sets.lengths_at(positions).sum() > _LARGEST_STEP:
        raise LimitExceededError
    return take(sets, positions)


def _holding(sets: Ragged, rows: Rows) -> Rows:
    return rows.take(np.unique(rows.holders(sets).values))


class _Adder:
    """Builds the lattice of the old and the added rows, as far as it reaches `floor` once the removed ones are gone."""

    def __init__(
        self, lattice: Lattice, floor: int, old: Counter, batch: Batch, min_count: int, limit: int, largest_step: int
    ) -> None:
        self.lattice, self.old, self.min_count, self.limit = lattice, old, min_count, limit
        (self.added, self.removed), self.largest_step = batch, min(largest_step, _LARGEST_STEP)
        self.most_hidden, self.floor = floor - 1, _next_floor(floor, old.total, self.added.total, min_count)
        self.old_item_counts = with_capacity(old.item_counts, self.added.n_items)
        self.to_ask, self.has_asked = old, False
        self.concepts, self.generators = table_over(lattice.intents), table_over(lattice.generators)
        # For each generator: its count among the added rows, and its count at the end.
        self.gains = self.added.count(lattice.generators)
        self.finals = lattice.counts[lattice.concept_of] + self.gains - self.removed.count(lattice.generators)
        self.concept_of = np.where(self.finals >= self.floor, lattice.concept_of, np.int32(ABSENT))
        self.concept_gains = self.gains[lattice.first_generator[:-1]]
        longer = np.flatnonzero(lattice.intents.lengths > lattice.generators.lengths_at(lattice.first_generator[:-1]))
        self.concept_gains[longer] = self.added.count(take(lattice.intents, longer))
        self.counts = lattice.counts + self.concept_gains

    def _record(self, sets: Ragged, gains: Ints, closures: Closures) -> Ints:
        """Enter generators, new or not, with their counts and closures before the removal. Returns their numbers."""
        self.generators, numbers = intern_all(self.generators, sets)
        self.concepts, concepts = intern_all(self.concepts, closures.items)
        n, finals = int(self.generators.size[0]), closures.counts - self.removed.count(sets)
        # Sets that fall below the floor are here too, so there is some allowance.
        if n > self.lattice.generators.n + self.limit:
            raise LimitExceededError
        if n > len(self.gains):
            self.gains, self.finals = with_capacity(self.gains, 2 * n), with_capacity(self.finals, 2 * n)
            self.concept_of = with_capacity(self.concept_of, 2 * n)
        self.counts = with_capacity(self.counts, self.concepts.sets.n)
        self.counts[concepts], self.gains[numbers], self.finals[numbers] = closures.counts, gains, finals
        self.concept_of[numbers] = np.where(finals >= self.floor, concepts, ABSENT)
        return numbers.astype(np.int64)

    def _extensions(self, tails: Tails, only_new: bool) -> Extensions:
        if (tails.stops - tails.starts).sum() > self.largest_step:
            raise LimitExceededError
        return extensions(Generators(self.generators, self.concept_of, self.concepts.sets), tails, only_new)

    def split(self) -> None:
        """A generator that an added row holds without its closure loses items of that closure.

        With each lost item it may make a new generator, whose old concept, its genitor, is the same.
        """
        lattice = self.lattice
        moving = np.flatnonzero((self.gains > self.concept_gains[lattice.concept_of]) & (self.concept_of != ABSENT))
        sizes, size = lattice.generators.lengths_at(moving), 0
        sets, genitors = ragged([]), np.zeros(0, np.int32)
        while sets.n or size <= sizes.max(initial=-1):
            own = moving[sizes == size]
            sets = concatenate([sets, take(lattice.generators, own)])
            genitors, size = np.append(genitors, lattice.concept_of[own]), size + 1
            if not sets.n:
                continue
            gains, closures = self.added.close(sets, _bounds(lattice.intents, genitors))
            numbers = self._record(sets, gains, Closures(lattice.counts[genitors] + gains, closures))
            kept = np.flatnonzero(self.concept_of[numbers] != ABSENT)
            lost = subtract(lattice.intents, genitors[kept], closures, kept)
            larger, origins = self._extensions(tails_of(numbers[kept], lost), only_new=False)
            sets, distinct = distinct_sets(larger)
            inherited, genitors = genitors[kept][origins], np.empty(sets.n, np.int32)
            genitors[distinct] = inherited

    def _border(self, bases: Ints, all_ways: bool) -> Ragged:
        """The unknown generators one item above these that the added rows may hold often enough.

        If the bases are all the generators, it is enough to reach each set by its commonest item.
        """
        added, least = self.added, self.floor - self.most_hidden
        bases = bases[(self.gains[bases] >= least) & (self.finals[bases] >= self.floor)]
        item_counts = self.old_item_counts + added.item_counts - self.removed.item_counts
        items = np.flatnonzero((item_counts >= self.floor) & (added.item_counts >= least)).astype(np.int32)
        items, rank = items[np.argsort(item_counts[items])], np.full(added.n_items, -1, np.int32)
        rank[items] = np.arange(len(items))
        sets = take(self.generators.sets, bases)
        above = np.full(sets.n, -1) if all_ways else _reduced(np.maximum, rank, sets, -1)
        starts, stops = above + 1, np.full(sets.n, len(items))
        # Where many items are left to try, the rows that hold the base tell which are worth it.
        cells = self.gains[bases] * len(added.sets.values) // max(added.total, 1)
        if least > 0 and len(sparse := np.flatnonzero(cells < _CELLS_PER_CANDIDATE * (stops - starts))):
            holders = added.holders(take(sets, sparse))
            held = Occurrences(holders, np.diff(offsets_of(added.sets.lengths[holders.values])[holders.offsets]))
            found = partners(added, held, rank, above[sparse].astype(np.int32), least, _LARGEST_STEP).items
            starts[sparse], stops[sparse] = len(items) + found.offsets[:-1], len(items) + found.offsets[1:]
            items = np.append(items, found.values)
        border = self._extensions(Tails(bases, starts, stops, items), only_new=True).sets
        return distinct_sets(border)[0] if all_ways else border

    def _closures_in_added(self, sets: Ragged) -> Ragged:
        holders = self.added.holders(sets)
        first_holders = np.where(holders.lengths > 0, np.append(holders.values, 0)[holders.offsets[:-1]], self.added.n)
        all_items = np.flatnonzero(self.old_item_counts >= self.floor).tolist() if 0 in holders.lengths else []
        return self.added.close(sets, _bounds(concatenate([self.added.sets, ragged([all_items])]), first_holders)).items

    def _rows_for(self, sets: Ragged) -> Counter:
        """The old rows to ask about these hidden sets.

        All later questions are about their supersets. So from the second on, it pays to fetch the rows that hold one.
        """
        if self.has_asked and sets.n * self.most_hidden <= min(self.to_ask.total // 4, _MOST_FETCHED):
            self.to_ask = stacked(list(self.to_ask.map(partial(_holding, sets))), self.old.n_items)
        self.has_asked = True
        return self.to_ask

    def _lift(self, border: Ragged) -> Ints:
        """Enter the sets of the border that reach the floor, and return their numbers."""
        gains = self.added.count(border)
        change = gains - self.removed.count(border)
        most = np.minimum(_reduced(np.minimum, self.old_item_counts, border, self.old.total), self.most_hidden)
        highest = int((most + change)[most > 0].max(initial=0))
        if highest < self.min_count and not self.has_asked:
            self.floor = max(self.floor, highest + 1)
        doubtful = np.flatnonzero((most + change >= self.floor) & (most > 0))
        # A closure costs far more than a count. With many sets, a second pass for those that rise is the cheaper way.
        if len(doubtful) * self.added.n_items > self.old_item_counts.sum():
            sets = take(border, doubtful)
            most[doubtful] = self._rows_for(sets).count(sets)
        rising = np.flatnonzero(most + change >= self.floor)
        sets, counts = take(border, rising), gains[rising]
        closures = self._closures_in_added(sets)
        if len(asked := np.flatnonzero(most[rising] > 0)):
            only_old = np.where(self.old_item_counts > 0, np.arange(self.added.n_items), -1)
            hidden = take(sets, asked)
            in_old = self._rows_for(hidden).close(hidden, recode(take(closures, asked), only_old))
            counts[asked] += in_old.counts
            choice, held = np.arange(sets.n), np.flatnonzero(in_old.counts)
            choice[asked[held]] = sets.n + held
            closures = take(concatenate([closures, in_old.items]), choice)
        return self._record(sets, gains[rising], Closures(counts, closures))

    def lift(self) -> None:
        """In rounds, since each set that rises brings larger ones to the border."""
        n = int(self.generators.size[0])
        border, n_rounds = self._border(np.arange(n), all_ways=False) if n else ragged([[]]), 0
        while border.n:
            n_rounds += 1
            progress.report("Updating", n_rounds / (n_rounds + 2))
            border = self._border(self._lift(border), all_ways=True)

    def result(self) -> _Unordered:
        generators, intents = self.generators.contents, self.concepts.contents
        staying = self.finals[: generators.n] >= self.floor
        concept_of = np.where(staying, self.concept_of[: generators.n], np.int32(ABSENT))
        return _Unordered(self.counts[: intents.n], intents, generators, concept_of)


def _without(lattice: Lattice, removed: Rows, floor: int) -> _Unordered:
    """The lattice must hold every concept that reaches the floor after the removal."""
    counts = lattice.counts - removed.count(take(lattice.generators, lattice.first_generator[:-1]))
    parents, children = lattice.parents.values, lattice.parents.owners()
    equal = np.flatnonzero((counts[parents] == counts[children]) & (counts[children] >= floor))
    heir = np.arange(lattice.n, dtype=np.int32)
    heir[parents[equal]] = children[equal]
    while not np.array_equal(heir, further := heir[heir]):
        heir = further
    concept_of = np.where(counts >= floor, heir, np.int32(ABSENT))[lattice.concept_of]
    # A generator stops being one if a subset now has its concept, which takes a parent that has joined it.
    joined = np.zeros(lattice.n, np.bool_)
    joined[children[equal]] = True
    if len(doubtful := np.flatnonzero(joined[lattice.concept_of])):
        sets = take(lattice.generators, doubtful)
        owners = doubtful[sets.owners()]
        of_subsets = concept_of[find_all(lattice.generator_table, each_left_out(sets))]
        concept_of[owners[of_subsets == concept_of[owners]]] = ABSENT
    return _Unordered(counts, lattice.intents, lattice.generators, concept_of)


def update_lattice(
    lattice: Lattice,
    floor: int,
    old: Counter,
    batch: Batch,
    min_count: int,
    limit: int,
    new_code: Indices | None = None,
    largest_step: int = _LARGEST_STEP,
) -> Kept:
    """The lattice after the batch, whole from a floor that is at most `min_count`, and in the codes `new_code`.

    `lattice` is that of the `old` rows, and whole from `floor` up. They are asked only about their own items.
    Raises LimitExceededError if the result is too large, or if one step would try more candidates than `largest_step`.
    """
    if batch.added.n or min_count < floor or not batch.removed.n:
        adder = _Adder(lattice, floor, old, batch, min_count, limit, largest_step)
        adder.split()
        adder.lift()
        floor, lattice = adder.floor, adder.result().in_order(None if batch.removed.n else new_code)
    if batch.removed.n:
        lattice = _without(lattice, batch.removed, floor).in_order(new_code)
    if lattice.size > limit:
        raise LimitExceededError
    return Kept(lattice, floor)
