"""A file of products, which gives each item its name or its group."""

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from rulebase._core.messages import InputError, listing, spelt
from rulebase.readers.file import blaming
from rulebase.readers.job import Job
from rulebase.readers.layouts.prepare import chosen_rows
from rulebase.readers.options import Options
from rulebase.readers.sniffing.headings import role_of
from rulebase.readers.sniffing.settling import plain_table
from rulebase.readers.table import ColumnNames, Table, is_unnamed
from rulebase.readers.values import as_text


def read_catalogue(option: str, path: str, picked: str, item_columns: Sequence[str]) -> dict[str, str]:
    """Each item's text in the `picked` columns, which commas separate. A file of two columns needs no pick.

    Its header then does no harm, as it names no item.
    """
    job = Job(Options(layout="categorical", header=bool(picked), skip_rows=None if picked else 0))
    with blaming(path):
        table = plain_table(Path(path), job)
        if table is None or not (picked or len(table.names) == 2):
            raise InputError(
                f"A file for {spelt(option)} has two columns, an item and its {option}. From a wider one, pick the "
                f"column by its heading, as in {spelt(option, f'{os.path.basename(path)}:HEADING')}.{_headings(path)}"
            )
        key, *columns = _picked_columns(table, picked, item_columns) if picked else table.names
        rows = chosen_rows(table, [key, *columns], job)
        text = pl.concat_str([as_text(rows[name]) for name in columns], separator=" ", ignore_nulls=True)
        pairs = pl.select(item=as_text(rows[key]), text=text.replace("", None)).drop_nulls().unique(maintain_order=True)
        if (twice := pairs.filter(pl.col("item").is_duplicated())).height:
            item = twice["item"][0]
            first, second, *_ = twice.filter(item=item)["text"]
            raise InputError(f"The item {item!r} of column {key!r} has two {option}s, {first!r} and {second!r}.")
    return dict(zip(pairs["item"].to_list(), pairs["text"].to_list(), strict=True))


def _headings(path: str) -> str:
    table = plain_table(Path(path), Job(Options(layout="categorical", header=True)))
    return f" The columns are: {listing(table.names)}." if table else ""


def _picked_columns(table: Table, picked: str, item_columns: Sequence[str]) -> list[str]:
    """The column of items, and then the picked ones. It is headed as in the data, or like a code, or is the first."""
    names = ColumnNames(table.names)
    columns = [names.find(name) for name in ([picked] if names.get(picked) else picked.split(","))]
    others = [name for name in table.names if name not in columns and not is_unnamed(name)]
    if not others:
        raise InputError(f"No column is left for the items. The columns are: {listing(table.names)}.")
    codes = [name for role in ("item", "name") for name in others if role_of(name) == role and not item_columns]
    return [next(filter(None, map(names.get, item_columns)), [*codes, *others][0]), *columns]
