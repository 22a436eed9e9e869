"""Tables as they are, with their numbers and dates typed, for those who want no items."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from rulebase._core.errors import InputError, notices
from rulebase._core.spelling import spelt
from rulebase.readers.file import File, name_of
from rulebase.readers.grid import Grid
from rulebase.readers.job import Job
from rulebase.readers.layouts.prepare import chosen_rows
from rulebase.readers.options import Options
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import Plan
from rulebase.readers.reading import blaming, files_in_words, opened
from rulebase.readers.sniffing.settling import plain_table
from rulebase.readers.table import Names, Table
from rulebase.readers.times import as_times
from rulebase.readers.values import DATE, NOT_A_NUMBER, as_numbers, as_text, whole_if_possible

# A code such as 007 or a long card number is no quantity.
_CODE = r"^(0[0-9]+|[0-9]{16,})$"


def read_table(data: Any, plan: Plan, like: Mapping[str, pl.DataType] | None = None) -> pl.DataFrame | None:
    """A table of one case a row with its numbers, dates and text typed, or None if `data` holds baskets.

    Columns that `like` names get its types, so that later rows are read as the first were.
    """
    like = like or {}
    job, paths = Job(plan).with_options(layout="categorical") if like else Job(plan), expand_paths(data)
    frames: list[pl.DataFrame] = []
    for source in paths or [data]:
        with blaming(name_of(source) if paths else None):
            if (table := _table_in(source, job)) is None:
                return None
            names, spelling = Names(table.names), Names(frames[0].columns if frames else like)
            wanted = list(filter(None, map(names.get if like else names.find, plan.options.columns))) or table.names
            rows = chosen_rows(table, wanted, job)
            frames.append(pl.DataFrame([rows.get_column(name).alias(spelling.get(name) or name) for name in wanted]))
            if set(frames[-1].columns) != set(frames[0].columns):
                raise InputError("The columns differ from those of the first file.")
            job = job.with_options(layout="categorical")
    with blaming(None):
        frame = pl.concat(frames, how="diagonal_relaxed")
        frame = pl.DataFrame([_typed(column, like.get(column.name), plan.options, bool(paths)) for column in frame])
    if paths and table:
        what = files_in_words(paths)
        notices.info(f"Read {what} as {table.kind}, a table of {frame.height:,} rows and {frame.width:,} columns.")
    return frame


def _table_in(source: Any, job: Job) -> Table | None:
    content = opened(source, job)
    return plain_table(content, job) if isinstance(content, File | Grid | Table) else None


def _typed(column: pl.Series, kind: pl.DataType | None, options: Options, from_file: bool) -> pl.Series:
    """Text in a frame was meant as text. Text in a file is whatever all of it spells."""
    if kind == pl.String:
        return as_text(column)
    if column.dtype.is_numeric():
        return column.cast(pl.Int64 if column.dtype.is_integer() else pl.Float64, strict=False)
    if column.dtype != pl.String or (kind is None and not from_file):
        return column
    values = column.unique().drop_nulls()
    values = values.filter(~values.str.to_lowercase().is_in(NOT_A_NUMBER))
    if kind == pl.Boolean:
        return column.str.to_lowercase().replace_strict(
            ["true", "1", "false", "0"], [True, True, False, False], default=None
        )
    if kind.is_temporal() if kind else values.len() and values.str.contains(DATE).all():
        with suppress(*() if kind else (InputError,)):
            dated = column.set(~column.is_in(values.implode()).fill_null(True), None)
            return as_times(dated, options.time_format, as_written=True)[0].alias(column.name)
    if kind or (values.len() and not values.str.contains(_CODE).any()):
        numbers = as_numbers(column, options.decimal, strict=kind is not None)
        return column if numbers is None else whole_if_possible(numbers).alias(column.name)
    return column


def read_pairs(path: str | os.PathLike[str]) -> dict[str, str]:
    """A file of items and their groups. A header does no harm, as it names no item."""
    job = Job(Plan(Options(layout="categorical", header=False, skip_rows=0)))
    with blaming(os.fspath(path)):
        table = _table_in(Path(path), job)
        if table is None or len(table.names) != 2:
            raise InputError(f"A file for {spelt('group')} has two columns: an item and its group.")
        items, groups = (as_text(column) for column in chosen_rows(table, table.names, job).drop_nulls())
        pairs = dict(zip(items, groups, strict=True))
        for item, group in zip(items, groups, strict=True):
            if pairs[item] != group:
                raise InputError(f"The item {item!r} has two groups, {group!r} and {pairs[item]!r}.")
    return pairs
