"""Dates and times, as people write them."""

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
_OFFSET = r"(:[0-9.]+ ?)[-+][0-9]{2}(:?[0-9]{2})?$"
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z")


def as_times(column: pl.Series, time_format: str | None, as_written: bool = False) -> tuple[pl.Series, str | None]:
    """The column as Datetime("us"), and the format to keep for later data. Zones give UTC, unless `as_written`."""
    if isinstance(column.dtype, pl.Datetime | pl.Date):
        is_local = as_written and isinstance(column.dtype, pl.Datetime)
        return _naive(column.dt.replace_time_zone(None) if is_local else column), time_format
    text = as_text(column)
    distinct = text.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return text.cast(pl.Datetime("us")), time_format
    cells = distinct.str.replace(_OFFSET, "${1}+00:00") if as_written else distinct
    times = _parse(cells, *filter(None, (time_format, _ISO)))
    if times.has_nulls():
        times, found = _detect(cells, cells.filter(times.is_null())[0], time_format)
        time_format = time_format or found
    return text.replace_strict(distinct, times, default=None, return_dtype=times.dtype), time_format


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
        has_clock = any(code in date for code in ("%H", "%I", "%T", "%R", "%s", "%+"))
        for clock in ("",) if has_clock else _CLOCKS:
            left = times.is_null().arg_true()
            if left.is_empty():
                return times
            times.scatter(left, _by_format((text if has_clock else tidy).gather(left), date + clock))
    return times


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
