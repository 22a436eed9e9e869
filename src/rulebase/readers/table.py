"""What formats hand to layouts: a grid of cells, a table of named columns, or finished transactions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self
from unicodedata import normalize

import polars as pl

from rulebase._core.errors import InputError
from rulebase.data.transactions import Transactions
from rulebase.readers.values import as_text, is_list

Row = list[str]
SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 50_000


def fold(name: str) -> str:
    """Column names are alike whatever their case, spaces, hyphens and underscores."""
    return "".join(normalize("NFC", name).casefold().replace("_", " ").replace("-", " ").split())


def listing(names: Iterable[str], most: int = 30) -> str:
    names = [f"{name:.60}" or "(unnamed)" for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def sample_of(rows: Iterable[Row]) -> list[Row]:
    """The first rows, trimmed: enough to judge a layout by, and fewer if they are wide."""
    sample: list[Row] = []
    cells = 0
    for row in rows:
        sample.append([cell.strip() for cell in row])
        cells += len(row)
        if len(sample) >= SAMPLE_ROWS or (cells > _SAMPLE_CELLS and len(sample) >= 50):
            break
    return sample


class Finished(NamedTuple):
    """Transactions from a format that has its layout built in."""

    transactions: Transactions
    kind: str
    layout: str


@dataclass
class Table:
    """Named columns, of which `load` reads only those asked for and `peek` the first rows of all."""

    kind: str
    names: list[str]
    load: Callable[[list[str]], pl.DataFrame]
    peek: Callable[[], pl.DataFrame]
    in_memory: bool = False
    integer_names: bool = False
    from_grid: bool = False
    has_header: bool = True

    @classmethod
    def of(cls, kind: str, frame: pl.DataFrame | pl.LazyFrame, in_memory: bool = False) -> Self:
        lazy = frame.lazy()
        # By position, because Polars takes names such as `*` for patterns.
        position = {name: at for at, name in enumerate(lazy.collect_schema())}
        return cls(
            kind,
            list(position),
            lambda names: lazy.select(pl.nth([position[name] for name in names])).collect(),
            lambda: lazy.head(SAMPLE_ROWS).collect(),
            in_memory,
        )

    @cached_property
    def head(self) -> pl.DataFrame:
        return self.peek().head(max(50, _SAMPLE_CELLS // max(1, len(self.names))))

    def sample(self, name: str) -> list[str]:
        """The first cells of a column as text. Lists and the like count as empty."""
        column = self.head.get_column(name)
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            return [""] * len(column)
        return [cell.strip() for cell in as_text(column).fill_null("")]

    def is_list(self, name: str) -> bool:
        return is_list(self.head.get_column(name))

    def get(self, wanted: str) -> str | None:
        """This table's spelling of a column's name."""
        if wanted in self._spellings.get(fold(wanted), ()):
            return wanted
        alike = self._spellings.get(fold(wanted), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, wanted: str) -> str:
        name = self.get(wanted)
        if name is None:
            raise InputError(f"There is no column {wanted!r}. The columns are: {listing(self.names)}.")
        return name

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(fold(name), []).append(name)
        return spellings


class Grid:
    """Rows of text cells, of any lengths, whose header is yet to be found. Blank rows count as rows."""

    def __init__(self, kind: str, sample: list[Row], separator: str | None = None) -> None:
        self.kind = kind
        self.sample = sample
        self.separator = separator

    def rows(self) -> pl.Series:
        """All rows, as a list column."""
        raise NotImplementedError

    def baskets(self) -> pl.Series:
        """`rows`, for cells that repeat: they may come as an Enum."""
        return self.rows()

    def columns(self, start: int, width: int, positions: Sequence[int]) -> list[pl.Series]:
        """Some columns of the rows from `start` on, which must have no more than `width` cells."""
        rows = self.rows().slice(start)
        if (rows.list.len() > width).any():
            surplus = rows.list.slice(width).list.join("").str.strip_chars() != ""
            if surplus.any():
                raise InputError(
                    f"Row {start + surplus.arg_true()[0] + 1} has more than the {width} cells of the table. "
                    "Put quotes around a cell that holds the separator."
                )
        return [rows.list.get(position, null_on_oob=True) for position in positions]


Content = Grid | Table | Finished
