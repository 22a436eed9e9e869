"""The first rows of a file or a table, under each guess of where they start and whether a header leads them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import polars as pl

from rulebase._core.messages import InputError
from rulebase.readers.grid import PADDING, Grid, Region, Row, cells_at, distinct_names, joined_headings, separator_name
from rulebase.readers.job import Job
from rulebase.readers.sniffing import headers
from rulebase.readers.sniffing.cells import Column, are_even, width
from rulebase.readers.sniffing.doubts import JUDGED, MOST_TITLE_ROWS
from rulebase.readers.table import ColumnNames, Table
from rulebase.readers.values import as_text, is_list

_TABLES = ("one-hot", "context", "categorical")


@dataclass
class RowSample:
    """`choices` are the options that would make this guess."""

    source: Region | Table
    job: Job
    rows: Sequence[Row] = ()
    doubt: float = 0
    choices: dict[str, Any] = field(default_factory=dict)
    is_padded: bool = False
    _columns: dict[str, Column] = field(default_factory=dict)

    @cached_property
    def names(self) -> ColumnNames:
        return ColumnNames(self.source.names)

    @property
    def has_header(self) -> bool:
        return isinstance(self.source, Table) or self.source.has_header

    @cached_property
    def is_even(self) -> bool:
        return not self.rows or are_even(self.rows)

    @cached_property
    def chosen(self) -> list[str]:
        """The item columns that the options name."""
        return list(dict.fromkeys(map(self.names.find, self.job.options.item or self.job.options.columns)))

    @cached_property
    def free(self) -> list[str]:
        """The columns that may hold items."""
        claimed = set(map(self.names.find, self.job.claimed))
        return self.chosen or [name for name in self.names.all if name not in claimed]

    @cached_property
    def tested(self) -> set[str]:
        return {self.names.find(condition.column) for condition in self.job.conditions}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.source.names)}

    def column(self, name: str) -> Column:
        if name not in self._columns:
            if isinstance(self.source, Table):
                self._columns[name] = _column_of(self.source.head.get_column(name), self.job.options.missing)
            else:
                self._columns[name] = Column(name, cells_at(self.rows, self._positions[name]))
        return self._columns[name]


class Candidate(NamedTuple):
    """A reading of a sample, with the `baskets` that it yields. `choices` are the options that would ask for it.

    With `n_single`, only so many columns have one cell each, and the next holds the rest of its row. With `asks`,
    the reading is never taken unasked.
    """

    sample: RowSample
    layout: str
    columns: Sequence[str]
    baskets: Sequence[Sequence[str]]
    doubt: float = 0
    choices: Mapping[str, Any] = {}
    key: Sequence[str] = ()
    packing: str | None = None
    n_single: int | None = None
    asks: bool = False

    def doubted(self, more: float) -> Self:
        return self._replace(doubt=self.doubt + more)


def _column_of(cells: pl.Series, missing: Sequence[str]) -> Column:
    if is_list(cells):
        lists = [[str(item) for item in each or () if item is not None] for each in cells.head(JUDGED).to_list()]
        return Column(cells.name, [""] * len(cells), lists)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return Column(cells.name, [""] * len(cells))
    texts = as_text(cells).to_list()
    return Column(cells.name, ["" if not cell or cell in missing else cell.strip() for cell in texts])


def samples_of(grid: Grid, job: Job, doubt: float = 0) -> Iterator[RowSample]:
    if not any(map(any, grid.sample)):
        raise InputError("The file is empty: it holds only separators.")
    options, lines, is_padded = job.options, grid.sample, _is_padded(grid, job)
    if missing := {*options.missing, *PADDING * is_padded}:
        lines = [["" if cell in missing else cell for cell in row] for row in lines]
    filled = [at for at, row in enumerate(grid.sample) if any(row) and at >= (options.skip_rows or 0)]
    if options.skip_rows is None:
        filled = [at for at in filled if at > MOST_TITLE_ROWS or not headers.is_comment(lines[at])]
    total = headers.label_of_totals(grid.last_row(), lines)
    separator = separator_name(grid.separator or ",")
    for at, has_header, own_doubt in _guesses(grid, lines, [at for at in filled if lines[at][0] != total], job):
        given = options.header_rows if has_header else 0
        heights = headers.heights(lines[at:]) if given is None else {given: 0.0}
        for height, height_doubt in heights.items():
            rows = [lines[each] for each in filled if each >= at + height]
            region = Region(grid, at + height, _numbers(rows, job), False)
            sample = RowSample(region, job, rows, doubt + own_doubt + height_doubt, is_padded=is_padded)
            sample.choices = {"separator": separator, "skip_rows": at, "header": has_header, "header_rows": height}
            if has_header:
                is_echo = headers.echoes(lines[at], rows)
                sample.rows = [row for row in rows if (is_echo or row != lines[at]) and row[0] != total]
                names = _names(grid.sample[at : at + height], sample.rows)
                sample.source = Region(grid, at + height, names, True, total)
            yield sample


def _guesses(grid: Grid, lines: list[Row], filled: list[int], job: Job) -> Iterator[tuple[int, bool, float]]:
    """The line where the data may start, whether that is a header, and the doubt about both."""
    options, facts, has_header = job.options, job.facts, True if job.options.header_rows else job.options.header
    if has_header is None and facts and not facts.header and facts.layout != "baskets" and job.expected:
        has_header = False
    if (options.header_rows or 0) > 1 and filled:
        yield filled[0], True, 0  # The upper row may be as short as a title.
        return
    by_name = has_header is not False and not all(name.isdecimal() for name in job.expected)
    if by_name and (at := headers.row_naming(grid.sample[:MOST_TITLE_ROWS], job.expected)) is not None:
        yield at, True, 0
        return
    if not filled:
        yield max(len(lines), options.skip_rows or 0), False, 0
        return
    if has_header is None and job.layout == "baskets" and are_known([lines[at] for at in filled], job):
        has_header = False
    elif by_name and (job.named or job.layout != "baskets"):
        has_header = True  # So that the message about a missing column can list those that there are.
    is_table = job.layout in _TABLES or bool(options.bins or options.scale)
    starts = {0: 0.0} if options.skip_rows is not None else headers.starts(lines, filled, has_header, is_table, job)
    for first, start_doubt in starts.items():
        rows = [lines[at] for at in filled[first:]]
        doubts = headers.doubts(rows, is_table) if has_header is None else {has_header: 0.0}
        yield from ((filled[first], choice, start_doubt + each) for choice, each in doubts.items())


def are_known(rows: Sequence[Row], job: Job) -> bool:
    """Whether both the first row and the next ones hold items of the earlier data, as a header and its cells do not."""
    return all(job.knows([cell for row in part for cell in row if cell]) for part in (rows[:1], rows[1:JUDGED]))


def _numbers(rows: list[Row], job: Job) -> list[str]:
    """The names of columns without a header."""
    n_named = max((int(name) for name in job.expected if name.isdecimal()), default=0)
    n_columns = max(max(map(width, rows)), len(rows[0])) if rows else min(n_named, JUDGED)
    return [str(at + 1) for at in range(max(n_columns, len(job.earlier_columns)))]


def _is_padded(grid: Grid, job: Job) -> bool:
    """Whether R's NA may fill up the rows to one length. It is taken out only if they turn out to be baskets."""
    if job.layout not in (None, "baskets") or job.options.item:
        return False
    if job.facts and job.facts.padded:
        return True
    pads = [cell for row in grid.sample if row and row[-1] in PADDING for cell in row if cell in PADDING]
    return len(pads) > 1 and are_even(list(filter(any, grid.sample))[-JUDGED:]) and not job.knows(pads)


def _names(header_rows: Sequence[Row], body: Sequence[Row]) -> list[str]:
    header = joined_headings(header_rows, body)
    is_shifted = {len(row) for row in body} == {len(header) + 1} and any(row[-1] for row in body)
    if is_shifted and Column("", cells_at(body, 0)).is_distinct:
        header = ["", *header]  # R writes no heading above its row names.
    elif headers.heads_a_list(header, body):
        header = header[: width(header)]
    return distinct_names(header)
