"""The result of a query, from a SQLite or DuckDB file or from a server."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta

import polars as pl

from rulebase._core.messages import InputError, notices, spelt
from rulebase.data.identity import DIFFERENT, SAME_VISIT
from rulebase.data.transactions import FIRST, LAST, OPEN, Transactions
from rulebase.readers.addresses import Server
from rulebase.readers.facts import Facts
from rulebase.readers.file import DataFile
from rulebase.readers.formats import connections
from rulebase.readers.formats.connections import Frames, names_latest
from rulebase.readers.job import Job
from rulebase.readers.table import Table

KINDS = ("SQLite", "DuckDB", "PostgreSQL", "MySQL")
_SQLITE, _DUCKDB = b"SQLite format 3\0", b"DUCK"
# What `:latest` is while a model has no time. MySQL knows no year before 1000.
_LONG_AGO = datetime(1001, 1, 1)
_WEST_OF_UTC = r"^\d{4}-\d\d-\d\d.\d\d:[\d:.]+ ?-\d\d"
_TIMES_AS_TEXT = (
    "SQLite compares times as text, so :latest would miss rows unless they are written like 2025-03-01 17:30:00. "
    "Convert them, as with datetime(), both where the query selects them and where it compares them."
)


def recognises(file: DataFile) -> bool:
    # DuckDB's signature follows a checksum, and its version has zeros that no text has.
    return file.starts_with(_SQLITE) or (file.start(12)[8:] == _DUCKDB and b"\0" in file.start(20))


def read(file: DataFile | Server, job: Job) -> Table:
    (table,) = pieces(file, job, math.inf)
    return table


def pieces(file: DataFile | Server, job: Job, size: float) -> Iterator[Table]:
    latest = _LONG_AGO if job.latest is None else datetime(1970, 1, 1) + timedelta(microseconds=job.latest)
    if latest > datetime.now() + timedelta(days=2) and names_latest(job.options.query):
        notices.warning(f"The model's latest time, {latest}, lies in the future, so :latest passes over new rows.")
    kind, frames = _queried(file, job.options.query, latest)
    with closing(frames):
        for frame in _joined(frames, size):
            if kind == "SQLite" and names_latest(job.options.query):
                _refuse_western_times(frame)
            yield Table.of(kind, frame)


def _queried(file: DataFile | Server, query: str | None, latest: datetime) -> tuple[str, Frames]:
    if isinstance(file, Server):
        if file.address.startswith("mysql"):
            return "MySQL", connections.mysql(file, query, latest)
        return "PostgreSQL", connections.postgresql(file, query, latest)
    if file.is_zipped or not file.path.is_file():
        raise InputError("A database cannot be read through gzip or a pipe. Name the plain file.")
    if file.starts_with(_SQLITE):
        return "SQLite", connections.sqlite(file.path, query, latest)
    return "DuckDB", connections.duckdb(file.path, query, latest)


def _joined(frames: Iterable[pl.DataFrame], size: float) -> Iterator[pl.DataFrame]:
    """Runs of frames with about so many bytes. A column may have another type in each frame, or none yet."""
    run, total = list[pl.DataFrame](), 0.0
    for frame in frames:
        if total > size:
            yield _as_one(run)
            run, total = [], 0
        run.append(frame)
        total += frame.estimated_size()
    yield _as_one(run)


def _as_one(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="vertical_relaxed", rechunk=True).cast({pl.Null: pl.String})


def _refuse_western_times(frame: pl.DataFrame) -> None:
    if any(column.dtype == pl.String and column.str.contains(_WEST_OF_UTC).any() for column in frame.head(100)):
        raise InputError(_TIMES_AS_TEXT)


def open_ended(rows: Transactions, facts: Facts, job: Job) -> Transactions:
    """A query's transactions, made ready to overlap with those of the next one.

    A bound in time cuts through any order that is open just then, so all those near either end may be fragments.
    """
    has_times = rows.named_times.count() > 0
    if rows.n and names_latest(job.options.query):
        if not has_times or rows.ids is None or job.options.repeats == DIFFERENT:
            raise InputError(
                "A query with :latest needs each transaction's time, and an id to know it by when it comes again. "
                f"Name their columns with {spelt('time')} and {spelt('transaction')}."
            )
        if facts.kind == "SQLite" and not (job.options.time_format or facts.time_format or "%Y-").startswith("%Y-"):
            raise InputError(_TIMES_AS_TEXT)
    if not has_times or "edge" not in rows.columns:
        return rows
    time = pl.col("time")
    near = (FIRST | OPEN) * (time <= time.min() + SAME_VISIT) | (LAST | OPEN) * (time >= time.max() - SAME_VISIT)
    return rows.with_columns(edge=rows.columns.select(pl.col("edge") | near.cast(pl.Int8)).to_series())
