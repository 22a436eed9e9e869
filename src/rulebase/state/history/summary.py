"""What is known about a part without reading it."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import polars as pl

Id = int | str
# Ids in more series than this are names or random, and no range sets them apart.
_MOST_SERIES = 16


def _series_of(ids: pl.Series) -> list[tuple[str, str]]:
    """A series is the ids of one length that begin with the same letter, or with any digit."""
    if ids.dtype != pl.String:
        return []
    id_ = pl.col("id")
    letter = pl.when(id_ > "9~").then(id_.str.head(1)).alias("letter")
    series = ids.to_frame("id").group_by(id_.str.len_chars(), letter).agg(first=id_.min(), last=id_.max())
    return sorted(series.select("first", "last").rows()) if series.height <= _MOST_SERIES else []


def _sources_of(ledger: pl.DataFrame) -> dict[int, int]:
    if ledger["source"].null_count() == ledger.height:
        return {}
    # A file's rows lie together, so there are few runs.
    runs = ledger.select(value="source", len="weight") if "weight" in ledger else ledger["source"].rle().struct.unnest()
    return dict(sorted(runs.group_by("value").agg(pl.col("len").cast(pl.Int64).sum()).drop_nulls().rows()))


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
        ids, added, ticks = ledger["id"], ledger["added"], ledger["time"].cast(pl.Int64)
        weighted = "weight" in ledger
        extremes: dict[str, Any] = {
            "first_id": ids.min(),
            "last_id": ids.max(),
            "earliest": ticks.min(),
            "latest": ticks.max(),
        }
        return cls(
            n_rows=ledger.height,
            total=int(ledger["weight"].sum()) if weighted else ledger.height,
            **extremes,
            sources=_sources_of(ledger),
            n_added=int((ledger["weight"].filter(added) if weighted else added).sum()),
            weighted=weighted,
            id_series=_series_of(ids),
        )

    def may_hold(self, ids: pl.Series) -> bool:
        """For ids of the part's kind, in rising order."""
        ranges: Sequence[Sequence[Any]] = self.id_series or [[self.first_id, self.last_id]]
        for first, last in ranges:
            between = ids[bisect_left(ids, first) : bisect_right(ids, last)]
            if len(between) and (not self.id_series or (between.str.len_chars() == len(first)).any()):
                return True
        return False

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"sources": sorted(self.sources.items())}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "sources": dict(stored["sources"])})
