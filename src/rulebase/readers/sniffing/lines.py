"""Readings with one line per item: a key that recurs, and a column whose values recur under other keys."""

from collections import defaultdict
from collections.abc import Iterator

from rulebase.readers.sniffing.cells import Column, filled, places_among, width
from rulebase.readers.sniffing.doubts import ENOUGH_BLOCKS, GRAVE, JUDGED, MANY, REAL, RULED_OUT, SLIGHT
from rulebase.readers.sniffing.samples import Candidate, RowSample


def by_key(sample: RowSample, columns: list[Column], is_wanted: bool) -> list[Candidate]:
    """The likely pairs of key and item. If the layout `is_wanted`, all that are not ruled out."""
    is_wide = places_among(columns) if sample.has_header else len(set(map(width, sample.rows))) > 1
    if is_wide and not is_wanted:
        return []
    named = [sample.column(name) for name in sample.chosen[:1]]
    found = []
    for key, key_doubt in _keys(sample, columns):
        keys, names = list(zip(*(column.cells for column in key), strict=True)), [column.name for column in key]
        for item in (column for column in named or columns if column not in key):
            doubt = key_doubt + (0 if named else _item_doubt(sample, item, key[0], keys))
            if doubt < (RULED_OUT if is_wanted else REAL + SLIGHT):
                baskets = defaultdict(list)
                for each, cell in zip(keys, item.cells, strict=True):
                    baskets[each].append(cell)
                choices = {"transaction": names if len(key) > 1 else names[0], "item": item.name}
                candidate = Candidate(
                    sample, "lines", sample.chosen or [item.name], filled(baskets.values()), doubt, choices, names
                )
                # Among equals, the finest key is advised first, and where no heading tells, the most varied items.
                found.append(((-len(baskets), 0 if sample.has_header else -len(item.counts)), candidate))
    return [candidate for _, candidate in sorted(found, key=lambda pair: pair[0])]


def _keys(sample: RowSample, columns: list[Column]) -> Iterator[tuple[list[Column], float]]:
    if sample.job.key:
        yield [sample.column(sample.names.find(name)) for name in sample.job.key], 0
        return
    dates = [column for column in columns if column.is_dates]
    for column in (each for each in columns if each.is_full and each.name not in sample.chosen):
        is_leading_code = column is columns[0] and column.stem is not None
        # Without a header, a leading code that differs in form from the last column may be a customer's id.
        owns_items = not sample.has_header and is_leading_code and column.stem != columns[-1].stem
        if column.role == "key":
            yield [column], 0
        elif column.in_blocks and not column.has_fractions and (len(column.counts) >= ENOUGH_BLOCKS or is_leading_code):
            yield [column], REAL if column.is_dates else SLIGHT
        elif column.role == "owner" or (
            owns_items and len(column.counts) > ENOUGH_BLOCKS and len(columns) - len(dates) == 2
        ):
            # A customer's purchases may count by the day or as a whole, or the row may describe the customer.
            doubt = SLIGHT if len(columns) - len(dates) <= 2 else REAL
            yield from (([column, date], doubt) for date in dates[:1] if not column.is_distinct)
            yield [column], doubt


def _item_doubt(sample: RowSample, item: Column, key: Column, keys: list[tuple[str, ...]]) -> float:
    """An item recurs from one transaction to the next, but seldom within one."""
    n_further = len(keys) - len(set(keys))
    if item.role == "item":
        # The keys of the first rows may all differ, and still recur further down.
        return REAL * (not n_further and len(sample.names.all) > 2)
    if item.role not in (None, "items", "name", "id") or item.is_flags or item.is_dates or item.has_fractions:
        return RULED_OUT
    if not n_further or not item.is_full or (item.is_distinct and item.role is None and len(keys) > JUDGED):
        return RULED_OUT
    if not sample.has_header and _may_be_sorted_baskets(sample, item, key):
        return RULED_OUT
    repeats = (len(keys) - len(set(zip(keys, item.cells, strict=True)))) / n_further
    return GRAVE * repeats * (repeats > MANY) + SLIGHT * (item.role is None)


def _may_be_sorted_baskets(sample: RowSample, item: Column, key: Column) -> bool:
    """Whether the key may be the first item of sorted baskets: its blocks are few or short, or it recurs later."""
    if item.stem != key.stem and item.name == sample.names.all[-1] and key.counts.keys().isdisjoint(item.counts):
        return False
    if len(key.counts) < ENOUGH_BLOCKS or len(key.counts) > (1 - MANY) * len(key.cells):
        return True
    is_serial = Column("", list(key.counts)).counts_up and len(key.counts) >= 2 * ENOUGH_BLOCKS
    others = (sample.column(name) for name in sample.names.all[sample.names.all.index(item.name) :])
    return not is_serial and not all(key.counts.keys().isdisjoint(each.counts) for each in others if each is not key)
