"""Shifts within one body of data: between its segments, or between its recent stretch and the rest."""

from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import polars as pl

from rulebase._core.messages import InputError, spelt, unknown
from rulebase.analysis.shifts.listing import ShiftSearch
from rulebase.analysis.shifts.recent import split_at
from rulebase.api import keywords
from rulebase.api.change import ShiftKeywords
from rulebase.api.make import load
from rulebase.api.model import Model, snapshot_of
from rulebase.data.thresholds import Window, as_window
from rulebase.readers import Plan, Reading, ReadingOptions, expand_paths, read
from rulebase.rules.query import Query
from rulebase.state.intake import Pieces, taken_in
from rulebase.state.interrupts import interruptible
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.storage.container import is_model


class ContrastOptions(ShiftKeywords, ReadingOptions, total=False):
    pass


class Contrast(NamedTuple):
    """`sizes` has the number of transactions in each group of the `column`, or with no column in the recent stretch."""

    shifts: pl.DataFrame
    column: str | None
    sizes: Mapping[str, int]
    total: int
    is_table: bool


@interruptible
def contrast(
    data: Any, *, by: str | None = None, since: Window | date | str | None = None, **options: Unpack[ContrastOptions]
) -> pl.DataFrame:
    """The shifts between parts of the same data, in the columns of `Change.shifts`.

    `by` names a column of a file or table. Each `group` of transactions with one value there is compared with all the
    others: figures `_after` are the group's and `_before` the others'. `alpha` holds for all groups together.
    With a value, as in "Country=Germany", only that group is compared.

    `since` is a date, a number of transactions or a span such as "28d". That recent stretch of a model, of its file, or
    of any data that `mine` takes, is compared with the rest.

    >>> import rulebase
    >>> rows = [["tea"], ["jam"]] * 50 + [["tea", "ice"], ["jam"]] * 20
    >>> rulebase.contrast(rows, since=40).select("kind", "consequent", "count_after").rows()
    [('appeared', ['ice'], 20)]
    """
    return contrasted(data, by, since, keywords.checked(contrast, options)).shifts


def contrasted(data: Any, by: str | None, since: Window | date | str | None, options: Mapping[str, Any]) -> Contrast:
    if (by is None) == (since is None):
        raise InputError(
            f"Give either {spelt('by')} with a column, or {spelt('since')} with a date or a span such as 28d."
        )
    reading, filters = keywords.split(options)
    query, window = Query.of(**filters), None if since is None else _date_or_window(since)
    paths = expand_paths(data)
    if paths and len(paths) == 1 and isinstance(paths[0], Path) and paths[0].is_file() and is_model(paths[0]):
        data = load(paths[0])
    if isinstance(data, Model):
        if by is not None or reading:
            option = spelt("by" if by is not None else min(reading))
            raise InputError(f"A model keeps no columns of its data, so {option} needs the files or the table.")
        return _since(snapshot_of(data), window, query)
    plan = Plan.from_options(**reading)
    if by is not None:
        column, _, value = by.partition("=")
        return _by(read(data, plan, extra=column.strip()), column.strip(), value.strip(), query)
    return _since(taken_in(Pieces([data], 1), Settings(plan=plan)), window, query)


def _date_or_window(since: Window | date | str) -> Window | date | None:
    if not isinstance(since, str):
        return since if isinstance(since, date) else as_window(since, "since")
    try:
        return datetime.fromisoformat(since.strip()) if since.count("-") > 1 else as_window(since, "since")
    except (ValueError, InputError):
        forms = "a date as in 2026-03-31, a span as in 28d or a number of transactions"
        raise InputError(f"{spelt('since')} takes {forms}, not {since!r}.") from None


def _since(snapshot: Snapshot, since: Window | date | None, query: Query) -> Contrast:
    assert since is not None
    earlier, recent, n_recent = split_at(snapshot.history, since)
    if not earlier.n:
        raise InputError(
            f"No transaction of the {snapshot.n:,} is older than the recent stretch, so there are none to compare it "
            f"with. Shorten {spelt('since')}."
        )
    shifts = ShiftSearch(snapshot.vocabulary, snapshot.settings, query).between(earlier, recent, is_later=True)
    return Contrast(shifts, None, {"recent": n_recent}, snapshot.n, snapshot.vocabulary.is_table)


def _by(reading: Reading, column: str, value: str, query: Query) -> Contrast:
    batch, segments = reading.transactions, reading.transactions["extra"]
    if segments.n_unique() < 2:
        raise InputError(f"All transactions have the same {column}, so there are no groups to compare.")
    if segments.rle_id().equals(batch["customer"].rle_id()) and segments.n_unique() == batch["customer"].n_unique():
        raise InputError(
            f"Each {column} is one customer, whose own habits are no shift. To compare customers and show their ids, "
            f"give {spelt('customer', 'none')}."
        )
    if value:
        if value not in segments:
            raise unknown(f"value of {column}", value, segments.drop_nulls().unique().sort())
        segments = segments.set(segments.ne_missing(value), None)
    weights = pl.DataFrame({"group": segments, "n": batch.weights}).drop_nulls()
    sizes = dict(weights.group_by("group").agg(pl.col("n").sum()).sort("group").rows())
    shifts = ShiftSearch(reading.vocabulary, Settings(plan=reading.plan), query).between_segments(batch, segments)
    return Contrast(shifts, column, sizes, batch.total, reading.vocabulary.is_table)
