"""Readings with one line per item: a key runs in blocks, and an item varies within them and recurs among them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise, permutations

from rulebase.readers.sniffing.cells import Column, describes, places_among, width
from rulebase.readers.sniffing.doubts import (
    ENOUGH_BLOCKS,
    ENOUGH_ROWS,
    FAINT,
    FEWEST_ROWS,
    MANY,
    MOST_LEVELS,
    NEARLY_ALL,
    REAL,
    SLIGHT,
)
from rulebase.readers.sniffing.headings import FIGURES, OWNERS
from rulebase.readers.sniffing.samples import Candidate, RowSample

_Baskets = list[list[str]]
_CLOCK, _TIME = re.compile(r"\d:\d\d:\d\d"), re.compile(r"\d:\d\d|^\d{9,10}$")
# A column with fewer values is rather an attribute of the line, and a number with fewer digits rather a figure.
_FEWEST_ITEMS, _SHORTEST_CODE = 4, 5
# The headings that an item may have, besides its own.
_OF_ITEMS = ("items", "name", "id")


def by_key(sample: RowSample, columns: list[Column], is_wanted: bool) -> list[Candidate]:
    """The pairs of key and item that the columns allow. Among equals, the finest key comes first."""
    is_ragged = not sample.has_header and len(set(map(width, sample.rows))) > 2
    if not is_wanted and (is_ragged or (sample.has_header and len(places_among(columns)) > MANY * len(columns))):
        return []
    found = [
        each.doubted(doubt)
        for key, doubt in _keys(sample, columns)
        for each in _items(sample, key, [column for column in columns if column not in key])
    ]
    return sorted(found, key=lambda each: (-len(each.baskets), sample.column(each.key[0]).role in OWNERS))


def _is_log(sample: RowSample) -> bool:
    """Whether nearly each row has a time of day, or the seconds since 1970."""
    return sum(any(map(_TIME.search, row)) for row in sample.rows) >= NEARLY_ALL * len(sample.rows)


def _keys(sample: RowSample, columns: list[Column]) -> Iterator[tuple[list[Column], float]]:
    if sample.job.key:
        yield [sample.column(sample.names.find(name)) for name in sample.job.key], 0
        return
    dates = [column for column in columns if column.is_dates]
    is_pair = len(columns) - len(dates) <= 2  # There is no room for attributes beside a key and an item.
    for column in (each for each in columns if each.is_full and each.name not in sample.chosen):
        if column.role in FIGURES or (column.has_fractions and column.role != "key"):
            continue
        sizes, leads = column.counts.values(), column is columns[0] and not (sample.has_header or column.is_dates)
        numbers_rows = column.is_unique and column.counts_up
        may_interleave = is_pair or (column.has_short_blocks and not (column.is_amounts or numbers_rows))
        if column.role == "key":
            yield [column], 0 if column.in_blocks or may_interleave else REAL
        elif column.in_blocks and (len(sizes) >= ENOUGH_BLOCKS or column.is_id or leads):
            # Experiments and panels have blocks too, but those are of one size, or have names and no numbers.
            is_like_orders = is_pair or (column.is_codes and len(set(sizes)) > 2)
            yield [column], SLIGHT + SLIGHT * column.is_dates + FAINT * (not is_like_orders)
        elif column.role in OWNERS or (leads and (is_pair or _is_log(sample)) and len(sample.rows) >= ENOUGH_ROWS):
            # A customer's purchases may count by the day or as a whole, or the row may describe the customer.
            doubt = SLIGHT if is_pair or leads else REAL
            yield from (([column, date], doubt) for date in dates[:1] if not column.is_distinct)
            yield [column], doubt


def _items(sample: RowSample, key: list[Column], others: list[Column]) -> list[Candidate]:
    """A reading for each column that may hold the items. First come those that recur and tell most lines apart."""
    keys, names = list(zip(*(column.cells for column in key), strict=True)), [column.name for column in key]
    found: dict[Column, Candidate] = {}
    for item in map(sample.column, sample.chosen[:1]) if sample.chosen else others:
        by_keys: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for each, cell in zip(keys, item.cells, strict=True):
            by_keys[each] += [cell] if cell else []
        baskets = list(by_keys.values())
        if sample.chosen or _may_be_item(sample, item, key[0], baskets, is_first=not found):
            doubt = 0 if sample.chosen else _item_doubt(item, key[0], baskets, is_alone=len(others) == 1)
            # A table may be sorted by any column, but exports put the order before its item.
            doubt += FAINT * (not key[0].is_id and sample.names.all.index(item.name) < sample.names.all.index(names[0]))
            choices = {"transaction": names if len(key) > 1 else names[0], "item": item.name}
            asks = not _is_plain_key(sample, key[0], item)
            chosen = sample.chosen or [item.name]
            found[item] = Candidate(sample, "lines", chosen, baskets, doubt, choices, names, asks=asks)
    found = _with_names(found)
    for item, each in found.items():
        # Where the true item is passed over, some attribute is left that varies too.
        if not (sample.chosen or item.role in ("item", *_OF_ITEMS) or "name" in each.choices or len(others) == 1):
            found[item] = each._replace(asks=True)
        elif sample.job.options.name is not None:
            found[item] = each._replace(choices={option: each.choices[option] for option in ("transaction", "item")})
    n_sold = {item: sum(len(set(basket)) for basket in each.baskets) for item, each in found.items()}

    def rank(item: Column) -> tuple[bool, bool]:
        return len(item.counts) > NEARLY_ALL * len(keys) > MOST_LEVELS, n_sold[item] < NEARLY_ALL * max(n_sold.values())

    return [found[item] for item in sorted(found, key=rank)]


def _is_plain_key(sample: RowSample, key: Column, item: Column) -> bool:
    """How columns behave makes an offer. It takes an option or a heading to make it sure."""
    is_number = key.stem is not None and not key.is_amounts
    is_headed = key.role in OWNERS or bool(sample.chosen) or (item.role == "item" and is_number)
    return bool(sample.job.key) or key.role == "key" or (is_headed and key.has_short_blocks)


def _with_names(found: dict[Column, Candidate]) -> dict[Column, Candidate]:
    """A code and its description are one reading. If some lines have no code, the description is the item."""
    readings = dict(found)
    for (code, coded), (name, named) in permutations(found.items(), 2):
        if readings.get(code) is coded and describes(name, code):
            if code.counts.total() >= name.counts.total():
                doubt, choices = min(coded.doubt, named.doubt, SLIGHT), {**coded.choices, "name": name.name}
                readings[code] = coded._replace(baskets=named.baskets, doubt=doubt, choices=choices)
            readings.pop(code if readings[code] is coded else name, None)
    return readings


def _may_be_item(sample: RowSample, item: Column, key: Column, baskets: _Baskets, is_first: bool) -> bool:
    """`is_first` says that no column to its left may."""
    if item.role == "item":
        # Some systems call the number of a line its item.
        is_counter = item.is_numbers and len(baskets) >= ENOUGH_BLOCKS and _counts_lines(baskets)
        is_counter |= item.counts_up and len(item.counts) > MOST_LEVELS
        return bool(item.counts) and not (is_counter and len(sample.names.all) > 2)
    is_time = item.role == "time" or item.is_dates or all(map(_CLOCK.search, item.counts))
    if item.role in ("key", "row", *OWNERS) or item.is_flags or is_time or not item.is_full:
        return False
    if item.is_amounts or (len(baskets) >= (2 if item.is_numbers else ENOUGH_BLOCKS) and _counts_lines(baskets)):
        return False
    # Exports put a product before its figures, so further numbers must look like codes.
    lengths = set(map(len, item.counts))
    is_figure = item.is_numbers and not is_first and (len(lengths) > 1 or max(lengths) < _SHORTEST_CODE)
    names_lines = item.counts_up or (len(item.cells) > MOST_LEVELS and len(sample.names.all) > 2)
    if (is_figure and item.role not in _OF_ITEMS) or (item.is_distinct and names_lines):
        return False
    varies = sum(len(set(each)) > 1 for each in baskets) > MANY * sum(len(each) > 1 for each in baskets)
    return varies and (sample.has_header or _is_log(sample) or not _may_be_sorted_baskets(item, key))


def _counts_lines(baskets: _Baskets) -> bool:
    """Whether each transaction has the values of the shorter ones, as with line numbers, or the years of a panel."""
    sets = sorted(map(set, baskets), key=len)
    return sum(short <= long for short, long in pairwise(sets)) >= NEARLY_ALL * (len(sets) - 1)


def _may_be_sorted_baskets(item: Column, key: Column) -> bool:
    """Whether the key may be the first item of sorted baskets. Then it recurs later, or its blocks are few."""
    if key.counts.keys().isdisjoint(item.counts):
        return len(key.counts) < (FEWEST_ROWS if key.stem is None else ENOUGH_BLOCKS) and item.stem == key.stem
    return not (len(key.counts) >= 2 * ENOUGH_BLOCKS and key.in_blocks and Column("", list(key.counts)).counts_up)


def _item_doubt(item: Column, key: Column, baskets: _Baskets, is_alone: bool) -> float:
    n_further = len(item.cells) - len(baskets)
    if item.role == "item":
        # The keys of the first rows may all differ, and still recur further down.
        return REAL * (not is_alone and not (n_further and item.is_full))
    # An attribute recurs within a transaction. An item seldom does, except on the next line, for a further unit.
    repeats = sum(len(list(groupby(each))) - len(set(each)) for each in baskets) / n_further
    attribute_doubt = SLIGHT if len(item.counts) < _FEWEST_ITEMS else FAINT * (repeats > MANY)
    return SLIGHT * (item.role not in _OF_ITEMS or not key.is_id) + attribute_doubt * (not is_alone)
