"""A model's transactions: a list of parts that never change, oldest first, in memory or on disk.

The history knows its totals, and each part's summary says whether an update concerns it. So an add costs what its
batch costs, however long the history is.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Ints, offsets_of
from rulebase._core.itemsets import hold_all
from rulebase._engine import Counter, Rows
from rulebase.data.items import Label, codes_in
from rulebase.state.history.block import NO_ROWS, Block, id_column, joined, spelt_numbers, weights_in
from rulebase.state.history.counter import PartsCounter
from rulebase.state.history.counts import PartCounts, summed
from rulebase.state.history.parts import Cut, Folder, Part
from rulebase.state.history.summary import Id, Summary

_Result = TypeVar("_Result")
# Rows wait in memory until a save, or until they hold this many items, so that small adds make few files.
_MOST_UNWRITTEN = 1_000_000
# Joining blocks of fewer items than this takes less time than keeping them apart.
_SMALL_BLOCK = 50_000


def _on_block(work: Callable[[Block], _Result], labels: pl.Series, part: Part) -> _Result:
    return work(part.read().coded_by(labels))


def _on_rows(work: Callable[[Rows], _Result], block: Block) -> _Result:
    return work(block.counter)


def _holding(codes: list[int], without: list[int] | None, block: Block) -> Block:
    hold = partial(hold_all, block.rows, n_items=len(block.labels))
    return block.take(np.flatnonzero(hold(codes) & ~hold(without) if without else hold(codes)))


def _with_text_ids(block: Block) -> Block:
    return block.with_columns(id=block.ledger["id"].cast(pl.String))


def _positions(held: pl.Series, wanted: pl.Series) -> Ints:
    """Where each wanted id stands among the held ones, or -1."""
    if held.dtype == pl.Int64 and held.is_sorted() and not wanted.has_nulls():
        rising, numbers = held.to_numpy(), wanted.to_numpy()
        at = np.minimum(rising.searchsorted(numbers), len(rising) - 1)
        return np.where(rising[at] == numbers, at, -1)
    found = np.flatnonzero(held.is_in(wanted.implode()).to_numpy())
    return np.append(found, -1)[codes_in(held[found], wanted)]


class Edited(NamedTuple):
    """`new_code` leads to the history's codes from those of its earlier labels followed by the new ones."""

    history: "History"
    new_code: Codes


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

    def locate(self, ids: pl.Series | list[Id]) -> Ints:
        """The position of the row with each id, or -1. An integer and the text that spells it are one id."""
        rows = np.full(len(ids), -1)
        if not self.parts:
            return rows
        ids = id_column(ids) if isinstance(ids, list) else ids
        kinds = {type(part.summary.first_id) for part in self.parts}
        as_kind = {kind: ids.cast(pl.String) if kind is str else spelt_numbers(ids) for kind in kinds}
        rising = {kind: keys.drop_nulls().sort() for kind, keys in as_kind.items()}
        for ledger in self.entries(lambda part: part.may_hold(rising[type(part.first_id)])):
            at = _positions(ledger["id"], as_kind[str if ledger["id"].dtype == pl.String else int])
            rows = np.where(at >= 0, at + ledger["row"][0], rows)
        return rows

    def _by_part(self, rows: Ints) -> Iterator[tuple[Part, int, slice]]:
        """Each part, its first position, and which of the rising `rows` lie in it."""
        bounds = np.searchsorted(rows, self._starts).tolist()
        for number, part in enumerate(self.parts):
            yield part, int(self._starts[number]), slice(bounds[number], bounds[number + 1])

    def take(self, rows: Ints) -> Block:
        """The rows at these rising positions, in the history's codes."""
        pieces = [part.read().take(rows[at] - start) for part, start, at in self._by_part(rows) if len(rows[at])]
        return joined(pieces, self.labels) if pieces else replace(NO_ROWS, labels=self.labels)

    def cut_out(self, cut: Cut) -> Block:
        block = self.take(cut.rows)
        return block.weighing(cut.weights) if "weight" in block.ledger else block

    def edited(self, cut: Cut, gone: Block, come: Block, declared: Collection[Label]) -> Edited:
        """Without the cut, which holds `gone`, and with `come` at the end."""
        come = come.continuing(self.labels)
        counts = self.counts.plus(PartCounts.of(come)).plus(PartCounts.of(gone).negated())
        in_use = counts.in_use(declared, is_ordered=len(counts.labels) == len(self.labels))
        labels, item_counts, size_counts = counts.of_items(in_use)
        new_code = np.full(len(counts.labels), -1, np.int32)
        new_code[in_use] = np.arange(len(in_use))

        parts, is_due_on_disk = self._parts_without(cut), False
        if come.n_rows:
            if come.has_text_ids and not self.text_ids and self.folder is None:
                parts = [_with_text_ids(part.read()) for part in parts]
            while parts and self._is_worth_joining(parts[-1], come):
                come = joined([parts.pop().read(), come], come.labels)
            parts.append(come.recoded(labels, new_code))
            is_due_on_disk = len(come.rows.values) + come.n_rows > _MOST_UNWRITTEN
        after = History(labels, tuple(parts), item_counts, size_counts, self.folder)
        return Edited(after.written() if is_due_on_disk else after, new_code)

    def _parts_without(self, cut: Cut) -> list[Part]:
        """Only the parts that are cut are read."""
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
        return parts

    def _is_worth_joining(self, last: Part, block: Block) -> bool:
        """The last blocks are joined when they are about equal in size, so that a row is copied only a few times."""
        if not isinstance(last, Block):
            return False
        return self.folder is not None or len(last.rows.values) <= max(2 * len(block.rows.values), _SMALL_BLOCK)

    def written(self) -> "History":
        """The history with every part in its folder, if it has one."""
        if self.folder is None or not any(isinstance(part, Block) for part in self.parts):
            return self
        write = self.folder.write
        parts = [each for part in self.parts for each in (write(part) if isinstance(part, Block) else [part])]
        return replace(self, parts=tuple(parts))
