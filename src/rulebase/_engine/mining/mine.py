"""Mining from scratch: share the roots among threads, and join what they find into one lattice."""

from collections.abc import Iterator

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Codes, Flags, Ints, Ragged, concatenate, offsets_of, ragged, with_capacity
from rulebase._core.errors import InputError, LimitExceededError
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import equal, precedes, take, without
from rulebase._core.jit import DONE, FULL, kernel
from rulebase._core.sorting import group_sets
from rulebase._core.table import new_table, roomy, with_room
from rulebase._core.threads import in_even_pieces, n_threads, run_together
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import MAX_ROWS, Lattice, empty_lattice, order_concepts
from rulebase._engine.mining.projection import Database, database_of, new_projection
from rulebase._engine.mining.search import CURSOR, LEVEL, MAX_DEPTH, NODE, Found, Path, Search, search_roots

# The search also meets sets that fail the last test, so it may go this far past the limit before it gives up.
_OVERSHOOT = 2
# Long closures take memory too. The guard allows this many items for each concept or generator that it admits.
ITEMS_PER_SET = 24


class _Searcher:
    """One thread's arrays."""

    def __init__(self, database: Database, reach: Ints, min_count: int) -> None:
        n_items, n_words = len(database.rank), int(database.holders.lengths.max()) // 64 + 1
        self.database, self.min_count = database, min_count
        self.projection = new_projection(database, reach)
        path = Path(
            np.zeros(MAX_DEPTH, LEVEL),
            np.zeros((MAX_DEPTH, MAX_DEPTH), np.int32),
            np.empty((MAX_DEPTH, n_words), np.uint64),
            np.empty((MAX_DEPTH, n_words), np.int32),
            np.zeros((MAX_DEPTH, n_items + 1), np.int32),
        )
        closure = np.empty(database.rows.lengths.max(), np.int32)
        self.search = Search(np.zeros(1, CURSOR), np.zeros(0, NODE), path, np.zeros(n_items + 1, np.int32), closure)
        self.cursor = self.search.cursor[0]
        self.found = Found(new_table(), np.zeros(0, np.int64), ragged([]), np.zeros(0, np.int32))
        self._make_room()

    def _make_room(self) -> None:
        found, tree, spare = self.found, self.search.tree, 16_000
        concepts = with_room(found.concepts, spare, 16 * spare + len(self.search.closure))
        generators = roomy(found.generators, self.cursor["n_generators"], spare, 8 * spare)
        counts, concept_of = (
            with_capacity(found.counts, concepts.sets.n),
            with_capacity(found.concept_of, generators.n),
        )
        self.found = Found(concepts, counts, generators, concept_of)
        if (needed := self.cursor["n_nodes"] + len(self.database.rank)) >= len(tree):
            self.search = self.search._replace(tree=with_capacity(tree, 3 * needed + spare))

    def explore(self, roots: Ints) -> Iterator[None]:
        self.cursor["root"], self.cursor["depth"] = 0, -1
        status = None
        while status != DONE:
            status = search_roots(self.database, roots, self.min_count, self.projection, self.search, self.found)
            yield
            if status == FULL:
                self._make_room()

    @property
    def size(self) -> float:
        concepts = self.found.concepts
        n_items = concepts.sets.offsets[min(concepts.size[0], concepts.sets.n)]
        return float(max(concepts.size[0] + self.cursor["n_generators"], _OVERSHOOT * n_items / ITEMS_PER_SET))


def _search(rows: Rows, min_count: int, limit: int) -> list[_Searcher]:
    # An item in every row belongs to every closure and to no generator.
    roots = np.flatnonzero((rows.item_counts >= min_count) & (rows.item_counts < rows.total))
    if not len(roots):
        return []
    database, reach = database_of(rows, min_count)
    roots = roots[np.argsort(database.rank[roots])]
    n_searchers = n_threads() if reach.sum() > 10_000 else 1
    effort = np.cumsum(reach[roots])
    n_batches = min(48 * n_searchers, 4 + effort[-1] // 8000)
    batches = np.split(roots, np.unique(np.searchsorted(effort, np.linspace(0, effort[-1], n_batches))))
    pending = iter(list(enumerate(batches)))
    searchers = [_Searcher(database, reach, min_count) for _ in range(n_searchers)]

    def work(searcher: _Searcher) -> Iterator[None]:
        for number, batch in pending:
            for _ in searcher.explore(batch):
                if sum(each.size for each in searchers) > _OVERSHOOT * limit:
                    raise LimitExceededError
                progress.report("Mining", number / len(batches))
                yield

    run_together([work(searcher) for searcher in searchers])
    return searchers


@kernel
def _mark_minimal(offsets: Ints, members: Ints, sets: Ragged, rank: Codes, rest: Codes, minimal: Flags) -> None:
    """The last test: a set is no generator if the same concept has that set less its root."""
    for concept in range(len(offsets) - 1):
        first, stop = offsets[concept], offsets[concept + 1]
        shortest = MAX_DEPTH
        for i in range(first, stop if stop - first > 1 else first):
            shortest = min(shortest, len(member(sets, members[i])))
        for i in range(first, stop if stop - first > 1 else first):
            items, root = member(sets, members[i]), 0
            if len(items) == shortest:
                continue
            for j in range(len(items)):
                root = j if rank[items[j]] < rank[items[root]] else root
            without(items, root, rest)
            wanted, low, high = rest[: len(items) - 1], first, stop - 1
            while low < high:
                middle = (low + high) >> 1
                if precedes(member(sets, members[middle]), wanted):
                    low = middle + 1
                else:
                    high = middle
            minimal[i] = not equal(member(sets, members[low]), wanted)


def _candidates(searchers: list[_Searcher], top: Ragged, n_rows: int) -> tuple[Ints, Ragged, Ragged, Codes]:
    """Counts, intents, generators and their concepts from all threads, whose arrays are freed. The top comes first."""
    counts, intents = [np.array([n_rows], np.int64)], [top]
    generators, concept_of = [ragged([[]])], [np.zeros(1, np.int32)]
    while searchers:
        n_generators, found = searchers[-1].cursor["n_generators"], searchers.pop().found
        concept_of.append(found.concept_of[:n_generators] + np.int32(sum(map(len, counts))))
        generators.append(found.generators.between(0, n_generators))
        intents.append(found.concepts.contents)
        counts.append(found.counts[: intents[-1].n])
    return np.concatenate(counts), concatenate(intents), concatenate(generators), np.concatenate(concept_of)


def mine_lattice(rows: Rows, min_count: int, limit: int) -> Lattice:
    """The concepts with a count of at least `min_count`, which is 1 or more.

    Raises LimitExceededError, early, if concepts and generators together pass `limit`.
    """
    if rows.total < min_count:
        return empty_lattice()
    if rows.total > MAX_ROWS:
        raise InputError(f"A model holds at most {MAX_ROWS:,} transactions, and these are {rows.total:,}.")
    searchers = _search(rows, min_count, limit)
    rank = searchers[0].database.rank if searchers else np.zeros(0, np.int32)
    top = ragged([np.flatnonzero(rows.item_counts == rows.total).tolist()])
    counts, intents, candidates, concept_of = _candidates(searchers, top, rows.total)

    order, position = order_concepts(counts, intents)
    counts, intents = counts[order], take(intents, order)
    offsets, members = group_sets(candidates, position[concept_of], len(order))
    minimal = np.ones(len(members), np.bool_)

    def mark(start: int, stop: int) -> None:
        _mark_minimal(offsets[start : stop + 1], members, candidates, rank, np.empty(MAX_DEPTH, np.int32), minimal)

    in_even_pieces(mark, offsets, 1 << 14)
    if not minimal.all():
        offsets, members = offsets_of(minimal)[offsets], members[minimal]
    if len(counts) + len(members) > limit:
        raise LimitExceededError
    return Lattice(counts, intents, offsets, take(candidates, members))
