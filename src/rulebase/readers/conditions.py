"""The conditions of `where`, such as `Quantity > 0`."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

import polars as pl

from rulebase._core.errors import InputError
from rulebase._core.spelling import spelt
from rulebase.readers.options import Options
from rulebase.readers.times import as_times
from rulebase.readers.values import as_text, by_distinct, is_number, judge_numbers

_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONDITION = re.compile(r"""("[^"]*"|'[^']*'|[^<>=]+?)\s*(<=|>=|!=|<>|==|=|<|>)\s*(.+)""")
_SECOND_CONDITION = re.compile(r"(\s(and|or)\s|[&|]).*[<>=]", re.IGNORECASE)


class Condition(NamedTuple):
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _CONDITION.fullmatch(text.strip())
        if not match or match[3][0] in "<>=" or _SECOND_CONDITION.search(match[3]):
            raise InputError(
                f"{spelt('where', text)} is not one condition. Write a column, one of = != < <= > >=, and a value, "
                f"as in 'Quantity > 0'. Give several as in {spelt('where', ['A > 0', 'B = x'])}."
            )
        return cls(_unquoted(match[1]), match[2], match[3])

    def holds(self, column: pl.Series, options: Options) -> pl.Series:
        """For each cell, whether it passes. An empty cell passes only `!=`, and `= ""`."""
        if self.sign in _ORDERS:
            return by_distinct(column, lambda cells: self._in_order(cells, options)).fill_null(False)
        equal = by_distinct(column, lambda cells: self._equal(cells, options)).fill_null(False)
        return equal if self.sign in ("=", "==") else ~equal

    def _in_order(self, column: pl.Series, options: Options) -> pl.Series:
        compare, value = _ORDERS[self.sign], _unquoted(self.value)
        if (moment := _moment(value)) is not None:
            # Without a zone of its own, the value means the day or the time as the data writes it.
            times, _ = as_times(column, options.time_format, as_written=moment.tzinfo is None)
            return pl.Series(compare(times if ":" in value else times.dt.truncate("1d"), moment.replace(tzinfo=None)))
        if not is_number(value):
            raise InputError(
                f"{spelt('where')} needs a number or a date like 2024-12-31 after {self.sign}, not {value!r}."
            )
        number = self._number(options)
        return judge_numbers(column, options.decimal, lambda numbers: compare(numbers, number))

    def _equal(self, column: pl.Series, options: Options) -> pl.Series:
        value, text = _unquoted(self.value), as_text(column)
        if not value:
            return text.is_null()
        if column.dtype == pl.Boolean:
            return text == {"1": "true", "0": "false"}.get(value, value.lower())
        if isinstance(column.dtype, pl.Datetime | pl.Date) or (_moment(self.value) and (text != value).any()):
            return self._replace(sign="<=")._in_order(column, options) & self._replace(sign=">=")._in_order(
                column, options
            )
        if not re.fullmatch(r"-?(0|[1-9]\d{0,14})([.,]\d+)?", self.value):
            return text == value
        # 17850 equals 17850.0, but a code with leading zeros equals only itself.
        plain = text.str.contains(r"^-?(0|[1-9][0-9]*)([.,][0-9]+)?$")
        return plain & (text.str.replace(",", ".").cast(pl.Float64, strict=False) == self._number(options))

    def _number(self, options: Options) -> float:
        value = pl.Series(self.column, [_unquoted(self.value)])
        return float(judge_numbers(value, options.decimal, lambda number: number).item())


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
