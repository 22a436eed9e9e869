"""Whether a cell holds a whole basket, and how."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from rulebase.readers.facts import LITERAL
from rulebase.readers.grid import separator_name
from rulebase.readers.layouts.baskets import literal_items
from rulebase.readers.sniffing.cells import Column, describes, filled, places_among, repeat_cells
from rulebase.readers.sniffing.doubts import FAINT, HARDLY_ANY, JUDGED, MANY, NEARLY_ALL, REAL, RULED_OUT, SLIGHT, SOME
from rulebase.readers.sniffing.samples import Candidate, RowSample


class Packing(NamedTuple):
    """`mark` is None for a column that holds lists already."""

    mark: str | None
    baskets: list[list[str]]
    doubt: float = 0


def in_one_cell(sample: RowSample, columns: list[Column], kept: list[Column]) -> Iterator[Candidate]:
    """A reading for each column whose cells hold baskets. `kept` are the `columns` less those that label the rows."""
    mark = sample.job.options.item_separator
    if len(sample.chosen) > 1 or (mark and sample.has_header and places_among(kept)):
        if mark or any(column.lists is not None for column in columns):
            yield Candidate(sample, "baskets", [column.name for column in kept], [], packing=mark)
        return
    if not sample.has_header:
        # Only the last cell can hold the basket, and only if those before it are no items.
        is_labelled = all(each.is_dates or each.stem is not None or each.is_unique for each in columns[:-1])
        columns = columns[-1:] if is_labelled or sample.choices["separator"] == ":" else []
    found = {}
    for column in columns:
        if mark and column.lists is None:
            packing = split_at(mark, column) if any(mark in cell for cell in column.counts) else None
        else:
            packing = packing_of(column, is_alone=[column] in (columns, kept))
        if packing:
            found[column] = packing
    flat = {each: Column(each.name, list(chain(*packing.baskets))) for each, packing in found.items()}
    # The fields of one list can be weighed against each other, but only the user knows which list is meant.
    asks = len({each.name.split(".")[0] for each in found if flat[each].counts and not flat[each].is_amounts}) > 1

    def rank(each: Column) -> tuple[bool, bool, int]:
        """Fields such as `reviews.comment` come last, and before them lists whose parts do not recur."""
        return "." in each.name and each.role != "item", not _recur(found[each].baskets), -len(flat[each].cells)

    for column in sorted(found, key=rank):
        own_mark, baskets, doubt = found[column]
        choices = {"item": column.name} | ({"item_separator": separator_name(own_mark)} if own_mark and doubt else {})
        name = next((each for each in found if each.lists and describes(flat[each], flat[column])), None)
        is_figures = flat[column].is_amounts
        if name and not is_figures and sample.job.options.name is None:
            choices["name"], baskets = name.name, found[name].baskets
        elif len(found) > 1:
            # Of several lists, those of quantities and prices are no items. The others are asked about.
            doubt += FAINT + RULED_OUT * is_figures + REAL * repeat_cells(baskets)
        yield Candidate(sample, "baskets", [column.name], baskets, doubt, choices, packing=own_mark, asks=asks)


def split_at(mark: str, column: Column) -> Packing:
    return Packing(mark, filled(map(str.strip, cell.split(mark)) for cell in column.cells[:JUDGED]))


def as_lists(column: Column) -> Packing | None:
    """The baskets of a list column, or of cells that spell lists such as `['a', 'b']`. None for other cells."""
    if column.lists is not None:
        return Packing(None, column.lists)
    cells = [cell for cell in column.cells[:JUDGED] if cell]
    lists = [items for cell in cells if cell[-1] in "]})" and (items := literal_items(cell)) is not None]
    if sum(cell[1:2] in ("'", '"') for cell in cells) > MANY * len(cells):
        # Only a program writes quotes in brackets. Reading will name the cells that are no lists.
        return Packing(LITERAL, lists) if len(lists) > MANY * len(cells) else None
    # Ranges such as [18, 65] all have two numbers, and a few of them recur.
    are_pairs = all(cell[0] == "[" for cell in cells) and set(map(len, lists)) <= {1, 2}
    are_ranges = are_pairs and len(set(cells)) < MANY * len(cells) and column.role is None
    return Packing(LITERAL, lists) if lists and len(lists) >= NEARLY_ALL * len(cells) and not are_ranges else None


def packing_of(column: Column, is_alone: bool) -> Packing | None:
    """A mark separates items if many cells have it, and the parts change places, unlike those of `Smith, John`."""
    if (lists := as_lists(column)) or column.is_dates or (column.is_numbers and column.role != "items"):
        return lists
    is_expected = is_alone or column.role == "items"
    for mark in "|;, ":
        share = sum(count for cell, count in column.counts.items() if mark in cell) / max(column.counts.total(), 1)
        if share < (SOME if not is_expected or mark == " " else HARDLY_ANY):
            continue
        packing = split_at(mark, column)
        is_ragged = len(set(map(len, packing.baskets))) > 2
        if mark == "|" and is_ragged:
            return packing  # No prose has this mark, and a compound code has a fixed number of parts.
        if mark != " ":
            if _mix(packing.baskets) or (is_expected and (share > MANY or column.role == "items")):
                # The clauses of sentences change places too, but unlike items they do not recur.
                return packing if is_expected or _recur(packing.baskets) else None
            if is_ragged and share > NEARLY_ALL and column.is_full and _recur(packing.baskets):
                return packing._replace(doubt=SLIGHT)
        elif all(item.isdecimal() for basket in packing.baskets for item in basket):
            return packing if is_expected or _mix(packing.baskets) else None
        elif is_expected and _mix(packing.baskets):
            # The words of product names change places too, so only short codes are sure.
            are_codes = all(len(item) == 1 or item[-1].isdecimal() for basket in packing.baskets for item in basket)
            return packing._replace(doubt=0 if are_codes else SLIGHT)
    return None


def _mix(baskets: list[list[str]]) -> bool:
    """Whether many parts are seen both at the start of a cell and further on."""
    both = {basket[0] for basket in baskets if basket} & {item for basket in baskets for item in basket[1:]}
    return sum(item in both for basket in baskets for item in basket) > MANY * sum(map(len, baskets))


def _recur(baskets: list[list[str]]) -> bool:
    items = [item for basket in baskets for item in basket]
    return len(set(items)) < NEARLY_ALL * len(items)
