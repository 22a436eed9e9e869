"""From a table to the cells that a layout reads: trimmed, with missing values as nulls, filtered and binned."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from rulebase._core.arrays import Floats, Indices
from rulebase._core.messages import InputError, counted, listing, notices, spelt
from rulebase.data.customers import as_customers, hashed
from rulebase.data.items import factorize
from rulebase.data.transactions import Transactions, first_known
from rulebase.readers.facts import Facts, Instructions
from rulebase.readers.job import Job
from rulebase.readers.layouts.bins import settled_cuts
from rulebase.readers.options import OFF, ROLES, Options, fold
from rulebase.readers.table import ColumnNames, Table
from rulebase.readers.times import as_times
from rulebase.readers.values import (
    DATE,
    NOT_A_NUMBER,
    as_text,
    as_weights,
    by_distinct,
    cleaned,
    judge_numbers,
    whole_if_possible,
)

_Result = TypeVar("_Result")
_NULL_WORDS = (*NOT_A_NUMBER, *map(str.upper, NOT_A_NUMBER), "NaN")
LINE = "\1line"
_AMOUNT = r"^[-+−(\p{Sc}\s]*[0-9.,][0-9.,\s'’]*([eE][-+]?[0-9]+)?[-)\p{Sc}\s]*$"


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
    times: pl.Series | None  # Only those that the user named, since they tell transactions apart.
    guessed_times: pl.Series | None
    customers: pl.Series | None
    places: list[pl.Series]
    amounts: Floats | None
    weights: pl.Series | None
    names: pl.Series | None
    groups: pl.Series | None
    extra: pl.Series | None
    lines: pl.Series  # Each row's position in the table.

    def identified(self, transactions: Transactions, rows: Indices | None = None) -> Transactions:
        """The transactions with what their rows say of them. They start at `rows`, or by default at every row."""
        at = slice(None) if rows is None else rows

        def known(column: pl.Series) -> pl.Series:
            return column if rows is None else first_known(column, rows)

        walk_in = None if self.options.customer else self.facts.walk_in
        times, weights, extra = (None if each is None else each[at] for each in (self.times, self.weights, self.extra))
        if times is not None and times.has_nulls():
            advice = spelt("where", f'{times.name} != ""')
            raise InputError(
                f"Column {times.name!r} has no date for {times.null_count():,} of the transactions. "
                f"Leave them out with {advice}."
            )
        return transactions.with_columns(
            id=_ids([_spelt_as_before(key[at], self.facts) for key in self.keys]) if self.keys else None,
            time=times if self.guessed_times is None else known(self.guessed_times),
            time_guessed=None if self.guessed_times is None else True,
            customer=None if self.customers is None else as_customers(_ids([known(self.customers)]), walk_in),
            within=_joined_places(list(map(known, self.places))) if self.places else None,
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
    roles = {role: _columns_for(role, settled, names) for role in ROLES}
    roles["extra"] = [names.find(job.extra)] if job.extra else []
    facts = _hiding_customer(settled, roles)
    frame = chosen_rows(table, [*items, *keys, *(name for own in roles.values() for name in own)], job)
    if facts.layout == "lines":
        frame = frame.with_columns(_without_null_words(frame.get_column(key)) for key in keys)
    if any(frame.get_column(key).has_nulls() for key in keys):
        keyed = frame.filter(*(frame.get_column(key).is_not_null() for key in keys))
        notices.warning(
            f"{source}: Left out {frame.height - keyed.height:,} of the rows for having no {listing(keys)}."
        )
        frame = keyed

    def column_for(role: str) -> pl.Series | None:
        return frame.get_column(roles[role][0]) if roles[role] else None

    if (weights := column_for("weight")) is not None:
        weights = as_weights(weights, options.decimal)
        frame, weights = frame.filter(weights > 0), weights.filter(weights > 0)
    if table.weights is not None:
        own = table.weights.gather(frame[LINE])
        weights = own if weights is None else as_weights(weights * own, None)
    if (times := column_for("time")) is not None:
        convert = partial(as_times, time_format=options.time_format or facts.time_format)
        times, form = convert(times) if options.time else _leniently(convert, times, DATE, source)
        times, facts = times.alias(roles["time"][0]), facts if options.time_format else replace(facts, time_format=form)
    columns = pl.DataFrame({known: frame.get_column(own) for own, known in items.items()})
    if facts.layout == "categorical":
        facts = replace(facts, cuts=settled_cuts(columns, weights, job))
    return Prepared(
        source,
        table,
        options,
        facts,
        items=columns,
        keys=[frame.get_column(key) for key in keys],
        times=times if options.time else None,
        guessed_times=None if options.time else times,
        customers=column_for("customer"),
        places=[frame.get_column(name) for name in roles["within"]],
        amounts=_amounts([frame.get_column(name) for name in roles["value"]], options, source)
        if roles["value"]
        else None,
        weights=weights,
        names=column_for("name"),
        groups=column_for("group"),
        extra=column_for("extra"),
        lines=frame[LINE],
    )


def _columns_for(role: str, settled: Settled, names: ColumnNames) -> list[str]:
    """A table must have the columns that the user named. One that was guessed may be lacking, or have another job."""
    how = Instructions(settled.job.options, settled.facts)
    if named := how.options.columns_for(role):
        return list(map(names.find, named))
    taken = {None, *settled.items, *map(names.get, how.options.claimed)}
    guessed = how.guessed_for(role)
    return list(map(names.find, guessed)) if taken.isdisjoint(map(names.get, guessed)) else []


def _hiding_customer(settled: Settled, roles: dict[str, list[str]]) -> Facts:
    """The facts, with the customer's column hashed where it is part of the key. Nothing else may show its ids."""
    _, job, facts, items = settled
    if not roles["customer"]:
        return facts
    (customer,) = roles["customer"]
    if customer in (*items, *roles["within"], *roles["name"], *roles["group"]):
        raise InputError(
            f"{customer!r} names the customers, whose ids a model never shows, so it can have no other job. "
            f"To use it all the same, pass {spelt('customer', OFF)}."
        )
    if fold(customer) not in map(fold, facts.key) or fold(customer) in facts.hashed_keys:
        return facts
    if job.facts and fold(customer) in map(fold, job.facts.key):
        raise InputError(
            f"The ids of the earlier transactions show {customer!r}, and later ones would hide it. "
            f"Mine all the data again with {spelt('customer', customer)}."
        )
    return replace(facts, hashed_keys=(*facts.hashed_keys, fold(customer)))


def _leniently(convert: Callable[[pl.Series], _Result], column: pl.Series, pattern: str, source: str) -> _Result:
    """For a column that was guessed, which must not stop the reading. Cells that do not fit the pattern are unknown."""
    with suppress(InputError):
        return convert(column)
    fitting = _only(column, pattern)
    try:
        converted = convert(fitting)
    except InputError as error:
        notices.warning("%s: Took nothing from column %r. %s", source, column.name, error)
        return convert(fitting.clear(len(fitting)))
    odd = column.filter(fitting.is_null()).drop_nulls()
    notices.warning(
        f"{source}: Took {counted(len(odd), 'cell')} of {column.name!r} for unknown, such as {odd[0]!r:.60}."
    )
    return converted


def _amounts(factors: list[pl.Series], options: Options, source: str) -> Floats:
    """Each line's money, or NaN."""
    amounts, convert = np.ones(len(factors[0])), partial(_as_floats, decimal=options.decimal)
    for factor in factors:
        amounts *= (convert(factor) if options.value else _leniently(convert, factor, _AMOUNT, source)).to_numpy()
    amounts[~(np.abs(amounts) < np.finfo(np.float32).max)] = np.nan
    return amounts


def numbers_in(column: pl.Series) -> pl.Series:
    """The cells that look like numbers as floats, and null for the others."""
    return _as_floats(_only(column, _AMOUNT), ".")


def _as_floats(column: pl.Series, decimal: str | None) -> pl.Series:
    column = column if column.dtype.is_numeric() else as_text(column)
    # Most files write plain numbers, which Polars reads many times as quickly.
    if decimal != "," and (plain := column.cast(pl.Float64, strict=False)).count() == column.count():
        return plain
    return by_distinct(column, lambda cells: judge_numbers(cells, decimal, lambda numbers: numbers)).cast(pl.Float64)


def _only(column: pl.Series, pattern: str) -> pl.Series:
    """The cells that match the pattern, and null for the others."""
    return (text := as_text(column)).set(~text.str.contains(pattern).fill_null(False), None)


def _joined_places(columns: list[pl.Series]) -> pl.Series:
    def spelt_out(column: pl.Series) -> pl.Series:
        codes, places = factorize(_ids([column]))
        return places.cast(pl.String).str.replace(r"^([0-9]+)\.0$", "${1}").gather(codes)

    first, *others = map(spelt_out, columns)
    joined = pl.concat_str(first, *others, separator=" / ", ignore_nulls=True).replace("", None)
    return pl.select(joined).to_series() if others else first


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
    """A customer's id is hashed. pandas writes the id 7 as 7.0 in any file where one is missing."""
    if fold(key.name) in facts.hashed_keys:
        return "#" + hashed(as_text(key)).reinterpret(signed=False).cast(pl.String)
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
