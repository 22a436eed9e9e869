"""What a cell says: text, a number, or yes and no."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.messages import InputError, spelt
from rulebase._engine import MAX_ROWS

_YES_AND_NO = {
    "1": "0",
    "1.0": "0.0",
    "1,0": "0,0",
    "1.00": "0.00",
    "1,00": "0,00",
    "true": "false",
    "t": "f",
    "yes": "no",
    "y": "n",
    "x": ".",
    "✓": "-",
    "wahr": "falsch",
    "ja": "nein",
    "vrai": "faux",
    "oui": "non",
    "verdadero": "falso",
}
YES = frozenset(_YES_AND_NO)
NO = frozenset(_YES_AND_NO.values()) | {"", "?", "na", "nan"}
# Where a number is needed, these can only mean that it is missing.
NOT_A_NUMBER = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})
# Polars reads a large file itself, so what `DataFile` takes out of text is trimmed here too.
BLANKS = " \t\r\n\xa0\u202f\u3000\ufeff\0\x1a"
DATE = (
    r"^(\d{4}[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/][0-3]?\d[-/](\d\d){1,2}|[0-3]?\d\.[01]?\d\.\d{4}"
    r"|[0-3]?\d[- ][A-Z][A-Za-z]{2,8}[- ](\d\d){1,2}|[A-Z][a-z]{2,8} [0-3]?\d, \d{4})([T, ]+\d\d?:\d\d.{0,20})?$"
)
TIME_OF_DAY = r"[T, ]*\d\d?:\d\d.*$"
_NUMBER = re.compile(r"[-+]?((\d+|\d{1,3}([.,]\d{3})+)([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_MOST_WEIGHTED_ROWS = 20_000_000
# A column holds numbers if so many different ones stand against each of a few other texts.
_NUMBERS_A_STRAY = 10


class _NoNumberError(InputError):
    pass


def are_flags(cells: Iterable[str]) -> bool:
    """Whether cells say yes and no. Single letters must be of one pair: x, y and t are more likely items."""
    words = {cell.lower() for cell in set(cells)} - {"", "?"}
    letters = {word for word in words if len(word) == 1 and word.isalpha()}
    return words <= YES | NO and any(letters <= set(pair) for pair in _YES_AND_NO.items())


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def are_mostly_numbers(values: Iterable[str]) -> bool:
    """Whether different values are numbers, but for a spreadsheet's errors such as `#DIV/0!`, and a stray word."""
    filled = [value for value in values if value.lower() not in NOT_A_NUMBER and not re.fullmatch("#.+[!?]", value)]
    n_strays = sum(not is_number(value) for value in filled)
    return n_strays <= _NUMBERS_A_STRAY and len(filled) - n_strays >= max(_NUMBERS_A_STRAY * n_strays, 1)


def is_list(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List | pl.Array)


def whole_if_possible(column: pl.Series) -> pl.Series:
    """Undo what a missing value does to a column of integers in pandas."""
    if not column.dtype.is_float():
        return column
    column = column.fill_nan(None)
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(column).all() else column


def as_text(column: pl.Series) -> pl.Series:
    """A whole number is written the same whether its column holds integers or floats."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"Column {column.name!r} holds {column.dtype}, not single values.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def cleaned(column: pl.Series, trim: bool = True) -> pl.Series:
    """Empty text and NaN become null."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    column = column.cast(pl.String)
    distinct = column.unique()
    clean = distinct.str.strip_chars(BLANKS) if trim else distinct
    # Most columns are clean already, and then nothing is copied.
    if clean.equals(distinct) and not clean.eq_missing("").any():
        return column
    return column.replace_strict(distinct, clean.replace("", None))


def as_numbers(
    column: pl.Series, decimal: str | None, strict: bool = True, keep_strays: bool = False
) -> pl.Series | None:
    """The column as numbers. Any other cell is an error, except that a column of text gives None unless `strict`."""
    try:
        return by_distinct(column, lambda cells: judge_numbers(cells, decimal, lambda numbers: numbers))
    except _NoNumberError:
        if strict or (not keep_strays and are_mostly_numbers(as_text(column).drop_nulls().unique())):
            raise
        return None


def as_weights(column: pl.Series, decimal: str | None) -> pl.Series:
    numbers = as_numbers(column, decimal)
    assert numbers is not None
    is_count = (numbers.is_between(0, MAX_ROWS) & (numbers % 1 == 0)).fill_null(False)
    if not is_count.all():
        odd = column.filter(~is_count)[0]
        raise InputError(
            f"A weight says how often a transaction occurred, as a whole number from 0 to {MAX_ROWS:,}. "
            f"Column {column.name!r} has {'an empty cell' if odd is None else repr(odd)}."
        )
    return numbers.cast(pl.Int64)


def written_out(weights: Ints) -> Ints:
    """Each row's position, as often as its weight, so that some of what a row stands for can be held out."""
    if weights.sum(dtype=np.float64) > max(_MOST_WEIGHTED_ROWS, len(weights)):
        raise InputError(f"For predictors, the weights may add up to {_MOST_WEIGHTED_ROWS:,} at most.")
    return np.arange(len(weights)).repeat(weights)


def judge_numbers(column: pl.Series, decimal: str | None, judge: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`judge` of the column as numbers. 1,234 has two readings, which is an error only if it matters."""
    if column.dtype.is_numeric():
        return judge(column.fill_nan(None) if column.dtype.is_float() else column)
    text = as_text(column)
    text = text.set(text.str.to_lowercase().is_in(NOT_A_NUMBER).fill_null(False), None)
    readings = _readings(text, decimal)
    verdicts = [judge(reading) for reading in readings]
    if (differ := verdicts[0].ne_missing(verdicts[-1])).any():
        raise InputError(
            f"{text.filter(differ)[0]!r} in column {column.name!r} can be read as two numbers. "
            f"Say which mark is the decimal one: {spelt('decimal', 'point')} or {spelt('decimal', 'comma')}."
        )
    return verdicts[0]


def _readings(text: pl.Series, decimal: str | None) -> list[pl.Series]:
    """The numbers under each decimal mark that fits the whole column."""
    bare = text.str.replace_all(r"[\s'’\p{Sc}]", "").str.replace("−", "-", literal=True)
    bare = bare.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    readings = {mark: _with_decimal_mark(bare, mark) for mark in ".,"}
    fitting = [mark for mark, numbers in readings.items() if numbers.null_count() == text.null_count()]
    if not fitting:
        best = min(readings.values(), key=pl.Series.null_count)
        raise _NoNumberError(
            f"{text.filter(best.is_null()).drop_nulls()[0]!r:.60} in column {text.name!r} is not a number like "
            f"the others. If it marks a missing value, name it with {spelt('missing')}."
        )
    if decimal in fitting:
        return [readings[decimal]]
    # Without a comma anywhere, 1.234 is what every program means by it.
    return [readings[mark] for mark in (fitting if bare.str.contains(",").any() else fitting[:1])]


def _with_decimal_mark(text: pl.Series, mark: str) -> pl.Series:
    group = "," if mark == "." else "."
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)"
    fits = text.str.contains(rf"^[-+]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$")
    plain = text.str.replace_all(group, "", literal=True).str.replace(",", ".", literal=True)
    return pl.select(pl.when(fits).then(plain.cast(pl.Float64, strict=False))).to_series()


def by_distinct(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(column)`, working on each distinct text once."""
    if column.dtype != pl.String or column.is_empty():
        return convert(column)
    distinct = column.unique(maintain_order=True)
    converted = convert(distinct)
    return column.replace_strict(distinct, converted, return_dtype=converted.dtype)
