"""Dates and times, as people write them."""

import os
import re

import polars as pl

from rulebase._core.messages import InputError, spelt
from rulebase.readers.values import as_text

_ISO = "%Y-%m-%d"
_DATES = (
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    *(
        mark.join((*order, year))
        for mark in "/-"
        for order in (("%d", "%m"), ("%m", "%d"), ("%d", "%b"))
        for year in ("%Y", "%y")
    ),
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%b %d, %Y",
)
_OFFSET = r"(:[0-9.]+ ?([AP]M ?)?)[-+][0-9]{2}(:?[0-9]{2})?$"
_TIMES_OF_DAY = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_CLOCKS = ("", *_TIMES_OF_DAY, *(f"{clock}%#z" for clock in _TIMES_OF_DAY))
# Excel counts days from here. Five digits from 2 to 7 on are the years 1954 to 2119.
_EXCEL_EPOCH, _EXCEL_SERIAL = pl.datetime(1899, 12, 30), r"^[2-7][0-9]{4}([.,][0-9]+)?$"
# Polars has no name for such a zone, as India's.
PART_OF_AN_HOUR = r"([-+])(\d\d):([1-5]\d)"


def as_times(column: pl.Series, time_format: str | None, as_written: bool = False) -> tuple[pl.Series, str | None]:
    """The column as Datetime("us"), and the format to keep for later data. Zones give UTC, unless `as_written`."""
    if isinstance(column.dtype, pl.Datetime | pl.Date):
        is_local = as_written and isinstance(column.dtype, pl.Datetime)
        return _naive(column.dt.replace_time_zone(None) if is_local else column), time_format
    text = as_text(column)
    distinct = text.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return text.cast(pl.Datetime("us")), time_format
    cells = distinct if _has_clock(time_format or "") else _with_plain_zones(distinct)
    cells = cells.str.replace(_OFFSET, "${1}+00:00") if as_written else cells
    times = _parse(cells, *filter(None, (time_format, _ISO)))
    if times.has_nulls() and cells.str.contains(_EXCEL_SERIAL).all():
        seconds = (cells.str.replace(",", ".").cast(pl.Float64) * 86_400).round().cast(pl.Int64)
        times = pl.select(_EXCEL_EPOCH + pl.duration(seconds=pl.lit(seconds))).to_series()
    if times.has_nulls():
        times, found = _detect(cells, cells.filter(times.is_null())[0], time_format)
        time_format = time_format or found
    return text.replace_strict(distinct, times, default=None, return_dtype=times.dtype), time_format


def _with_plain_zones(text: pl.Series) -> pl.Series:
    """`GMT+5:30` becomes `+05:30`. A name such as EST means different zones, so that time stays as it is written."""
    padded = text.str.replace(r" ?(?:GMT|UTC) ?([-+])([0-9])(:[0-9]{2})?$", "${1}0${2}${3}")
    return padded.str.replace(r" ?(?:GMT|UTC) ?([-+][0-9:]+)$", "${1}").str.replace(r"([0-9M]) [A-Z]{2,3}T$", "${1}")


def in_iso(text: pl.Series, time_format: str) -> pl.Series:
    """Dates in ISO's form, which needs no format. Any other cell stays as it is."""
    return _by_format(text, time_format).dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00").fill_null(text)


def allow_zones_of(schema: object) -> None:
    """Polars refuses a whole table for one zone that it cannot name, unless its environment says otherwise."""
    if re.search(PART_OF_AN_HOUR, str(schema)):
        os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"


def without_odd_zone(column: pl.Expr, dtype: object) -> pl.Expr:
    """Times in a zone that Polars cannot name, as text with their offset. Any other column stays as it is."""
    if not (isinstance(dtype, pl.Datetime) and (zone := re.fullmatch(PART_OF_AN_HOUR, dtype.time_zone or ""))):
        return column
    offset = pl.duration(hours=int(zone[1] + zone[2]), minutes=int(zone[1] + zone[3]))
    return (column.to_physical().cast(pl.Datetime(dtype.time_unit)) + offset).cast(pl.String) + zone[0]


def _detect(text: pl.Series, example: str, given: str | None) -> tuple[pl.Series, str | None]:
    """The times by the one known format that fits them all."""
    likely = [date for date in _DATES if not _parse(pl.Series([example]), date).has_nulls()]
    readings = {date: _parse(text, date, _ISO) for date in likely}
    fitting = [date for date in likely if not readings[date].has_nulls()]
    if not fitting or (given and given[:2] != fitting[0][:2] and {given[:2], fitting[0][:2]} == {"%d", "%m"}):
        if likely and not fitting:
            example = text.filter(min(readings.values(), key=pl.Series.null_count).is_null())[0]
        raise InputError(
            f"{example!r:.60} in column {text.name!r} is not a date{f' of the form {given}' if given else ''}. "
            f"Give the form of the dates, such as {spelt('time_format', '%d/%m/%Y %H:%M')}."
        )
    first, last = fitting[0], fitting[-1]
    if (differ := readings[first] != readings[last]).any():
        raise InputError(
            f"{text.filter(differ)[0]!r} in column {text.name!r} may have the day or the month first. "
            f"Say which: {spelt('time_format', first)} or {spelt('time_format', last)}."
        )
    return readings[first], first if len(fitting) == 1 else None


def _parse(text: pl.Series, *dates: str) -> pl.Series:
    """Each text by the first date format that fits it, with any usual time of day; null if none does."""
    times = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True)
    tidy = text.str.replace(r"(\d)(T|,? +)(\d\d?:)", "${1} ${3}").str.replace(r" ?(UTC|Z)$", "+00:00")
    for date in dates:
        has_clock = _has_clock(date)
        for clock in ("",) if has_clock else _CLOCKS:
            left = times.is_null().arg_true()
            if left.is_empty():
                return times
            times.scatter(left, _by_format((text if has_clock else tidy).gather(left), date + clock))
    return times


def _has_clock(time_format: str) -> bool:
    return any(code in time_format for code in ("%H", "%I", "%T", "%R", "%s", "%+"))


def _by_format(text: pl.Series, time_format: str) -> pl.Series:
    try:
        times = _naive(text.str.to_datetime(time_format, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{spelt('time_format', time_format)} is not usable: {str(error).splitlines()[0]}") from None
    # %Y also takes the 24 of 1/2/24.
    return pl.select(pl.when(times.dt.year() >= 1000).then(times)).to_series()


def _naive(times: pl.Series) -> pl.Series:
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times.cast(pl.Datetime("us"))
