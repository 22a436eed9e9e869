"""Transactions in memory with their ledger: what is known about each besides its items."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Indices, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import recode, take
from rulebase._engine import Rows
from rulebase.data.items import codes_in
from rulebase.data.transactions import Transactions, all_labels, check_same_kind, same_kind_of_id
from rulebase.state.history.summary import Id, Summary

# `id` may also be text. `given` is false for a default id, `source` is a position among the model's file digests,
# and `added` is true for what came after the model was mined. Counted rows have a column `weight` as well.
SCHEMA = pl.Schema(
    {"id": pl.Int64(), "given": pl.Boolean(), "source": pl.Int32(), "time": pl.Datetime("us"), "added": pl.Boolean()}
)

# Stretching a column of one value is many times quicker than a query that makes one.
_BLANK_ENTRY = pl.DataFrame([(0, False, None, None, False)], SCHEMA, orient="row")


def new_ledger(ids: pl.Series, weights: Ints | None = None, **columns: pl.Series | bool | int | None) -> pl.DataFrame:
    """A ledger from whole columns or one value for all rows. Flags that are left out are false."""

    def column(name: str) -> pl.Series:
        if isinstance(value := columns.get(name), pl.Series):
            return value.cast(SCHEMA[name]).alias(name)
        one = _BLANK_ENTRY[name] if value is None else pl.Series(name, [value], SCHEMA[name])
        return one.new_from_index(0, len(ids))

    ledger = pl.DataFrame([ids.alias("id"), *map(column, SCHEMA.names()[1:])])
    return ledger if weights is None else ledger.with_columns(weight=weights)


def id_column(ids: list[Id]) -> pl.Series:
    return pl.Series(ids, dtype=pl.String if ids and isinstance(ids[0], str) else pl.Int64)


def spelt_numbers(ids: pl.Series) -> pl.Series:
    """For each id, the integer that it is or spells as `17` does, or null."""
    if ids.dtype != pl.String:
        return ids
    numbers = ids.cast(pl.Int64, strict=False)
    return numbers.set(numbers.cast(pl.String).ne_missing(ids), None)


def weights_in(ledger: pl.DataFrame) -> Ints:
    return ledger["weight"].to_numpy(writable=True) if "weight" in ledger else np.ones(ledger.height, np.int64)


def stacked(ledgers: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(ledgers := [each for each in ledgers if each.height] or ledgers[:1]) == 1:
        return ledgers[0]
    if all(each.schema == ledgers[0].schema for each in ledgers):
        return pl.concat(ledgers)
    ids = same_kind_of_id([each["id"] for each in ledgers])
    whole = pl.concat([each.with_columns(column) for each, column in zip(ledgers, ids, strict=True)], how="diagonal")
    return whole.with_columns(pl.col("weight").fill_null(1)) if "weight" in whole else whole


def _begins_with(labels: pl.Series, first: pl.Series) -> bool:
    return labels is first or first.equals(labels.head(len(first)), check_dtypes=True)


def codes_among(known: pl.Series, labels: pl.Series) -> Codes:
    """Like `codes_in`, but labels of another kind are simply unknown: a block may keep some that no row holds."""
    if _begins_with(known, labels):
        return np.arange(len(labels), dtype=np.int32)
    return codes_in(known if known.dtype == labels.dtype else labels.clear(), labels)


def continued(known: pl.Series, labels: pl.Series) -> tuple[pl.Series, Codes]:
    """The known labels followed by the new ones, and the code of each of `labels` there."""
    if _begins_with(labels, known):
        return labels, np.arange(len(labels), dtype=np.int32)
    codes = codes_among(known, labels)
    if not len(new := np.flatnonzero(codes < 0)):
        return known, codes
    check_same_kind(known, labels)
    codes[new] = len(known) + np.arange(len(new))
    return (pl.concat([known, labels[new]], rechunk=True) if len(known) else labels), codes


@dataclass(frozen=True, eq=False)
class Block:
    """A part that lies in memory. Its codes are positions in its own labels, so other parts never disturb it."""

    labels: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    rows: Ragged = field(default_factory=lambda: ragged([]))
    ledger: pl.DataFrame = field(default_factory=SCHEMA.to_frame)

    @classmethod
    def of(cls, batch: Transactions, ids: pl.Series, **columns: pl.Series | bool | int | None) -> Self:
        """`columns` are the ledger's `source` and `added`."""
        ledger = new_ledger(ids, batch.weights, given=batch.ids is not None, time=batch.times, **columns)
        return cls(batch.labels, batch.rows, ledger)

    @property
    def n_rows(self) -> int:
        return self.rows.n

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.ledger)

    @cached_property
    def counter(self) -> Rows:
        return Rows(self.rows, len(self.labels), weights_in(self.ledger) if "weight" in self.ledger else None)

    @property
    def transactions(self) -> Transactions:
        times = None if self.ledger["time"].has_nulls() else self.ledger["time"]
        return Transactions(self.labels, self.rows, self.ledger["id"], times, weights=self.counter.weights)

    @property
    def has_text_ids(self) -> bool:
        return self.ledger["id"].dtype == pl.String

    def with_columns(self, **columns: pl.Series | None) -> "Block":
        """With other columns in its ledger. None leaves one as it is."""
        given = {name: column for name, column in columns.items() if column is not None}
        return Block(self.labels, self.rows, self.ledger.with_columns(**given)) if given else self

    def read(self) -> Self:
        return self

    def entries(self) -> pl.DataFrame:
        return self.ledger

    def take(self, positions: Indices) -> "Block":
        """The rows at these positions. A run of them, as a window keeps, is not copied."""
        if len(positions) > 1 and (np.diff(positions) == 1).all():
            return self.between(int(positions[0]), int(positions[-1]) + 1)
        return Block(self.labels, take(self.rows, positions), self.ledger[positions])

    def between(self, start: int, stop: int) -> "Block":
        if stop - start == self.n_rows:
            return self
        return Block(self.labels, self.rows.between(start, stop), self.ledger[start:stop])

    def weighing(self, weights: Ints) -> "Block":
        """The rows with these weights in place of theirs. Those that get none go."""
        if "weight" in self.ledger:
            return Block(self.labels, self.rows, self.ledger.with_columns(weight=weights)).take(np.flatnonzero(weights))
        return self if weights.all() else self.take(np.flatnonzero(weights))

    def coded_by(self, labels: pl.Series) -> "Block":
        """The rows in the codes of other labels, less the items that those lack."""
        if labels is self.labels:
            return self
        return self.recoded(labels, codes_among(labels, self.labels))

    def continuing(self, known: pl.Series) -> "Block":
        """The rows in the codes of the known labels followed by its new ones, which later steps match at a glance."""
        return self.recoded(*continued(known, self.labels))

    def recoded(self, labels: pl.Series, new_code: Indices) -> "Block":
        if np.array_equal(new_code, np.arange(len(new_code))):
            return self if labels.equals(self.labels, check_dtypes=True) else Block(labels, self.rows, self.ledger)
        return Block(labels, recode(self.rows, new_code), self.ledger)


NO_ROWS = Block()


def joined(blocks: Sequence[Block], labels: pl.Series | None = None) -> Block:
    """The rows of all blocks in order, in the codes of `labels` or else of all their labels."""
    if labels is None:
        labels = blocks[0].labels if len(blocks) == 1 else all_labels([block.labels for block in blocks])
    if len(blocks := [block.coded_by(labels) for block in blocks or [NO_ROWS]]) == 1:
        return blocks[0]
    return Block(labels, concatenate([block.rows for block in blocks]), stacked([block.ledger for block in blocks]))
