"""Which rows hold no data: comments, a title, a header, units and totals. Rows are trimmed text, and never blank."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rulebase.readers.grid import Row, cells_at
from rulebase.readers.job import Job
from rulebase.readers.options import fold
from rulebase.readers.sniffing.cells import (
    DIGIT,
    Column,
    are_even,
    are_numbered,
    common_stem,
    repeat_cells,
    role_of,
    share_values,
    stem_of,
    width,
)
from rulebase.readers.sniffing.doubts import (
    ENOUGH_ROWS,
    FAINT,
    FEWEST_ROWS,
    GRAVE,
    HARDLY_ANY,
    MANY,
    MOST_TITLE_ROWS,
    REAL,
    SOME,
    SURPRISE,
)
from rulebase.readers.table import is_unnamed
from rulebase.readers.values import NOT_A_NUMBER, are_flags, is_number

_ORANGE_TYPES = {"d", "c", "s", "t", "discrete", "continuous", "string", "time", "text", "basket"}
_ORANGE_FLAG = re.compile(r"|[cmiw]|class|meta|ignore|weight|\S+=.*")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
# More rows than these are no header, and more lines than these before a blank one are baskets and no title.
_MOST_LINES = 3
# A lone item that is new starts at most this share of plain basket files.
_RARE = 0.002
_CAPTION = re.compile(r"\w: |\b(19|20)\d\d\b")


def doubts(rows: Sequence[Row], is_table: bool = False) -> dict[bool, float]:
    """The doubt about a header, and about none. Most basket files have none, and most tables have one."""
    header, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    if _reads_like_header(header[: width(header)], body) or echoes(header, rows[1:]) or _are_orange_types(rows):
        return {True: 0}
    is_shifted = len(body) > 1 and {len(row) for row in body} == {len(header) + 1}  # R has no heading for row names.
    columns = _columns([""] * is_shifted + header, body)
    typed = [each for each in columns if each.name.lower() not in NOT_A_NUMBER and _has_form(each)]
    flags = {cell for each in typed if each.is_flags for cell in each.counts}
    typed = [each for each in typed if are_flags(flags) or not each.is_flags]
    n_unlike = sum(not _fits(each.name, each) for each in typed)
    is_shaped = _is_shaped_like_names(rows) and (is_shifted or are_even(rows) or all(each.is_flags for each in columns))
    # Baskets may stand beside their one-hot copy, whose headings then recur.
    recurs = _recur(header, rows[1:]) and sum(each.is_flags for each in typed) < 2
    if recurs or 2 * n_unlike <= len(typed) != 0 or not (is_shaped or is_table):
        return {False: 0}
    if typed or is_table:
        return {True: 0}
    is_shared, are_letters = share_values(columns) and not repeat_cells(body), max(map(len, header)) == 1
    # The share of values seen once estimates the chance that a cell is new (Good and Turing).
    counts = Counter(cell for row in body for cell in row if cell)
    n_once = [sum(counts[cell] == 1 for cell in each.counts) for each in columns if each.name not in ("", *counts)]
    is_surprise = math.prod((n + 1) / (len(body) + 1) for n in n_once) <= SURPRISE
    is_vague = len(body) <= ENOUGH_ROWS and (is_shared or are_letters)
    if is_surprise and not is_vague and (len(body) == len(rows) - 1 or repeat_cells(body)):
        return {True: 0, False: GRAVE}
    # A short table shows no sign of its header, except that its columns keep to their own values.
    is_plain = is_shared or are_letters or len(body) < len(rows) - 1 or common_stem([*header, *counts]) is not None
    return {True: REAL, False: REAL * (not is_plain)}


def is_header(rows: Sequence[Row]) -> bool:
    return doubts(rows).get(True) == 0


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
    return own.is_flags if column.is_flags else own.is_dates if column.is_dates else bool(DIGIT.search(cell))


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
    """Whether many of the names stand below as cells, or all of them more often than joined files would repeat them."""
    names, others = set(filter(None, header)), [row for row in body if row != header]
    is_frequent = len(body) - len(others) > max(1, SOME * len(body))
    return is_frequent or len(names.intersection(cell for row in others for cell in row)) >= MANY * len(names)


def _reads_like_header(header: Row, body: Sequence[Row]) -> bool:
    """Whether the words of the first row are headings: `id, item`, `Item 1, Item 2`, or pandas' `0, 1, 2`."""
    roles = {cell: role for cell in header if (role := role_of(cell)) and cell != "no"}
    # A word such as "date" may be an item too, so it takes two headings, or one that leaves no doubt.
    is_sure = len(header) <= 2 and not {"key", "owner", "item", "items"}.isdisjoint(roles.values())
    if (len(roles) > 1 or is_sure) and not any(map(set(roles).intersection, body)):
        return True
    names = header[1:] if header and (not header[0] or header[0] in roles) else header
    if len(names) < 2 or not are_numbered(names):
        return False
    stem = common_stem(names)
    if stem == "" and not header[0]:
        return True
    cells = {cell for row in body for cell in row[1:] if cell} or {row[0] for row in body}
    longest = max(map(width, body), default=0)
    fits = 0 < longest <= len(header) + 1 and (longest > HARDLY_ANY * len(header) or role_of(stem or "") is not None)
    return fits and all(stem_of(cell) != stem for cell in cells) and not (stem and any(row[0] in names for row in body))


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
    body = lines[_MOST_LINES:] or lines[2:]
    typed = [at for at, each in enumerate(_columns(lines[0], body)) if each.is_numbers or each.is_dates]
    height, are_units = 1, True
    for row in lines[1:_MOST_LINES]:
        words = [row[at] for at in typed if at < len(row) and row[at].lower() not in NOT_A_NUMBER]
        if any(map(is_number, row)) or any(Column("", [word]).is_dates or are_flags([word]) for word in words):
            break
        # A heading that spans several columns leaves gaps, and the next row says what each column is.
        fills_gap = height == 1 and any(cell and not name for name, cell in zip(lines[0][1:], row[1:], strict=False))
        if not (words or (typed and fills_gap)):
            break
        height, are_units = height + 1, are_units and len(words) == len(row) - row.count("")
    return {height: 0} if are_units and height < 3 else {height: 0, 1: FAINT}


def _are_orange_types(rows: Sequence[Row]) -> bool:
    """Below the names, Orange writes a row of types, and one of flags that is mostly empty."""
    if len(rows) < 3 or not {"d", "c", "discrete", "continuous"}.intersection(rows[1]) or len(rows[0]) < 2:
        return False
    are_types = len(rows[1]) == len(rows[0]) and all(cell in _ORANGE_TYPES or " " in cell for cell in rows[1])
    return are_types and all(map(_ORANGE_FLAG.fullmatch, rows[2])) and len(list(filter(None, rows[2]))) < len(rows[0])


def orange_notes(header_rows: Sequence[Row]) -> list[str]:
    """The columns that Orange's flags mark as meta or to be ignored."""
    pairs = zip(header_rows[0], header_rows[-1], strict=False)
    return [name for name, flag in pairs if flag in ("m", "meta", "i", "ignore")]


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
    # Above baskets, a title is a cell or two that never recur. That raises the question, and two more signs settle it.
    gaps = [at for at in range(1, len(filled)) if filled[at] > filled[at - 1] + 1]
    is_set_off = len(gaps) == 1 and gaps[0] <= _MOST_LINES
    first = gaps[0] if is_set_off else 1
    if len(rows) - first < FEWEST_ROWS or max(map(width, rows[:first])) > 1 + is_set_off:
        return {0: 0}
    title, counts = list(filter(None, rows[0])), Counter(cell for row in rows[first:] for cell in row if cell)
    if not title or not counts or any(cell in counts for row in rows[:first] for cell in row) or job.knows(title):
        return {0: 0}
    signs = _n_signs(" ".join(title), is_set_off, rows[first:], counts)
    # Among codes and letters, and in a later file, a new item is likelier.
    is_item = job.known is not None or len(title[0]) == 1 or common_stem([*title, *counts]) is not None
    if has_header or is_header(rows) or (is_item and not signs):
        return {0: 0}
    return {first: REAL, 0: REAL * signs or REAL - FAINT}


def _first_full(rows: Sequence[Row]) -> int:
    """The first row that is about as full as a header would be, if nothing above it recurs."""
    sizes = [len(row) - row.count("") for row in rows]
    usual = Counter(sizes).most_common(1)[0][0] if len(set(sizes)) < len(sizes) else max(sizes)
    least = max(min(usual, 3), min(max(sizes), 2))  # A title has a cell or two.
    first = next(at for at, size in enumerate(sizes) if size >= least)
    later = set().union(*rows[first:]) - {""} if first else set()
    return first if first < MOST_TITLE_ROWS and not any(map(later.intersection, rows[:first])) else 0


def _n_signs(title: str, is_set_off: bool, baskets: Sequence[Row], counts: Counter[str]) -> int:
    """The signs of a title: a blank line below, a colon or a year, a spelling like no item's, an unlikely basket."""
    is_caption = bool(_CAPTION.search(title)) and sum(map(bool, map(_CAPTION.search, counts))) < SOME * len(counts)
    is_unlike = len(counts) >= ENOUGH_ROWS and _spelling(title) not in map(_spelling, counts)
    alone = (sum(width(row) == 1 for row in baskets) + 1) / (len(baskets) + 1)
    new = (sum(count == 1 for count in counts.values()) + 1) / counts.total()
    gap_here = 1 / len(baskets) if is_set_off else 1
    return is_set_off + is_caption + is_unlike + (alone * new * gap_here <= _RARE)


def _spelling(cell: str) -> tuple[bool, bool]:
    return cell[0].isupper(), cell[-1].isdecimal()
