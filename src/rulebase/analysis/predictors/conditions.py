"""Conditions on the columns of a table: how they are written, and which rows meet one that is written so."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Words
from rulebase._core.messages import TIME_UNITS, InputError, notices, unknown, window_text
from rulebase.data.items import Label
from rulebase.readers.table import ColumnNames
from rulebase.readers.times import as_times

Value = str | float | datetime | timedelta

_CUT_KINDS = {pl.Float64(): "number", pl.Datetime("us"): "date", pl.Duration("us"): "duration"}
# Only this form is read as a date, since the meaning of 01/02/2024 could change from one table to the next.
_ISO_DATE = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?$"


class Operator(StrEnum):
    """A missing value is not any value, and is neither above nor below a cut."""

    IS = "="
    IS_NOT = " is not "
    AT_LEAST = " ≥ "
    BELOW = " < "
    ABOVE = " > "
    AT_MOST = " ≤ "
    MISSING = " is missing"
    KNOWN = " is known"


EQUALITIES = (Operator.IS, Operator.IS_NOT)
_CUTS = {
    Operator.AT_LEAST: pl.Series.ge,
    Operator.BELOW: pl.Series.lt,
    Operator.ABOVE: pl.Series.gt,
    Operator.AT_MOST: pl.Series.le,
}
_TYPED = {
    "==": Operator.IS,
    "!=": Operator.IS_NOT,
    "≠": Operator.IS_NOT,
    ">=": Operator.AT_LEAST,
    "<=": Operator.AT_MOST,
}
_SIGNS = {each.strip(): each for each in Operator} | _TYPED
# It finds overlapping signs too. After a bare = or `is not`, spaces belong to the value.
_SIGN = re.compile(r"(?=( is not | is missing$| is known$|==?|\s*(?:[<>!=]=|[=<>≥≤≠])\s*))")


class RuleCondition(NamedTuple):
    column: str
    operator: Operator
    value: Value = ""

    def __str__(self) -> str:
        value = written(self.value)
        sign = "==" if self.operator == Operator.IS and value.startswith("=") else self.operator
        return f"{self.column}{sign}{value}"


def written(value: Value) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return window_text(value).replace(",", "")
    return value if isinstance(value, str) else repr(value + 0.0).removesuffix(".0")


def is_comparable(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Object)


def comparable(column: pl.Series) -> pl.Series:
    """The column as floats, as times on its own clock, as durations, or as text."""
    if not is_comparable(column):
        raise InputError(f"The column {column.name!r} is of type {column.dtype}. Make it numbers, dates or text.")
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype in (pl.Duration, pl.Time):
        return column.cast(pl.Duration("us"))
    if column.dtype in (pl.Datetime, pl.Date) or _spells_dates(column):
        with suppress(InputError):
            return as_times(column, None, as_written=True)[0].alias(column.name)
    return column.cast(pl.String)


def _spells_dates(column: pl.Series) -> bool:
    """A frame that was read from a text file has its dates as text. The first value settles it for most columns."""
    if column.dtype != pl.String or (known := column.drop_nulls()).is_empty():
        return False
    return bool(re.match(_ISO_DATE, known[0]) and known.str.contains(_ISO_DATE).all())


def column_named(name: str, columns: Collection[str]) -> str:
    """As everywhere, a name matches whatever its case, spaces and underscores."""
    if (found := ColumnNames(columns).get(name)) is None:
        raise unknown("column", name, columns)
    return found


def parsed(text: str, columns: Collection[str]) -> RuleCondition:
    """A condition as it is shown or typed. A name can hold a sign too, so the longest that is a column's counts."""
    readings = [
        RuleCondition(text[: sign.start()], _SIGNS[sign[1].strip()], text[sign.end(1) :])
        for sign in _SIGN.finditer(text)
    ]
    if not readings:
        column = column_named(text, columns)
        raise InputError(f"{text!r} is only a column. A condition also has a sign and a value, as in '{column}=yes'.")
    exact = [each for each in readings if each.column in columns]
    return exact[-1] if exact else readings[0]._replace(column=column_named(readings[0].column, columns))


def _duration(text: str) -> timedelta | None:
    """As we write it, or as Python and pandas do: 36 hours, or 1 day, 12:00:00."""
    if not (found := re.fullmatch(r"(?=.)(?:(\S+) +([a-z]+?)s?)?(?:,? ?\+?(\d+):(\d\d):([\d.]+))?", text)):
        return None
    parts = zip(found.group(1, 3, 4, 5), (found[2], "hour", "minute", "second"), strict=True)
    return sum((float(number) * TIME_UNITS[unit] for number, unit in parts if number), timedelta())


def value_for(kind: pl.DataType, text: str) -> Value | None:
    """None if no value of this kind is written so."""
    try:
        if kind == pl.Datetime:
            return datetime.fromisoformat(text).replace(tzinfo=None)
        if kind == pl.Duration:
            return _duration(text)
        return text if kind == pl.String else float({"true": "1", "false": "0"}.get(text.lower(), text))
    except (ValueError, KeyError, OverflowError):
        return None


def rows_meeting(condition: RuleCondition, column: pl.Series) -> Flags:
    operator, text = condition.operator, written(condition.value)
    if column.dtype == pl.Boolean:
        text = {"1": "true", "0": "false"}.get(text, text.lower())
    column = comparable(column)
    if operator in (Operator.MISSING, Operator.KNOWN):
        return (column.is_null() if operator == Operator.MISSING else column.is_not_null()).to_numpy()
    if operator in EQUALITIES:
        value = value_for(column.dtype, text)
        is_equal = np.zeros(len(column), np.bool_) if value is None else column.eq_missing(value).to_numpy()
        return is_equal if operator == Operator.IS else ~is_equal
    if column.null_count() == len(column):
        return np.zeros(len(column), np.bool_)
    if (bound := value_for(column.dtype, text)) is None or isinstance(bound, str):
        raise InputError(f"The column {column.name!r} holds values that cannot be compared with {text}.")
    return _CUTS[operator](column, bound).fill_null(False).to_numpy()


def read_as(column: pl.Series, kind: pl.DataType) -> pl.Series:
    """A column of text as floats, times or durations. A stray cell counts as missing.

    A column of several texts that are all strays is of another kind. It stays text, which no cut accepts.
    """
    texts = column.drop_nulls().unique(maintain_order=True)
    values = [value_for(kind, text.strip()) for text in texts]
    strays = [text for text, value in zip(texts, values, strict=True) if value is None and text.strip()]
    if len(strays) == len(texts) > 1:
        return column
    if strays:
        notices.warning(f"{strays[0]!r} in column {column.name!r} is no {_CUT_KINDS[kind]}, so it counts as missing.")
    return column.replace_strict(texts, comparable(pl.Series(values, dtype=kind)), default=None, return_dtype=kind)


def _read_for_cut(column: pl.Series, cut: str) -> pl.Series:
    """Text is read as the kind of value that the cut is."""
    column = comparable(column)
    kind = next((kind for kind in _CUT_KINDS if value_for(kind, cut) is not None), None)
    return read_as(column, kind) if column.dtype == pl.String and kind is not None else column


def rows_matching(rules: Sequence[Sequence[Label]], table: pl.DataFrame) -> Words:
    """For each rule, a bit for each row that meets all its conditions.

    A condition is a bit column already. Turning those into rows for the engine's scan would take 25 times as long.
    """
    conditions = {text: parsed(str(text), table.columns) for text in {text for rule in rules for text in rule}}
    cuts = {each.column: str(each.value) for each in sorted(conditions.values()) if each.operator in _CUTS}
    for_cuts = table.with_columns(_read_for_cut(table[name], cut) for name, cut in cuts.items())
    meeting = {
        text: packed(rows_meeting(each, (table if each.operator in EQUALITIES else for_cuts)[each.column]))
        for text, each in conditions.items()
    }
    matches = np.tile(packed(np.ones(table.height, np.bool_)), (len(rules), 1))
    for bits, rule in zip(matches, rules, strict=True):
        for text in rule:
            bits &= meeting[text]
    return matches


def packed(rows: Flags) -> Words:
    return np.packbits(np.append(rows, np.zeros(-len(rows) % 64, np.bool_)), bitorder="little").view(np.uint64)


def positions(bits: Words) -> Ints:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))


def n_rows(bits: Words) -> Ints:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))
