"""Where the data starts, below comments and a title."""

import re
from collections import Counter
from collections.abc import Sequence

from rulebase.readers.grid import Row
from rulebase.readers.job import Job
from rulebase.readers.sniffing.cells import DIGIT, width
from rulebase.readers.sniffing.doubts import ENOUGH_ROWS, FEWEST_ROWS, GRAVE, MOST_TITLE_ROWS, REAL, SOME
from rulebase.readers.sniffing.headers import evidence

# Above baskets, more lines than these before a blank one are baskets too.
_MOST_TITLE_LINES = 3
# At most this share of plain basket files may be asked about, for starting with a rare item by itself.
_RARE = 0.002
_CAPTION = re.compile(r"\w: |\b(19|20)\d\d\b")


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
    """A title is set off, reads like a caption, has a capital and is spelt like no item, or would be a rare basket."""
    is_caption = bool(_CAPTION.search(title)) and sum(map(bool, map(_CAPTION.search, counts))) < SOME * len(counts)
    is_unlike = title[0].isupper() and len(counts) >= ENOUGH_ROWS and _spelling(title) not in map(_spelling, counts)
    alone = (sum(width(row) == 1 for row in baskets) + 1) / (len(baskets) + 1)
    new = (sum(count == 1 for count in counts.values()) + 1) / counts.total()
    gap_here = 1 / len(baskets) if is_set_off else 1
    return is_set_off + is_caption + is_unlike + (alone * new * gap_here <= _RARE)


def _spelling(cell: str) -> tuple[bool, bool]:
    return cell[0].isupper(), DIGIT.search(cell) is not None
