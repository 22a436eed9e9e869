"""Which rows hold no data: comments, a title, a header, units and totals. Rows are trimmed text, and never blank."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rulebase.readers.grid import Row, cells_at
from rulebase.readers.job import Job
from rulebase.readers.options import fold
from rulebase.readers.sniffing.cells import (
    Column,
    are_even,
    are_numbered,
    common_stem,
    repeat_cells,
    share_values,
    stem_of,
    width,
)
from rulebase.readers.sniffing.doubts import (
    ENOUGH_ROWS,
    FAINT,
    FEWEST_ROWS,
    GRAVE,
    JUDGED,
    MANY,
    MOST_TITLE_ROWS,
    REAL,
    SURPRISE,
)
from rulebase.readers.sniffing.headings import OWNERS, role_of
from rulebase.readers.table import is_unnamed
from rulebase.readers.values import NOT_A_NUMBER, YES, are_flags, is_number

_ORANGE_TYPES = {"d", "c", "s", "t", "discrete", "continuous", "string", "time", "text", "basket"}
_ORANGE_FLAG = re.compile(r"|[cmiw]|class|meta|ignore|weight|\S+=.*")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
# More lines than these before a blank one are baskets and no title.
_MOST_LINES = 3


def doubts(rows: Sequence[Row], is_table: bool = False) -> dict[bool, float]:
    """The doubt about a header, and about none. Most basket files have none, and most tables have one."""
    header, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    if _reads_like_header(header[: width(header)], body) or echoes(header, rows[1:]) or _are_orange_types(rows):
        return {True: 0}
    is_shifted = len(body) > 1 and {len(row) for row in body} == {len(header) + 1}  # R has no heading for row names.
    columns = _columns([""] * is_shifted + header, body)
    typed = [each for each in columns if each.name.lower() not in NOT_A_NUMBER and _has_form(each)]
    if not are_flags(cell for each in typed if each.is_flags for cell in each.counts):
        typed = [each for each in typed if not each.is_flags]
    is_even = is_shifted or are_even(rows) or all(each.is_flags for each in columns)
    # Baskets may stand beside their one-hot copy, whose headings then recur.
    recurs = _recur(header, body) and sum(each.is_flags for each in typed) < 2
    if recurs or not (is_table or (is_even and _is_shaped_like_names(rows))):
        return {False: 0}
    if typed or is_table:
        return {not typed or 2 * sum(_fits(each.name, each) for each in typed) < len(typed): 0}
    return _doubts_above_text(columns, body, is_once=len(body) == len(rows) - 1)


def _doubts_above_text(columns: list[Column], body: list[Row], is_once: bool) -> dict[bool, float]:
    """Names are new where values repeat. A short table shows only that its columns keep to their own values."""
    names, counts = [each.name for each in columns], Counter(cell for row in body for cell in row if cell)
    is_vague = (share_values(columns) and not repeat_cells(body)) or max(map(len, names)) == 1
    # The share of values seen once estimates the chance that a cell is new (Good and Turing).
    new = [each for each in columns if each.name and each.name not in counts]
    chance = math.prod((sum(counts[cell] == 1 for cell in each.counts) + 1) / (len(body) + 1) for each in new)
    if chance <= SURPRISE and (len(body) > ENOUGH_ROWS or not is_vague) and (is_once or repeat_cells(body)):
        return {True: 0, False: GRAVE}
    return {True: REAL, False: 0 if is_vague or not is_once or common_stem([*names, *counts]) is not None else REAL}


def is_header(rows: Sequence[Row], is_table: bool = False) -> bool:
    return doubts(rows, is_table).get(True) == 0


def _has_form(column: Column) -> bool:
    """Whether the cells show what a value of the column looks like. A cell or two may do so by chance."""
    n_cells = column.counts.total()
    if column.is_flags:
        return n_cells > 0 and len(column.cells) >= (FEWEST_ROWS if is_number(column.name) else 2 - column.is_numbers)
    if column.is_dates or (column.stem is not None and column.stem == stem_of(column.name)):
        return True
    return n_cells > 1 if column.is_numbers else column.is_codes and n_cells >= ENOUGH_ROWS


def _fits(cell: str, column: Column) -> bool:
    """Whether a cell has the form of the column's values."""
    own = Column("", [cell])
    if column.is_numbers:
        return own.is_numbers and (own.is_flags or not column.is_flags)
    return own.is_flags if column.is_flags else own.is_dates if column.is_dates else own.is_codes


def _columns(header: Row, body: Sequence[Row]) -> list[Column]:
    return [Column(name, cells_at(body, at)) for at, name in enumerate(header)]


def _is_shaped_like_names(rows: Sequence[Row]) -> bool:
    """Names are several, mostly differ, and stand above rows that are no longer."""
    header, *body = rows
    names = list(filter(None, header))
    if len(names) < 2 or not body or body[0] == header or 2 * len(set(names)) <= len(names):
        return False
    return max(map(width, body)) <= len(header) + 1


def _recur(header: Row, body: Sequence[Row]) -> bool:
    """Whether many of the names stand below as cells."""
    names = set(filter(None, header))
    return len(names.intersection(cell for row in body for cell in row)) >= MANY * len(names)


def _reads_like_header(header: Row, body: Sequence[Row]) -> bool:
    """Whether the words of the first row are headings: `id, item`, `Item 1, Item 2`, or pandas' `0, 1, 2`."""
    roles = {cell: role for cell in header if (role := role_of(cell)) and cell != "no"}
    # A word such as "date" may be an item too, so it takes two headings, or one that leaves no doubt.
    is_sure = len(header) <= 2 and not {"key", "item", "items", *OWNERS}.isdisjoint(roles.values())
    if (len(roles) > 1 or is_sure) and not any(map(set(roles).intersection, body)):
        return True
    names = header[1:] if header and (not header[0] or header[0] in roles) else header
    if len(names) < 2 or not are_numbered(names):
        return False
    stem, cells = common_stem(names), {cell for row in body for cell in row[header[0] not in names :] if cell}
    return not header[0] or (bool(cells) and all(stem_of(cell) != stem for cell in cells))


def row_naming(rows: Sequence[Row], expected: Sequence[str], least: int = 1) -> int | None:
    """The first row that has the most of the expected names."""
    wanted = set(map(fold, expected))
    best, most = None, least - 1
    for at, row in enumerate(rows):
        if most < len(wanted) and (found := len(wanted.intersection(map(fold, row)))) > most:
            best, most = at, found
    return best


def echoes(header: Row, body: Sequence[Row]) -> bool:
    """Whether each cell is empty or repeats its heading. Padded baskets would have no gaps before an item."""
    is_echo = all(cell in ("", name) for row in body for cell, name in zip(row, header, strict=False))
    return is_echo and all(width(row) <= width(header) for row in body) and any("" in row[: width(row)] for row in body)


def heights(lines: Sequence[Row]) -> dict[int, float]:
    """How many rows the header may have, with the doubt about each answer."""
    if _are_orange_types(lines):
        return {3: 0}
    second = lines[1] if len(lines) > 1 else []
    pairs = list(zip(second, _columns(lines[0], lines[2:]), strict=False))
    typed = [cell for cell, column in pairs if column.is_numbers or column.is_dates]
    words = [cell for cell in typed if cell.lower() not in NOT_A_NUMBER]
    are_values = any(Column("", [word]).is_dates or word.lower() in YES for word in words)
    if not typed or are_values or any(map(is_number, second)):
        return {1: 0}
    if words and len(words) == len(second) - second.count(""):
        return {2: 0}  # Units stand above numbers, and nothing above text.
    # A heading that spans several columns leaves gaps, and the next row says what each column is.
    fills_gap = any(cell and not column.name for cell, column in pairs[1:])
    is_new = any(second) and not any(cell in column.counts for cell, column in pairs)
    return {2: 0, 1: FAINT} if fills_gap or is_new else {1: 0}


def _are_orange_types(rows: Sequence[Row]) -> bool:
    """Below the names, Orange writes a row of types, and one of flags that is mostly empty."""
    if len(rows) < 3 or not {"d", "c", "discrete", "continuous"}.intersection(rows[1]) or len(rows[0]) < 2:
        return False
    are_types = len(rows[1]) == len(rows[0]) and all(cell in _ORANGE_TYPES or " " in cell for cell in rows[1])
    return are_types and all(map(_ORANGE_FLAG.fullmatch, rows[2])) and len(list(filter(None, rows[2]))) < len(rows[0])


def label_of_totals(last: Row, lines: Sequence[Row]) -> str | None:
    """The `Total` that starts the last row, if that holds nothing but sums."""
    if not last or not _TOTAL.fullmatch(last[0]) or sum(row[:1] == last[:1] for row in lines) > 1:
        return None
    return last[0] if any(last[1:]) and all(map(is_number, filter(None, last[1:]))) else None


def heads_a_list(header: Row, body: Sequence[Row]) -> bool:
    """Whether the last heading, such as `Items`, stands for all further cells of a row."""
    names = [name for name in header if not is_unnamed(name)]
    is_open = width(header) == 1 or (bool(names) and role_of(names[-1].rstrip("0123456789")) in ("item", "items"))
    return is_open and any(width(row) > width(header) for row in body)


def is_comment(row: Row) -> bool:
    return bool(row) and (row[0].startswith(("# ", "// ")) or (row[0] == "#" and not any(row[1:])))


def starts(lines: list[Row], filled: list[int], has_header: bool | None, is_table: bool, job: Job) -> dict[int, float]:
    """Where among the `filled` lines the data may start, with the doubt about each."""
    rows = [lines[at] for at in filled]
    if has_header is not False and (first := _first_full(rows)):
        if has_header or is_table or is_header(rows[first:]):
            return {first: 0}
        # A header is as short as a title if it is just `Items`, or has no heading above the row names.
        if is_header(rows[first - 1 :]):
            return {first - 1: 0}
    return {0: 0} if has_header or is_header(rows, is_table) else _below_title(rows, filled, job)


def _below_title(rows: list[Row], filled: list[int], job: Job) -> dict[int, float]:
    """Above baskets, a title is a cell or two that never recur. A spelling like no item's can make it sure."""
    gaps = [at for at in range(1, len(filled)) if filled[at] > filled[at - 1] + 1]
    is_set_off = len(gaps) == 1 and gaps[0] <= _MOST_LINES
    first = gaps[0] if is_set_off else 1
    title, items = [cell for row in rows[:first] for cell in row if cell], set().union(*rows[first:]) - {""}
    is_short = max(map(width, rows[:first])) <= 1 + is_set_off and len(rows) - first >= FEWEST_ROWS
    if not (is_short and title and items and items.isdisjoint(title)) or job.knows(title):
        return {0: 0}
    is_unlike = _spelling(title[0]) not in map(_spelling, items)
    if is_set_off or is_unlike:
        return {first: REAL, 0: GRAVE if is_unlike and (is_set_off or len(rows) > JUDGED) else REAL}
    # A new cell is far likelier in a later file, among codes and letters, and where one cell holds a whole basket.
    is_code = len(title[0]) == 1 or common_stem([*title, *items]) is not None
    is_packed = max(map(width, rows)) == 1 and re.search("[,;|]", title[0])
    return {0: 0} if job.known is not None or is_code or is_packed else {0: REAL, first: REAL}


def _first_full(rows: Sequence[Row]) -> int:
    """The first row that is about as full as a header would be, if nothing above it recurs."""
    sizes = [len(row) - row.count("") for row in rows]
    usual = Counter(sizes).most_common(1)[0][0] if len(set(sizes)) < len(sizes) else max(sizes)
    least = max(min(usual, 3), min(max(sizes), 2))  # A title has a cell or two.
    first = next(at for at, size in enumerate(sizes) if size >= least)
    later = set().union(*rows[first:]) - {""} if first else set()
    return first if first < MOST_TITLE_ROWS and not any(map(later.intersection, rows[:first])) else 0


def _spelling(cell: str) -> tuple[bool, bool, bool]:
    return cell[0].isupper(), cell[-1].isdecimal(), ": " in cell
