"""Frames for formats without lists: an itemset becomes `{a, b}`, and several become `{a, b}; {c}`.

The braces show the empty set, and keep a spreadsheet from taking a lone item for a number, a date or a formula.
"""

import polars as pl

from rulebase.render.terminal.words import NEEDS_QUOTES


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(_text(column).alias(column.name) for column in frame if column.dtype == pl.List)


def _text(column: pl.Series) -> pl.Expr:
    items = column.explode()
    is_nested = items.dtype == pl.List
    distinct = (items.explode() if is_nested else items).unique().cast(pl.String)
    # Testing each distinct item once is far cheaper than testing every cell, and most data needs no quotes.
    quote = bool(distinct.str.contains(NEEDS_QUOTES).any())
    if is_nested:
        return pl.col(column.name).list.eval(_braced(pl.element(), quote)).list.join("; ")
    return _braced(pl.col(column.name), quote)


def _braced(itemsets: pl.Expr, quote: bool) -> pl.Expr:
    itemsets, item = itemsets.cast(pl.List(pl.String)), pl.element()
    if quote:
        quoted = '"' + item.str.replace_all('"', '""', literal=True) + '"'
        itemsets = itemsets.list.eval(pl.when(item.str.contains(NEEDS_QUOTES)).then(quoted).otherwise(item))
    return "{" + itemsets.list.join(", ") + "}"
