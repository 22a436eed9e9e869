"""Mining from scratch: share the roots among threads, and join what they find into one lattice."""

from collections.abc import Iterator

import numpy as np

from rulebase._core import progress
from rulebase._core.arrays import Codes, Ints, Ragged, concatenate, ragged, with_capacity
from rulebase._core.itemsets import take
from rulebase._core.jit import DONE, FULL
from rulebase._core.messages import InputError, LimitExceededError
from rulebase._core.sorting import group_by, sort_groups
from rulebase._core.table import SetTable, grown_slots, new_table, roomy
from rulebase._core.threads import n_threads, run_together
from rulebase._engine.counting.rows import Rows
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR, MAX_ROWS, Kept, Lattice, empty_lattice, order_concepts
from rulebase._engine.mining.closures import N_RECENT, RECENT
from rulebase._engine.mining.database import Database, database_of
from rulebase._engine.mining.extents import LEVEL, Path
from rulebase._engine.mining.minimal import only_minimal
from rulebase._engine.mining.projection import new_projection
from rulebase._engine.mining.search import CURSOR, NODE, SearchOutput, SearchState, search_roots
from rulebase._engine.mining.slack import floor_with_slack

# The search also lists sets that `only_minimal` drops, so it may go this far past the limit before it gives up.
_OVERSHOOT = 2
# Long closures take memory too. The guard allows this many items for each concept or generator that it admits.
ITEMS_PER_SET = 24
# Slack is nearly free while the rows hold this many items for each generator, as reading them is then most of the work.
# So that it is given up early, the generators allowed start at this share, and rise to all halfway through the search.
_CELLS_PER_GENERATOR, _HEAD_START = 10, 1 / 16
# Whenever an array is full, each gets room for at least so many more sets, of about so many items.
_SPARE, _USUAL_ITEMS = 8000, 8
# A batch of roots takes as long to start as to read a few thousand cells. Threads need smaller ones, to end together.
_BATCHES_A_THREAD, _CELLS_A_BATCH = 48, 32_000


class _Searcher:
    """One thread's arrays."""

    def __init__(self, database: Database, min_count: int) -> None:
        n_items, n_words = len(database.rank), int(database.holders.lengths.max()) // 64 + 1
        self.database, self.min_count = database, min_count
        self.projection = new_projection(database)
        path = Path(
            np.zeros(LONGEST_GENERATOR, LEVEL),
            np.zeros((LONGEST_GENERATOR, LONGEST_GENERATOR), np.int32),
            np.empty((LONGEST_GENERATOR, n_words), np.uint64),
            np.empty((LONGEST_GENERATOR, n_words), np.int32),
            np.zeros((LONGEST_GENERATOR, n_items + 1), np.int32),
            np.empty(n_items, np.int32),
        )
        closure = np.empty(database.rows.lengths.max(), np.int32)
        tally, equivalent = np.zeros((2, n_items + 1), np.int32)
        recent = np.zeros(N_RECENT, RECENT)
        self.search = SearchState(np.zeros(1, CURSOR), np.zeros(0, NODE), path, tally, closure, recent, equivalent)
        self.cursor = self.search.cursor[0]
        self.found = SearchOutput(new_table(), np.zeros(0, np.int64), ragged([]), np.zeros(0, np.int32))
        self._make_room()

    def _make_room(self) -> None:
        (slots, intents, size), counts, generators, concept_of = self.found
        slots = grown_slots(slots, size[0] - self.cursor["n_appended"] + _SPARE)
        intents = roomy(intents, size[0], _SPARE, 2 * _USUAL_ITEMS * _SPARE + len(self.search.closure))
        generators = roomy(generators, self.cursor["n_generators"], _SPARE, _USUAL_ITEMS * _SPARE)
        counts, concept_of = with_capacity(counts, intents.n), with_capacity(concept_of, generators.n)
        self.found = SearchOutput(SetTable(slots, intents, size), counts, generators, concept_of)
        if (needed := self.cursor["n_nodes"] + len(self.database.rank)) >= len(self.search.tree):
            self.search = self.search._replace(tree=with_capacity(self.search.tree, 3 * needed + _SPARE))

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


def _search(rows: Rows, floor: int, min_count: int, limit: int) -> list[_Searcher]:
    """Searches from the floor, and goes on from `min_count` if the lattice is too large for slack."""
    if not ((rows.item_counts >= floor) & (rows.item_counts < rows.total)).any():
        return []
    database = database_of(rows, floor)
    roots = database.roots
    n_searchers = n_threads() if database.cells.sum() > 10_000 else 1
    effort = np.cumsum(database.cells[roots])
    n_batches = min(_BATCHES_A_THREAD * n_searchers, 4 + effort[-1] * n_searchers**2 // _CELLS_A_BATCH)
    batches = np.split(roots, np.unique(np.searchsorted(effort, np.linspace(0, effort[-1], n_batches))))
    pending = iter(list(enumerate(batches)))
    searchers = [_Searcher(database, floor) for _ in range(n_searchers)]
    most_with_slack = min(len(rows.sets.values) // _CELLS_PER_GENERATOR, limit // 2 - 1)

    def work(searcher: _Searcher) -> Iterator[None]:
        for number, batch in pending:
            for _ in searcher.explore(batch):
                if sum(each.size for each in searchers) > _OVERSHOOT * limit:
                    raise LimitExceededError
                allowed = most_with_slack * min(_HEAD_START + 2 * number / len(batches), 1)
                if sum(each.cursor["n_generators"] for each in searchers) > allowed:
                    searcher.min_count = min_count
                progress.report("Mining", number / len(batches))
                yield

    run_together([work(searcher) for searcher in searchers])
    return searchers


def _gathered(searchers: list[_Searcher], top: Ragged, n_rows: int) -> tuple[Ints, Ragged, Ragged, Codes]:
    """Counts, intents, generators and their concepts from all threads, whose arrays are freed."""
    counts, intents = [np.array([n_rows], np.int64)], [top]
    generators, concept_of = [ragged([[]])], [np.zeros(1, np.int32)]
    if searchers and searchers[0].database.cells[-1]:
        # The empty set was a root, so the search has found the top itself.
        counts, intents, generators, concept_of = [], [], [], []
    while searchers:
        n_generators, found = searchers[-1].cursor["n_generators"], searchers.pop().found
        concept_of.append(found.concept_of[:n_generators] + np.int32(sum(map(len, counts))))
        generators.append(found.generators.between(0, n_generators))
        intents.append(found.concepts.contents)
        counts.append(found.counts[: intents[-1].n])
    return np.concatenate(counts), concatenate(intents), concatenate(generators), np.concatenate(concept_of)


def _mine(rows: Rows, floor: int, min_count: int, limit: int) -> Kept:
    if rows.total < floor:
        return Kept(empty_lattice(), floor)
    if rows.total > MAX_ROWS:
        raise InputError(f"A model holds at most {MAX_ROWS:,} transactions, and these are {rows.total:,}.")
    searchers = _search(rows, floor, min_count, limit)
    floor = max((searcher.min_count for searcher in searchers), default=floor)
    rank = searchers[0].database.rank if searchers else np.zeros(0, np.int32)
    top = ragged([np.flatnonzero(rows.item_counts == rows.total).tolist()])
    counts, intents, candidates, concept_of = _gathered(searchers, top, rows.total)

    order, position = order_concepts(counts, intents)
    counts, intents = counts[order], take(intents, order)
    groups = only_minimal(group_by(position[concept_of], len(order)), candidates, rank)
    sort_groups(groups, candidates)
    lattice = Lattice(counts, intents, groups.offsets, take(candidates, groups.members)).reaching(floor)
    if lattice.size > limit:
        raise LimitExceededError
    return Kept(lattice, floor)


def mine_lattice(rows: Rows, min_count: int, limit: int) -> Lattice:
    """The concepts with a count of at least `min_count`, which is 1 or more.

    Raises LimitExceededError, early, if concepts and generators together pass `limit`.
    """
    return _mine(rows, min_count, min_count, limit).lattice


def mine_with_slack(rows: Rows, min_count: int, limit: int) -> Kept:
    """`mine_lattice` from a lower floor, unless that would add much to its cost."""
    return _mine(rows, floor_with_slack(rows, min_count), min_count, limit)
