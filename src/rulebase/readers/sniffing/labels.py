"""Columns that hold no items: row numbers, names, dates, a count of the items."""

from collections.abc import Sequence

from rulebase.readers.sniffing.cells import Column, filled, stem_of, width
from rulebase.readers.sniffing.doubts import ENOUGH_ROWS, FEWEST_ROWS, MOST_LABELS, MOST_LEVELS, NEARLY_ALL
from rulebase.readers.sniffing.samples import RowSample
from rulebase.readers.table import is_unnamed


def without_labels(columns: Sequence[Column], sample: RowSample, spared: set[str | None]) -> list[Column]:
    """The columns of a table that may hold items, if any do."""
    kept = [
        column
        for at, column in enumerate(columns)
        if column.name in spared or not (column.name in sample.notes or _is_label(column, at == 0))
    ]
    return kept or list(columns)


def _is_label(column: Column, is_first: bool) -> bool:
    if column.lists is not None:
        return False
    if is_unnamed(column.name):
        return column.is_distinct or not column.counts or (is_first and column.is_numbers)
    if column.role in ("key", "owner", "id", "row") or (column.role == "item" and column.stem is not None):
        return column.is_distinct and not column.is_flags
    if column.is_dates:
        # Many dates, or a first column of dates in order, label the rows. A few months or time slots are a category.
        is_slots = all(":" in cell[:3] for cell in column.counts)
        return len(column.counts) > MOST_LEVELS or (is_first and column.n_runs == len(column.counts) and not is_slots)
    numbers_rows = is_first and len(column.cells) >= FEWEST_ROWS and column.counts_up and column.cells[0] in ("0", "1")
    # In a short table, the values of a category may all differ by chance.
    return numbers_rows or (column.is_unique and (is_first or len(column.cells) > MOST_LEVELS))


def n_leading_labels(sample: RowSample) -> int:
    """How many cells at the start of each basket are no items, where there is no header."""
    rows, names = sample.rows, sample.names.all[:MOST_LABELS]
    # Among numbers, a few may match the size of their baskets by chance.
    least = ENOUGH_ROWS if all(row[-1].isdecimal() for row in filter(None, filled(rows[:ENOUGH_ROWS]))) else FEWEST_ROWS
    for at, name in reversed(list(enumerate(names))):
        # IBM's generator writes a customer, a transaction and the number of items.
        if len(rows) >= least and all(row[at : at + 1] == [str(width(row) - at - 1)] for row in rows):
            return at + 1 if len(sample.column(name).counts) > 1 else 0
    n_most = max(len(names) - 1, 0)
    return next((at for at in range(n_most) if not _is_leading_label(sample, at)), n_most)


def _is_leading_label(sample: RowSample, at: int) -> bool:
    column, n_rows = sample.column(sample.names.all[at]), len(sample.rows)
    if not column.is_full or (column.form == "text" and not (column.is_distinct and n_rows > MOST_LEVELS)):
        return False
    rest = Column("", [cell for row in sample.rows for cell in row[at + 1 :] if cell])
    if not rest.counts or column.is_dates:
        return column.is_dates and not rest.is_dates
    if column.stem is None:
        return rest.counts.keys().isdisjoint(column.counts) and 2 * len(rest.counts) < len(rest.cells)
    if column.counts_up and n_rows >= MOST_LEVELS:
        # In FIMI's files every number is an item.
        return sample.choices["separator"] != "space" or not rest.is_numbers
    stands_out = sum(stem_of(cell) != column.stem for cell in rest.counts) >= NEARLY_ALL * len(rest.counts)
    if not column.is_distinct:
        return stands_out and column.stem == "" and len(column.counts) >= ENOUGH_ROWS
    # One new item after another may look like ids, so a later file needs more rows to show some.
    return stands_out and n_rows >= (ENOUGH_ROWS if sample.job.facts else FEWEST_ROWS - column.counts_up)
