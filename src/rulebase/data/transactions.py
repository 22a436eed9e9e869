"""The one table of transactions, which readers give and models hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Floats, Indices, Ints, Ragged, concatenate, offsets_of, ragged
from rulebase._core.itemsets import recode, take
from rulebase._engine import Rows
from rulebase.data.ids import same_kind_of_id
from rulebase.data.items import (
    all_labels,
    codes_among,
    codes_in,
    continued,
    factorize,
    in_label_order,
    itemset_column,
)
from rulebase.data.values import end_to_end, recoded_values


class ColumnType(NamedTuple):
    """`blank` is the value where a table lacks the column. A `dtype` of None depends on the data."""

    dtype: pl.DataType | None
    blank: bool | int | None = None


# What a transaction can have besides its items. A model keeps these columns, in its file or in its parts.
COLUMNS = {
    "id": ColumnType(None),  # Int64 or String
    "given": ColumnType(pl.Boolean(), False),  # false for a default id
    "time": ColumnType(pl.Datetime("us")),
    "time_guessed": ColumnType(pl.Boolean(), False),  # true if the user did not name the column of that time
    "customer": ColumnType(pl.Int64()),  # a hash of the id, as `data/customers.py` makes it
    "within": ColumnType(pl.String()),  # its store or channel
    "values": ColumnType(pl.List(pl.Float32)),  # the money of each item, as `data/values.py` keeps it
    "weight": ColumnType(pl.Int64(), 1),  # how often it occurred
    "source": ColumnType(pl.Int32()),  # the number of its file
    "line": ColumnType(pl.Int32()),  # its position among the rows of that file, before any filter
    "edge": ColumnType(pl.Int8()),  # for order lines: FIRST or LAST in that file, and OPEN if a query may cut it
    "added": ColumnType(pl.Boolean(), False),  # true if it came after the model was mined
    "follows": ColumnType(pl.Boolean(), False),  # true if it came in the same add as the row before it
    "names": ColumnType(None),  # a list of votes, as `data/votes.py` makes them
    "groups": ColumnType(None),
}
FIRST, LAST, OPEN = 1, 2, 4
VOTE_KINDS = ("names", "groups")
# A vote is an item's label and a text for it, with this between them.
VOTE_MARK = "\x1f"


@dataclass(frozen=True, eq=False)
class Transactions:
    """Rows of item codes, and named columns with an entry for each row.

    `labels` are distinct strings or integers, and a code is a position among them. A reader gives them in label order.
    """

    labels: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    rows: Ragged = field(default_factory=lambda: ragged([]))
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)

    @staticmethod
    def from_codes(offsets: Indices, codes: Indices, labels: pl.Series) -> "Transactions":
        """From rows of positions in `labels`, in any order. Labels may repeat; a null or empty one is no item."""
        labels, new_code = in_label_order(labels)
        rows = Ragged(np.require(offsets, np.int64, ["C", "W"]), np.require(codes, np.int32, ["C", "W"]))
        return Transactions(labels, recode(rows, new_code))

    @staticmethod
    def from_cells(lengths: Indices, cells: pl.Series) -> "Transactions":
        """From the items of all rows, end to end, and the number in each row."""
        return Transactions.from_codes(offsets_of(lengths), *factorize(cells))

    @staticmethod
    def from_lists(lists: pl.Series) -> "Transactions":
        """From a list column. A null list is an empty transaction."""
        lengths = lists.list.len().fill_null(0)
        return Transactions.from_cells(lengths.to_numpy(), lists.explode(empty_as_null=False, keep_nulls=False))

    @staticmethod
    def from_dictionary(lists: pl.Series) -> "Transactions":
        """From what `as_lists` gave for text. This looks at no text, so the labels stay in their order."""
        offsets = offsets_of(lists.list.len().fill_null(0).to_numpy())
        codes = lists.explode(empty_as_null=False, keep_nulls=False).to_physical().to_numpy()
        labels = lists.dtype.inner.categories.alias("")  # type: ignore[attr-defined]
        return Transactions(labels, Ragged(offsets, codes.astype(np.int32)))

    def as_lists(self) -> pl.Series:
        """The inverse of `from_lists`. Text is a dictionary of just the labels in use, which is quick to read."""
        used = self.without_unused()
        labels = used.labels.cast(pl.Enum(used.labels)) if used.labels.dtype == pl.String else used.labels
        return itemset_column(used.rows, labels)

    @property
    def n(self) -> int:
        """The number of rows. `total` counts each with its weight."""
        return self.rows.n

    @property
    def total(self) -> int:
        return self.counter.total

    @cached_property
    def counter(self) -> Rows:
        return Rows(self.rows, len(self.labels), self.weights if self.is_weighted else None)

    @property
    def ids(self) -> pl.Series | None:
        return self.columns.get_column("id") if "id" in self.columns else None

    @property
    def is_weighted(self) -> bool:
        return "weight" in self.columns

    @property
    def weights(self) -> Ints:
        return weights_in(self.columns) if self.is_weighted else np.ones(self.n, np.int64)

    @property
    def named_times(self) -> pl.Series:
        """The times that may tell transactions apart. A guessed one is null here."""
        return self["time"].set(self["time_guessed"], None) if "time_guessed" in self.columns else self["time"]

    @property
    def votes(self) -> list[pl.Series]:
        return [self[name] for name in VOTE_KINDS if name in self.columns]

    def line_values(self) -> Floats | None:
        """The money of each entry of `rows.values`, which is NaN if unknown and negative for a return."""
        return end_to_end(self["values"], self.rows).astype(np.float64) if "values" in self.columns else None

    def __getitem__(self, name: str) -> pl.Series:
        """A column, which is blank if the table lacks it."""
        return self.columns[name] if name in self.columns else _one(name, COLUMNS[name].blank).new_from_index(0, self.n)

    def with_columns(self, **columns: pl.Series | Indices | int | None) -> "Transactions":
        """With these columns in place of any others of their names. One value holds for all rows, and None for none."""
        series = {column.name: column for column in self.columns if column.name not in columns}
        for name, column in columns.items():
            if isinstance(column, int):
                series[name] = _one(name, column).new_from_index(0, self.n)
            elif column is not None:
                series[name] = pl.Series(name, column, COLUMNS[name].dtype if name in COLUMNS else None)
        return Transactions(self.labels, self.rows, pl.DataFrame([series[name] for name in sorted(series)]))

    def take(self, positions: Indices) -> "Transactions":
        """The rows at these positions. A run of them, as a window keeps, is not copied."""
        if len(positions) and positions[-1] - positions[0] == len(positions) - 1 and (np.diff(positions) == 1).all():
            return self.between(int(positions[0]), int(positions[-1]) + 1)
        return self.gathered(positions)

    def gathered(self, positions: Indices) -> "Transactions":
        """A copy of these rows, which does not keep the others in memory."""
        columns = self.columns[positions] if self.columns.width else self.columns
        return Transactions(self.labels, take(self.rows, positions), columns)

    def between(self, start: int, stop: int) -> "Transactions":
        if stop - start == self.n:
            return self
        return Transactions(self.labels, self.rows.between(start, stop), self.columns[start:stop])

    def weighing(self, weights: Ints) -> "Transactions":
        """The rows with these weights in place of theirs. Those that get none go."""
        weighed = self.with_columns(weight=weights) if self.is_weighted else self
        return weighed if weights.all() else weighed.take(np.flatnonzero(weights))

    def coded_by(self, labels: pl.Series) -> "Transactions":
        """The rows in the codes of other labels, less the items that those lack."""
        return self if labels is self.labels else self.recoded(labels, codes_among(labels, self.labels))

    def without_unused(self) -> "Transactions":
        """Without the labels that no row holds."""
        is_used = self.counter.item_counts > 0
        return self if is_used.all() else self.recoded(self.labels.filter(is_used), np.cumsum(is_used) * is_used - 1)

    def continuing(self, known: pl.Series) -> "Transactions":
        """The rows in the codes of the known labels followed by its new ones, which later steps match at a glance."""
        return self.recoded(*continued(known, self.labels))

    def recoded(self, labels: pl.Series, new_code: Indices) -> "Transactions":
        is_same = np.array_equal(new_code, np.arange(len(new_code)))
        if is_same and labels.equals(self.labels, check_dtypes=True):
            return self
        rows = self.rows if is_same else recode(self.rows, new_code)
        recoded = Transactions(labels, rows, self.columns)
        if is_same or "values" not in self.columns:
            return recoded
        return recoded.with_columns(values=recoded_values(self["values"], self.rows, rows, new_code))

    def relabelled(self, labels: pl.Series) -> "Transactions":
        """With a new label for each old one. Items that get a null or empty one go."""
        votes = {each.name: _votes_relabelled(each, self.labels, labels) for each in self.votes}
        return self.recoded(*in_label_order(labels)).with_columns(**votes)


def first_known(column: pl.Series, starts: Indices) -> pl.Series:
    """For runs of cells that begin at `starts`, the first of each that is not null."""
    if not column.has_nulls():
        return column[starts]
    known = np.append(column.is_not_null().arg_true().to_numpy(), len(column))
    firsts = known[known.searchsorted(starts)]
    return column[np.where(firsts < np.append(starts[1:], len(column)), firsts, starts)]


def _votes_relabelled(votes: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    table = Transactions.from_dictionary(votes)
    label, text = table.labels.str.splitn(VOTE_MARK, 2).struct.unnest()
    label = label.replace_strict(old.cast(pl.String), new.cast(pl.String).replace("", None), default=None)
    return table.relabelled(label.cast(pl.String) + VOTE_MARK + text).as_lists()


@lru_cache(64, typed=True)
def _one(name: str, value: bool | int | None) -> pl.Series:
    """Stretching a column of one value is many times quicker than a query that makes one."""
    return pl.Series(name, [value], COLUMNS[name].dtype)


# With the columns that every row of a model has.
NO_ROWS = Transactions().with_columns(id=pl.Series(dtype=pl.Int64), given=False, added=False)


def weights_in(columns: pl.DataFrame) -> Ints:
    return columns["weight"].to_numpy(writable=True) if "weight" in columns else np.ones(columns.height, np.int64)


def _stacked_votes(frames: Sequence[pl.DataFrame], name: str) -> pl.Series:
    """Each frame has a dictionary of its own. A mere cast to a common one would leave a list's codes out of order."""
    lists, dictionaries, n_entries = [], [], 0
    for frame in frames:
        if name in frame:
            own = Transactions.from_dictionary(frame[name])
            lists.append(Ragged(own.rows.offsets, own.rows.values + n_entries))
            dictionaries.append(own.labels)
            n_entries += len(own.labels)
        else:
            lists.append(Ragged(np.zeros(frame.height + 1, np.int64), np.zeros(0, np.int32)))
    entries = pl.concat(dictionaries)
    votes = entries.unique(maintain_order=True)
    return Transactions(votes, recode(concatenate(lists), codes_in(votes, entries))).as_lists().alias(name)


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The columns of several tables, one below the other. Where a table lacks a column, that is blank."""
    schemas = [frame.schema for frame in frames]
    if all(schema == schemas[0] for schema in schemas):
        return pl.concat(frames)
    votes = [name for name in VOTE_KINDS if any(name in schema for schema in schemas)]
    # A frame that has only votes would lose its height without them, so blanks hold their place.
    others = [frame.with_columns(**dict.fromkeys(votes)) for frame in frames] if votes else frames
    if len({schema["id"] for schema in schemas if "id" in schema}) > 1:
        ids = iter(same_kind_of_id([frame["id"] for frame in others if "id" in frame]))
        others = [frame.with_columns(next(ids)) if "id" in frame else frame for frame in others]
    whole = pl.concat(others, how="diagonal").with_columns(_stacked_votes(frames, name) for name in votes)
    blanks = {name: each.blank for name, each in COLUMNS.items() if name in whole and each.blank is not None}
    return whole.with_columns(pl.col(name).fill_null(blank) for name, blank in blanks.items())


def join(parts: Sequence[Transactions], labels: pl.Series | None = None) -> Transactions:
    """The transactions of all parts in order, in the codes of `labels` or else of all their labels."""
    if labels is None:
        labels = parts[0].labels if len(parts) == 1 else all_labels([part.labels for part in parts])
    filled = [part for part in parts if part.n] or parts[:1] or [NO_ROWS]
    parts = [part.coded_by(labels) for part in filled]
    if len(parts) == 1:
        return parts[0]
    if len({part.columns.width > 0 for part in parts}) > 1:
        parts = [part.with_columns(source=part["source"]) for part in parts]  # A frame without columns has no height.
    return Transactions(labels, concatenate([part.rows for part in parts]), stacked([part.columns for part in parts]))
