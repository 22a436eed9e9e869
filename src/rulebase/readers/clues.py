"""What the first rows of a file say about its layout. All of the guessing is here.

A guess stands only on evidence that the other readings would hardly produce; otherwise the message names the
option that settles it. Every function takes trimmed text and no blank rows.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from rulebase.errors import InputError
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import Row, fold, listing
from rulebase.readers.values import NOT_A_NUMBER, are_flags, is_number

Columns = dict[str, list[str]]

_NUMBER_OF = "(id|no|nr|num|number|key|code|#)"
_KEY = re.compile(
    rf"(transaction|trans|txn|order|invoice|basket|receipt|ticket|bill|cart|session|visit)s?{_NUMBER_OF}?"
    rf"|(customer|user|member|client){_NUMBER_OF}|t?id"
)
_ITEM = re.compile(rf"(item|product|article|sku|stock)s?({_NUMBER_OF}|name|description|list)?|basket")
_OTHER_HEADING = re.compile("date|time|quantity|qty|price|amount|description|name|customer|user")
_ROW_NUMBER = re.compile(r"index|row|rowid|rownumber|no\.?|nr\.?|#")
_ID = re.compile(r"(?i:.*[ _]id)|.*[a-z](Id|ID)")
_CODE = re.compile(r"(\D*)(\d{1,18})")
# A numeric column with more different values than this measures something.
_MOST_LEVELS = 20


def width(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - at for at, cell in enumerate(reversed(row)) if cell), 0)


def is_unnamed(name: str) -> bool:
    """Whether a column has no name, or the one that pandas gives to such columns."""
    return re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name) is not None


def are_distinct(cells: Sequence[str]) -> bool:
    return len(set(cells) - {""}) == len(cells)


def is_measure(cells: Sequence[str]) -> bool:
    values = {cell for cell in cells if cell.lower() not in NOT_A_NUMBER}
    fractions = any(re.search(r"[.,]\d*[1-9]", value) for value in values)
    return len(values) > (5 if fractions else _MOST_LEVELS) and all(map(is_number, values))


def are_numbers(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if cell.lower() not in NOT_A_NUMBER]
    return bool(values) and all(map(is_number, values))


def _count_up(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
    return len(numbers) == len(cells) and all(high == low + 1 for low, high in pairwise(numbers))


def _mostly_count_up(cells: Sequence[str]) -> bool:
    """Row numbers may have gaps, or start again where files were joined."""
    steps = pairwise(cell.removesuffix(".0") for cell in cells)
    return sum(map(_count_up, steps)) >= 0.8 * len(cells)


def _stem(cells: Sequence[str]) -> str | None:
    """The `T` of T1, T2, T7: what stands before the number in every cell."""
    stems = {match[1] if (match := _CODE.fullmatch(cell)) else None for cell in cells}
    return stems.pop() if len(stems) == 1 else None


def _are_numbered(names: Sequence[str]) -> bool:
    """Item 1, Item 2, Item 3."""
    stem = _stem(names)
    return stem is not None and _count_up([name[len(stem) :] for name in names]) and names[0][len(stem) :] in "01"


def _is_heading(cell: str) -> bool:
    name = fold(cell)
    return bool(is_key(name) or _ITEM.fullmatch(name) or _OTHER_HEADING.fullmatch(name))


def _columns(rows: Sequence[Row], n: int) -> list[list[str]]:
    return [[row[at] if at < len(row) else "" for row in rows] for at in range(n)]


def _repeat_cells(rows: Sequence[Sequence[str]]) -> bool:
    """Whether many rows hold a value twice, as baskets seldom do."""
    return sum(len(set(row) - {""}) < sum(map(bool, row)) for row in rows) > 0.3 * len(rows)


def _are_even(rows: Sequence[Row]) -> bool:
    return sum(len(row) == len(rows[0]) or width(row) == width(rows[0]) for row in rows) >= 0.9 * len(rows)


def _share_values(columns: Sequence[Sequence[str]]) -> bool:
    """Whether much of the table is values that stand in several columns."""
    places = Counter(cell for column in columns for cell in set(column) if cell)
    cells = [cell for column in columns for cell in column if cell]
    return sum(places[cell] > 1 for cell in cells) > 0.25 * len(cells)


def _stand_in_runs(cells: Sequence[str]) -> bool:
    """Whether these are the numbers of transactions, each on a few lines in a row."""
    n_runs = sum(1 for _ in groupby(cells))
    coded = all(re.search(r"\d$", cell) for cell in cells) and not are_flags(cells)
    return coded and max(2, len(cells) / 50) <= n_runs == len(set(cells)) <= 0.8 * len(cells)


def heads_flags(rows: Sequence[Row]) -> bool:
    header, *body = rows
    cells = [cell for row in body for cell in row[1:]]
    fits = width(header) > 1 and all(width(row) <= len(header) + 1 for row in body)
    if not (fits and any(cells) and are_flags(cells) and not are_flags(header[1:])):
        return False
    first = [row[0] for row in body]
    return are_flags(first + cells) or (are_distinct(first) and _are_even(body) and len(cells) > 2)


def reads_like_header(rows: Sequence[Row]) -> bool:
    """Whether the words of the first row are headings: `id, item`, `Item 1, Item 2`, or pandas' `0, 1, 2`."""
    header, body = rows[0][: width(rows[0])], [row for row in rows[1:] if row != rows[0]]
    headings = {cell for cell in header if _is_heading(cell)}
    # A date may be a fruit, so it takes two such words, or one that leaves no doubt.
    is_sure = len(header) <= 2 and not all(_OTHER_HEADING.fullmatch(fold(cell)) for cell in headings)
    if (len(headings) > 1 or is_sure) and not any(map(headings.intersection, body)):
        return True
    names = header[1:] if header and (not header[0] or header[0] in headings) else header
    if len(names) < 2 or not _are_numbered(names):
        return False
    stem = _stem(names)
    if stem == "" and not header[0]:
        return True
    cells = {cell for row in body for cell in row[1:] if cell} or {row[0] for row in body}
    fits = all(width(row) <= len(header) + 1 for row in body)
    return bool(body) and fits and not any(_stem([cell]) == stem for cell in cells)


def is_plainly_a_table(rows: Sequence[Row]) -> bool:
    headings = sum(map(_is_heading, rows[0])) > 1 and not heads_a_list(rows[0], rows[1:])
    return (
        (headings and reads_like_header(rows))
        or (len(rows) > 3 and heads_flags(rows))
        or (len(rows) > 50 and has_header(rows) and not reads_like_header(rows))
    )


def is_like_the_rest(rows: Sequence[Row]) -> bool:
    """Whether each cell of the first row could be a value of its column."""
    first, *body = rows
    body = [row for row in body if row != first] or body
    columns = _columns(body, len(first))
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
    if not _are_even([header, *body]) or any(width(row) > width(header) + 1 for row in body):
        return False
    cells = {cell for row in body for cell in row}
    if len(cells.intersection(names)) > len(names) // 5:
        return False
    columns = _columns(body, len(header))
    above_numbers = [name for name, column in zip(header, columns, strict=True) if are_numbers(column)]
    if above_numbers and len(body) > 1:
        return not any(map(is_number, above_numbers))
    return _is_too_new_for_a_basket([name for name in names if name not in cells], body, columns)


def _is_too_new_for_a_basket(names: Row, body: Sequence[Row], columns: Sequence[Sequence[str]]) -> bool:
    """Whether a first row of values that never recur would be a surprise among these rows."""
    counts = Counter(cell for row in body for cell in row if cell)
    is_tabular = not _share_values(columns) or _repeat_cells(body)
    if len(body) <= 10 and (not is_tabular or len(set(map(tuple, body))) < 2 or max(map(len, names)) == 1):
        return False
    # The share of values seen once estimates the chance that a cell is new (Good and Turing).
    chance = (sum(count == 1 for count in counts.values()) + 1) / (counts.total() + 1)
    if chance ** len(names) <= 0.02:
        return True
    values_repeat = counts.total() > max(len(counts) + 1, 1.4 * len(counts))
    if values_repeat and _stem([*names, *counts]) is None and not _share_values(columns):
        raise InputError(
            f"The first line ({listing(names, 5)}) may be a header or a basket. Pass --layout categorical or "
            "--layout baskets."
        )
    return False


def heads_a_list(header: Row, body: Sequence[Row]) -> bool:
    """Whether the last heading, such as `Items`, stands for all further cells of a row."""
    names = header[: width(header)]
    longer = any(width(row) > len(names) for row in body)
    return longer and (len(names) == 1 or bool(_ITEM.fullmatch(fold(names[-1]).rstrip("0123456789"))))


def check_baskets(rows: Sequence[Row]) -> None:
    """Refuse rows without a header that look more like a table than like baskets."""
    if len(rows) < 3 or len(rows[0]) < 2 or not _are_even(rows):
        return
    columns = _columns(rows, len(rows[0]))
    cells = [cell for column in columns[1:] for cell in column]
    has_fractions = any(is_measure(column) and "." in "".join(column) for column in columns)
    if len(columns) > 2 and any(cells) and are_flags(cells) and _repeat_cells(rows):
        looks, option = "a one-hot table", "--layout one-hot"
    elif _are_keys_and_items(columns):
        looks, option = "one line per item", "--transaction 1 --item 2"
    elif len(rows) > 4 and len(set(map(width, rows))) == 1 and (_repeat_cells(rows) or has_fractions):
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
    return _stand_in_runs(keys) and all(items) and (_stem(keys) != _stem(items) or many_pairs)


def starts_with_row_labels(rows: Sequence[Row], separator: str | None, recipe: Recipe) -> bool:
    """Whether baskets without a header start with a row number, or an id such as T100."""
    first = [row[0] for row in rows]
    rest = {cell for row in rows for cell in row[1:] if cell}
    if len(rows) >= 20 and _mostly_count_up(first) and (separator != " " or not are_numbers(list(rest))):
        return bool(rest)
    stem = _stem(first)
    if stem is None or not are_distinct(first):
        return False
    stands_out = sum(_stem([cell]) == stem for cell in rest) <= len(rest) // 10
    if recipe.is_settled and recipe.seen_row_labels:
        return stands_out or _count_up(first)
    enough_rows = 10 if recipe.is_settled else 2 if _count_up(first) else 3
    return stands_out and bool(rest) and len(rows) >= enough_rows


def joining_mark(rows: Sequence[Row]) -> str | None:
    """The comma of lines that are one quoted cell each, as in "milk,bread"."""
    cells = [row[0] for row in rows]
    if any(width(row) > 1 for row in rows):
        return None
    return next((mark for mark in ",;" if sum(mark in cell for cell in cells) > len(cells) / 2), None)


def row_labels(columns: Columns, layout: str | None) -> list[str]:
    """The columns that only number or name the rows."""
    if len(columns) < 2:
        return []
    found = [name for name, cells in columns.items() if _is_called_a_label(name, cells)]
    first = next(iter(columns))
    return [first, *found] if first not in found and _leads_with_labels(columns, layout) else found


def _is_called_a_label(name: str, cells: Sequence[str]) -> bool:
    if is_unnamed(name):
        return are_distinct(cells) or not any(cells) or (name.endswith(" 0") and are_numbers(cells))
    if _ITEM.fullmatch(fold(name)) and _stem(cells) is None:
        return False
    is_id = is_key(name) or _ROW_NUMBER.fullmatch(fold(name)) or _ID.fullmatch(name)
    return bool(is_id) and are_distinct(cells)


def _leads_with_labels(columns: Columns, layout: str | None) -> bool:
    cells, *others = columns.values()
    if not are_distinct(cells) or are_flags(cells) or _are_numbered(list(columns)):
        return False
    if len(cells) > 2 and _count_up(cells) and cells[0] in "01":
        return True
    rest = {cell for column in others for cell in column}
    if layout != "categorical" and any(rest) and are_flags(rest):
        return len(cells) > 2 or not (layout and are_numbers(cells))
    return not are_numbers(cells) and (len(cells) > _MOST_LEVELS or layout in ("one-hot", "context"))


def layout_of(columns: Columns, recipe: Recipe) -> str:
    """The layout of a table with a header, from the columns that may hold its items."""
    names, values = list(columns), list(columns.values())
    rows = list(zip(*values, strict=True))
    cells = {cell for column in values for cell in column}
    if not rows:
        raise InputError("There are no rows to tell the layout by. Name it with --layout, or name --item.")
    if are_flags(cells):
        return "one-hot"
    if are_places(names) and not _repeat_cells(rows) and sum("0" in column for column in values) < 2:
        return "baskets"
    if not recipe.columns or recipe.transaction:
        _refuse_lines(columns, recipe)
    if len(names) == 1 and (_ITEM.fullmatch(fold(names[0])) or joining_mark([list(row) for row in rows])):
        return "baskets"
    if all(cell.isdecimal() for cell in cells - {""}) and len(names) > 1 and cells & {"0", ""}:
        raise InputError(
            "The numbers in this table may be quantities or categories. Pass --layout one-hot to count any "
            "number above 0 as present, or --layout categorical for items like column=value."
        )
    if len(names) > 1 and _share_values(values) and not _repeat_cells(rows) and not are_numbers(list(cells)):
        if _are_numbered(names):
            return "baskets"
        raise InputError(
            f"The columns {listing(names, 5)} share their values. Pass --layout baskets if the values are the "
            "items, or --layout categorical for items like column=value."
        )
    _refuse_mixed_flags(columns)
    if measures := [name for name in names if is_measure(columns[name])]:
        raise InputError(
            f"Each number in {listing(measures, 5)} would be an item. Group them with --bins 4, "
            "leave them out with --columns, or keep them with --layout categorical."
        )
    return "categorical"


def _refuse_mixed_flags(columns: Columns) -> None:
    """Read as categories, a one-hot table with a column of notes would give items such as `bread=0`."""
    others = [name for name, cells in columns.items() if not are_flags(cells)]
    says_no = any(cell.lower() in ("0", "false") for cells in columns.values() for cell in set(cells))
    if says_no and len(others) <= len(columns) / 4:
        raise InputError(
            f"This looks like a one-hot table but for {listing(others, 5)}. Choose the item columns with "
            "--columns, or pass --layout categorical for items like column=value."
        )


def is_key(name: str) -> bool:
    return _KEY.fullmatch(fold(name)) is not None


def is_one_item(name: str) -> bool:
    """Whether a heading is `Product` or the like, and not `Products`."""
    return _ITEM.fullmatch(fold(name)) is not None and not fold(name).endswith(("s", "list", "basket"))


def are_places(names: Sequence[str]) -> bool:
    """Whether headings only count the places in a basket."""
    stem = _stem(names)
    return (
        _are_numbered(names) and stem is not None and bool(_ITEM.fullmatch(fold(stem)) or fold(stem) in ("", "column"))
    )


def _refuse_lines(columns: Columns, recipe: Recipe) -> None:
    items = [name for name in columns if _ITEM.fullmatch(fold(name))]
    others = {name: cells for name, cells in columns.items() if name not in items and not are_flags(cells)}
    keys = [name for name, cells in others.items() if is_key(name) and (items or _stem(cells[:1]) is not None)]
    for name, cells in others.items():
        in_runs = _stand_in_runs(cells) and (
            len(set(cells)) > 5 or items or (len(columns) == 2 and name == next(iter(columns)))
        )
        owns_items = _is_heading(name) if items else fold(name) in ("customer", "user", "client", "member")
        if in_runs or (len(columns) == 2 and owns_items):
            keys.append(name)
    if recipe.transaction:
        keys = list(recipe.transaction) if items and len(columns) > 1 else []
    if keys:
        raise InputError(
            f"This looks like one line per item. Name its columns, as in --transaction {keys[0]!r} --item "
            f"{(items or ['COLUMN'])[0]!r}, or pass --layout categorical if each line is a transaction. "
            f"The columns are: {listing(columns)}."
        )
