"""Shifts within one body of data: between its segments, or between its recent stretch and the rest."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import polars as pl

from rulebase._core.messages import InputError, spelt
from rulebase.analysis.shifts.listing import ShiftSearch
from rulebase.analysis.shifts.samples import Sample, TwoSamples
from rulebase.api import keywords
from rulebase.api.make import load
from rulebase.api.model import Model, snapshot_of
from rulebase.data.thresholds import Window, as_window
from rulebase.readers import Plan, Reading, ReadingOptions, expand_paths, read
from rulebase.rules.filters import ShiftFilters
from rulebase.rules.query import Query
from rulebase.state.intake import Pieces, taken_in
from rulebase.state.interrupts import interruptible
from rulebase.state.planning.windows import split
from rulebase.state.snapshot import Settings, Snapshot
from rulebase.state.storage.container import is_model


class ContrastOptions(ShiftFilters, ReadingOptions, total=False):
    pass


class Contrast(NamedTuple):
    """`sizes` has the number of transactions in each group of the `column`, or with no column in the recent stretch."""

    shifts: pl.DataFrame
    column: str | None
    sizes: Mapping[str, int]
    total: int


@interruptible
def contrast(
    data: Any, *, by: str | None = None, since: Window | str | None = None, **options: Unpack[ContrastOptions]
) -> pl.DataFrame:
    """The shifts between parts of the same data, in the columns of `Change.shifts`.

    `by` names a column of a file or table. Each `group` of transactions with one value there is compared with all the
    others: figures `_after` are the group's and `_before` the others'. `alpha` holds for all groups together.

    `since` is a number of transactions or a span such as "28d". That recent stretch of a model, of its file, or of
    any data that `mine` takes, is compared with the rest.

    >>> import rulebase
    >>> rows = [["tea"], ["jam"]] * 50 + [["tea", "ice"], ["jam"]] * 20
    >>> rulebase.contrast(rows, since=40).select("kind", "consequent", "count_after").rows()
    [('appeared', ['ice'], 20)]
    """
    return contrasted(data, by, since, keywords.checked(contrast, options)).shifts


def contrasted(data: Any, by: str | None, since: Window | str | None, options: Mapping[str, Any]) -> Contrast:
    if (by is None) == (since is None):
        raise InputError(f"Give either {spelt('by')} with a column, or {spelt('since')} with a span such as 28d.")
    reading, filters = keywords.split(options)
    query, window = Query.of(**filters), as_window(since, "since")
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
        return _by(read(data, plan, extra=by), by, query)
    return _since(taken_in(Pieces([data], 1), Settings(plan=plan)), window, query)


def _since(snapshot: Snapshot, since: Window | None, query: Query) -> Contrast:
    assert since is not None
    earlier, recent = split(snapshot.history, since)
    if not earlier.total:
        raise InputError(
            f"No transaction of the {snapshot.n:,} is older than the recent stretch, so there are none to compare it "
            f"with. Shorten {spelt('since')}."
        )
    samples = TwoSamples(Sample.of(earlier), Sample.of(recent), snapshot.vocabulary.is_table)
    shifts = ShiftSearch(snapshot.vocabulary, snapshot.settings, query).between(samples)
    return Contrast(shifts, None, {"recent": recent.total}, snapshot.n)


def _by(reading: Reading, column: str, query: Query) -> Contrast:
    batch = reading.transactions
    weights = pl.DataFrame({"group": batch["extra"], "n": batch.weights})
    sizes = dict(weights.group_by("group").agg(pl.col("n").sum()).sort("group").rows())
    if len(sizes) < 2:
        raise InputError(f"All transactions have the same {column}, so there are no groups to compare.")
    search = ShiftSearch(reading.vocabulary, Settings(plan=reading.plan), query)
    shifts = search.between_segments(batch.counter, batch["extra"])
    return Contrast(shifts, column, {group: n for group, n in sizes.items() if group is not None}, batch.counter.total)
