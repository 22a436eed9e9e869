"""Transactions in the one form that every reader gives."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Flags, Indices, Ints, Ragged, concatenate, offsets_of
from rulebase._core.errors import InputError
from rulebase._core.itemsets import count_codes, recode, take
from rulebase._engine import Rows
from rulebase.data.items import Label, Tally, codes_in, label_order

# Lines with one key belong together unless this much time lies between them. An invoice may be typed across
# midnight, but a till that numbers its receipts from 1 each day has been shut for longer.
SAME_VISIT = timedelta(hours=6)
_NO_TALLY: Tally = Counter()


class Source(NamedTuple):
    """A file, and how many transactions in a row came from it, with its own part of the tallies."""

    name: str
    n_rows: int
    name_counts: Tally = _NO_TALLY
    group_counts: Tally = _NO_TALLY


@dataclass(frozen=True)
class Transactions:
    """Rows of item codes, with what is known about them.

    `labels` holds distinct strings or integers in label order, and a code is a position in it. `ids` is Int64
    or String and `times` is Datetime("us"), both without nulls. The tallies count the items' names and groups.
    `declared` are the items that a formal context lists, whether or not a row holds them. `weights` say how often
    each row occurred, at least once. `extra` is the text of one more column, if a caller asked for it.
    """

    labels: pl.Series
    rows: Ragged
    ids: pl.Series | None = None
    times: pl.Series | None = None
    declared: frozenset[Label] = frozenset()
    sources: tuple[Source, ...] = ()
    weights: Ints | None = None
    extra: pl.Series | None = None
    name_counts: Tally = field(default_factory=Counter)
    group_counts: Tally = field(default_factory=Counter)

    @classmethod
    def from_codes(cls, offsets: Indices, codes: Indices, labels: pl.Series) -> Self:
        """From rows of positions in `labels`, in any order. Labels may repeat; a null or empty one is no item."""
        labels = _as_labels(labels)
        order = label_order(labels)
        ordered = labels.gather(order)
        is_item = (ordered != "").fill_null(False) if labels.dtype == pl.String else ordered.is_not_null()
        is_first = is_item & ordered.ne_missing(ordered.shift())
        new_code = np.empty(len(labels), np.int32)
        new_code[order] = np.where(is_item.to_numpy(), np.cumsum(is_first.to_numpy()) - 1, -1)
        rows = Ragged(np.require(offsets, np.int64, ["C", "W"]), np.require(codes, np.int32, ["C", "W"]))
        return cls(ordered.filter(is_first).rechunk(), recode(rows, new_code))

    @classmethod
    def from_cells(cls, lengths: Indices, cells: pl.Series) -> Self:
        """From the items of all rows, end to end, and the number in each row."""
        codes, labels = factorize(cells)
        return cls.from_codes(offsets_of(lengths), codes, labels)

    @classmethod
    def from_lists(cls, lists: pl.Series) -> Self:
        """From a list column. A null list is an empty transaction."""
        lengths = lists.list.len().fill_null(0)
        return cls.from_cells(lengths.to_numpy(), lists.explode(empty_as_null=False, keep_nulls=False))

    @property
    def n(self) -> int:
        return self.rows.n

    @property
    def counter(self) -> Rows:
        return Rows(self.rows, len(self.labels), self.weights)

    def take(self, positions: Indices) -> Self:
        """The transactions at these positions."""
        return self._part(take(self.rows, positions), positions)

    def between(self, start: int, stop: int) -> Self:
        """A run of transactions, without a copy."""
        return self._part(self.rows.between(start, stop), slice(start, stop))

    def _part(self, rows: Ragged, at: Indices | slice) -> Self:
        ids, times, extra = (None if column is None else column[at] for column in (self.ids, self.times, self.extra))
        weights = None if self.weights is None else self.weights[at]
        return replace(self, rows=rows, ids=ids, times=times, extra=extra, weights=weights, sources=())

    def relabelled(self, labels: pl.Series) -> Self:
        """With a new label for each old one. Items that get a null or empty one go."""
        new = self.from_codes(*self.rows, labels)
        changed = replace(self, labels=new.labels, rows=new.rows)
        if not (self.name_counts or self.group_counts or self.declared):
            return changed
        renamed = {old: label for old, label in zip(self.labels, labels, strict=True) if label not in (None, "")}
        sources = (
            Source(name, n_rows, _renamed(names, renamed), _renamed(groups, renamed))
            for name, n_rows, names, groups in self.sources
        )
        return replace(
            changed,
            sources=tuple(sources),
            name_counts=_renamed(self.name_counts, renamed),
            group_counts=_renamed(self.group_counts, renamed),
            declared=frozenset(renamed[label] for label in self.declared if label in renamed),
        )

    def coded_by(self, labels: pl.Series) -> Ragged:
        """The rows in the codes of other labels, less the items that those lack."""
        if labels.equals(self.labels):
            return self.rows
        check_same_kind(labels, self.labels)
        return recode(self.rows, codes_in(labels, self.labels))

    def digest(self) -> str:
        """A fingerprint of the content, the same however a file was laid out or saved."""
        used = used_labels(self.labels, self.rows)
        rows = self.rows if used.all() else self.coded_by(self.labels.filter(used))
        digest = hashlib.sha256(rows.offsets.astype("<i8", copy=False).data)
        digest.update(rows.values.astype("<i4", copy=False).data)
        for column in (self.labels.filter(used), self.ids, self.times):
            if column is not None:
                digest.update(b"\1" + column.to_physical().cast(pl.String).str.join("\0").item().encode())
        if self.weights is not None:
            digest.update(b"\2" + self.weights.astype("<i8").tobytes())
        return digest.hexdigest()


def _renamed(tally: Tally, renamed: Mapping[Label, Label]) -> Tally:
    result: Tally = Counter()
    for (label, text), count in tally.items():
        if label in renamed:
            result[renamed[label], text] += count
    return result


def dated_ids(ids: pl.Series, times: pl.Series) -> pl.Series:
    """The ids of transactions whose key was in use at another time: `17@2026-01-02`, or `17@2026-01-02T08:30:00`."""
    return ids.cast(pl.String) + "@" + times.dt.to_string("%Y-%m-%dT%H:%M:%S").str.strip_suffix("T00:00:00")


def used_labels(labels: pl.Series, rows: Ragged, declared: Collection[Label] = ()) -> Flags:
    """Marks the labels that a row holds or that are declared."""
    used = count_codes(rows.values, len(labels)) > 0
    if declared:
        used |= labels.is_in(list(declared)).to_numpy()
    return used


def factorize(cells: pl.Series) -> tuple[Codes, pl.Series]:
    """A code for each cell, and the value of each code, which is null if no cell has it."""
    if isinstance(cells.dtype, pl.Enum) and not cells.has_nulls():
        codes, values = cells.to_physical().to_numpy().astype(np.int32), cells.dtype.categories
        return codes, values.clone().scatter(np.flatnonzero(count_codes(codes, len(values)) == 0), None)
    cells = _as_labels(cells)
    if cells.dtype == pl.Int64 and cells.len() and not cells.has_nulls():
        numbers = cells.to_numpy()
        if numbers.min() >= 0 and numbers.max() < min(len(numbers), 2**31):
            # Small numbers are their own codes.
            codes = numbers.astype(np.int32)
            counts = count_codes(codes, int(numbers.max()) + 1)
            return codes, pl.Series(np.arange(len(counts))).scatter(np.flatnonzero(counts == 0), None)
    values = cells.unique()
    if values.has_nulls():
        values = values.drop_nulls()
        codes = codes_in(values, cells)
        return np.where(codes < 0, np.int32(len(values)), codes), values.extend_constant(None, 1)
    return codes_in(values, cells), values


def _as_labels(values: pl.Series) -> pl.Series:
    """`values` as String or Int64. Whole floats are integers that padding with NaN has turned into floats."""
    values = values.alias("")
    if values.dtype.is_float():
        values = values.fill_nan(None)
        if (odd := values.filter((values != values.round()) | values.is_infinite())).len():
            raise InputError(f"An item must be text or a whole number, not {odd[0]}. Bin such numbers first.")
    if values.dtype.is_float() or values.dtype.is_integer():
        whole = values.cast(pl.Int64, strict=False)
        if whole.null_count() > values.null_count():
            raise InputError("A number is too large for an item, which has 64 bits. Give such items as text.")
        return whole
    if values.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return values.cast(pl.String)
    raise InputError(f"An item must be text or a whole number, not {values.dtype}.")


def check_same_kind(known: pl.Series, other: pl.Series) -> None:
    if known.len() and other.len() and known.dtype != other.dtype:
        raise InputError(
            f"Items must be all text or all integers, but here are both {known[0]!r} and {other[0]!r}. "
            "Convert one side; items read from a text file are text."
        )


def all_labels(parts: Sequence[pl.Series]) -> pl.Series:
    """The labels of all parts, once each and in label order."""
    filled = [part for part in parts if part.len()] or [parts[0]]
    for part in filled:
        check_same_kind(filled[0], part)
    labels = pl.concat(filled).unique()
    return labels.gather(label_order(labels))


def same_kind_of_id(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Ids are integers until one is text. From then on all compare as text."""
    text = any(column.dtype == pl.String and column.len() for column in columns)
    return [column.cast(pl.String if text else pl.Int64) for column in columns]


def join(parts: Sequence[Transactions]) -> Transactions:
    """The transactions of all parts, in order."""
    if len(parts) == 1:
        return parts[0]
    labels = all_labels([part.labels for part in parts])
    ids = [part.ids for part in parts if part.ids is not None]
    times = [part.times for part in parts if part.times is not None]
    for what, columns in (("ids", ids), ("times", times)):
        if columns and sum(map(len, columns)) != sum(part.n for part in parts):
            raise InputError(f"Some of the data has transaction {what} and some has none. Add them separately.")
    extra = [part.extra for part in parts if part.extra is not None]
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate(
            [np.ones(part.n, np.int64) if part.weights is None else part.weights for part in parts]
        )
    name_counts: Tally = Counter()
    group_counts: Tally = Counter()
    for part in parts:
        name_counts.update(part.name_counts)
        group_counts.update(part.group_counts)
    return Transactions(
        labels,
        concatenate([part.coded_by(labels) for part in parts]),
        pl.concat(same_kind_of_id(ids)) if ids else None,
        pl.concat(times) if times else None,
        frozenset().union(*(part.declared for part in parts)),
        tuple(source for part in parts for source in part.sources),
        weights,
        pl.concat(extra) if extra else None,
        name_counts,
        group_counts,
    )
