"""Python iterables of transactions."""

import numbers
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, islice
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.messages import InputError
from rulebase._core.strings import number_strings
from rulebase.data.items import Label, text_column
from rulebase.data.transactions import Transactions, join
from rulebase.readers.options import is_null

PLAIN_ROWS = frozenset({list, tuple, set, frozenset})
# A generator is read in pieces, so that its Python objects need not all exist at once.
_ROWS_A_PIECE = 500_000


def read_iterable(data: Iterable[Any]) -> Transactions:
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise InputError(
            f"Expected transactions, a table or a path, not {type(data).__name__}. "
            "Pass a list of lists of items; for a dict, pass its values with ids=its keys."
        )
    if type(data) is list:
        return _read_rows(data)
    rows, pieces = iter(data), []
    while piece := list(islice(rows, _ROWS_A_PIECE)):
        pieces.append(_read_rows(piece))
    return join(pieces) if pieces else _read_rows([])


def _read_rows(rows: list[Any]) -> Transactions:
    numbered = number_strings(rows)
    if not numbered and set(map(type, rows)) != {list}:
        rows = [list(row) if type(row) in PLAIN_ROWS else items_of(row) for row in rows]
        numbered = number_strings(rows)
    if numbered:
        return Transactions.from_codes(*numbered.lists, text_column(*numbered.texts))
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    return Transactions.from_cells(lengths, _column(list(chain.from_iterable(rows))))


def items_of(row: Any) -> list[Any]:
    """The cells of one transaction, or an error if `row` is not one."""
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise InputError(
            f"A transaction must be a collection of items, not {row!r:.60}. "
            "Write one transaction as [['bread', 'milk']], and split a line of text into its items first."
        )
    return list(row)


def _column(cells: list[Any]) -> pl.Series:
    with suppress(TypeError, OverflowError):
        whole = np.frombuffer(array("q", cells), np.int64)
        # True and False would pass for 1 and 0.
        if cells and not any(type(cells[at]) is bool for at in np.flatnonzero(whole >> 1 == 0).tolist()):
            return pl.Series(whole)
    if set(map(type, cells)) - {NoneType} not in ({int}, {str}):
        cells = [as_label(cell) for cell in cells]
    examples = dict(zip(map(type, cells), cells, strict=True))
    examples.pop(NoneType, None)
    if len(examples) > 1:
        raise InputError(
            f"Items must be all text or all integers, but here are both {examples[str]!r} and "
            f"{examples[int]!r}. Convert them with str()."
        )
    try:
        return pl.Series(cells, dtype=pl.Int64 if int in examples else pl.String)
    except UnicodeError:
        raise InputError("An item is not valid Unicode text. Decode the data with its real encoding.") from None
    except (TypeError, OverflowError):
        raise InputError("A number is too large for an item, which has 64 bits. Give such items as text.") from None


def as_label(cell: Any) -> Label | None:
    """The item in a cell. None, NaN, pandas' NA and empty text are no items."""
    if isinstance(cell, str):
        return str.__str__(cell) or None
    if is_null(cell):
        return None
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool):
        if cell != cell:
            return None
        if isinstance(cell, numbers.Integral) or float(cell).is_integer():
            return int(cell)  # type: ignore[call-overload, no-any-return]
    raise InputError(f"An item must be text or a whole number, not {cell!r:.60}. Convert it with str().")
