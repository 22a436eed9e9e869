"""What formats hand on: a table of named columns, or finished transactions."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import polars as pl

from rulebase._core.messages import InputError, listing
from rulebase.data.transactions import Transactions
from rulebase.readers.options import fold
from rulebase.readers.times import without_odd_zone

# A layout is judged by so many rows, or by fewer if they are wide, but never by fewer than the last.
SAMPLE_ROWS, SAMPLE_CELLS, FEWEST_SAMPLE_ROWS = 1000, 20_000, 50


def is_unnamed(name: str) -> bool:
    """Whether a column has no name, or the one that pandas gives to such columns."""
    return re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name) is not None


class Finished(NamedTuple):
    """Transactions from a format that has its layout built in."""

    transactions: Transactions
    kind: str
    layout: str


@dataclass
class Table:
    """Named columns, of which `load` reads only those asked for and `peek` the first rows of all.

    `index` is a further column for `load`, which names the rows. With `has_blanks`, a row without items is no row.
    `weights` are those that the format itself gives to the rows.
    """

    kind: str
    names: list[str]
    load: Callable[[list[str]], pl.DataFrame]
    peek: Callable[[], pl.DataFrame] = pl.DataFrame
    in_memory: bool = False
    integer_names: bool = False
    is_clean: bool = False
    has_blanks: bool = False
    index: str | None = None
    weights: pl.Series | None = None

    @classmethod
    def of(cls, kind: str, frame: pl.DataFrame | pl.LazyFrame, in_memory: bool = False) -> Self:
        lazy = frame.lazy()
        # By position, because Polars takes names such as `*` for patterns.
        schema = enumerate(lazy.collect_schema().items())
        columns = dict(each for at, (name, dtype) in schema for each in _flattened(name, pl.nth(at), dtype))

        def select(rows: pl.LazyFrame, names: Iterable[str]) -> pl.DataFrame:
            return rows.select(columns[name].alias(name) for name in names).collect()

        return cls(
            kind,
            list(columns),
            lambda names: select(lazy, names),
            lambda: select(lazy.head(SAMPLE_ROWS), columns),
            in_memory,
        )

    @cached_property
    def head(self) -> pl.DataFrame:
        return self.peek().head(max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(self.names))))


def _flattened(name: str, column: pl.Expr, dtype: object) -> Iterator[tuple[str, pl.Expr]]:
    """An object gives a column for each field, and a list of objects a list for each, such as `items.sku`."""
    if isinstance(dtype, pl.Struct):
        for each in dtype.fields:
            yield from _flattened(f"{name}.{each.name}", column.struct.field(each.name), each.dtype)
    elif isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
        for path, part in _flattened(name, pl.element(), dtype.inner):
            yield path, column.list.eval(part)
    else:
        yield name, column.arr.to_list() if isinstance(dtype, pl.Array) else without_odd_zone(column, dtype)


class ColumnNames:
    """Finds columns whatever their case, spaces and underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = list(names)
        self._spellings: dict[str, list[str]] = {}
        for name in self.all:
            self._spellings.setdefault(fold(name), []).append(name)

    def get(self, wanted: str) -> str | None:
        alike = self._spellings.get(fold(wanted), [])
        return wanted if wanted in alike else alike[0] if len(alike) == 1 else None

    def find(self, wanted: str) -> str:
        if (name := self.get(wanted)) is None:
            raise InputError(f"There is no column {wanted!r}. The columns are: {listing(self.all)}.")
        return name
