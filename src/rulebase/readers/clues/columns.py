"""Which layout named columns have, and which of them only label the rows."""

import re
from collections.abc import Sequence

from rulebase._core.errors import InputError
from rulebase.readers.clues.cells import (
    ITEM_HEADING,
    MOST_LEVELS,
    are_distinct,
    are_numbered,
    are_numbers,
    common_stem,
    count_up,
    is_heading,
    is_key,
    is_measure,
    is_unnamed,
    repeat_cells,
    share_values,
    stand_in_runs,
)
from rulebase.readers.clues.rows import (
    joining_mark,
)
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import fold, listing
from rulebase.readers.values import are_flags

Columns = dict[str, list[str]]
_ROW_NUMBER = re.compile(r"index|row|rowid|rownumber|no\.?|nr\.?|#")
_ID = re.compile(r"(?i:.*[ _]id)|.*[a-z](Id|ID)")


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
    if ITEM_HEADING.fullmatch(fold(name)) and common_stem(cells) is None:
        return False
    is_id = is_key(name) or _ROW_NUMBER.fullmatch(fold(name)) or _ID.fullmatch(name)
    return bool(is_id) and are_distinct(cells)


def _leads_with_labels(columns: Columns, layout: str | None) -> bool:
    cells, *others = columns.values()
    if not are_distinct(cells) or are_flags(cells) or are_numbered(list(columns)):
        return False
    if len(cells) > 2 and count_up(cells) and cells[0] in "01":
        return True
    rest = {cell for column in others for cell in column}
    if layout != "categorical" and any(rest) and are_flags(rest):
        return len(cells) > 2 or not (layout and are_numbers(cells))
    return not are_numbers(cells) and (len(cells) > MOST_LEVELS or layout in ("one-hot", "context"))


def layout_of(columns: Columns, recipe: Recipe) -> str:
    """The layout of a table with a header, from the columns that may hold its items."""
    names, values = list(columns), list(columns.values())
    rows = list(zip(*values, strict=True))
    cells = {cell for column in values for cell in column}
    if not rows:
        raise InputError("There are no rows to tell the layout by. Name it with --layout, or name --item.")
    if are_flags(cells):
        return "one-hot"
    if are_places(names) and not repeat_cells(rows) and sum("0" in column for column in values) < 2:
        return "baskets"
    if not recipe.columns or recipe.transaction:
        _refuse_lines(columns, recipe)
    if len(names) == 1 and (ITEM_HEADING.fullmatch(fold(names[0])) or joining_mark([list(row) for row in rows])):
        return "baskets"
    if all(cell.isdecimal() for cell in cells - {""}) and len(names) > 1 and cells & {"0", ""}:
        raise InputError(
            "The numbers in this table may be quantities or categories. Pass --layout one-hot to count any "
            "number above 0 as present, or --layout categorical for items like column=value."
        )
    if len(names) > 1 and share_values(values) and not repeat_cells(rows) and not are_numbers(list(cells)):
        if are_numbered(names):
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


def is_one_item(name: str) -> bool:
    """Whether a heading is `Product` or the like, and not `Products`."""
    return ITEM_HEADING.fullmatch(fold(name)) is not None and not fold(name).endswith(("s", "list", "basket"))


def are_places(names: Sequence[str]) -> bool:
    """Whether headings only count the places in a basket."""
    stem = common_stem(names)
    if stem is None or not are_numbered(names):
        return False
    return bool(ITEM_HEADING.fullmatch(fold(stem))) or fold(stem) in ("", "column")


def _refuse_lines(columns: Columns, recipe: Recipe) -> None:
    items = [name for name in columns if ITEM_HEADING.fullmatch(fold(name))]
    others = {name: cells for name, cells in columns.items() if name not in items and not are_flags(cells)}
    keys = [name for name, cells in others.items() if is_key(name) and (items or common_stem(cells[:1]) is not None)]
    for name, cells in others.items():
        in_runs = stand_in_runs(cells) and (
            len(set(cells)) > 5 or items or (len(columns) == 2 and name == next(iter(columns)))
        )
        owns_items = is_heading(name) if items else fold(name) in ("customer", "user", "client", "member")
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
