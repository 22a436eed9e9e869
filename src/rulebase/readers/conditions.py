"""The conditions of `where`, such as `Quantity > 0`."""

import operator
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import reduce
from typing import Any, NamedTuple, Self

import polars as pl

from rulebase._core.messages import InputError, spelt
from rulebase.data.customers import as_customers
from rulebase.readers.options import Options, fold
from rulebase.readers.times import as_times
from rulebase.readers.values import as_text, by_distinct, is_number, judge_numbers

_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≥": ">=", "≤": "<="}
_QUOTED = r""""[^"]*"|'[^']*'"""
_COMPARISON = re.compile(rf"({_QUOTED}|[^<>=]+?)\s*(<=|>=|!=|<>|==|[=<>≥≤≠])\s*(.+)")
_MEMBERSHIP = re.compile(rf"({_QUOTED}|[^<>=]+?)\s+(not\s+)?in\s*[(\[](.*)[)\]]", re.IGNORECASE)
_MEMBER = re.compile(rf"""\s*({_QUOTED}|[^,"'\s][^,]*?)\s*(?:,|$)""")
_SECOND_CONDITION = re.compile(r"(\s(and|or)\s|[&|]).*([<>=]|\sin\s*[(\[])", re.IGNORECASE)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?")
_HASH = re.compile(r"hash:(-?\d{1,19})")
# What people put between values where they mean `in`.
_LIST_MARK = re.compile(r"[,;|]|\s(?:or|and)\s", re.IGNORECASE)


class Condition(NamedTuple):
    """`values` are as they were written, with any quotes. Only `in` and `not in` have several."""

    column: str
    sign: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _MEMBERSHIP.fullmatch(text.strip()):
            column, sign, values = match[1], "not in" if match[2] else "in", _MEMBER.findall(match[3])
            if values and not _MEMBER.sub("", match[3]).strip() and _is_single(match[3]):
                return cls(_unquoted(column), sign, tuple(values))
        elif (match := _COMPARISON.fullmatch(text.strip())) and match[3][0] not in "<>=" and _is_single(match[3]):
            return cls(_unquoted(match[1]), _SPELLINGS.get(match[2], match[2]), (match[3],))
        raise InputError(
            f"{spelt('where', text)} is not one condition. Write a column, one of = != < <= > >=, and a value, as in "
            f"'Quantity > 0', or a list, as in 'Code not in (POST, DOT)'. Give several as in "
            f"{spelt('where', ['A > 0', 'B = x'])}."
        )

    def holds(self, column: pl.Series, options: Options, is_first_data: bool) -> pl.Series:
        """For each cell, whether it passes. An empty cell passes only `!=`, `not in`, and `= ""`."""
        if self.sign in _ORDERS:
            ordered = by_distinct(column, lambda cells: _in_order(cells, self.sign, self.values[0], options))
            return ordered.fill_null(False)
        equal = by_distinct(column, lambda cells: _among(cells, self.values, options))
        if self.sign in ("=", "!=") and len(column) and not equal.any():
            self._refuse_a_list(column, options, is_first_data)
        return equal if self.sign in ("=", "in") else ~equal

    def _refuse_a_list(self, column: pl.Series, options: Options, is_first_data: bool) -> None:
        """A value such as `POST, DOT` that no cell has was most likely meant as several.

        Later data may just lack a value with a comma, so there the parts must occur.
        """
        (value,) = self.values
        parts = [part.strip() for part in _LIST_MARK.split(value.strip("()[]{}"))]
        is_list = len(parts) > 1 or value[0] + value[-1] in ("()", "[]", "{}")
        is_fraction = _NUMBER.fullmatch(value) and as_text(column).str.contains("[0-9][.,][0-9]").any()
        if not is_list or is_fraction or re.fullmatch(_QUOTED, value):
            return
        if is_first_data or _among(column.unique(), filter(None, parts), options).any():
            several = f"{self.column} {'in' if self.sign == '=' else 'not in'} ({', '.join(filter(None, parts))})"
            one = f'{self.column} {self.sign} "{value}"'
            raise InputError(
                f"No cell of {column.name!r} is {value!r}. For several values, write {spelt('where', several)}. "
                f"If it is one value, put it in quotes: {spelt('where', one)}."
            )


def with_hashed_ids(text: str, customer: str) -> str:
    """A condition as a model may keep it: where it names customers, it has the hashes of their ids."""
    column, sign, values = Condition.parse(text)
    if fold(column) != fold(customer) or sign in _ORDERS:
        return text
    hashes = as_customers(pl.Series(map(_unquoted, values)))
    kept = [
        own if new is None or _HASH.fullmatch(own) else f"hash:{new}" for own, new in zip(values, hashes, strict=True)
    ]
    listed = f"({', '.join(kept)})" if "in" in sign else kept[0]
    return text if tuple(kept) == values else f'"{column}" {sign} {listed}'


def _is_single(rest: str) -> bool:
    """Whether no second condition follows the first."""
    return not _SECOND_CONDITION.search(re.sub(_QUOTED, "", rest))


def _in_order(column: pl.Series, sign: str, value: str, options: Options) -> pl.Series:
    compare, value = _ORDERS[sign], _unquoted(value)
    if (moment := _moment(value)) is not None:
        # Without a zone of its own, the value means the day or the time as the data writes it.
        times, _ = as_times(column, options.time_format, as_written=moment.tzinfo is None)
        return pl.Series(compare(times if ":" in value else times.dt.truncate("1d"), moment.replace(tzinfo=None)))
    if not is_number(value):
        raise InputError(f"{spelt('where')} needs a number or a date like 2024-12-31 after {sign}, not {value!r}.")
    number = _number(value, column.name, options)
    return judge_numbers(column, options.decimal, lambda numbers: compare(numbers, number))


def _among(column: pl.Series, values: Iterable[str], options: Options) -> pl.Series:
    return reduce(operator.or_, (_equal(column, value, options).fill_null(False) for value in values))


def _equal(column: pl.Series, written: str, options: Options) -> pl.Series:
    value, text = _unquoted(written), as_text(column)
    if not value:
        return text.is_null()
    if hidden := _HASH.fullmatch(written):
        return as_customers(text).cast(pl.String) == hidden[1]
    if column.dtype == pl.Boolean:
        return text == {"1": "true", "0": "false"}.get(value, value.lower())
    if isinstance(column.dtype, pl.Datetime | pl.Date) or (_moment(written) and (text != value).any()):
        return _in_order(column, "<=", value, options) & _in_order(column, ">=", value, options)
    if not _NUMBER.fullmatch(written):
        return text == value
    # 17850 equals 17850.0, but a code with leading zeros equals only itself.
    plain = text.str.contains(r"^-?(0|[1-9][0-9]*)([.,][0-9]+)?$")
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return plain & (numbers == _number(value, column.name, options))


def _number(value: str, column: str, options: Options) -> float:
    return float(judge_numbers(pl.Series(column, [value]), options.decimal, lambda number: number).item())


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _moment(text: str) -> datetime | None:
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
