"""What the cells of a column look like."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from rulebase.readers.sniffing.doubts import ENOUGH_ROWS, LONGEST_BLOCKS, MANY, MOST_FRACTIONS, MOST_LEVELS, NEARLY_ALL
from rulebase.readers.sniffing.headings import FIGURES, OWNERS, role_of
from rulebase.readers.values import DATE, NOT_A_NUMBER, are_flags, are_mostly_numbers, is_number

_DIGIT = re.compile(r"\d")
_PRICE_OR_SHARE = re.compile(r"[-+]?[$€£¥₹₩₺%] ?[-\d.,]+|[-\d.,]+ ?[$€£¥₹₩₺%]")
_CODE = re.compile(r"(\D*)(\d{1,18})")
_DATE_OR_TIME = re.compile(rf"{DATE}|\d\d?:\d\d(:\d\d)?( [AP]M)?")


def width(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    if row and row[-1]:
        return len(row)
    return next((len(row) - at for at, cell in enumerate(reversed(row)) if cell), 0)


def filled(rows: Iterable[Iterable[str]]) -> list[list[str]]:
    return [list(filter(None, row)) for row in rows]


def stem_of(cell: str) -> str | None:
    """The `T` of T17."""
    return match[1] if (match := _CODE.fullmatch(cell)) else None


def common_stem(cells: Iterable[str]) -> str | None:
    stems = map(stem_of, cells)
    first = next(stems, None)
    return first if first is not None and all(stem == first for stem in stems) else None


def are_numbered(names: Sequence[str]) -> bool:
    """Item 1, Item 2, Item 3."""
    if (stem := common_stem(names)) is None:
        return False
    numbers = [int(name[len(stem) :]) for name in names]
    return numbers[0] <= 1 and all(high == low + 1 for low, high in pairwise(numbers))


def are_even(rows: Sequence[Sequence[str]]) -> bool:
    n_cells, n_filled = len(rows[0]), width(rows[0])
    return sum(len(row) == n_cells or width(row) == n_filled for row in rows) >= NEARLY_ALL * len(rows)


def repeat_cells(rows: Sequence[Sequence[str]], share: float = MANY) -> bool:
    """Whether more than a share of the rows hold a value twice, as baskets seldom do."""
    return sum(len({*row, ""}) - 1 < len(row) - row.count("") for row in rows) > share * len(rows)


class Column:
    """The first cells of a column, as trimmed text. A column of lists has `lists`, and empty cells."""

    def __init__(self, name: str, cells: Sequence[str], lists: list[list[str]] | None = None) -> None:
        self.name, self.cells, self.lists = name, cells, lists

    @property
    def role(self) -> str | None:
        return role_of(self.name)

    @property
    def is_id(self) -> bool:
        return self.role in ("key", "id", *OWNERS) or (self.name.endswith("id") and self.form == "#")

    @cached_property
    def counts(self) -> Counter[str]:
        counts = Counter(self.cells)
        del counts[""]
        return counts

    @cached_property
    def _values(self) -> list[str]:
        return [cell for cell in self.counts if cell.lower() not in NOT_A_NUMBER]

    @property
    def is_distinct(self) -> bool:
        return len(self.counts) == len(self.cells)

    @property
    def is_full(self) -> bool:
        return self.counts.total() >= NEARLY_ALL * len(self.cells)

    @cached_property
    def is_flags(self) -> bool:
        return self.lists is None and are_flags(self.counts)

    @cached_property
    def is_numbers(self) -> bool:
        return bool(self._values) and all(map(is_number, self._values))

    @cached_property
    def is_dates(self) -> bool:
        return bool(self._values) and all(map(_DATE_OR_TIME.fullmatch, self._values))

    @cached_property
    def has_fractions(self) -> bool:
        return are_mostly_numbers(self.counts) and any(re.search(r"[.,]\d*[1-9]", value) for value in self._values)

    @cached_property
    def is_amounts(self) -> bool:
        """Whether these are prices or quantities: by the heading, a currency or fractions, or being round or 0 or 1."""
        if self.has_fractions or not self.is_numbers:
            return self.has_fractions or any(map(_PRICE_OR_SHARE.fullmatch, self._values))
        wholes = [re.sub(r"[.,]00?$", "", cell) for cell in self.cells]
        are_round = len(self._values) > 2 and all(each.endswith(("0", "5", "99")) for each in wholes if each)
        return self.role in FIGURES or are_round or sum(each in ("0", "1") for each in wholes) > MANY * len(wholes)

    @cached_property
    def is_codes(self) -> bool:
        return sum(bool(_DIGIT.search(cell)) and " " not in cell for cell in self.cells) > NEARLY_ALL * len(self.cells)

    @property
    def is_measure(self) -> bool:
        most = MOST_FRACTIONS if self.has_fractions else MOST_LEVELS
        return len(self._values) > most and are_mostly_numbers(self.counts)

    @cached_property
    def stem(self) -> str | None:
        return common_stem(cell.removesuffix(".0") for cell in self.counts) if self.is_full else None

    @property
    def form(self) -> str:
        """`date`, `text`, or a code with `#` for its number."""
        return "date" if self.is_dates else "text" if self.stem is None else f"{self.stem}#"

    @cached_property
    def _steps(self) -> list[int]:
        numbers = [int(cell.removesuffix(".0")) for cell in self.cells if cell] if self.stem == "" else []
        return [high - low for low, high in pairwise(numbers)]

    @property
    def counts_up(self) -> bool:
        """Row numbers may have gaps, or start again where files were joined."""
        return bool(self._steps) and self._steps.count(1) >= NEARLY_ALL * len(self._steps)

    @property
    def is_unique(self) -> bool:
        """Whether every row has a value of its own, and that is no accident and no measurement."""
        rises = bool(self._steps) and min(self._steps) > 0
        return self.is_distinct and len(self.cells) >= ENOUGH_ROWS and (rises or not self.is_numbers)

    @cached_property
    def n_runs(self) -> int:
        return sum(1 for _ in groupby(self.cells))

    @property
    def has_short_blocks(self) -> bool:
        return len(self.counts) * LONGEST_BLOCKS >= len(self.cells)

    @cached_property
    def in_blocks(self) -> bool:
        """Whether nearly each value stands on a few lines in a row, and nowhere else. Stays may overlap."""
        is_coarse = 2 <= len(self.counts) <= NEARLY_ALL * len(self.cells) and (self.has_short_blocks or self.is_id)
        share = 1 - MANY if self.is_id and self.role not in OWNERS else NEARLY_ALL
        return is_coarse and not self.is_flags and share * self.n_runs <= len(self.counts)


def describes(name: Column, code: Column) -> bool:
    """Whether one column has a text of its own for each code in another."""
    if not code.is_codes or name.is_codes or name.is_numbers or len(name.cells) != len(code.cells):
        return False
    return min(len(code.counts), len(name.counts)) >= NEARLY_ALL * len(set(zip(code.cells, name.cells, strict=True)))


def places_among(columns: Sequence[Column]) -> list[Column]:
    """The columns whose headings only count the places in a basket, as `Item 1` and `V2` do, in that order."""
    by_stem = defaultdict(list)
    for column in sorted(columns, key=lambda each: (len(each.name), each.name)):
        by_stem[stem_of(column.name)].append(column)
    by_stem.pop(None, None)
    places = max(by_stem.values(), key=len, default=[])
    return places if len(places) > 1 and are_numbered([column.name for column in places]) else []


def share_values(columns: Sequence[Column]) -> bool:
    """Whether many cells have values that stand in several columns."""
    places = Counter(value for column in columns for value in column.counts)
    shared = sum(count for column in columns for value, count in column.counts.items() if places[value] > 1)
    return shared > MANY * sum(column.counts.total() for column in columns)
