"""Tables as they are, with their numbers and dates typed, for those who want no items."""

from contextlib import suppress
from typing import Any

import polars as pl

from rulebase._core.messages import InputError, notices
from rulebase.readers.file import blaming, files_in_words, name_of
from rulebase.readers.job import Job
from rulebase.readers.layouts.prepare import LINE, chosen_rows
from rulebase.readers.options import Options
from rulebase.readers.paths import expand_paths
from rulebase.readers.plan import Plan
from rulebase.readers.sniffing.settling import plain_table
from rulebase.readers.table import ColumnNames
from rulebase.readers.times import as_times
from rulebase.readers.values import DATE, NOT_A_NUMBER, as_numbers, whole_if_possible, written_out

# A code such as 007 or a long card number is no quantity.
_CODE = r"^(0[0-9]+|[0-9]{16,})$"


def read_table(data: Any, plan: Plan, keep_strays: bool = False) -> pl.DataFrame | None:
    """A table of one case a row with its numbers, dates and text typed, or None if `data` holds baskets.

    A stray text among numbers is an error, or with `keep_strays` leaves its column text.
    """
    job, paths = Job(plan.options, plan.facts), expand_paths(data)
    frames: list[pl.DataFrame] = []
    for source in paths or [data]:
        with blaming(name_of(source) if paths else None):
            if (table := plain_table(source, job)) is None:
                return None
            spelling = ColumnNames(frames[0].columns if frames else ())
            wanted = list(filter(None, map(ColumnNames(table.names).find, plan.options.columns))) or table.names
            rows = chosen_rows(table, wanted, job)
            if table.weights is not None:
                rows = rows[written_out(table.weights.gather(rows[LINE]).to_numpy())]
            frames.append(pl.DataFrame([rows.get_column(name).alias(spelling.get(name) or name) for name in wanted]))
            if set(frames[-1].columns) != set(frames[0].columns):
                raise InputError("The columns differ from those of the first file.")
            job = job.with_options(layout="categorical")
    with blaming(None):
        frame = pl.concat(frames, how="diagonal_relaxed")
        frame = pl.DataFrame([_typed(column, plan.options, bool(paths), keep_strays) for column in frame])
    if paths and table:
        what = files_in_words(paths)
        notices.info(f"Read {what} as {table.kind}, a table of {frame.height:,} rows and {frame.width:,} columns.")
    return frame


def _typed(column: pl.Series, options: Options, from_file: bool, keep_strays: bool) -> pl.Series:
    """Text in a file is whatever it spells. Text in a frame was meant as text, unless a stray cell made it so."""
    if column.dtype.is_numeric():
        return column.cast(pl.Int64 if column.dtype.is_integer() else pl.Float64, strict=False)
    if column.dtype != pl.String:
        return column
    values = column.unique().drop_nulls()
    values = values.filter(~values.str.to_lowercase().is_in(NOT_A_NUMBER))
    if values.is_empty() or values.str.contains(_CODE).any():
        return column
    if from_file and values.str.contains(DATE).all():
        with suppress(InputError):
            dated = column.set(~column.is_in(values.implode()).fill_null(True), None)
            return as_times(dated, options.time_format, as_written=True)[0].alias(column.name)
    numbers = as_numbers(column, options.decimal if from_file else ".", strict=False, keep_strays=keep_strays)
    return column if numbers is None or not from_file else whole_if_possible(numbers).alias(column.name)
