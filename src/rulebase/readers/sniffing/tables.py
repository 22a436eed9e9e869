"""Readings of a table by its columns: they are items, places in a basket, attributes, or labels such as row numbers."""

from collections.abc import Sequence

from rulebase.readers.formats import arff
from rulebase.readers.options import fold
from rulebase.readers.sniffing import headers
from rulebase.readers.sniffing.cells import (
    Column,
    filled,
    places_among,
    repeat_cells,
    share_values,
    stem_of,
    width,
)
from rulebase.readers.sniffing.doubts import (
    ENOUGH_ROWS,
    FEWEST_ROWS,
    GRAVE,
    JUDGED,
    MANY,
    MOST_LABELS,
    MOST_LEVELS,
    NEARLY_ALL,
    REAL,
    RULED_OUT,
)
from rulebase.readers.sniffing.headings import FIGURES, role_of
from rulebase.readers.sniffing.samples import Candidate, RowSample
from rulebase.readers.table import is_unnamed
from rulebase.readers.values import NO, YES, are_flags, is_number


def without_labels(columns: Sequence[Column], spared: set[str | None]) -> list[Column]:
    """The columns of a table that may hold items, if any do."""
    kept = [each for at, each in enumerate(columns) if each.name in spared or not _is_label(each, at == 0)]
    return kept or list(columns)


def _is_label(column: Column, is_first: bool) -> bool:
    if column.lists is not None:
        return False
    if is_unnamed(column.name):
        return column.is_distinct or not column.counts or (is_first and column.is_numbers)
    if column.is_id or column.role == "row" or (column.role == "item" and column.stem is not None):
        return len(column.counts) > NEARLY_ALL * len(column.cells) and not column.is_flags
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
    if column.has_fractions and column.is_measure:
        return not all(is_number(row[-1]) for row in filter(None, filled(sample.rows)) if len(row) > MOST_LABELS)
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


# Quartiles, the ranges that people know best.
_ADVISED_BINS = 4


def by_column(sample: RowSample, kept: list[Column], columns: list[Column], layout: str | None) -> list[Candidate]:
    """`kept` are the `columns` less those that only label the rows."""
    judged = [column for column in kept if column.name not in sample.tested] or kept
    undated = [column for column in judged if sample.chosen or not column.is_dates] or judged
    rivals = [_one_hot(sample, judged, kept, layout), _side_by_side(sample, undated, columns)]
    # The better a reading as one-hot or as baskets fits, the more doubt falls on the categorical one.
    doubt = max((GRAVE - each.doubt for each in rivals if each.doubt <= REAL), default=0)
    plain = Candidate(sample, "categorical", _names(kept), _as_items(kept), doubt, {"layout": "categorical"})
    if layout is None and any(column.is_measure for column in judged):
        # Many numbers may be codes, unless the file declares them to be quantities.
        is_declared = sample.source.kind == arff.KIND
        binned = [Column(each.name, ["(a range)"] * len(each.cells)) if each.is_measure else each for each in kept]
        rivals.append(plain._replace(choices={"bins": _ADVISED_BINS}, baskets=_as_items(binned), asks=not is_declared))
        plain = plain.doubted(REAL * is_declared)
    return [*rivals, plain]


def _as_items(columns: list[Column]) -> list[list[str]]:
    def item(column: Column, cell: str) -> str:
        return f"{column.name.removesuffix(f'={cell}')}={cell}"  # A tick may repeat the end of its heading.

    return [[item(*pair) for pair in zip(columns, row, strict=True) if pair[1]] for row in _across(columns)]


def _across(columns: list[Column]) -> list[list[str]]:
    return list(map(list, zip(*(column.cells[:JUDGED] for column in columns), strict=True)))


def _names(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]


def _one_hot(sample: RowSample, judged: list[Column], kept: list[Column], layout: str | None) -> Candidate:
    is_echo = sample.has_header and headers.echoes(_names(judged), _across(judged))
    doubt = 0 if is_echo else _one_hot_doubt(judged, sample.is_padded)
    answers = {each for each in judged if is_echo or sample.chosen or _may_answer(each)} or set(judged)
    chosen = [each for each in kept if each in answers or (each.name in sample.tested and each.is_flags)]
    rows = _across(chosen)
    baskets = [[each.name for each, cell in zip(chosen, row, strict=True) if cell.lower() not in NO] for row in rows]
    layout = "context" if layout == "context" else "one-hot"
    return Candidate(sample, layout, _names(chosen), baskets, doubt, {"layout": "one-hot"})


def _one_hot_doubt(columns: list[Column], is_padded: bool) -> float:
    flags = [column for column in columns if column.is_flags]
    cells, names = set().union(*(column.counts for column in flags)), set(_names(flags))
    # Columns that spell out the same items once more do not count.
    columns = [column for column in columns if column.is_flags or not column.counts.keys() <= names]
    others = [column for column in columns if not column.is_flags and not _is_remark(column)]
    # In a column that says `no`, R's NA is a third answer. In a padded sample, the NAs are already blanked.
    has_three_answers = (is_padded or "NA" in cells) and any(cell.lower() in ("n", "no") for cell in cells)
    if cells and are_flags(cells) and not has_three_answers:
        if not others and 2 * len(flags) > len(columns):
            return 0
        # Read as categories, such a table would give items such as `bread=0`.
        if len(others) < MANY * len(columns) and any(cell.lower() in ("0", "false") for cell in cells):
            return REAL
    n_quantities = sum(map(_is_quantity, columns))
    n_figures = sum(map(_is_never_none, columns))
    are_most = n_quantities + len(flags) >= max(2, len(columns) / 2) and n_figures <= n_quantities / 2
    return REAL if are_most and n_quantities > MANY * len(columns) else RULED_OUT


def _is_quantity(column: Column) -> bool:
    """Quantities are whole numbers, and often none."""
    n_none = sum(cell.removesuffix(".0") in ("", "0") for cell in column.cells)
    return column.is_numbers and not (column.is_flags or column.has_fractions) and n_none > MANY * len(column.cells)


def _is_never_none(column: Column) -> bool:
    return column.is_numbers and column.is_full and not {"0", "0.0"} & column.counts.keys()


def _is_remark(column: Column) -> bool:
    """Whether a column is dates, or text that is mostly absent, or never the same, or always."""
    n_rows, n_values = len(column.cells), len(column.counts)
    is_free = 2 * column.counts.total() <= n_rows or n_values >= max(NEARLY_ALL * n_rows, FEWEST_ROWS) or n_values == 1
    return column.is_dates or (is_free and not column.is_numbers)


def _may_answer(column: Column) -> bool:
    """Whether cells say yes or how many, more often than anything else but no. A total or a year is never none."""
    is_telling = len(column.cells) >= ENOUGH_ROWS or column.role in FIGURES
    if is_telling and _is_never_none(column) and not column.is_flags:
        return False
    said = [cell for cell in column.cells if is_number(cell) or cell.lower() not in NO]
    return 2 * sum(cell.lower() in YES or is_number(cell) for cell in said) >= len(said)


def _side_by_side(sample: RowSample, judged: list[Column], columns: list[Column]) -> Candidate:
    """Baskets below a header: the values of one column recur in the others, but not within a row."""
    mark = sample.job.options.item_separator
    places = places_among([each for each in columns if sample.has_header and each.name not in sample.tested])
    stem = stem_of(places[0].name) if places else None
    is_named = stem is not None and (role_of(stem) in ("item", "items") or fold(stem) in ("", "column"))
    sizes = [str(len(row)) for row in filled(_across(places))]
    if not is_named and any(list(each.cells[:JUDGED]) != sizes for each in set(judged).difference(places)):
        places = []  # Only a count of the items may stand beside V1, V2.
    chosen = judged if sample.chosen or not places else places
    rows = _across(chosen)
    # Baskets of several sizes fill their places from the left.
    is_padded = bool(places) and any(not row[-1] for row in rows) and all("" not in row[: width(row)] for row in rows)
    has_figures = any(each.has_fractions and each.is_measure for each in chosen)
    is_shared = share_values(chosen) and not any(each.is_numbers for each in chosen)
    if len(judged) == 1 and (judged[0].role in ("item", "items") or mark):
        doubt = 0.0
    elif has_figures or all(each.is_flags for each in chosen) or sum("0" in each.counts for each in chosen) > 1:
        doubt = RULED_OUT
    elif repeat_cells(rows):
        doubt = REAL if is_padded else RULED_OUT
    else:
        # pandas numbers the columns of any table that had no header.
        is_plain = is_named and (is_padded or stem != "" or len(rows) < ENOUGH_ROWS)
        is_ragged = is_padded and len(set(map(width, rows))) > 2
        doubt = REAL * (not places) if is_plain or is_shared or is_ragged else RULED_OUT
    return Candidate(sample, "baskets", _names(chosen), filled(rows), doubt, {"layout": "baskets"}, packing=mark)
