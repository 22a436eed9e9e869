"""Whether the first row is a header, and whether rows without one are baskets."""

from collections import Counter
from collections.abc import Sequence

from rulebase._core.errors import InputError
from rulebase.readers.clues.cells import (
    ITEM_HEADING,
    OTHER_HEADING,
    are_distinct,
    are_even,
    are_numbered,
    are_numbers,
    columns_of,
    common_stem,
    count_up,
    is_heading,
    is_measure,
    mostly_count_up,
    repeat_cells,
    share_values,
    stand_in_runs,
    width,
)
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import Row, fold, listing
from rulebase.readers.values import are_flags, is_number


def heads_flags(rows: Sequence[Row]) -> bool:
    header, *body = rows
    cells = [cell for row in body for cell in row[1:]]
    fits = width(header) > 1 and all(width(row) <= len(header) + 1 for row in body)
    if not (fits and any(cells) and are_flags(cells) and not are_flags(header[1:])):
        return False
    first = [row[0] for row in body]
    return are_flags(first + cells) or (are_distinct(first) and are_even(body) and len(cells) > 2)


def reads_like_header(rows: Sequence[Row]) -> bool:
    """Whether the words of the first row are headings: `id, item`, `Item 1, Item 2`, or pandas' `0, 1, 2`."""
    header, body = rows[0][: width(rows[0])], [row for row in rows[1:] if row != rows[0]]
    headings = {cell for cell in header if is_heading(cell)}
    # A date may be a fruit, so it takes two such words, or one that leaves no doubt.
    is_sure = len(header) <= 2 and not all(OTHER_HEADING.fullmatch(fold(cell)) for cell in headings)
    if (len(headings) > 1 or is_sure) and not any(map(headings.intersection, body)):
        return True
    names = header[1:] if header and (not header[0] or header[0] in headings) else header
    if len(names) < 2 or not are_numbered(names):
        return False
    stem = common_stem(names)
    if stem == "" and not header[0]:
        return True
    cells = {cell for row in body for cell in row[1:] if cell} or {row[0] for row in body}
    fits = all(width(row) <= len(header) + 1 for row in body)
    return bool(body) and fits and not any(common_stem([cell]) == stem for cell in cells)


def is_plainly_a_table(rows: Sequence[Row]) -> bool:
    headings = sum(map(is_heading, rows[0])) > 1 and not heads_a_list(rows[0], rows[1:])
    return (
        (headings and reads_like_header(rows))
        or (len(rows) > 3 and heads_flags(rows))
        or (len(rows) > 50 and has_header(rows) and not reads_like_header(rows))
    )


def is_like_the_rest(rows: Sequence[Row]) -> bool:
    """Whether each cell of the first row could be a value of its column."""
    first, *body = rows
    body = [row for row in body if row != first] or body
    columns = columns_of(body, len(first))
    alike = [
        cell in column or (is_number(cell) and are_numbers(column)) for cell, column in zip(first, columns, strict=True)
    ]
    return sum(alike) > 0.75 * len(alike)


def has_header(rows: Sequence[Row]) -> bool:
    """Whether the first row names the columns, when no option says so."""
    if reads_like_header(rows) or heads_flags(rows):
        return True
    header, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    names = list(filter(None, header))
    if len(names) < 2 or not body or rows[1] == header or are_numbers(names) or not are_distinct(names):
        return False
    if not are_even([header, *body]) or any(width(row) > width(header) + 1 for row in body):
        return False
    cells = {cell for row in body for cell in row}
    if len(cells.intersection(names)) > len(names) // 5:
        return False
    columns = columns_of(body, len(header))
    above_numbers = [name for name, column in zip(header, columns, strict=True) if are_numbers(column)]
    if above_numbers and len(body) > 1:
        return not any(map(is_number, above_numbers))
    return _is_too_new_for_a_basket([name for name in names if name not in cells], body, columns)


def _is_too_new_for_a_basket(names: Row, body: Sequence[Row], columns: Sequence[Sequence[str]]) -> bool:
    """Whether a first row of values that never recur would be a surprise among these rows."""
    counts = Counter(cell for row in body for cell in row if cell)
    is_tabular = not share_values(columns) or repeat_cells(body)
    if len(body) <= 10 and (not is_tabular or len(set(map(tuple, body))) < 2 or max(map(len, names)) == 1):
        return False
    # The share of values seen once estimates the chance that a cell is new (Good and Turing).
    chance = (sum(count == 1 for count in counts.values()) + 1) / (counts.total() + 1)
    if chance ** len(names) <= 0.02:
        return True
    values_repeat = counts.total() > max(len(counts) + 1, 1.4 * len(counts))
    if values_repeat and common_stem([*names, *counts]) is None and not share_values(columns):
        raise InputError(
            f"The first line ({listing(names, 5)}) may be a header or a basket. Pass --layout categorical or "
            "--layout baskets."
        )
    return False


def heads_a_list(header: Row, body: Sequence[Row]) -> bool:
    """Whether the last heading, such as `Items`, stands for all further cells of a row."""
    names = header[: width(header)]
    longer = any(width(row) > len(names) for row in body)
    return longer and (len(names) == 1 or bool(ITEM_HEADING.fullmatch(fold(names[-1]).rstrip("0123456789"))))


def check_baskets(rows: Sequence[Row]) -> None:
    """Refuse rows without a header that look more like a table than like baskets."""
    if len(rows) < 3 or len(rows[0]) < 2 or not are_even(rows):
        return
    columns = columns_of(rows, len(rows[0]))
    cells = [cell for column in columns[1:] for cell in column]
    has_fractions = any(is_measure(column) and "." in "".join(column) for column in columns)
    if len(columns) > 2 and any(cells) and are_flags(cells) and repeat_cells(rows):
        looks, option = "a one-hot table", "--layout one-hot"
    elif _are_keys_and_items(columns):
        looks, option = "one line per item", "--transaction 1 --item 2"
    elif len(rows) > 4 and len(set(map(width, rows))) == 1 and (repeat_cells(rows) or has_fractions):
        looks, option = "a categorical table", "--layout categorical"
    else:
        return
    raise InputError(
        f"This looks like {looks} without a header. If so, pass --no-header {option}; if each line is a "
        "basket, pass --layout baskets."
    )


def _are_keys_and_items(columns: Sequence[Sequence[str]]) -> bool:
    keys, items = columns[:2]
    many_pairs = len(columns) == 2 and len(set(keys)) > 9
    return stand_in_runs(keys) and all(items) and (common_stem(keys) != common_stem(items) or many_pairs)


def starts_with_row_labels(rows: Sequence[Row], separator: str | None, recipe: Recipe) -> bool:
    """Whether baskets without a header start with a row number, or an id such as T100."""
    first = [row[0] for row in rows]
    rest = {cell for row in rows for cell in row[1:] if cell}
    if len(rows) >= 20 and mostly_count_up(first) and (separator != " " or not are_numbers(list(rest))):
        return bool(rest)
    stem = common_stem(first)
    if stem is None or not are_distinct(first):
        return False
    stands_out = sum(common_stem([cell]) == stem for cell in rest) <= len(rest) // 10
    if recipe.is_settled and recipe.seen_row_labels:
        return stands_out or count_up(first)
    enough_rows = 10 if recipe.is_settled else 2 if count_up(first) else 3
    return stands_out and bool(rest) and len(rows) >= enough_rows


def joining_mark(rows: Sequence[Row]) -> str | None:
    """The comma of lines that are one quoted cell each, as in "milk,bread"."""
    cells = [row[0] for row in rows]
    if any(width(row) > 1 for row in rows):
        return None
    return next((mark for mark in ",;" if sum(mark in cell for cell in cells) > len(cells) / 2), None)
