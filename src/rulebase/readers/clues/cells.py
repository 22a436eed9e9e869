"""What a run of cells looks like: headings, numbers, codes that count up, values that repeat."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from rulebase.readers.table import Row, fold
from rulebase.readers.values import NOT_A_NUMBER, are_flags, is_number

_NUMBER_OF = "(id|no|nr|num|number|key|code|#)"
KEY_HEADING = re.compile(
    rf"(transaction|trans|txn|order|invoice|basket|receipt|ticket|bill|cart|session|visit)s?{_NUMBER_OF}?"
    rf"|(customer|user|member|client){_NUMBER_OF}|t?id"
)
ITEM_HEADING = re.compile(rf"(item|product|article|sku|stock)s?({_NUMBER_OF}|name|description|list)?|basket")
OTHER_HEADING = re.compile("date|time|quantity|qty|price|amount|description|name|customer|user")
_CODE = re.compile(r"(\D*)(\d{1,18})")
# A numeric column with more different values than this measures something.
MOST_LEVELS = 20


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
    return len(values) > (5 if fractions else MOST_LEVELS) and all(map(is_number, values))


def are_numbers(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if cell.lower() not in NOT_A_NUMBER]
    return bool(values) and all(map(is_number, values))


def count_up(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
    return len(numbers) == len(cells) and all(high == low + 1 for low, high in pairwise(numbers))


def mostly_count_up(cells: Sequence[str]) -> bool:
    """Row numbers may have gaps, or start again where files were joined."""
    steps = pairwise(cell.removesuffix(".0") for cell in cells)
    return sum(map(count_up, steps)) >= 0.8 * len(cells)


def common_stem(cells: Sequence[str]) -> str | None:
    """The `T` of T1, T2, T7: what stands before the number in every cell."""
    stems = {match[1] if (match := _CODE.fullmatch(cell)) else None for cell in cells}
    return stems.pop() if len(stems) == 1 else None


def are_numbered(names: Sequence[str]) -> bool:
    """Item 1, Item 2, Item 3."""
    stem = common_stem(names)
    return stem is not None and count_up([name[len(stem) :] for name in names]) and names[0][len(stem) :] in "01"


def is_heading(cell: str) -> bool:
    name = fold(cell)
    return bool(is_key(name) or ITEM_HEADING.fullmatch(name) or OTHER_HEADING.fullmatch(name))


def columns_of(rows: Sequence[Row], n: int) -> list[list[str]]:
    return [[row[at] if at < len(row) else "" for row in rows] for at in range(n)]


def repeat_cells(rows: Sequence[Sequence[str]]) -> bool:
    """Whether many rows hold a value twice, as baskets seldom do."""
    return sum(len(set(row) - {""}) < sum(map(bool, row)) for row in rows) > 0.3 * len(rows)


def are_even(rows: Sequence[Row]) -> bool:
    return sum(len(row) == len(rows[0]) or width(row) == width(rows[0]) for row in rows) >= 0.9 * len(rows)


def share_values(columns: Sequence[Sequence[str]]) -> bool:
    """Whether much of the table is values that stand in several columns."""
    places = Counter(cell for column in columns for cell in set(column) if cell)
    cells = [cell for column in columns for cell in column if cell]
    return sum(places[cell] > 1 for cell in cells) > 0.25 * len(cells)


def stand_in_runs(cells: Sequence[str]) -> bool:
    """Whether these are the numbers of transactions, each on a few lines in a row."""
    n_runs = sum(1 for _ in groupby(cells))
    coded = all(re.search(r"\d$", cell) for cell in cells) and not are_flags(cells)
    return coded and max(2, len(cells) / 50) <= n_runs == len(set(cells)) <= 0.8 * len(cells)


def is_key(name: str) -> bool:
    return KEY_HEADING.fullmatch(fold(name)) is not None
