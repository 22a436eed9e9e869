"""Conditions on the columns of a table: how they are written, and which rows meet one that is written so."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Words
from rulebase._core.messages import InputError, notices
from rulebase.data.items import Label
from rulebase.readers.times import as_times

Value = str | float | datetime | timedelta

_UNITS = {unit: timedelta(**{f"{unit}s": 1}) for unit in ("day", "hour", "minute", "second", "microsecond")}
_CUT_KINDS = {pl.Float64(): "number", pl.Datetime("us"): "date", pl.Duration("us"): "duration"}
# Only this form is read as a date, since the meaning of 01/02/2024 could change from one table to the next.
_ISO_DATE = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?$"


class Operator(StrEnum):
    """A missing value is not any value, and is neither above nor below a cut."""

    IS = "="
    IS_NOT = " is not "
    AT_LEAST = " ≥ "
    BELOW = " < "
    MISSING = " is missing"
    KNOWN = " is known"


_EQUALITIES, _CUTS = (Operator.IS, Operator.IS_NOT), (Operator.AT_LEAST, Operator.BELOW)


class RuleCondition(NamedTuple):
    column: str
    operator: Operator
    value: Value = ""

    def __str__(self) -> str:
        return f"{self.column}{self.operator}{written(self.value)}"


def written(value: Value) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        unit, n = next((unit, value // length) for unit, length in _UNITS.items() if not value % length)
        return f"{n} {unit}{'s' * (n != 1)}"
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


def parsed(text: str, columns: Iterable[str]) -> RuleCondition:
    """A name can hold any sign, so the condition is on the longest of these columns that fits."""
    names = [name for name in columns if text.startswith(name)]
    fitting = [(name, operator) for name in names for operator in Operator if text.startswith(name + operator)]
    if not fitting:
        raise InputError(f"The table has no column for the condition {text!r}.")
    name, operator = max(fitting, key=lambda each: len(each[0]))
    return RuleCondition(name, operator, text.removeprefix(name + operator))


def value_for(kind: pl.DataType, text: str) -> Value | None:
    """None if no value of this kind is written so."""
    try:
        if kind == pl.Datetime:
            return datetime.fromisoformat(text).replace(tzinfo=None)
        if kind == pl.Duration:
            number, unit = text.split()
            return float(number) * _UNITS[unit.removesuffix("s")]
        return text if kind == pl.String else float({"true": "1", "false": "0"}.get(text.lower(), text))
    except (ValueError, KeyError, OverflowError):
        return None


def bound_for(column: pl.Series, text: str) -> Value:
    if (value := value_for(column.dtype, text)) is None or isinstance(value, str):
        raise InputError(f"The column {column.name!r} holds values that cannot be compared with {text}.")
    return value


def rows_meeting(condition: RuleCondition, column: pl.Series) -> Flags:
    operator, text = condition.operator, written(condition.value)
    if column.dtype == pl.Boolean:
        text = {"1": "true", "0": "false"}.get(text, text.lower())
    column = comparable(column)
    if operator in (Operator.MISSING, Operator.KNOWN):
        return (column.is_null() if operator == Operator.MISSING else column.is_not_null()).to_numpy()
    if operator in _EQUALITIES:
        value = value_for(column.dtype, text)
        is_equal = np.zeros(len(column), np.bool_) if value is None else column.eq_missing(value).to_numpy()
        return is_equal if operator == Operator.IS else ~is_equal
    if column.null_count() == len(column):
        return np.zeros(len(column), np.bool_)
    bound = bound_for(column, text)
    return (column >= bound if operator == Operator.AT_LEAST else column < bound).fill_null(False).to_numpy()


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
        text: packed(rows_meeting(each, (table if each.operator in _EQUALITIES else for_cuts)[each.column]))
        for text, each in conditions.items()
    }
    matches = np.tile(packed(np.ones(table.height, np.bool_)), (len(rules), 1))
    for bits, rule in zip(matches, rules, strict=True):
        for text in rule:
            bits &= meeting[text]
    return matches


def packed(rows: Flags) -> Words:
    return np.packbits(np.append(rows, np.zeros(-len(rows) % 64, np.bool_))).view(np.uint64)


def positions(bits: Words) -> Ints:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8)))


def n_rows(bits: Words) -> Ints:
    counts: Ints = np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
    return counts
