"""The parts of a history, what is known of each without reading it, and the store that they live in."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import polars as pl

from rulebase._core import progress
from rulebase.data.transactions import Transactions, weights_in

_Result = TypeVar("_Result")
# Ids in more series than this are names or random, and no range sets them apart.
_MOST_SERIES = 16
_NO_TICKS = pl.Series(dtype=pl.Int64)


class Summary:
    """Enough about a part to tell, without reading it, that an id, a file or a window does not concern it.

    Each cached property is a *figure*. A model file has them all, and for rows in memory they are worked out on demand.
    """

    def __init__(self, columns: pl.DataFrame) -> None:
        self._columns, self.n_rows = columns, columns.height

    @classmethod
    def stored(cls, figures: Mapping[str, Any]) -> Self:
        summary = cls.__new__(cls)
        vars(summary).update({name: figures[name] for name in _FIGURES}, sources=dict(figures["sources"]))
        return summary

    def figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIGURES} | {"sources": sorted(self.sources.items())}

    @cached_property
    def total(self) -> int:
        return int(self._columns["weight"].sum()) if "weight" in self._columns else self.n_rows

    @property
    def has_text_ids(self) -> bool:
        return isinstance(self.first_id, str)

    @cached_property
    def first_id(self) -> Any:
        return self._columns["id"].min()

    @cached_property
    def last_id(self) -> Any:
        return self._columns["id"].max()

    @cached_property
    def id_series(self) -> Sequence[Sequence[str]]:
        """The least and the greatest text id of each series, if those are few.

        A series has one length, and begins with one letter or with any digit, as 536365 and C536379 do.
        """
        if not self.has_text_ids:
            return []
        id_ = pl.col("id")
        letter = pl.when(id_ > "9~").then(id_.str.head(1)).alias("letter")
        series = self._columns.group_by(id_.str.len_chars(), letter).agg(first=id_.min(), last=id_.max())
        return sorted(series.select("first", "last").rows()) if series.height <= _MOST_SERIES else []

    @property
    def _ticks(self) -> pl.Series:
        """Times in microseconds since 1970."""
        return self._columns["time"].to_physical() if "time" in self._columns else _NO_TICKS

    @cached_property
    def earliest(self) -> Any:
        return self._ticks.min()

    @cached_property
    def latest(self) -> Any:
        return self._ticks.max()

    @cached_property
    def n_untimed(self) -> int:
        return self.n_rows - self._ticks.count()

    @cached_property
    def has_guessed_times(self) -> bool:
        return "time_guessed" in self._columns and self._columns["time_guessed"].any()

    @cached_property
    def has_values(self) -> bool:
        return "values" in self._columns

    @cached_property
    def sources(self) -> Mapping[int, int]:
        """For each file, how many of its transactions are here. They lie together, so there are few runs."""
        if "source" not in (rows := self._columns):
            return {}
        runs = rows.select(value="source", len="weight") if "weight" in rows else rows["source"].rle().struct.unnest()
        return dict(runs.group_by("value").agg(pl.col("len").cast(pl.Int64).sum()).drop_nulls().rows())

    @cached_property
    def n_added(self) -> int:
        return int(weights_in(self._columns)[self._columns["added"].to_numpy()].sum())

    def may_hold(self, ids: pl.Series) -> bool:
        """For ids of the part's kind, in rising order."""
        ranges: Sequence[Sequence[Any]] = self.id_series or [[self.first_id, self.last_id]]
        for first, last in ranges:
            between = ids[bisect_left(ids, first) : bisect_right(ids, last)]
            if len(between) and (not self.id_series or (between.str.len_chars() == len(first)).any()):
                return True
        return False


_FIGURES = ["n_rows", *(name for name, each in vars(Summary).items() if isinstance(each, cached_property))]


class Part(Protocol):
    """Transactions that never change. Parts that compare equal hold the same ones."""

    @property
    def summary(self) -> Summary: ...

    def read(self) -> Transactions:
        """In the part's own codes, so that other parts never disturb it."""

    def columns(self) -> pl.DataFrame:
        """Without the items. Lists may be left out too."""


@dataclass(frozen=True, eq=False)
class MemoryPart:
    transactions: Transactions

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.columns())

    def read(self) -> Transactions:
        return self.transactions

    def columns(self) -> pl.DataFrame:
        return self.transactions.columns


class PartStore:
    """Where parts are kept, and who goes through them. This one keeps them in memory, and works here."""

    @property
    def folder(self) -> Path | None:
        return None

    @property
    def n_workers(self) -> int:
        return 1

    def write(self, transactions: Transactions) -> Sequence[Part]:
        return [MemoryPart(transactions)] if transactions.n else []

    def map(self, work: Callable[[Part], _Result], parts: Sequence[Part]) -> Iterable[_Result]:
        """`work` on each part, in order."""
        for done, part in enumerate(parts):
            progress.report("Going through the parts", done / len(parts))
            yield work(part)


MEMORY = PartStore()
