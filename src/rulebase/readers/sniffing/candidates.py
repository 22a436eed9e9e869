"""The few ways in which a sample may hold transactions, each with what it yields and the doubt that this casts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rulebase.readers.job import Job
from rulebase.readers.options import SEPARATORS
from rulebase.readers.plan import fold, wishes_of
from rulebase.readers.sniffing import headers
from rulebase.readers.sniffing.cells import Column, are_numbered, repeat_cells, role_of, share_values, stem_of, width
from rulebase.readers.sniffing.doubts import (
    ENOUGH_BLOCKS,
    GRAVE,
    JUDGED,
    MANY,
    MOST_LABELS,
    NEARLY_ALL,
    REAL,
    RULED_OUT,
    SLIGHT,
)
from rulebase.readers.sniffing.labels import n_leading_labels, without_labels
from rulebase.readers.sniffing.packing import as_lists, packing_of, split_at
from rulebase.readers.sniffing.samples import Sample
from rulebase.readers.values import NO, YES, are_flags, is_number

# The name of the column that holds the rest of each line, where there is no header.
REST = "items"
_SUGGESTED_BINS = 4
_LEFTOVER = re.compile(r"""[\t;|]|^[\[{(]['"]|['"][\]})]$""")


class Candidate(NamedTuple):
    """`choices` are the options that would ask for this reading. With `asks`, it is never taken unasked.

    With `n_single`, only so many columns have one cell each, and the next holds the rest of its row.
    """

    sample: Sample
    layout: str
    columns: Sequence[str]
    baskets: Sequence[Sequence[str]]
    doubt: float
    choices: dict[str, Any]
    key: Sequence[str] = ()
    packing: str | None = None
    n_single: int | None = None
    asks: bool = False


def candidates_of(sample: Sample, job: Job, layout: str | None) -> list[Candidate]:
    """The readings that the options and the `layout` allow, with their whole doubt."""
    found = [each for each in _Proposer(sample, job, layout).proposals() if layout in (None, each.layout)]
    return [each._replace(doubt=sample.doubt + each.doubt + _doubt_of_yield(each)) for each in found]


def _doubt_of_yield(candidate: Candidate) -> float:
    """Items should hold no brackets or separators, and baskets more than one item."""
    baskets = candidate.baskets

    def share_with(odd: set[str]) -> float:
        return sum(not odd.isdisjoint(basket) for basket in baskets) / len(baskets) if odd else 0

    items = set().union(*baskets)
    doubt = RULED_OUT * share_with(set(filter(_LEFTOVER.search, items)))
    if candidate.layout == "baskets" and not candidate.packing and candidate.n_single is not None:
        doubt += REAL * share_with({item for item in items if "," in item and not is_number(item)})
    return doubt + SLIGHT * (candidate.layout == "baskets" and all(len(basket) <= 1 for basket in baskets))


def _across(columns: Sequence[Column]) -> list[tuple[str, ...]]:
    return list(zip(*(column.cells[:JUDGED] for column in columns), strict=True))


def _filled(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [list(filter(None, row)) for row in rows]


def _names(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns]


class _Proposer:
    def __init__(self, sample: Sample, job: Job, layout: str | None) -> None:
        self.sample, self.job, self.layout, self.options = sample, job, layout, job.options
        find = sample.names.find
        self.tested = {find(condition.column) for condition in job.conditions}
        claimed = set(map(find, job.claimed))
        self.chosen = list(dict.fromkeys(map(find, self.options.item or self.options.columns)))
        self.free = self.chosen or [name for name in sample.names.all if name not in claimed]

    def proposals(self) -> Iterator[Candidate]:
        sample, options = self.sample, self.options
        if options.item:
            yield from self._from_named_item()
            return
        if sample.has_header and headers.heads_a_list(sample.names.all, sample.rows):
            yield self._list_below_heading()
            return
        is_table = sample.has_header or self.layout not in (None, "baskets")
        is_regular = is_table or (self.layout is None and len(sample.rows) > 2 and sample.is_even)
        is_narrow = len(sample.names.all) <= MOST_LABELS + 1
        if not is_regular and not (is_narrow and sample.is_even):
            yield self._bare_baskets()
            return
        columns = [sample.column(name) for name in self.free]
        spared = {*self.chosen, *filter(None, (sample.names.get(wish.column) for wish in wishes_of(options)))}
        kept = without_labels(columns, sample, spared)
        packed = list(self._packed(columns, kept)) if self.layout in (None, "baskets") else []
        if packed and (options.item_separator or self.layout or any(each.packing is None for each in packed)):
            yield from packed
            return
        lines = (
            [] if self.chosen or not is_regular else list(self._lines(columns, {each.columns[0] for each in packed}))
        )
        # What would make good transactions by a key or from a cell is a sign against every other reading.
        rivalry = REAL * bool(lines) + min((GRAVE if not each.doubt else SLIGHT for each in packed), default=0)
        yield from lines
        yield from (each._replace(doubt=each.doubt + REAL * bool(lines)) for each in packed)
        others = self._tables(kept, columns) if is_table else self._without_header(kept, columns, is_regular)
        yield from (each._replace(doubt=each.doubt + rivalry) for each in others)

    def _from_named_item(self) -> Iterator[Candidate]:
        sample, job, column = self.sample, self.job, self.sample.column(self.chosen[0])
        mark = self.options.item_separator or (job.facts.packing if job.facts else None)
        packing = as_lists(column) or (split_at(mark, column) if mark and len(mark) == 1 else None)
        key = [sample.names.find(name) for name in job.key]
        if packing is None and (not key or (job.facts is None and len(key) == 1 and sample.column(key[0]).is_distinct)):
            packing = packing_of(column, is_alone=not key)
            packing = None if packing and packing.doubt and key else packing
        baskets = packing.baskets if packing else _filled(_across([column]))
        layout = self.layout or ("lines" if key or not packing else "baskets")
        if layout == "baskets" or key:
            yield Candidate(sample, layout, self.chosen, baskets, 0, {}, key, packing and packing.mark)
        else:
            yield from self._lines([sample.column(name) for name in sample.names.all], set())

    def _list_below_heading(self) -> Candidate:
        *single, last = self.sample.names.all
        places = [name for name in single if stem_of(name) == stem_of(last) is not None and name in self.free]
        baskets = _filled([row[len(single) - len(places) :] for row in self.sample.rows[:JUDGED]])
        columns, mark = self.chosen or [*places, last], self.options.item_separator
        return Candidate(self.sample, "baskets", columns, baskets, 0, {}, (), mark, len(single))

    def _bare_baskets(self) -> Candidate:
        sample, names = self.sample, self.sample.names.all
        n_named = max((int(sample.names.find(name)) for name in self.job.named), default=0)
        n_labels = 0 if self.chosen else n_leading_labels(sample, self.job)
        n_single = max(n_named, n_labels)
        single = [name for name in names[n_labels:n_single] if name in self.free and name not in self.tested]
        baskets = _filled(
            [
                [*(row[int(name) - 1] for name in single if int(name) <= len(row)), *row[n_single:]]
                for row in sample.rows[:JUDGED]
            ]
        )
        columns, mark = self.chosen or [*single, REST], self.options.item_separator
        return Candidate(sample, "baskets", columns, baskets, 0, {"layout": "baskets"}, (), mark, n_single)

    def _without_header(self, kept: list[Column], columns: list[Column], is_regular: bool) -> Iterator[Candidate]:
        """Rows of one length that repeat their values or hold measurements may be a table that lacks its header."""
        rows = self.sample.rows
        is_one_hot = len(kept) > 2 and all(column.is_flags for column in kept) and repeat_cells(rows)
        is_full = (
            len(rows) >= ENOUGH_BLOCKS and len(set(map(width, rows))) <= 2 and all(each.is_full for each in kept[:-1])
        )
        measures = any(column.has_fractions and column.is_measure for column in columns)
        is_table = is_regular and len(columns) > 1 and (is_one_hot or (is_full and (repeat_cells(rows) or measures)))
        if is_table:
            tables = (each for each in self._tables(kept, columns) if each.layout != "baskets")
            yield from (each._replace(asks=True, doubt=min(each.doubt, REAL) + SLIGHT) for each in tables)
        yield self._bare_baskets()._replace(doubt=GRAVE * is_table)

    def _packed(self, columns: list[Column], kept: list[Column]) -> Iterator[Candidate]:
        sample, mark = self.sample, self.options.item_separator
        if len(self.chosen) > 1:
            if mark or any(column.lists is not None for column in columns):
                yield Candidate(sample, "baskets", self.chosen, [], 0, {}, (), mark)
            return
        found = {}
        for at, column in enumerate(columns):
            is_alone = len(columns) == 1 or kept == [column] or (not sample.has_header and at == len(columns) - 1)
            if mark and column.lists is None:
                packing = split_at(mark, column) if any(mark in cell for cell in column.counts) else None
            else:
                packing = packing_of(column, is_alone and self._follows_labels(at))
            if packing and (sample.has_header or (at == len(columns) - 1 and self._follows_labels(at))):
                found[column] = packing
        if mark and len(found) > 1 and self._places(kept):
            return
        is_named = any(column.role in ("item", "items") for column in found)
        for column, (packing_mark, baskets, doubt) in found.items():
            # Of several lists, such as `items.sku` and `items.qty`, the heading and the repeats tell the items.
            if len(found) > 1:
                doubt += REAL * repeat_cells(baskets) + REAL * (column.role == "amount")
                doubt += SLIGHT * (is_named and column.role not in ("item", "items", "name"))
            choices: dict[str, Any] = {"item": column.name}
            if doubt and packing_mark == " ":
                choices["item_separator"] = next(name for name, each in SEPARATORS.items() if each == packing_mark)
            yield Candidate(sample, "baskets", [column.name], baskets, doubt, choices, (), packing_mark)

    def _follows_labels(self, at: int) -> bool:
        """Without a header, a cell holds the basket only if those before it are no items."""
        if self.sample.has_header or at == 0:
            return True
        before = [self.sample.column(name) for name in self.free[:at]]
        return all(
            each.is_dates or each.stem is not None or each.is_unique or self.sample.choices["separator"] == ":"
            for each in before
        )

    def _lines(self, columns: list[Column], packed: set[str]) -> Iterator[Candidate]:
        sample, is_wanted = self.sample, self.layout == "lines" or bool(self.options.item)
        is_wide = self._places(columns) if sample.has_header else len(set(map(width, sample.rows))) > 1
        if is_wide and not is_wanted:
            return
        found = []
        for key, key_doubt in self._keys(columns):
            keys = list(zip(*(column.cells for column in key), strict=True))
            for item in [sample.column(self.chosen[0])] if self.options.item else columns:
                if item in key or item.name in packed:
                    continue
                baskets = defaultdict(list)
                doubt = 0 if self.options.item else self._item_doubt(item, key[0], keys, len(columns))
                if key_doubt + doubt < (RULED_OUT if is_wanted else REAL + SLIGHT):
                    for each, cell in zip(keys[: JUDGED * ENOUGH_BLOCKS], item.cells, strict=False):
                        baskets[each].append(cell)
                    names = _names(key)
                    choices = {"transaction": names if len(key) > 1 else names[0], "item": item.name}
                    items, yielded = self.chosen or [item.name], _filled(list(baskets.values()))
                    rank = (-len(set(keys)), not sample.has_header and -len(item.counts))
                    found.append((rank, Candidate(sample, "lines", items, yielded, key_doubt + doubt, choices, names)))
        # Among equals, the finest key and the most varied items are advised first.
        yield from (candidate for _, candidate in sorted(found, key=lambda pair: pair[0]))

    def _keys(self, columns: list[Column]) -> Iterator[tuple[list[Column], float]]:
        if self.job.key:
            yield [self.sample.column(self.sample.names.find(name)) for name in self.job.key], 0
            return
        is_pairs = not self.sample.has_header and len(columns) == 2 and columns[0].stem not in (None, columns[1].stem)
        dates = [column for column in columns if column.is_dates]
        for at, column in enumerate(columns):
            if column.name in self.chosen or column.lists is not None or column.has_fractions or not column.is_full:
                continue
            if column.role == "key":
                yield [column], 0
            elif column.role == "owner":
                # A customer's purchases may count by the day or as a whole, or the row may describe the customer.
                doubt = SLIGHT + SLIGHT / 2 * (len(columns) - len(dates) > 2)
                yield from (([column, date], doubt) for date in dates[:1] if not column.is_distinct)
                yield [column], doubt
            elif column.in_blocks and (len(column.counts) >= ENOUGH_BLOCKS or (column.stem is not None and at == 0)):
                yield [column], SLIGHT + SLIGHT * column.is_dates
            elif at == 0 and is_pairs and len(column.counts) > ENOUGH_BLOCKS:
                yield [column], SLIGHT

    def _item_doubt(self, item: Column, key: Column, keys: list[tuple[str, ...]], n_columns: int) -> float:
        """An item recurs from one transaction to the next, but seldom within one."""
        n_further = len(keys) - len(set(keys))
        if item.role == "item":
            return REAL * (not n_further and n_columns > 2 - bool(self.job.key))
        if item.role not in (None, "items", "name", "id") or item.is_flags or item.is_dates or item.has_fractions:
            return RULED_OUT
        if not n_further or not item.is_full or (item.is_distinct and item.role is None and len(keys) > JUDGED):
            return RULED_OUT
        # Small sorted baskets look like this, but then their first items recur further on.
        fewest_keys = ENOUGH_BLOCKS * (1 if key.counts.keys().isdisjoint(item.counts) else 2)
        if not self.sample.has_header and item.stem == key.stem and len(key.counts) < fewest_keys:
            return RULED_OUT
        repeats = (len(keys) - len(set(zip(keys, item.cells, strict=True)))) / n_further
        return GRAVE * repeats * (repeats > MANY) + SLIGHT * (item.role is None)

    def _places(self, columns: Sequence[Column]) -> list[Column]:
        """The columns whose headings only count the places in a basket, as `Item 1` and `V2` do."""
        by_stem = defaultdict(list)
        for column in columns:
            by_stem[stem_of(column.name)].append(column)
        by_stem.pop(None, None)
        places = max(by_stem.values(), key=len, default=[])
        return places if len(places) > 1 and are_numbered(_names(places)) and self.sample.has_header else []

    def _tables(self, kept: list[Column], columns: list[Column]) -> Iterator[Candidate]:
        judged = [column for column in kept if column.name not in self.tested] or kept
        one_hot, baskets = self._one_hot(judged, kept), self._side_by_side(judged, columns)
        yield from (one_hot, baskets)
        # The better the cells do as items or as answers to the headings, the worse they do as categories.
        doubt = max((max(GRAVE - each.doubt, 0) for each in (one_hot, baskets) if each.doubt <= REAL), default=0)
        items = [[f"{each.name}={cell}" for each, cell in zip(kept, row, strict=True) if cell] for row in _across(kept)]
        plain = Candidate(self.sample, "categorical", _names(kept), items, doubt, {"layout": "categorical"})
        if self.layout is None and any(column.is_measure for column in judged):
            yield plain._replace(choices={"bins": _SUGGESTED_BINS}, baskets=[], asks=True)
        yield plain

    def _one_hot(self, judged: list[Column], kept: list[Column]) -> Candidate:
        sample = self.sample
        is_echo = sample.has_header and headers.echoes(_names(judged), [list(row) for row in _across(judged)])
        answers = judged if is_echo or self.chosen else [column for column in judged if self._may_answer(column)]
        flags = answers if is_echo else [column for column in answers if column.is_flags]
        cells = set().union(*(column.counts for column in flags))
        others = [each for each in judged if each not in flags and not _is_remark(each, flags)]
        if not flags or not (is_echo or (any(cells) and are_flags(cells))):
            doubt = RULED_OUT
        elif not others:
            doubt = 0 if len(flags) > len(judged) / 2 or len(flags) > 1 else GRAVE
        else:
            says_no = any(cell.lower() in ("0", "false") for cell in cells)
            doubt = REAL if says_no and len(others) < MANY * len(judged) else RULED_OUT
        values = set().union(*(column.counts for column in judged))
        if (
            doubt
            and len(judged) > 1
            and all(map(str.isdecimal, values))
            and any("0" in each.counts or not each.is_full for each in judged)
        ):
            doubt = REAL  # The numbers may be quantities.
        chosen = flags if doubt == 0 else answers or judged
        chosen = [each for each in kept if each in chosen or (each.name in self.tested and each.is_flags)]
        baskets = [
            [each.name for each, cell in zip(chosen, row, strict=True) if cell.lower() not in NO]
            for row in _across(chosen)
        ]
        layout = "context" if self.layout == "context" else "one-hot"
        return Candidate(sample, layout, _names(chosen), baskets, doubt, {"layout": "one-hot"})

    def _may_answer(self, column: Column) -> bool:
        """Whether at least half of the cells say yes, no or how many."""
        n_answers = sum(count for cell, count in column.counts.items() if cell.lower() in YES | NO or is_number(cell))
        return 2 * n_answers >= column.counts.total()

    def _side_by_side(self, judged: list[Column], columns: list[Column]) -> Candidate:
        """Baskets below a header: the values of one column recur in the others, but not within a row."""
        places = self._places([column for column in columns if column.name not in self.tested])
        stem = stem_of(places[0].name) if places else None
        is_named = stem is not None and (role_of(stem) in ("item", "items") or fold(stem) in ("", "column"))
        is_named_alone = len(judged) == 1 and (judged[0].role in ("item", "items") or bool(self.options.item_separator))
        if places and not is_named and any(each not in places and not _counts(each, places) for each in judged):
            places = []
        chosen = judged if self.chosen or not places else places
        rows = _across(chosen)
        if is_named_alone:
            doubt = 0.0
        elif (
            repeat_cells(rows)
            or sum("0" in each.counts for each in chosen) > 1
            or all(each.is_flags for each in chosen)
        ):
            # A basket may hold an item twice, and is then still filled from the left.
            is_padded = any(not row[-1] for row in rows) and all("" not in row[: width(row)] for row in rows)
            doubt = REAL if places and is_padded and not any(each.is_flags for each in chosen[:1]) else RULED_OUT
        elif is_named or (len(chosen) > 1 and share_values(chosen) and not all(each.is_numbers for each in chosen)):
            doubt = 0 if places else REAL
        else:
            doubt = RULED_OUT
        mark = self.options.item_separator
        return Candidate(self.sample, "baskets", _names(chosen), _filled(rows), doubt, {"layout": "baskets"}, (), mark)


def _is_remark(column: Column, flags: list[Column]) -> bool:
    """Whether a column beside a one-hot table is free text, or spells out the same items once more."""
    if column.counts.keys() <= {each.name for each in flags}:
        return True
    is_free = not column.is_full or len(column.counts) >= NEARLY_ALL * len(column.cells) > 2
    return is_free and not column.is_numbers


def _counts(column: Column, places: list[Column]) -> bool:
    return all(cell == str(len(row)) for cell, row in zip(column.cells, _filled(_across(places)), strict=False))
