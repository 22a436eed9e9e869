"""Transactions in memory with their ledger: what is known about each besides its items."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Indices, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import recode, take
from rulebase._engine import Rows
from rulebase.data.items import codes_in
from rulebase.data.transactions import Transactions, all_labels, check_same_kind, same_kind_of_id

Id = int | str
# `id` may also be text. `given` is false for a default id, `source` is a position among the model's file digests,
# and `added` is true for what came after the model was mined. Counted rows have a column `weight` as well.
SCHEMA = pl.Schema(
    {"id": pl.Int64(), "given": pl.Boolean(), "source": pl.Int32(), "time": pl.Datetime("us"), "added": pl.Boolean()}
)

# Ids in more series than this are names or random, and no range sets them apart.
_MOST_SERIES = 16


def new_ledger(ids: pl.Series, weights: Ints | None = None, **columns: pl.Series | bool | int | None) -> pl.DataFrame:
    """A ledger from whole columns or one value for all rows. Flags that are left out are false."""
    values = {"given": False, "source": None, "time": None, "added": False} | columns
    ledger = ids.to_frame("id").with_columns(
        pl.lit(value).cast(SCHEMA[name]).alias(name) for name, value in values.items()
    )
    return ledger if weights is None else ledger.with_columns(weight=weights)


def weights_in(ledger: pl.DataFrame) -> Ints:
    return ledger["weight"].to_numpy(writable=True) if "weight" in ledger else np.ones(ledger.height, np.int64)


def stacked(ledgers: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(ledgers := [each for each in ledgers if each.height] or ledgers[:1]) == 1:
        return ledgers[0]
    ids = same_kind_of_id([each["id"] for each in ledgers])
    whole = pl.concat([each.with_columns(column) for each, column in zip(ledgers, ids, strict=True)], how="diagonal")
    return whole.with_columns(pl.col("weight").fill_null(1)) if "weight" in whole else whole


def codes_among(known: pl.Series, labels: pl.Series) -> Codes:
    """Like `codes_in`, but labels of another kind are simply unknown: a block may keep some that no row holds."""
    if labels.equals(known.head(len(labels)), check_dtypes=True):
        return np.arange(len(labels), dtype=np.int32)
    return codes_in(known if known.dtype == labels.dtype else labels.clear(), labels)


def continued(known: pl.Series, labels: pl.Series) -> tuple[pl.Series, Codes]:
    """The known labels followed by the new ones, and the code of each of `labels` there."""
    codes = codes_among(known, labels)
    if not len(new := np.flatnonzero(codes < 0)):
        return known, codes
    check_same_kind(known, labels)
    codes[new] = len(known) + np.arange(len(new))
    return (pl.concat([known, labels[new]], rechunk=True) if len(known) else labels), codes


def _series_of(ids: pl.Series) -> list[tuple[str, str]]:
    """A series is the ids of one length that begin with the same letter, or with any digit."""
    if ids.dtype != pl.String:
        return []
    id_ = pl.col("id")
    letter = pl.when(id_ > "9~").then(id_.str.head(1)).alias("letter")
    series = ids.to_frame("id").group_by(id_.str.len_chars(), letter).agg(first=id_.min(), last=id_.max())
    return sorted(series.select("first", "last").rows()) if series.height <= _MOST_SERIES else []


@dataclass(frozen=True)
class Summary:
    """Enough about a part to tell, without reading it, that an id, a file or a window does not concern it."""

    n_rows: int
    total: int  # of the weights
    first_id: Id | None  # the least and the greatest
    last_id: Id | None
    earliest: int | None  # in microseconds since 1970
    latest: int | None
    sources: Mapping[int, int]  # for each file, how many of its transactions are here
    n_added: int
    weighted: bool
    # Text ids often run in several series, as 536365 and C536379 do. This has the least and greatest of each, if few.
    id_series: Sequence[Sequence[str]] = ()

    @classmethod
    def of(cls, ledger: pl.DataFrame) -> Self:
        weighted, ticks = "weight" in ledger, pl.col("time").to_physical()
        weight = pl.col("weight") if weighted else pl.lit(1, pl.Int64)
        figures = ledger.select(
            total=weight.sum() if weighted else pl.len(),
            first_id=pl.col("id").min(),
            last_id=pl.col("id").max(),
            earliest=ticks.min(),
            latest=ticks.max(),
            n_added=weight.filter("added").sum() if weighted else pl.col("added").sum(),
        ).row(0, named=True)
        # A file's rows lie together, so there are few runs.
        runs = ledger.select("source", len="weight") if weighted else ledger["source"].rle().struct.unnest()
        sources = runs.group_by("source" if weighted else "value").agg(pl.col("len").cast(pl.Int64).sum()).drop_nulls()
        return cls(
            ledger.height,
            **figures,
            sources=dict(sorted(sources.rows())),
            weighted=weighted,
            id_series=_series_of(ledger["id"]),
        )

    def may_hold(self, ids: pl.Series) -> bool:
        """For ids of the part's kind, in rising order."""
        ranges: Sequence[Sequence[Any]] = self.id_series or [[self.first_id, self.last_id]]
        for first, last in ranges:
            between = ids[ids.search_sorted(first, "left") : ids.search_sorted(last, "right")]
            if len(between) and (not self.id_series or (between.str.len_chars() == len(first)).any()):
                return True
        return False

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"sources": sorted(self.sources.items())}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "sources": dict(stored["sources"])})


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
        if labels is self.labels or labels.equals(self.labels, check_dtypes=True):
            return self
        return Block(labels, recode(self.rows, codes_among(labels, self.labels)), self.ledger)


def joined(blocks: Sequence[Block], labels: pl.Series | None = None) -> Block:
    """The rows of all blocks in order, in the codes of `labels` or else of all their labels."""
    if labels is None:
        labels = blocks[0].labels if len(blocks) == 1 else all_labels([block.labels for block in blocks])
    if len(blocks := [block.coded_by(labels) for block in blocks or [Block()]]) == 1:
        return blocks[0]
    return Block(labels, concatenate([block.rows for block in blocks]), stacked([block.ledger for block in blocks]))
