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
    FEWEST_ROWS,
    GRAVE,
    HARDLY_ANY,
    MANY,
    MOST_TITLE_ROWS,
    REAL,
    RULED_OUT,
    SOME,
    SURPRISE,
)
from rulebase.readers.table import is_unnamed
from rulebase.readers.values import are_flags, is_number

_ORANGE_TYPE = re.compile(r"[dcst]|discrete|continuous|string|time|text|basket|\S+( \S+)+")
_UNIT = re.compile(r"(?!NA$|\?$)\D{1,12}")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_ORANGE_FLAG = re.compile(r"|[cmiw]|class|meta|ignore|weight|\S+=.*")
# Above baskets, more lines than these before a blank one are baskets too.
_MOST_TITLE_LINES = 3
# At most this share of plain basket files may be asked about, for starting with a rare item by itself.
_RARE = 0.002
_CAPTION = re.compile(r"\w: |\b(19|20)\d\d\b")


def doubts(rows: Sequence[Row], is_table: bool) -> dict[bool, float]:
    """The doubt about a header, and about none. Most basket files have none, and most tables have one."""
    against_none = evidence(rows)
    if is_table:
        return {against_none >= GRAVE or not _is_like_the_rest(rows): 0}
    if against_none >= GRAVE:
        return {True: 0, False: against_none}
    could_be = _is_shaped_like_names(rows) and not _recur(rows[0], rows[1:])
    return {True: REAL if could_be else RULED_OUT, False: against_none}


def evidence(rows: Sequence[Row]) -> float:
    """How strongly the first row stands out as a header."""
    if _reads_like_header(rows) or _heads_flags(rows) or echoes(rows[0], rows[1:]) or _are_orange_types(rows[:3]):
        return RULED_OUT
    if not _is_shaped_like_names(rows):
        return 0
    header, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    columns = _columns(header, body)
    typed = [each for each in columns if each.is_dates or (each.is_numbers and len(body) > 1)]
    if any(is_number(each.name) or Column("", [each.name]).is_dates for each in typed):
        return 0
    # Baskets may stand beside their one-hot copy, whose headings then recur.
    if sum(each.is_flags for each in typed) < 2 and _recur(header, rows[1:]):
        return 0
    if typed or (len(body) >= ENOUGH_ROWS and any(map(_has_digits_only_in_cells, columns))):
        return RULED_OUT
    counts = Counter(cell for row in body for cell in row if cell)
    new, is_shared = [each for each in columns if each.name and each.name not in counts], share_values(columns)
    is_vague = (is_shared and not repeat_cells(body)) or len(set(map(tuple, body))) < 2 or max(map(len, header)) == 1
    if len(body) <= ENOUGH_ROWS and is_vague:
        return 0
    # The share of values seen once estimates the chance that a cell is new (Good and Turing).
    chance = math.prod((sum(counts[cell] == 1 for cell in each.counts) + 1) / (len(body) + 1) for each in new)
    if chance <= SURPRISE and (len(body) == len(rows) - 1 or repeat_cells(body)):
        return GRAVE
    values_repeat = counts.total() - len(counts) > max(1, MANY * counts.total())
    return REAL if values_repeat and common_stem([*header, *counts]) is None and not is_shared else 0


def _has_digits_only_in_cells(column: Column) -> bool:
    return column.is_full and not DIGIT.search(column.name) and all(map(DIGIT.search, column.counts))


def _columns(header: Row, body: Sequence[Row]) -> list[Column]:
    return [Column(name, cells_at(body, at)) for at, name in enumerate(header)]


def _is_shaped_like_names(rows: Sequence[Row]) -> bool:
    """Names are several, differ, are no numbers, and stand above rows of their own length."""
    header, *body = rows
    names = list(filter(None, header))
    if len(names) < 2 or not body or body[0] == header or len(set(names)) < len(names) or all(map(is_number, names)):
        return False
    return are_even(rows) and max(map(width, body)) <= width(header) + 1


def _recur(header: Row, body: Sequence[Row]) -> bool:
    """Whether many of the names stand below as cells, or all of them more often than joined files would repeat them."""
    names, others = set(filter(None, header)), [row for row in body if row != header]
    is_frequent = len(body) - len(others) > max(1, SOME * len(body))
    return is_frequent or len(names.intersection(cell for row in others for cell in row)) >= MANY * len(names)


def _heads_flags(rows: Sequence[Row]) -> bool:
    header, *body = rows
    if width(header) < 2 or not body or are_flags(header[1:]) or not are_flags(body[0][1:]):
        return False
    if len(body) < FEWEST_ROWS and all(map(is_number, header)):
        return False
    cells, first = {cell for row in body for cell in row[1:]}, Column("", [row[0] for row in body])
    if not (any(cells) and are_flags(cells) and max(map(width, body)) <= len(header) + 1):
        return False
    return are_flags({*first.counts, *cells}) or (
        first.is_distinct and are_even(body) and sum(len(row) - 1 for row in body) > 2
    )


def _reads_like_header(rows: Sequence[Row]) -> bool:
    """Whether the words of the first row are headings: `id, item`, `Item 1, Item 2`, or pandas' `0, 1, 2`."""
    header, body = rows[0][: width(rows[0])], [row for row in rows[1:] if row != rows[0]]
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


def _is_like_the_rest(rows: Sequence[Row]) -> bool:
    """Whether the cells of the first row could be values of their columns."""
    first, *body = rows
    columns = _columns(first, [row for row in body if row != first] or body)
    alike = [
        each.name in each.cells or (each.is_numbers and is_number(each.name)) or are_flags([each.name, *each.counts])
        for each in columns
    ]
    return alike.count(False) < MANY * len(alike)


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


def n_header_rows(lines: Sequence[Row]) -> int:
    """Below the names, Orange writes a row of types and one of flags, and people write units above their numbers."""
    if _are_orange_types(lines[:3]):
        return 3
    if len(lines) < 3 or not any(lines[1]):
        return 1
    units = [each for each in _columns(lines[1], lines[2 : 2 + ENOUGH_ROWS]) if each.name]
    return 1 + all(each.is_numbers and not each.is_flags and _UNIT.fullmatch(each.name) for each in units)


def _are_orange_types(rows: Sequence[Row]) -> bool:
    if len(rows) < 3 or len(rows[1]) != len(rows[0]) or not {"d", "c", "discrete", "continuous"}.intersection(rows[1]):
        return False
    is_flagged = all(map(_ORANGE_FLAG.fullmatch, rows[2])) and ("" in rows[2] or len(rows[2]) < len(rows[0]))
    return len(rows[0]) > 1 and all(map(_ORANGE_TYPE.fullmatch, rows[1])) and is_flagged


def orange_notes(header_rows: Sequence[Row]) -> list[str]:
    """The columns that Orange's flags mark as meta or to be ignored."""
    pairs = zip(header_rows[0], header_rows[2], strict=False) if len(header_rows) == 3 else ()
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
        if has_header or is_table or evidence(rows[first:]) >= GRAVE:
            return {first: 0}
        # A header is as short as a title if it is just `Items`, or has no heading above the row names.
        if evidence(rows[first - 1 :]) >= GRAVE:
            return {first - 1: 0}
    # Above baskets, a title is a cell or two that never recur. One more sign raises the question, and two settle it.
    gaps = [at for at in range(1, len(filled)) if filled[at] > filled[at - 1] + 1]
    is_set_off = len(gaps) == 1 and gaps[0] <= _MOST_TITLE_LINES
    first = gaps[0] if is_set_off else 1
    if len(rows) - first < FEWEST_ROWS or max(map(width, rows[:first])) > 1 + is_set_off:
        return {0: 0}
    title, counts = list(filter(None, rows[0])), Counter(cell for row in rows[first:] for cell in row if cell)
    if not title or not counts or any(cell in counts for row in rows[:first] for cell in row) or job.knows(title):
        return {0: 0}
    signs = _n_signs(" ".join(title), is_set_off, rows[first:], counts)
    return {first: REAL, 0: REAL * signs} if signs and evidence(rows) < GRAVE else {0: 0}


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
    is_unlike = title[0].isupper() and len(counts) >= ENOUGH_ROWS and _spelling(title) not in map(_spelling, counts)
    alone = (sum(width(row) == 1 for row in baskets) + 1) / (len(baskets) + 1)
    new = (sum(count == 1 for count in counts.values()) + 1) / counts.total()
    gap_here = 1 / len(baskets) if is_set_off else 1
    return is_set_off + is_caption + is_unlike + (alone * new * gap_here <= _RARE)


def _spelling(cell: str) -> tuple[bool, bool]:
    return cell[0].isupper(), DIGIT.search(cell) is not None
