"""A model's transactions: a list of parts that never change, oldest first, in memory or on disk.

The history knows its totals, and each part's summary says whether an update concerns it. So an add costs what its
batch costs, however long the history is.
"""

import collections
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import compress, groupby, repeat
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Ints, Ragged, offsets_of
from rulebase._core.itemsets import hold_all
from rulebase._engine import Closures, Counter, Rows, united
from rulebase.data.ids import Id, id_column, spelt_numbers
from rulebase.data.items import Label, codes_in
from rulebase.data.transactions import NO_ROWS, Transactions, join
from rulebase.state.history.parts import MEMORY, MemoryPart, Part, PartStore, Summary
from rulebase.state.history.totals import Totals

_Result = TypeVar("_Result")
# Rows wait in memory until a save, or until they hold this many items, so that small adds make few files.
_MOST_UNWRITTEN = 1_000_000
# Joining parts of fewer items than this takes less time than keeping them apart.
_SMALL_PART = 50_000


class Cut(NamedTuple):
    """What is taken out of a history: rows by rising position, and how much of the weight of each."""

    rows: Ints = np.zeros(0, np.int64)
    weights: Ints = np.zeros(0, np.int64)

    @property
    def total(self) -> int:
        return int(self.weights.sum())

    def rest_of(self, rows: Transactions, start: int) -> Ints:
        """The weights that it leaves to a run of rows which begins at this position."""
        weights, (first, stop) = rows.weights, np.searchsorted(self.rows, [start, start + rows.n])
        weights[self.rows[first:stop] - start] -= self.weights[first:stop]
        return weights

    def plus(self, other: "Cut") -> "Cut":
        """Both cuts, one after the other."""
        rows, at = np.unique(np.append(self.rows, other.rows), return_inverse=True)
        return Cut(rows, np.bincount(at, np.append(self.weights, other.weights)).astype(np.int64))

    @classmethod
    def of(cls, rows: pl.Series | Ints, weights: Ints) -> Self:
        """So much of each of these rows, which may be nothing."""
        chosen = np.flatnonzero(weights)
        return cls(np.asarray(rows)[chosen].astype(np.int64), weights[chosen])

    @classmethod
    def joined(cls, cuts: Sequence[Self]) -> Self:
        """Several cuts as one. Of a row that is in more than one, it takes as much as the largest."""
        if len(cuts := [cut for cut in cuts if len(cut.rows)] or [cls()]) == 1:
            return cuts[0]
        rows, weights = map(np.concatenate, zip(*cuts, strict=True))
        if (rows[1:] > rows[:-1]).all():
            return cls(rows, weights)
        order = np.lexsort((-weights, rows))
        firsts = order[np.diff(rows[order], prepend=-1) > 0]
        return cls(rows[firsts], weights[firsts])


class HeldRows(Protocol):
    """What the plan of an update asks of a model's transactions, be they a history or a stream."""

    @property
    def labels(self) -> pl.Series: ...

    @property
    def total(self) -> int: ...

    @property
    def is_weighted(self) -> bool: ...

    @property
    def text_ids(self) -> bool:
        """Ids are integers until one is text. From then on all compare as text."""

    @property
    def summaries(self) -> Sequence[Summary]: ...

    def entries(self, chosen: Iterable[bool]) -> Iterator[pl.DataFrame]:
        """The columns of the parts that are chosen by their summaries, with each row's position as `row`."""

    def locate(self, ids: pl.Series | list[Id]) -> Ints:
        """The position of the row with each id, or -1."""

    def take(self, rows: Ints) -> Transactions:
        """The rows at these rising positions."""

    @property
    def newest(self) -> int | None:
        """The latest time, in microseconds since 1970."""
        return max((part.latest for part in self.summaries if part.latest is not None), default=None)

    @property
    def sources(self) -> collections.Counter[int]:
        """For each file that still has rows, by its number, how many transactions those are."""
        n_held = collections.Counter[int]()
        for part in self.summaries:
            n_held.update(part.sources)
        return n_held

    def rows_from(self, source: int) -> Transactions:
        """The transactions from one file, with their positions as `row`."""
        parts = self.entries(source in part.sources for part in self.summaries)
        rows = np.concatenate([Cut().rows, *(part["row"].filter(part["source"] == source) for part in parts)])
        return self.take(rows).with_columns(row=rows)

    def whole_rows(self, rows: Ints) -> Cut:
        if len(rows) > 1 and (rows[1:] <= rows[:-1]).any():
            rows = np.unique(rows)
        return Cut(rows, self.take(rows).weights if self.is_weighted else np.ones(len(rows), np.int64))

    def cut_out(self, cut: Cut) -> Transactions:
        return self.take(cut.rows).weighing(cut.weights)


def _on_part(work: Callable[[Transactions], _Result], labels: pl.Series, part: Part) -> _Result:
    return work(part.read().coded_by(labels))


def _on_rows(work: Callable[[Rows], _Result], part: Transactions) -> _Result:
    return work(part.counter)


def _holding(codes: list[int], without: list[int] | None, part: Transactions) -> Transactions:
    hold = partial(hold_all, part.rows, n_items=len(part.labels))
    return part.take(np.flatnonzero(hold(codes) & ~hold(without) if without else hold(codes)))


def _positions(held: pl.Series, wanted: pl.Series) -> Ints:
    """Where each wanted id stands among the held ones, or -1."""
    if held.dtype == pl.Int64 and held.is_sorted() and not wanted.has_nulls():
        rising, numbers = held.to_numpy(), wanted.to_numpy()
        at = np.minimum(rising.searchsorted(numbers), len(rising) - 1)
        return np.where(rising[at] == numbers, at, -1)
    found = np.flatnonzero(held.is_in(wanted.implode()).to_numpy())
    return np.append(found, -1)[codes_in(held[found], wanted)]


@dataclass(frozen=True, eq=False)
class History(HeldRows):
    """`totals` are of the items that occur or are declared, in label order. A row's position counts through all parts.

    It is a `Counter` too: over its parts, counts add up and closures intersect.
    """

    totals: Totals = field(default_factory=lambda: Totals.of(NO_ROWS))
    parts: tuple[Part, ...] = ()
    store: PartStore = MEMORY

    @classmethod
    def of(cls, transactions: Transactions) -> Self:
        """One part in memory, whose labels are already those of a history."""
        return cls(Totals.of(transactions), tuple(MEMORY.write(transactions)))

    @property
    def labels(self) -> pl.Series:
        return self.totals.labels

    @property
    def n_items(self) -> int:
        return len(self.labels)

    @property
    def item_counts(self) -> Ints:
        return self.totals.item_counts

    @property
    def size_counts(self) -> Ints:
        return self.totals.size_counts

    @cached_property
    def total(self) -> int:
        return int(self.size_counts.sum())

    @cached_property
    def starts(self) -> Ints:
        """The position of each part's first row, and then the number of rows."""
        return offsets_of(np.array([part.summary.n_rows for part in self.parts], np.int64))

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    @property
    def is_weighted(self) -> bool:
        return self.total != self.n_rows

    @cached_property
    def text_ids(self) -> bool:
        return any(part.summary.has_text_ids for part in self.parts)

    @property
    def summaries(self) -> list[Summary]:
        return [part.summary for part in self.parts]

    @property
    def folder(self) -> Path | None:
        return self.store.folder

    @property
    def in_memory(self) -> bool:
        """Whether all rows may be joined and worked on here."""
        return type(self.store) is PartStore

    @cached_property
    def whole(self) -> Transactions:
        """All rows in memory, in the history's codes."""
        whole = join([part.read() for part in self.parts], self.labels)
        vars(whole.counter).update(item_counts=self.item_counts, size_counts=self.size_counts)
        return whole

    @cached_property
    def _is_whole(self) -> bool:
        is_one_part = self.in_memory and len(self.parts) <= 1
        return is_one_part and all(part.read().labels.equals(self.labels) for part in self.parts)

    @property
    def counter(self) -> Counter:
        return self.whole.counter if self._is_whole else self

    def count(self, sets: Ragged) -> Ints:
        return sum(self.map(partial(Rows.count, sets=sets)) if sets.n else (), np.zeros(sets.n, np.int64))

    def close(self, sets: Ragged, bounds: Ragged) -> Closures:
        answers = self.map(partial(Rows.close, sets=sets, bounds=bounds)) if sets.n else ()
        return reduce(united, answers, Closures(np.zeros(sets.n, np.int64), bounds))

    def latest(self, n: int) -> Rows:
        return self.take(np.arange(max(self.n_rows - n, 0), self.n_rows)).counter

    def map(self, work: Callable[[Rows], _Result]) -> Iterable[_Result]:
        return self.map_parts(partial(_on_rows, work))

    def map_parts(self, work: Callable[[Transactions], _Result]) -> Iterable[_Result]:
        """`work` on all rows in the history's codes, a part at a time unless they are in memory."""
        if self.in_memory or not self.parts:
            return [work(self.whole)]
        return self.store.map(partial(_on_part, work, self.labels), self.parts)

    def holding(self, codes: list[int], without: list[int] | None = None) -> Transactions:
        """The rows that hold these items, but not all of `without`."""
        return join(list(self.map_parts(partial(_holding, codes, without))), self.labels)

    def coded_by(self, labels: pl.Series) -> "History":
        """The same rows, counted in the codes of labels that include the history's own."""
        if labels.equals(self.labels):
            return self
        item_counts = np.zeros(len(labels), np.int64)
        item_counts[codes_in(labels, self.labels)] = self.item_counts
        return replace(self, totals=Totals(labels, item_counts, self.size_counts))

    def entries(self, chosen: Iterable[bool] = repeat(True)) -> Iterator[pl.DataFrame]:
        for part, start in compress(zip(self.parts, self.starts.tolist(), strict=False), chosen):
            yield part.columns().with_row_index("row", start)

    def locate(self, ids: pl.Series | list[Id]) -> Ints:
        rows = np.full(len(ids), -1)
        ids = id_column(ids) if isinstance(ids, list) else ids
        kinds = {part.summary.has_text_ids for part in self.parts}
        as_kind = {is_text: ids.cast(pl.String) if is_text else spelt_numbers(ids) for is_text in kinds}
        rising = {is_text: keys.drop_nulls().sort() for is_text, keys in as_kind.items()}
        for part in self.entries(part.summary.may_hold(rising[part.summary.has_text_ids]) for part in self.parts):
            at = _positions(part["id"], as_kind[part["id"].dtype == pl.String])
            rows = np.where(at >= 0, at + part["row"][0], rows)
        return rows

    def by_part(self, rows: Ints) -> Iterator[tuple[Part, int, slice]]:
        """Each part, its first position, and which of the rising `rows` lie in it."""
        bounds = np.searchsorted(rows, self.starts).tolist()
        for number, part in enumerate(self.parts):
            yield part, int(self.starts[number]), slice(bounds[number], bounds[number + 1])

    def take(self, rows: Ints) -> Transactions:
        pieces = [part.read().take(rows[at] - start) for part, start, at in self.by_part(rows) if len(rows[at])]
        return join(pieces, self.labels)

    def in_place_of(self, part: Part, rows: Transactions) -> Sequence[Part]:
        """Rows that wait in memory go on waiting."""
        return (MEMORY if isinstance(part, MemoryPart) else self.store).write(rows)

    def edited(
        self, cut: Cut, gone: Transactions, come: Transactions, declared: Collection[Label]
    ) -> tuple[Self, Codes]:
        """Without the cut, which holds `gone`, and with `come` at the end, whose labels continue these.

        This also gives the new code, or -1, for each of those labels.
        """
        totals = self.totals.plus(Totals.of(come)).plus(Totals.of(gone).negated())
        in_use = totals.in_use(declared, is_ordered=len(totals.labels) == len(self.labels))
        new_code = np.full(len(totals.labels), -1, np.int32)
        new_code[in_use] = np.arange(len(in_use))

        totals, parts = totals.of_items(in_use), self._parts_without(cut)
        if come.n:
            while parts and self._is_worth_joining(parts[-1], come):
                come = join([parts.pop().read(), come], come.labels)
            parts.append(MemoryPart(come.recoded(totals.labels, new_code)))
        after = replace(self, totals=totals, parts=tuple(parts))
        is_due_on_disk = len(come.rows.values) + come.n > _MOST_UNWRITTEN
        return after.written() if is_due_on_disk else after, new_code

    def _parts_without(self, cut: Cut) -> list[Part]:
        """Only the parts that are cut are read."""
        parts: list[Part] = []
        is_joined = self.in_memory and len(self.parts) > 1 and "whole" in vars(self)
        for part, start, at in (History.of(self.whole) if is_joined else self).by_part(cut.rows):
            if at.start == at.stop:
                parts.append(part)
            elif at.stop - at.start < part.summary.n_rows or cut.weights[at].sum() < part.summary.total:
                rows = part.read()
                parts += self.in_place_of(part, rows.weighing(cut.rest_of(rows, start)))
        return parts

    def _is_worth_joining(self, last: Part, rows: Transactions) -> bool:
        """The last parts are joined when they are about equal in size, so that a row is copied only a few times."""
        if not isinstance(last, MemoryPart):
            return False
        return not self.in_memory or len(last.read().rows.values) <= max(2 * len(rows.rows.values), _SMALL_PART)

    def written(self) -> Self:
        """The history with every part in its folder, if it has one."""
        if self.folder is None or not any(isinstance(part, MemoryPart) for part in self.parts):
            return self
        parts: list[Part] = []
        for is_unwritten, run in groupby(self.parts, lambda part: isinstance(part, MemoryPart)):
            alike = list(run)
            parts += self.store.write(join([part.read() for part in alike])) if is_unwritten else alike
        return replace(self, parts=tuple(parts))
