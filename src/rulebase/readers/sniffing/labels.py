"""Columns that hold no items: row numbers, names, dates, a count of the items."""

from collections.abc import Sequence

from rulebase.readers.sniffing.cells import Column, is_unnamed, stem_of, width
from rulebase.readers.sniffing.doubts import ENOUGH_ROWS, FEWEST_ROWS, MOST_LABELS, MOST_LEVELS, NEARLY_ALL
from rulebase.readers.sniffing.samples import Sample


def without_labels(columns: Sequence[Column], sample: Sample, spared: set[str | None]) -> list[Column]:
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
        # A few times of day are slots, and as good a category as any.
        return len(column.counts) > MOST_LEVELS or any(
            len(cell) > len("12:00:00") or ":" not in cell for cell in column.counts
        )
    numbers_rows = is_first and len(column.cells) >= FEWEST_ROWS and column.counts_up and column.cells[0] in ("0", "1")
    return numbers_rows or column.is_unique


def n_leading_labels(sample: Sample) -> int:
    """How many cells at the start of each basket are no items, where there is no header."""
    rows, names = sample.rows, sample.names.all[:MOST_LABELS]
    for at, name in reversed(list(enumerate(names))):
        # IBM's generator writes a customer, a transaction and the number of items.
        if len(rows) >= ENOUGH_ROWS and all(row[at : at + 1] == [str(width(row) - at - 1)] for row in rows):
            return at + 1 if len(sample.column(name).counts) > 1 else 0
    n_before = len(sample.job.facts.ignored) if sample.job.facts else None
    n_labels = 0
    while n_labels < len(names) - 1 and _leads(sample, n_labels, n_before):
        n_labels += 1
    return n_labels


def _leads(sample: Sample, at: int, n_before: int | None) -> bool:
    column, n_rows = sample.column(sample.names.all[at]), len(sample.rows)
    is_unique = column.is_distinct and n_rows > MOST_LEVELS
    if not column.is_full or not (column.is_dates or column.stem is not None or is_unique):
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
    if n_before is not None:
        return (stands_out or column.counts_up) if at < n_before else stands_out and n_rows >= ENOUGH_ROWS
    return stands_out and n_rows >= FEWEST_ROWS - column.counts_up
