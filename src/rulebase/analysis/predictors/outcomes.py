"""What is to be foretold, and which columns may foretell it."""

import operator
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import polars as pl

from rulebase._core.arrays import Flags
from rulebase._core.errors import InputError, notices, unknown
from rulebase._core.spelling import spelt
from rulebase.analysis.predictors.conditions import Condition, Test, comparable, rows_meeting, value_for, written
from rulebase.readers.table import Names

# A column with more values than this is a measurement, or has too many for one list to speak of each.
_MOST_VALUES = 100
_MOST_NUMBERS = 20
_COMPARISONS = {
    ">=": operator.ge,
    "≥": operator.ge,
    "<=": operator.le,
    "≤": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_SIGN = re.compile("|".join([*_COMPARISONS, "==?"]))
# Fewer rows can all differ by chance.
_LEAST_ROWS_FOR_IDS = 20
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[^a-z])(id|key|index|unnamed|row)([^a-z]|$))|[a-z](Id|ID)$")


class Outcome(NamedTuple):
    name: str | int
    is_case: Flags


class Target(NamedTuple):
    """Without a sign, each value of the column is an outcome."""

    column: str
    sign: str = ""
    value: str = ""


def column_named(name: str, columns: Collection[str]) -> str:
    """As everywhere, a name matches whatever its case, spaces and underscores."""
    if (found := Names(columns).get(name)) is None:
        raise unknown("column", name, columns)
    return found


def parsed_target(text: str, columns: Collection[str]) -> Target:
    """A name can hold a sign too, so the longest that is a column's counts."""
    splits = [
        Target(text[: sign.start()].strip(), sign[0], text[sign.end() :].strip()) for sign in _SIGN.finditer(text)
    ]
    readings = [Target(text), *reversed(splits)]
    target = next((each for each in readings if each.column in columns), readings[-1])
    return target._replace(column=column_named(target.column, columns))


def outcomes_in(column: pl.Series, target: Target) -> list[Outcome]:
    """The one outcome that the target names in a column, or one for each value, the rarest first."""
    values, (_, sign, text) = comparable(column), target
    if not sign:
        return _each_value(values)
    if sign in _COMPARISONS:
        if (value := value_for(values, text)) is None or isinstance(value, str):
            raise InputError(f"The column {column.name!r} holds values that cannot be compared with {text}.")
        outcome = Outcome(f"{column.name} {sign} {text}", _COMPARISONS[sign](values, value).fill_null(False).to_numpy())
    else:
        outcome = Outcome(f"{column.name}={text}", rows_meeting(Condition(column.name, Test.IS, text), column))
        if not outcome.is_case.any():
            raise unknown(f"value of {column.name}", text, map(written, values.drop_nulls().unique().sort()))
    return [outcome]


def _each_value(values: pl.Series) -> list[Outcome]:
    counts = values.drop_nulls().alias("value").value_counts().sort("count", "value")
    if counts.height > (_MOST_VALUES if values.dtype == pl.String else _MOST_NUMBERS):
        sign = "=" if values.dtype == pl.String else ">="
        example = f"{values.name}{sign}{written(values.sort()[len(values) * 3 // 4])}"
        raise InputError(
            f"The column {values.name!r} has {counts.height:,} different values. "
            f"Say which outcome is meant, as in {spelt('target', example)}."
        )
    return [
        Outcome(f"{values.name}={written(value)}", values.eq_missing(value).to_numpy()) for value in counts["value"]
    ]


def identifiers(columns: Iterable[pl.Series]) -> list[str]:
    names = [column.name for column in columns if _is_identifier(column)]
    if names:
        shown = ", ".join(map(repr, names))
        notices.warning(f"Left out {shown}, which only {'identify' if names[1:] else 'identifies'} a row.")
    return names


def _is_identifier(column: pl.Series) -> bool:
    """Text or whole numbers that hardly ever repeat. Numbers must also count the rows, or be named like ids."""
    if not (column.dtype == pl.String or column.dtype.is_integer()):
        return False
    known = column.drop_nulls()
    # The first rows of most columns repeat enough to settle it.
    if len(known) < _LEAST_ROWS_FOR_IDS or any(
        each.n_unique() < 0.95 * len(each) for each in (known.head(1000), known)
    ):
        return False
    if column.dtype == pl.String or _NAME_OF_AN_ID.search(column.name):
        return True
    numbers = known.cast(pl.Float64).to_numpy()
    return bool((numbers[1:] > numbers[:-1]).all() or numbers.max() - numbers.min() < 1.1 * len(numbers))
