"""From a table to the cells that a layout reads: trimmed, with missing values as nulls, filtered and binned."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from rulebase._core.arrays import Indices
from rulebase._core.messages import InputError, notices, spelt
from rulebase.data.transactions import Transactions
from rulebase.readers.facts import Facts
from rulebase.readers.job import Job
from rulebase.readers.layouts.bins import settled_cuts
from rulebase.readers.options import Options, fold
from rulebase.readers.table import ColumnNames, Table, listing
from rulebase.readers.times import as_times
from rulebase.readers.values import NOT_A_NUMBER, as_text, as_weights, cleaned, whole_if_possible

_NULL_WORDS = (*NOT_A_NUMBER, *map(str.upper, NOT_A_NUMBER), "NaN")
LINE = "\1line"


class Settled(NamedTuple):
    """A table and how to read it. `items` maps its item columns to their names in the model, which may differ."""

    table: Table
    job: Job
    facts: Facts
    items: dict[str, str]


@dataclass(frozen=True)
class Prepared:
    """The columns of the rows that count, by their role. Warnings name the `source`."""

    source: str
    table: Table
    options: Options
    facts: Facts
    items: pl.DataFrame
    keys: list[pl.Series]
    times: pl.Series | None
    weights: pl.Series | None
    names: pl.Series | None
    groups: pl.Series | None
    extra: pl.Series | None
    lines: pl.Series  # Each row's position in the table.

    def identified(self, transactions: Transactions, rows: Indices | None = None) -> Transactions:
        """The transactions with the ids, times and weights of the rows where they start; by default, of every row."""
        at = slice(None) if rows is None else rows
        times, weights, extra = (None if each is None else each[at] for each in (self.times, self.weights, self.extra))
        if times is not None and times.has_nulls():
            advice = spelt("where", f'{times.name} != ""')
            raise InputError(
                f"Column {times.name!r} has no date for {times.null_count():,} of the transactions. "
                f"Leave them out with {advice}."
            )
        return transactions.with_columns(
            id=_ids([_spelt_as_before(key[at], self.facts) for key in self.keys]) if self.keys else None,
            time=times,
            weight=weights,
            line=None if self.table.in_memory else self.lines[at],
            extra=None if extra is None else as_text(extra),
        )


def chosen_rows(table: Table, wanted: list[str], job: Job) -> pl.DataFrame:
    """The position as `LINE`, and the wanted and the tested columns, of the rows that meet the conditions."""
    names = ColumnNames(table.names)
    conditions = [(names.find(each.column), each) for each in job.conditions]
    frame = table.load(list(dict.fromkeys([*wanted, *(column for column, _ in conditions)])))
    if not table.is_clean:
        # Labels that were given in Python come back as they were.
        frame = pl.DataFrame([cleaned(column, trim=not table.in_memory) for column in frame])
    if job.options.missing:
        frame = pl.DataFrame([_without_markers(column, job.options.missing) for column in frame])
    frame = frame.with_row_index(LINE)
    for column, condition in conditions:
        frame = frame.filter(condition.holds(frame.get_column(column), job.options, job.facts is None))
    return frame


def prepare(settled: Settled, source: str) -> Prepared:
    """The facts gain the edges and the form of dates, which only all rows can show."""
    table, job, facts, items = settled
    options, names = job.options, ColumnNames(table.names)
    keys = list(dict.fromkeys(map(names.find, facts.key))) or ([table.index] if table.index else [])
    roles = (options.time, options.weight, options.name, options.group_column, job.extra)
    time, weight, *others = (names.find(each) if each else None for each in roles)
    frame = chosen_rows(table, [*items, *keys, *filter(None, (time, weight, *others))], job)
    if facts.layout == "lines":
        frame = frame.with_columns(_without_null_words(frame.get_column(key)) for key in keys)
    if any(frame.get_column(key).has_nulls() for key in keys):
        keyed = frame.filter(*(frame.get_column(key).is_not_null() for key in keys))
        notices.warning(
            f"{source}: Left out {frame.height - keyed.height:,} of the rows for having no {listing(keys)}."
        )
        frame = keyed
    times = weights = None
    if weight:
        weights = as_weights(frame.get_column(weight), options.decimal)
        frame, weights = frame.filter(weights > 0), weights.filter(weights > 0)
    if table.weights is not None:
        own = table.weights.gather(frame[LINE])
        weights = own if weights is None else as_weights(weights * own, None)
    if time:
        times, form = as_times(frame.get_column(time), options.time_format or facts.time_format)
        times, facts = times.alias(time), facts if options.time_format else replace(facts, time_format=form)
    columns = pl.DataFrame({known: frame.get_column(own) for own, known in items.items()})
    if facts.layout == "categorical":
        facts = replace(facts, cuts=settled_cuts(columns, weights, job))
    name, group, extra = (frame.get_column(each) if each else None for each in others)
    key_columns = [frame.get_column(key) for key in keys]
    return Prepared(
        source, table, options, facts, columns, key_columns, times, weights, name, group, extra, frame[LINE]
    )


def _without_markers(column: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    if column.dtype.is_nested():
        return column
    return pl.select(pl.when(~as_text(column).is_in(missing)).then(column)).to_series().alias(column.name)


def _without_null_words(key: pl.Series) -> pl.Series:
    """Among order numbers, NULL or n/a is none, and its lines are not one order."""
    if key.dtype != pl.String or not key.is_in(_NULL_WORDS).any():
        return key
    rest = _without_markers(key, _NULL_WORDS)
    return rest if rest.str.contains("[0-9]").all() else key


def _spelt_as_before(key: pl.Series, facts: Facts) -> pl.Series:
    """pandas writes the id 7 as 7.0 in any file where one is missing."""
    if fold(key.name) in facts.float_keys:
        return as_text(key).str.replace(r"^[0-9]+$", "${0}.0")
    return key.str.strip_suffix(".0") if fold(key.name) in facts.whole_keys and key.dtype == pl.String else key


def _ids(keys: list[pl.Series]) -> pl.Series:
    """One key as it is. Several are joined by `|`, and escaped so that different keys stay different."""
    if len(keys) == 1:
        key = whole_if_possible(keys[0])
        whole = key.cast(pl.Int64, strict=False) if key.dtype.is_integer() else None
        return (as_text(key) if whole is None or whole.has_nulls() else whole).alias("")
    parts = [as_text(key).str.replace_all(r"[\\|]", r"\$0") for key in keys]
    return pl.select(pl.concat_str(parts, separator="|")).to_series().alias("")
