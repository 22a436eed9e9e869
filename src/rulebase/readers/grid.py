"""Rows of text cells, as text files and sheets have them, and the table that starts at one of those rows."""

from collections.abc import Iterable, Sequence
from itertools import count, zip_longest
from typing import NamedTuple

import polars as pl

from rulebase._core.messages import InputError
from rulebase.readers.options import SEPARATORS
from rulebase.readers.table import FEWEST_SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_ROWS, Table, is_unnamed
from rulebase.readers.values import BLANKS, cleaned

Row = list[str]
# What R, pandas and databases write where a basket is shorter than the longest.
PADDING = ("NA", "NaN", "nan", "NULL")


def sample_of(rows: Iterable[Sequence[str]]) -> list[Row]:
    """The first rows, trimmed."""
    sample: list[Row] = []
    cells = 0
    for row in rows:
        sample.append(list(map(str.strip, row)))
        cells += len(row)
        if len(sample) >= SAMPLE_ROWS or (cells > SAMPLE_CELLS and len(sample) >= FEWEST_SAMPLE_ROWS):
            break
    return sample


def separator_name(mark: str) -> str:
    return next((name for name, each in SEPARATORS.items() if each == mark), mark)


def cells_at(rows: Iterable[Row], position: int) -> list[str]:
    return [row[position] if position < len(row) else "" for row in rows]


def joined_headings(header_rows: Sequence[Row], body: Sequence[Row]) -> Row:
    """One heading for each column. Where one spans several, as in a survey, the second row says what each is."""
    if len(header_rows) < 2:
        return header_rows[0]
    pairs = list(zip_longest(*header_rows[:2], fillvalue=""))
    # A merged cell is written in its first column only, or else in each.
    spans = pl.Series([upper or None for upper, _ in pairs], dtype=pl.String).forward_fill().to_list()
    headings = []
    for at, ((upper, lower), span) in enumerate(zip(pairs, spans, strict=True)):
        if lower and span and sum(own == span and bool(pair[1]) for own, pair in zip(spans, pairs, strict=True)) > 1:
            is_ticked = {"", lower}.issuperset(cells_at(body, at))
            headings.append(f"{span}{'=' if is_ticked else ': '}{lower}")
        else:
            headings.append(upper or lower)
    return headings


def distinct_names(header: Row) -> list[str]:
    """A heading that is repeated gets a number, as in `Other (2)`."""
    names: dict[str, None] = {}
    for at, heading in enumerate(header):
        first = heading or f"Unnamed: {at}"
        numbered = (f"{first} ({number})" for number in count(2))
        name = first if first not in names else next(each for each in numbered if each not in (*header, *names))
        names[name] = None
    return list(names)


class Grid:
    """Rows of any lengths, whose header is yet to be found. Blank rows count as rows.

    A piece of a file follows `n_before` of its lines, and has the `sample` of the whole file.
    """

    n_before = 0

    def __init__(self, kind: str, sample: list[Row], separator: str | None = None) -> None:
        self.kind = kind
        self.sample = sample
        self.separator = separator

    def rows(self) -> pl.Series:
        """All rows, as a list column."""
        raise NotImplementedError

    def last_row(self) -> Row:
        """The last row that is not blank."""
        raise NotImplementedError

    def unpadded(self) -> "Grid":
        """The grid with an empty cell for each `PADDING` that stands without quotes."""
        raise NotImplementedError

    def baskets(self) -> pl.Series:
        """`rows`, for cells that repeat: they may come as an Enum."""
        return self.rows()

    def columns(self, start: int, width: int, positions: Sequence[int]) -> list[pl.Series]:
        """Some columns of the rows from `start` on, which must have no more than `width` cells."""
        rows = self.rows().slice(start)
        if (rows.list.len() > width).any() and (surplus := _are_filled(rows.list.slice(width))).any():
            raise InputError(
                f"Row {self.n_before + start + surplus.arg_true()[0] + 1} has more than the {width} cells of the "
                "table. Put quotes around a cell that holds the separator."
            )
        return [rows.list.get(position, null_on_oob=True) for position in positions]


def _are_filled(rows: pl.Series) -> pl.Series:
    return rows.list.join("").str.strip_chars(BLANKS) != ""


class Region(NamedTuple):
    """The rows of a grid from `start` on, as columns with these names.

    Files that were joined end to end repeat their header, which is left out if the region `has_header`. So is
    the row of sums whose first cell is `total`.
    """

    grid: Grid
    start: int
    names: list[str]
    has_header: bool
    total: str | None = None

    @property
    def kind(self) -> str:
        return self.grid.kind

    @property
    def _first(self) -> int:
        """Where the data starts among the grid's rows. Only a file's first piece has titles and a header."""
        return 0 if self.grid.n_before else self.start

    def table(self, by_line: bool = False, counts_empty: bool = False) -> Table:
        """Rows of empty cells are left out, unless `counts_empty`. With `by_line`, only the wanted cells are judged."""

        def load(wanted: list[str]) -> pl.DataFrame:
            frame = self._columns(wanted)
            kept = pl.repeat(True, frame.height, eager=True)
            if all(column.has_nulls() for column in frame):
                whole = frame if by_line or len(wanted) == len(self.names) else self._columns(self.names)
                kept = pl.select(pl.any_horizontal(column.is_not_null() for column in whole)).to_series()
                if counts_empty and not kept.all():
                    kept |= (self.grid.rows().slice(self._first).list.len() > 1).head(len(kept))
            if self.has_header and (repeats := self._repeated_headers(frame)) is not None:
                kept &= ~repeats
            if self.total:
                kept &= self._columns(self.names[:1]).to_series().ne_missing(self.total)
            return frame if kept.all() else frame.filter(kept)

        def peek() -> pl.DataFrame:
            rows = [row for row in self.grid.sample[self.start :] if any(row)]
            return pl.DataFrame(
                {name: cells_at(rows, at) for at, name in enumerate(self.names)}, dict.fromkeys(self.names, pl.String)
            )

        return Table(self.grid.kind, self.names, load, peek, is_clean=True)

    def _columns(self, wanted: list[str]) -> pl.DataFrame:
        position = {name: at for at, name in enumerate(self.names)}
        columns = self.grid.columns(self._first, len(self.names), [position[name] for name in wanted])
        return pl.DataFrame([cleaned(column.alias(name)) for name, column in zip(wanted, columns, strict=True)])

    def _repeated_headers(self, frame: pl.DataFrame) -> pl.Series | None:
        repeats = None
        for column in frame:
            if any(column.name in row for row in self.grid.sample[: self.start]):
                is_heading = column.eq_missing(column.name)
                repeats = is_heading if repeats is None else repeats & is_heading
                if not repeats.any():
                    return None
        if repeats is not None and frame.width == 1 < len(self.names):
            return self._repeated_headers(self._columns(self.names))
        return repeats

    def ragged_table(self) -> Table:
        """A table whose last column holds the rest of each row."""
        *single, rest = self.names

        def load(wanted: list[str]) -> pl.DataFrame:
            rows = (self.grid.rows() if single else self.grid.baskets()).slice(self._first)
            if self.has_header and not is_unnamed(self.names[0]):
                rows = rows.filter(rows.list.first().cast(pl.String).ne_missing(self.names[0]))
            if not single:
                return rows.to_frame(rest)
            first = [cleaned(rows.list.get(at, null_on_oob=True).alias(name)) for at, name in enumerate(single)]
            frame = pl.DataFrame([*first, rows.list.slice(len(single)).alias(rest)])
            return (frame.filter(_are_filled(rows)) if first[0].has_nulls() else frame)[wanted]

        return Table(self.grid.kind, self.names, load, is_clean=True, has_blanks=not single)
