"""Ids: an id names one transaction, or one counted line with its weight, so meeting it again changes nothing.

Receipt numbers may start again each day. An id that recurs at a far-apart time therefore gets its date appended.
"""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase._core.errors import InputError
from rulebase._core.table import common_numbers
from rulebase.data.transactions import SAME_VISIT, dated_ids
from rulebase.state.history import Block, Id
from rulebase.state.history.block import spelt_numbers, weights_in
from rulebase.state.planning import Held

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


def as_number(id_: Id) -> Id:
    """The integer that text such as `17` spells, or else the id itself."""
    if isinstance(id_, str) and len(id_) < 20 and id_.removeprefix("-").isdecimal() and str(int(id_)) == id_:
        return int(id_)
    return id_


def next_id_past(next_id: int, id_: Id) -> int:
    """Default ids go on above every id that is or spells a number, so they never meet one in use."""
    number = as_number(id_)
    return max(next_id, number + 1) if isinstance(number, int) and number < _ID_BOUND else next_id


def next_id_after(next_id: int, ids: pl.Series) -> int:
    spelt = spelt_numbers(ids)
    highest = spelt.filter(spelt < _ID_BOUND).max()
    return next_id_past(next_id, highest) if isinstance(highest, int) else next_id


def _check_agreement(earlier: Block, later: Block, may_be_cut: bool = False) -> None:
    """Row by row, two transactions under one id must be the same. A window may have cut the earlier one's weight."""
    coded = later.coded_by(earlier.labels)
    same = np.equal(*common_numbers(earlier.rows, coded.rows)) & (coded.rows.lengths == later.rows.lengths)
    surplus = weights_in(later.ledger) - weights_in(earlier.ledger)
    for differ, what in ((~same, "items"), (surplus < 0 if may_be_cut else surplus != 0, "weights")):
        if differ.any():
            raise InputError(
                f"The id {later.ledger['id'][int(differ.argmax())]!r} stands for two transactions with different "
                f"{what}. Remove the earlier one first, or give the later one another id."
            )


def _undated(ids: pl.Series, times: pl.Series) -> pl.Series:
    if ids.dtype != pl.String or not ids.str.contains("@", literal=True).any():
        return ids
    plain = ids.str.replace("@[^@]*$", "")
    return plain.zip_with(dated_ids(plain, times).eq_missing(ids), ids)


def _with_dates(ids: pl.Series, times: pl.Series, reused: pl.Series) -> pl.Series:
    return dated_ids(_undated(ids, times), times).zip_with(reused, ids.cast(pl.String)) if reused.any() else ids


def _far_apart(times: pl.Series, others: pl.Series) -> pl.Series:
    return ((times - others).abs() > SAME_VISIT).fill_null(False)


def _first_uses(keys: pl.Series) -> pl.Series:
    """For each key, the position of its first use."""
    return keys.to_frame("key").with_row_index().select(pl.col("index").first().over("key")).to_series()


class Distinct(NamedTuple):
    block: Block
    first: Flags


def distinct(block: Block) -> Distinct:
    """The block with a date on each id that it reuses, and the first row under each id. The others must repeat it."""
    ids, times = block.ledger["id"], block.ledger["time"]
    if times.null_count() < len(times) and (plain := _undated(ids, times)).n_unique() < len(ids):
        ids = _with_dates(plain, times, _far_apart(times, times[_first_uses(plain)]))
        block = block.with_columns(id=ids)
    first = ids.is_first_distinct().to_numpy(writable=True)
    if len(repeats := np.flatnonzero(~first)):
        _check_agreement(block.take(_first_uses(ids).to_numpy().astype(np.int64)[repeats]), block.take(repeats))
    return Distinct(block, first)


def held_at(held: Held, rows: Ints) -> Block:
    """The held rows at positions in any order."""
    rising, back = np.unique(rows, return_inverse=True)
    return held.take(rising).take(back)


class Recognised(NamedTuple):
    block: Block
    rows: Ints


def located(held: Held, block: Block) -> Recognised:
    """The block with a date on each id that the model uses for another time, and each row's position there or -1."""
    ids, times = block.ledger["id"], block.ledger["time"]
    if times.has_nulls() or held.latest is None:
        rows = held.locate(ids)
    else:
        plain = _undated(ids, times)
        rows, reused = held.locate(plain), np.zeros(len(ids), np.bool_)
        if len(known := np.flatnonzero(rows >= 0)):
            reused[known] = _far_apart(times[known], held_at(held, rows[known]).ledger["time"]).to_numpy()
        rows[reused] = -1
        if held.text_ids:
            rows = np.maximum(rows, held.locate(dated_ids(plain, times)))
        block = block.with_columns(id=_with_dates(ids, times, pl.Series(reused)))
    return Recognised(block, rows)


def recognised(held: Held, block: Block, may_be_cut: bool) -> Recognised:
    """`located`, where a known id must stand for the same transaction."""
    block, rows = located(held, block)
    if len(known := np.flatnonzero(rows >= 0)):
        _check_agreement(held_at(held, rows[known]), block.take(known), may_be_cut)
    return Recognised(block, rows)
