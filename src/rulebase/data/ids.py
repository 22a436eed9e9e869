"""Ids are integers or text. An integer and the text that spells it are one id."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.messages import InputError

Id = int | str
# Larger integers are kept as text, so that counting on from an id never overflows.
_ID_BOUND = 2**62


def id_list(ids: Any) -> list[Id]:
    """Ids as users give them, as all integers or all text."""
    if type(ids) is not list and (isinstance(ids, str | bytes | Mapping) or not isinstance(ids, Iterable)):
        raise InputError(f"ids must be a collection, such as [{ids!r:.40}].")
    values = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
    kinds = set(map(type, values))
    if kinds == {str} or (kinds == {int} and -_ID_BOUND < min(values) <= max(values) < _ID_BOUND):
        return values
    for value in values:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Integral):
            raise InputError(f"An id must be text or a whole number, not {value!r:.60}.")
    as_text = any(isinstance(value, str) or abs(int(value)) >= _ID_BOUND for value in values)
    return [str(value) if as_text else int(value) for value in values]


def id_column(ids: list[Id]) -> pl.Series:
    return pl.Series(ids, dtype=pl.String if ids and isinstance(ids[0], str) else pl.Int64)


def same_kind_of_id(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Ids are integers until one is text. From then on all compare as text."""
    text = any(column.dtype == pl.String and column.len() for column in columns)
    return [column.cast(pl.String if text else pl.Int64) for column in columns]


def as_number(id_: Id) -> Id:
    """The integer that text such as `17` spells, or else the id itself."""
    if isinstance(id_, str) and len(id_) < 20 and id_.removeprefix("-").isdecimal() and str(int(id_)) == id_:
        return int(id_)
    return id_


def spelt_numbers(ids: pl.Series) -> pl.Series:
    """For each id, the integer that it is or spells as `17` does, or null."""
    if ids.dtype != pl.String:
        return ids
    numbers = ids.cast(pl.Int64, strict=False)
    return numbers.set(numbers.cast(pl.String).ne_missing(ids), None)


def counting(first: int, n: int) -> pl.Series:
    """Default ids."""
    return pl.Series(np.arange(first, first + n, dtype=np.int64))


def next_id_past(next_id: int, id_: Id) -> int:
    """Default ids go on above every id that is or spells a number, so they never meet one in use."""
    number = as_number(id_)
    return max(next_id, number + 1) if isinstance(number, int) and number < _ID_BOUND else next_id


def next_id_after(next_id: int, ids: pl.Series) -> int:
    spelt = spelt_numbers(ids)
    highest = spelt.filter(spelt < _ID_BOUND).max()
    return next_id_past(next_id, highest) if isinstance(highest, int) else next_id


def dated(keys: pl.Series, times: pl.Series) -> pl.Series:
    """The ids of transactions whose key was in use at another time: `17@2026-01-02`, or `17@2026-01-02T08:30:00`."""
    return keys.cast(pl.String) + "@" + times.dt.to_string("%Y-%m-%dT%H:%M:%S").str.strip_suffix("T00:00:00")


def undated(ids: pl.Series, times: pl.Series) -> pl.Series:
    """The keys that the ids were made from."""
    if ids.dtype != pl.String or times.null_count() == len(times) or not ids.str.contains("@", literal=True).any():
        return ids
    keys = ids.str.replace("@[^@]*$", "")
    return keys.zip_with(dated(keys, times).eq_missing(ids), ids)
