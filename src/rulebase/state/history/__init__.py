"""A model's transactions: a list of parts that never change, oldest first, in memory or on disk.

The history knows its totals, and each part's summary says whether an update concerns it. So an add costs what its
batch costs, however long the history is.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, offsets_of, with_capacity
from rulebase._core.itemsets import count_marked
from rulebase._engine import Counter, Rows
from rulebase.data.items import Label, codes_in, label_order
from rulebase.state.history.block import SCHEMA, Block, Id, Summary, continued, joined, weights_in
from rulebase.state.history.counter import PartsCounter

__all__ = [
    "SCHEMA",
    "Block",
    "Cut",
    "Folder",
    "History",
    "Id",
    "Part",
    "PartCounts",
    "Summary",
    "joined",
    "spelt_numbers",
    "summed",
]

_Result = TypeVar("_Result")
# Rows wait in memory until a save, or until they hold this many items, so that small adds make few files.
_MOST_UNWRITTEN = 1_000_000
# Joining blocks of fewer items than this takes less time than keeping them apart.
_SMALL_BLOCK = 50_000


class Part(Protocol):
    """Transactions that never change. Parts that compare equal hold the same ones."""

    @property
    def summary(self) -> Summary: ...

    def read(self) -> Block: ...

    def entries(self) -> pl.DataFrame:
        """The ledger alone."""


class Folder(Protocol):
    """Where parts live outside the model's file."""

    @property
    def n_workers(self) -> int: ...

    def write(self, block: Block) -> Sequence[Part]: ...

    def map(self, work: Callable[[Part], _Result], parts: Sequence[Part]) -> Iterable[_Result]:
        """`work` on each part in order, here or on workers."""


class Cut(NamedTuple):
    """What is taken out of a history: rows by rising position, and how much of the weight of each."""

    rows: Ints = np.zeros(0, np.int64)
    weights: Ints = np.zeros(0, np.int64)

    @property
    def total(self) -> int:
        return int(self.weights.sum())

    @classmethod
    def of(cls, entries: pl.DataFrame, weights: Ints) -> Self:
        """So much of each row of a ledger that `History.entries` gave."""
        chosen = np.flatnonzero(weights)
        return cls(entries["row"].to_numpy()[chosen].astype(np.int64), weights[chosen])

    @classmethod
    def joined(cls, cuts: Sequence[Self]) -> Self:
        """Cuts of different rows, as one."""
        rows, weights = map(np.concatenate, zip(cls(), *cuts, strict=True))
        order = np.argsort(rows, kind="stable")
        return cls(rows[order], weights[order])


class PartCounts(NamedTuple):
    """What a part adds to the totals of a history."""

    labels: pl.Series
    item_counts: Ints
    size_counts: Ints

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(block.labels, block.counter.item_counts, block.counter.size_counts)

    def negated(self) -> "PartCounts":
        return PartCounts(self.labels, -self.item_counts, -self.size_counts)


def summed(counts: Sequence[PartCounts], declared: Collection[Label] = ()) -> PartCounts:
    """The totals, for the items that occur or are declared."""
    labels, items, sizes = counts[0].labels, counts[0].item_counts.copy(), counts[0].size_counts.copy()
    for each in counts[1:]:
        labels, codes = continued(labels, each.labels)
        items, sizes = with_capacity(items, len(labels)), with_capacity(sizes, len(each.size_counts))
        items[codes] += each.item_counts
        sizes[: len(each.size_counts)] += each.size_counts
    order = np.arange(len(labels)) if labels is counts[0].labels else label_order(labels)
    used = (items > 0) | (labels.is_in(list(declared)).to_numpy() if declared else False)
    if labels is not counts[0].labels or not used.all():
        order = order[used[order]]
        labels = labels[order]
    return PartCounts(labels, items[order], np.trim_zeros(sizes, "b"))


def _on_block(work: Callable[[Block], _Result], labels: pl.Series, part: Part) -> _Result:
    return work(part.read().coded_by(labels))


def _on_rows(work: Callable[[Rows], _Result], block: Block) -> _Result:
    return work(block.counter)


def _holding(codes: list[int], without: list[int] | None, block: Block) -> Block:
    def hold(wanted: list[int]) -> Flags:
        marked = np.zeros(len(block.labels), np.bool_)
        marked[wanted] = True
        return np.asarray(count_marked(block.rows, marked) == marked.sum())

    return block.take(np.flatnonzero(hold(codes) & ~hold(without) if without else hold(codes)))


@dataclass(frozen=True, eq=False)
class History:
    """`labels` are the items that occur or are declared, in label order. A row's position counts through all parts."""

    labels: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    parts: tuple[Part, ...] = ()
    item_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    size_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    folder: Folder | None = None

    @classmethod
    def of(cls, block: Block, folder: Folder | None = None) -> Self:
        """One block, whose labels are already those of a history."""
        _, item_counts, size_counts = PartCounts.of(block)
        return cls(block.labels, (block,) if block.n_rows else (), item_counts, size_counts, folder)

    @classmethod
    def of_parts(
        cls,
        parts: Iterable[Part],
        counts: Sequence[PartCounts],
        folder: Folder | None = None,
        declared: Collection[Label] = (),
    ) -> Self:
        labels, item_counts, size_counts = summed(counts, declared)
        return cls(labels, tuple(parts), item_counts, size_counts, folder)

    @property
    def counts(self) -> PartCounts:
        return PartCounts(self.labels, self.item_counts, self.size_counts)

    @cached_property
    def total(self) -> int:
        return int(self.size_counts.sum())

    @cached_property
    def _starts(self) -> Ints:
        sizes = [part.n_rows if isinstance(part, Block) else part.summary.n_rows for part in self.parts]
        return offsets_of(np.array(sizes, np.int64))

    @property
    def n_rows(self) -> int:
        return int(self._starts[-1])

    @property
    def weighted(self) -> bool:
        return self.total != self.n_rows

    @cached_property
    def text_ids(self) -> bool:
        """Ids are integers until one is text. From then on all compare as text."""
        return any(
            part.has_text_ids if isinstance(part, Block) else isinstance(part.summary.first_id, str)
            for part in self.parts
        )

    @property
    def latest(self) -> int | None:
        """The newest time, in microseconds since 1970."""
        return max((part.summary.latest for part in self.parts if part.summary.latest is not None), default=None)

    @property
    def sources(self) -> set[int]:
        """The numbers of the files that still have rows."""
        return {number for part in self.parts for number in part.summary.sources}

    @cached_property
    def whole(self) -> Block:
        """All rows in memory, in the history's codes."""
        whole = joined([part.read() for part in self.parts], self.labels)
        vars(whole.counter).update(item_counts=self.item_counts, size_counts=self.size_counts)
        return whole

    @cached_property
    def _is_whole(self) -> bool:
        is_one_block = self.folder is None and len(self.parts) <= 1
        return is_one_block and all(part.read().labels.equals(self.labels) for part in self.parts)

    @property
    def counter(self) -> Counter:
        """Not cached: it refers back to the history, whose rows would then outlive their last use."""
        if self._is_whole:
            return self.whole.counter
        return PartsCounter(self.total, self.item_counts, self.size_counts, self._map_rows, self._latest_rows)

    def _latest_rows(self, n: int) -> Rows:
        return self.take(np.arange(max(self.n_rows - n, 0), self.n_rows)).counter

    def _map_rows(self, work: Callable[[Rows], _Result]) -> Iterable[_Result]:
        return self.map(partial(_on_rows, work))

    def map(self, work: Callable[[Block], _Result]) -> Iterable[_Result]:
        """`work` on all rows in the history's codes, a part at a time if they are on disk."""
        if self.folder is None or not self.parts:
            return [work(self.whole)]
        return self.folder.map(partial(_on_block, work, self.labels), self.parts)

    def holding(self, codes: list[int], without: list[int] | None = None) -> Block:
        """The rows that hold these items, but not all of `without`."""
        return joined(list(self.map(partial(_holding, codes, without))), self.labels)

    def coded_by(self, labels: pl.Series) -> "History":
        """The same rows, counted in the codes of labels that include the history's own."""
        if labels.equals(self.labels):
            return self
        item_counts = np.zeros(len(labels), np.int64)
        item_counts[codes_in(labels, self.labels)] = self.item_counts
        return replace(self, labels=labels, item_counts=item_counts)

    def entries(self, may_matter: Callable[[Summary], bool]) -> Iterator[pl.DataFrame]:
        """The ledgers of the parts that may matter, oldest first, with each row's position as `row`."""
        for part, start in zip(self.parts, self._starts.tolist(), strict=False):
            if may_matter(part.summary):
                yield part.entries().with_row_index("row", start)

    def locate(self, ids: pl.Series) -> Ints:
        """The position of the row with each id, or -1. An integer and the text that spells it are one id."""
        rows = np.full(len(ids), -1)
        if not self.parts:
            return rows
        kinds = {type(part.summary.first_id) for part in self.parts}
        as_kind = {kind: ids.cast(pl.String) if kind is str else spelt_numbers(ids) for kind in kinds}
        rising = {kind: keys.drop_nulls().sort() for kind, keys in as_kind.items()}
        for ledger in self.entries(lambda part: part.may_hold(rising[type(part.first_id)])):
            keys = as_kind[str if ledger["id"].dtype == pl.String else int]
            found = ledger.select("id", "row").filter(pl.col("id").is_in(keys.implode()))
            rows = np.maximum(
                rows, np.append(found["row"].to_numpy().astype(np.int64), -1)[codes_in(found["id"], keys)]
            )
        return rows

    def _by_part(self, rows: Ints) -> Iterator[tuple[Part, int, slice]]:
        """Each part, its first position, and which of the rising `rows` lie in it."""
        bounds = np.searchsorted(rows, self._starts).tolist()
        for number, part in enumerate(self.parts):
            yield part, int(self._starts[number]), slice(bounds[number], bounds[number + 1])

    def take(self, rows: Ints) -> Block:
        """The rows at these rising positions, in the history's codes."""
        pieces = [part.read().take(rows[at] - start) for part, start, at in self._by_part(rows) if len(rows[at])]
        return joined(pieces, self.labels)

    def cut_out(self, cut: Cut) -> Block:
        block = self.take(cut.rows)
        return block.weighing(cut.weights) if "weight" in block.ledger else block

    def edited(self, cut: Cut, gone: Block, come: Block, declared: Collection[Label]) -> "History":
        """Without the cut, which holds `gone`, and with `come` at the end. Only the parts that are cut are read."""
        parts: list[Part] = []
        is_joined = self.folder is None and len(self.parts) > 1 and "whole" in vars(self)
        source = History.of(self.whole) if is_joined else self
        for part, start, at in source._by_part(cut.rows):
            if at.start == at.stop:
                parts.append(part)
            elif cut.weights[at].sum() < part.summary.total:
                block = part.read()
                weights = weights_in(block.ledger)
                weights[cut.rows[at] - start] -= cut.weights[at]
                rest = block.weighing(weights)
                parts.extend([rest] if self.folder is None or part is block else self.folder.write(rest))
        if come.n_rows and come.has_text_ids and not self.text_ids and self.folder is None:
            parts = [block.with_columns(id=block.ledger["id"].cast(pl.String)) for block in (p.read() for p in parts)]
        changes = [PartCounts.of(come), PartCounts.of(gone).negated()]
        after = History.of_parts(parts, [self.counts, *changes], self.folder, declared)
        return after._extended(come) if come.n_rows else after

    def _extended(self, block: Block) -> "History":
        """The last blocks are joined when they are about equal in size, so that a row is copied only a few times."""
        parts = list(self.parts)
        while parts and isinstance(last := parts[-1], Block):
            if len(last.rows.values) > max(2 * len(block.rows.values), _SMALL_BLOCK) and self.folder is None:
                break
            block = joined([parts.pop().read(), block], self.labels)
        extended = replace(self, parts=(*parts, block))
        return extended.written() if len(block.rows.values) + block.n_rows > _MOST_UNWRITTEN else extended

    def written(self) -> "History":
        """The history with every part in its folder, if it has one."""
        if self.folder is None or not any(isinstance(part, Block) for part in self.parts):
            return self
        write = self.folder.write
        parts = [each for part in self.parts for each in (write(part) if isinstance(part, Block) else [part])]
        return replace(self, parts=tuple(parts))


def spelt_numbers(ids: pl.Series) -> pl.Series:
    """For each id, the integer that it is or spells as `17` does, or null."""
    if ids.dtype != pl.String:
        return ids
    numbers = ids.cast(pl.Int64, strict=False)
    return numbers.set(numbers.cast(pl.String).ne_missing(ids), None)
