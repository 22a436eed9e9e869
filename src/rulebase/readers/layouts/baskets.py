"""Tables whose cells are the items or hold them: baskets, and order lines with a key."""

import ast
import json
import re
import warnings
from contextlib import suppress
from functools import cache

import numpy as np
import polars as pl

from rulebase._core.arrays import Indices, Ragged, offsets_of
from rulebase._core.messages import InputError, notices, spelt
from rulebase.data.items import codes_among, factorize
from rulebase.data.transactions import FIRST, LAST, Transactions
from rulebase.data.values import as_values
from rulebase.data.votes import as_votes
from rulebase.readers.facts import LITERAL
from rulebase.readers.layouts.prepare import Prepared
from rulebase.readers.reshape import without_markers
from rulebase.readers.values import BLANKS, NOT_A_NUMBER, as_text, by_distinct, cleaned, is_list, whole_if_possible

_BRACKETED = re.compile(r"""(?:frozenset\(|array\()?(\[.*\]|\{.*\}|\(\s*['"].*\)|\(\))\)?""", re.DOTALL)
# NumPy puts no commas between the strings, and Python would join them into one.
_STRING_AND_GAP = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")(\s+(?=['"]))?""")
_NO_MARKS = re.compile(r"""[^][{}'"]*""")
_NUL = "\0"


def literal_items(cell: str) -> list[str] | None:
    """The items in a cell, or None if it is no flat list."""
    if cell in ("set()", "frozenset()"):
        return []
    if not (match := _BRACKETED.fullmatch(cell)):
        return None
    inner = match[1][1:-1].replace("\xa0", " ")
    if _NO_MARKS.fullmatch(inner):
        return inner.split() if re.fullmatch(r"[\d\s]*", inner) else [part.strip() for part in inner.split(",")]
    values = _parsed(f"[{inner}]")
    if values is None or any(isinstance(value, list | tuple | set | dict) for value in values):
        return None
    return [str(value) for value in values if value is not None]


def _parsed(text: str) -> list[object] | None:
    # JSON's parser is ten times as quick, and Python's strings differ from its only in their quotes and escapes.
    with suppress(ValueError, RecursionError):
        return list(json.loads(text if '"' in text or "\\" in text else text.replace("'", '"'), strict=False))
    text = _STRING_AND_GAP.sub(lambda match: match[1] + "," * bool(match[2]), text)
    text = re.sub(
        r"(?<=[\[ ])nan(?=[,\]])|\bnp\.(?:str_|int64)(?=\()", lambda match: "None" * (match[0] == "nan"), text
    )
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return list(ast.literal_eval(text))
    return None


def literal_column(column: pl.Series) -> pl.Series:
    def joined(cell: str | None) -> str | None:
        if cell is None or cell.lower() in NOT_A_NUMBER:
            return None
        if (items := literal_items(cell)) is None:
            raise InputError(f"{cell!r:.60} in column {column.name!r} is not a list of items like the others.")
        return _NUL.join(items)

    return by_distinct(column, lambda cells: pl.Series(map(joined, cells), dtype=pl.String)).str.split(_NUL)


def read_baskets(prepared: Prepared) -> Transactions:
    """One transaction a row."""
    transactions = prepared.identified(_with_listed_texts(_baskets_in(prepared), prepared, slice(None)))
    # Rows of empty cells are no transactions. They are cheaper to find here than in the text.
    if prepared.table.has_blanks and not (filled := transactions.rows.lengths > 0).all():
        transactions = transactions.take(np.flatnonzero(filled))
    return without_markers(transactions, prepared.options.missing)


def read_lines(prepared: Prepared) -> Transactions:
    """One transaction for each run of lines with the same key and time. The runs of one key are united afterwards."""
    items = prepared.items.to_series()
    is_packed = is_list(items) or prepared.facts.packing is not None
    if is_packed and prepared.amounts is not None:
        raise InputError(f"A column for {spelt('value')} needs one item on each line.")
    if items.has_nulls() and not is_packed:
        notices.warning(f"{prepared.source}: No {items.name} on {items.null_count():,} of the lines.")
    is_start = np.logical_or.reduce([_changes(key).to_numpy() for key in prepared.keys])
    if prepared.times is not None:
        # A till may write the date on the first line only.
        is_start |= (_changes(prepared.times) & prepared.times.is_not_null()).to_numpy()
    if prepared.weights is not None:
        is_start |= _changes(prepared.weights).to_numpy()
    starts = np.flatnonzero(is_start)
    bounds = np.append(starts, len(items))
    is_single = prepared.items.width == 1
    coded = cache(lambda: factorize(items if is_single else as_text(items)))
    if is_packed or not is_single:
        lines = without_markers(_baskets_in(prepared), prepared.options.missing)
        transactions = Transactions.from_codes(lines.rows.offsets[bounds], lines.rows.values, lines.labels)
    else:
        transactions = Transactions.from_codes(bounds, *coded())
    if is_packed:
        transactions = _with_listed_texts(transactions, prepared, bounds)
    for kind, texts in (("names", prepared.names), ("groups", prepared.groups)):
        if texts is not None and not is_packed:
            transactions = transactions.with_columns(**{kind: as_votes(bounds, *coded(), as_text(texts))})
    if prepared.amounts is not None:
        codes, labels = coded()
        entries = Ragged(bounds, codes_among(transactions.labels, labels)[codes])
        transactions = transactions.with_columns(values=as_values(transactions.rows, entries, prepared.amounts))
    if not prepared.table.in_memory and len(starts):
        edges = np.zeros(len(starts), np.int8)
        edges[0] |= FIRST
        edges[-1] |= LAST
        transactions = transactions.with_columns(edge=edges)
    return prepared.identified(transactions, starts)


def _with_listed_texts(transactions: Transactions, prepared: Prepared, bounds: Indices | slice) -> Transactions:
    """Names and groups from lists that run beside the list of items, as `products.title` does beside `products.id`."""
    for option, texts in (("name", prepared.names), ("group", prepared.groups)):
        if texts is not None:
            items = prepared.items.to_series()
            if not (is_list(items) and is_list(texts) and items.list.len().equals(texts.list.len())):
                raise InputError(
                    f"A column for {spelt(option)} needs one item on each line, or a list beside the list of items. "
                    "For other data, give a file of products, or in Python a mapping."
                )
            codes, texts = (each.explode(empty_as_null=False, keep_nulls=False) for each in (items, texts))
            offsets = offsets_of(items.list.len().fill_null(0).to_numpy())[bounds]
            coded = factorize(cleaned(codes, trim=not prepared.table.in_memory))
            transactions = transactions.with_columns(**{f"{option}s": as_votes(offsets, *coded, as_text(texts))})
    return transactions


def _changes(column: pl.Series) -> pl.Series:
    return column.ne_missing(column.shift())


def _baskets_in(prepared: Prepared) -> Transactions:
    """The items of each row. Where `item` names several columns, the later ones give items like `weekday=Mon`."""
    packing, columns = prepared.facts.packing, prepared.items.get_columns()
    n_plain = 1 if prepared.facts.layout == "lines" or prepared.options.item else len(columns)
    columns = [_unpacked(each, packing) for each in columns[:n_plain]] + [
        f"{each.name}=" + as_text(each) for each in columns[n_plain:]
    ]
    columns = [column for column in columns if column.null_count() < len(column)]
    if not columns:
        return Transactions.from_cells(np.zeros(prepared.items.height, np.int64), pl.Series(dtype=pl.String))
    if any(column.dtype in (pl.String, pl.Categorical, pl.Enum) for column in columns):
        columns = [column.cast(pl.List(pl.String)) if is_list(column) else as_text(column) for column in columns]
    if len(columns) == 1 and is_list(columns[0]):
        rows = columns[0]
    else:
        rows = pl.select(pl.concat_list(each.fill_null([]) if is_list(each) else each for each in columns)).to_series()
    transactions = Transactions.from_lists(rows)
    if transactions.labels.dtype == pl.String and (packing or not prepared.table.in_memory):
        trimmed = transactions.labels.str.strip_chars(BLANKS)
        if not trimmed.equals(transactions.labels):
            return transactions.relabelled(trimmed)
    return transactions


def _unpacked(column: pl.Series, packing: str | None) -> pl.Series:
    if packing is None or (packing == LITERAL and is_list(column)):
        return whole_if_possible(column)
    if packing == LITERAL:
        return literal_column(as_text(column))
    text = column.cast(pl.List(pl.String)).list.join(packing) if is_list(column) else as_text(column)
    return text.str.split(packing)
