"""The first rows of a file or a table, under each guess of where they start and whether a header leads them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from rulebase._core.errors import InputError
from rulebase._core.spelling import spelt
from rulebase.readers.grid import PADDING, Block, Grid, Row
from rulebase.readers.job import Job
from rulebase.readers.options import SEPARATORS
from rulebase.readers.plan import fold
from rulebase.readers.sniffing import headers
from rulebase.readers.sniffing.cells import Column, are_even, width
from rulebase.readers.sniffing.doubts import JUDGED, MANY, MOST_LABELS, MOST_TITLE_ROWS, REAL, RULED_OUT, SLIGHT
from rulebase.readers.table import Names, Table
from rulebase.readers.values import as_text, is_list

_TABLES = ("one-hot", "context", "categorical")
_PROSE = re.compile(r"[^\W\d] .* |[^\W\d] \d|^[A-Z]\w+ \w|:")
_CAPTION = re.compile(r"\w: |\b(19|20)\d\d\b")


@dataclass
class Sample:
    """`choices` are the options that would make this guess. `unpadded` is the grid that `rows` were taken from."""

    source: Block | Table
    rows: list[Row]
    missing: Sequence[str] = ()
    doubt: float = 0
    choices: dict[str, Any] = field(default_factory=dict)
    unpadded: Grid | None = None
    notes: Sequence[str] = ()  # Columns that the file itself marks as no data.
    _columns: dict[str, Column] = field(default_factory=dict)

    @cached_property
    def names(self) -> Names:
        return Names(self.source.names)

    @property
    def has_header(self) -> bool:
        return isinstance(self.source, Table) or self.source.has_header

    @cached_property
    def is_even(self) -> bool:
        return not self.rows or are_even(self.rows)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.source.names)}

    def column(self, name: str) -> Column:
        if name not in self._columns:
            if isinstance(self.source, Table):
                self._columns[name] = _column_of(self.source.head.get_column(name), self.missing)
            else:
                at = self._positions[name]
                self._columns[name] = Column(name, [row[at] if at < len(row) else "" for row in self.rows])
        return self._columns[name]


def _column_of(cells: pl.Series, missing: Sequence[str]) -> Column:
    if is_list(cells):
        lists = [[str(item) for item in each or () if item is not None] for each in cells.head(JUDGED).to_list()]
        return Column(cells.name, [""] * len(cells), lists)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return Column(cells.name, [""] * len(cells))
    return Column(
        cells.name, ["" if not cell or cell in missing else cell.strip() for cell in as_text(cells).to_list()]
    )


def samples_of(grid: Grid, job: Job, doubt: float = 0) -> Iterator[Sample]:
    if not any(map(any, grid.sample)):
        raise InputError("The file is empty: it holds only separators.")
    options, unpadded = job.options, _unpadded(grid, job)
    lines = (unpadded or grid).sample
    if missing := set(options.missing):
        lines = [["" if cell in missing else cell for cell in row] for row in lines]
    filled = [at for at, row in enumerate(grid.sample) if any(row) and at >= (options.skip_rows or 0)]
    if options.skip_rows is None:
        filled = [at for at in filled if at > MOST_TITLE_ROWS or not headers.is_comment(lines[at])]
    separator = {mark: name for name, mark in SEPARATORS.items()}.get(grid.separator or ",", grid.separator)

    def sample(at: int, has_header: bool, own_doubt: float) -> Sample:
        body = [each for each in filled if each >= at + has_header]
        rows, notes = [lines[each] for each in body], list[str]()
        if not has_header:
            n_named = max((int(name) for name in job.expected if name.isdecimal()), default=0)
            n_columns = max(map(width, rows), default=min(n_named, JUDGED))
            n_columns = max(n_columns, len(job.facts.columns) if job.facts else 0, *map(len, rows[:1]))
            block = Block(grid, at, [str(position + 1) for position in range(n_columns)], False)
        elif headers.are_orange_types(lines[at : at + 3]):
            block, rows = Block(grid, at + 3, _names(lines[at], [], job), True), [lines[i] for i in body if i > at + 2]
            notes = [name for name, flag in zip(block.names, lines[at + 2], strict=False) if flag[:1] in ("m", "i")]
        else:
            block = Block(grid, at + 1, _names(grid.sample[at], rows, job), True)
            rows = rows if headers.echoes(lines[at], rows) else [row for row in rows if row != lines[at]]
        choices = {"separator": separator, "skip_rows": at, "header": has_header}
        return Sample(block, rows, (), doubt + own_doubt, choices, unpadded, notes)

    has_header = options.header
    if has_header is None and job.facts and not job.facts.header and job.facts.layout != "baskets" and job.expected:
        has_header = False
    by_name = has_header is not False and not all(name.isdecimal() for name in job.expected)
    if by_name and (at := _row_naming(grid.sample, job.expected)) is not None:
        yield sample(at, True, 0)
    elif not filled:
        yield sample(max(len(lines), options.skip_rows or 0), False, 0)
    else:
        is_table = job.plan.layout in _TABLES or bool(options.bins or options.scale)
        # With a header, the message about a missing column can list those that there are.
        has_header = has_header or (by_name and bool(job.named or job.plan.layout != "baskets")) or has_header
        starts = {0: 0.0} if options.skip_rows is not None else _starts(lines, filled, has_header, is_table)
        for first, start_doubt in starts.items():
            rows = [lines[at] for at in filled[first:]]
            doubts = headers.doubts(rows, is_table) if has_header is None else {has_header: 0.0}
            for choice, header_doubt in doubts.items():
                if header_doubt < RULED_OUT:
                    yield sample(filled[first], choice, start_doubt + header_doubt)


def _unpadded(grid: Grid, job: Job) -> Grid | None:
    """The grid without R's NA, if that only ever fills up rows to one length."""
    if job.plan.layout not in (None, "baskets"):
        return None
    padded = [row for row in grid.sample if row and row[-1] in PADDING]
    if not padded or not are_even([row for row in grid.sample if any(row)][-JUDGED:]):
        return None
    unpadded = grid.unpadded()
    n_pads = sum(width(row) - width(bare) for row, bare in zip(grid.sample, unpadded.sample, strict=False))
    is_inside = any(
        row[: width(bare)] != bare[: width(bare)] for row, bare in zip(grid.sample, unpadded.sample, strict=False)
    )
    return unpadded if (job.facts and job.facts.padded) or (n_pads > 1 and not is_inside) else None


def _row_naming(rows: list[Row], expected: list[str]) -> int | None:
    wanted, best, most = set(map(fold, expected)), None, 0
    for at, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if most < len(wanted) and (found := len(wanted.intersection(map(fold, row)))) > most:
            best, most = at, found
    return best


def _starts(lines: list[Row], filled: list[int], has_header: bool | None, is_table: bool) -> dict[int, float]:
    """Where among the filled rows the data may start, with the doubt about each."""
    rows = [lines[at] for at in filled]
    if has_header is not False and (first := headers.below_title(rows)):
        if has_header or is_table or headers.evidence(rows[first:]) == RULED_OUT:
            return {first: 0}
        # A header is as short as a title if it is just `Items`, or has no heading above the row names.
        if headers.evidence(rows[first - 1 :]) == RULED_OUT:
            return {first - 1: 0}
    # Above baskets, a title reads like prose, never recurs, and mostly has the only blank line below it.
    gaps = [at for at in range(1, len(filled)) if filled[at] > filled[at - 1] + 1]
    is_set_off = len(gaps) == 1 and gaps[0] <= MOST_LABELS
    first, title = gaps[0] if is_set_off else 1, " ".join(filter(None, rows[0]))
    if len(rows) - first < MOST_LABELS or not (_PROSE if is_set_off else _CAPTION).search(title):
        return {0: 0}
    later = {cell for row in rows[first:] for cell in row if cell}
    if any(map(later.intersection, rows[:first])):
        return {0: 0}
    is_caption = _CAPTION.search(title) and sum(map(bool, map(_CAPTION.search, later))) < MANY * len(later) / 2
    if is_set_off:
        return {first: 0, 0: REAL if is_caption or width(rows[0]) == 1 < title.count(" ") else 0}
    return {first: SLIGHT, 0: SLIGHT} if is_caption and width(rows[0]) == 1 else {0: 0}


def _names(header: Row, body: list[Row], job: Job) -> list[str]:
    is_shifted = {len(row) for row in body} == {len(header) + 1} and any(row[-1] for row in body)
    if is_shifted and Column("", [row[0] for row in body]).is_distinct:
        header = ["", *header]  # R writes no heading above its row names.
    elif headers.heads_a_list(header, body):
        header = header[: width(header)]
    repeated = {name for name, count in Counter(filter(None, header)).items() if count > 1}
    chosen = set(map(fold, job.named))
    if clash := [name for name in repeated if fold(name) in chosen or not (job.options.item or job.options.columns)]:
        raise InputError(
            f"Two columns are called {min(clash)!r}. Rename one, or pass {spelt('header', False)} if it is data."
        )
    return [name if name and name not in repeated else f"Unnamed: {at}" for at, name in enumerate(header)]
