"""Mining a history in parts, with only some of its rows in memory at a time (Partition; Savasere et al. 1995).

Neighbouring parts form a group. Each group is mined at its share of the threshold, so that a frequent itemset shows
in at least one, and the merge of the second paper joins their lattices. Rows are read a second time only for the
itemsets that some group hid.
"""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ragged
from rulebase._core.messages import LimitExceededError
from rulebase._core.threads import in_pieces
from rulebase._engine import Closures, Lattice, canonical, empty_lattice, merge_lattices, mine_lattice
from rulebase.data.transactions import Transactions, join
from rulebase.state.history import History, MemoryPart, Part, Summary, Totals

# Rows and their items in one group. Mining so many takes about 400 MB.
_GROUP_CELLS = 18_000_000
# Below about this count, chance makes a group's lattice far larger than its part in the result.
_LEAST_SHARE = 16
# For the same reason a group may have this many concepts and generators, even if the result is allowed fewer.
_GROUP_ALLOWANCE = 2_000_000


@dataclass(frozen=True, eq=False)
class _Group:
    """Several parts that are read as one."""

    parts: Sequence[Part]
    labels: pl.Series

    @property
    def summary(self) -> Summary:
        return Summary(self.columns())

    def read(self) -> Transactions:
        return join([part.read() for part in self.parts], self.labels)

    def columns(self) -> pl.DataFrame:
        return self.read().columns


def lies_in_memory(part: Part) -> bool:
    return any(map(lies_in_memory, part.parts)) if isinstance(part, _Group) else isinstance(part, MemoryPart)


class Mined(NamedTuple):
    """Some of the rows, and their lattice, which is whole from `floor` up. Both are in the codes of all rows."""

    history: History
    lattice: Lattice
    floor: int
    size: int  # the number of its transactions
    n_merges: int = 0  # that the lattice has been through


def share_of(min_count: int, size: int, total: int) -> int:
    """The floor for some of the rows. Less 1 each, the shares of all rows sum to below `min_count`."""
    return 1 + (min_count - 1) * size // max(total, 1)


def whole_from(floors: Iterable[int]) -> int:
    """The lowest count at which an itemset of all rows must show in one of the lattices with these floors."""
    return 1 + sum(floor - 1 for floor in floors)


def merged(pieces: Sequence[Mined], min_count: int, limit: int) -> Lattice:
    """The lattice of all pieces' rows. `min_count` must be at least `whole_from` their floors."""

    def ask(piece: Mined, question: tuple[Ragged, Ragged]) -> Closures:
        return piece.history.counter.close(*question)

    def ask_all(questions: list[tuple[Ragged, Ragged]]) -> list[Closures]:
        if all(piece.history.in_memory for piece in pieces):
            return in_pieces(lambda i, _: ask(pieces[i], questions[i]), len(pieces), 1)
        if (n_workers := pieces[0].history.store.n_workers) == 1:
            return list(map(ask, pieces, questions))
        with ThreadPoolExecutor(n_workers) as waiting:
            return list(waiting.map(ask, pieces, questions))

    lattices, floors = [piece.lattice for piece in pieces], [piece.floor for piece in pieces]
    return merge_lattices(lattices, floors, min_count, ask_all, limit)


def mine_parts(history: History, floor: int, limit: int) -> Lattice:
    """The lattice from `floor` up. Raises LimitExceededError if it, or that of a group, is too large."""
    if history.total < floor:
        return empty_lattice()
    # An item that is rare in all rows would only swell the lattice of a group where it happens to be common.
    codes = np.flatnonzero(history.item_counts >= floor)
    frequent = replace(
        history, totals=Totals(history.labels.gather(codes), history.item_counts[codes], history.size_counts)
    )
    lattice = _mine_frequent(frequent, floor, limit)
    if len(codes) == len(history.labels):
        return lattice
    lattice = lattice.recoded(codes)
    return canonical(lattice.counts, lattice.intents, lattice.generators, lattice.concept_of)


def _mine_frequent(history: History, floor: int, limit: int) -> Lattice:
    n_cells = history.n_rows + int(history.item_counts.sum()) * history.n_rows // history.total
    fewest, n_workers = -(-n_cells // _GROUP_CELLS), history.store.n_workers
    if (to_keep_all_busy := min(n_workers * -(-fewest // n_workers), floor // _LEAST_SHARE)) > fewest:
        # A small group of odd rows can have a huge lattice at its share, where a larger group has not.
        with suppress(LimitExceededError):
            return mine_groups(history, to_keep_all_busy, floor, limit)
    return mine_groups(history, fewest, floor, limit)


def _groups(history: History, n_groups: int) -> list[Part]:
    """Each part joins the group in which its middle row lies."""
    sizes = np.array([part.summary.n_rows for part in history.parts])
    numbers = (np.cumsum(sizes) - (sizes + 1) // 2) * n_groups // history.n_rows
    members = ([history.parts[i] for i in np.flatnonzero(numbers == number)] for number in np.unique(numbers))
    return [parts[0] if len(parts) == 1 else _Group(parts, history.labels) for parts in members]


def _floor_of(size: int, total: int, min_count: int) -> int:
    """A little below the share, so that chance alone seldom hides a frequent itemset and costs a second reading."""
    share = share_of(min_count, size, total)
    four_deviations = 4 * math.isqrt(share)
    return share if size == total else share - min(four_deviations, share // 4)


def _mine_group(labels: pl.Series, total: int, min_count: int, limit: int, group: Part) -> tuple[int, Lattice]:
    rows = group.read().coded_by(labels).counter
    return rows.total, mine_lattice(rows, _floor_of(rows.total, total, min_count), limit)


def mine_groups(history: History, n_groups: int, min_count: int, limit: int, most_waiting: int = 1_000_000) -> Lattice:
    """The groups' lattices wait for their merge until they have `most_waiting` concepts and generators together."""
    groups, total, waiting = _groups(history, n_groups), history.total, list[Mined]()
    allowed = limit if len(groups) == 1 else max(limit, _GROUP_ALLOWANCE)
    results = history.store.map(partial(_mine_group, history.labels, total, min_count, allowed), groups)
    for group, (size, lattice) in zip(groups, results, strict=True):
        if len(groups) == 1:
            return lattice
        # Merging only those that were merged equally often keeps the passes over the rows few.
        while len(last := _last_alike(waiting)) > 1 and sum(each.lattice.size for each in last) > most_waiting:
            rows = replace(history, parts=tuple(part for each in last for part in each.history.parts))
            n = sum(each.size for each in last)
            floor = max(_floor_of(n, total, min_count), whole_from(each.floor for each in last))
            waiting[-len(last) :] = [Mined(rows, merged(last, floor, allowed), floor, n, last[0].n_merges + 1)]
        waiting.append(Mined(replace(history, parts=(group,)), lattice, _floor_of(size, total, min_count), size))
    return merged(waiting, min_count, limit)


def _last_alike(waiting: list[Mined]) -> list[Mined]:
    return [each for each in waiting if each.n_merges == waiting[-1].n_merges]
