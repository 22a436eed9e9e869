"""The few ways in which a sample may hold transactions, each with the doubt that its yield casts on it."""

import re
from collections import Counter
from collections.abc import Iterator

from rulebase.readers.facts import requested_cuts
from rulebase.readers.sniffing import headers
from rulebase.readers.sniffing.cells import Column, filled, repeat_cells, share_values, stem_of, width
from rulebase.readers.sniffing.doubts import (
    ENOUGH_BLOCKS,
    ENOUGH_ROWS,
    FEWEST_ROWS,
    GRAVE,
    HARDLY_ANY,
    JUDGED,
    MANY,
    MOST_LABELS,
    NEARLY_ALL,
    REAL,
    RULED_OUT,
    SLIGHT,
)
from rulebase.readers.sniffing.lines import by_key
from rulebase.readers.sniffing.packing import as_lists, in_one_cell, packing_of, split_at
from rulebase.readers.sniffing.samples import Candidate, RowSample
from rulebase.readers.sniffing.tables import by_column, n_leading_labels, without_labels

# The name of the column that holds the rest of each line, where there is no header.
REST = "items"
_LEFTOVER = re.compile(r"""[\t;|]|^[\[{(]['"]|['"][\]})]$""")


def candidates_of(sample: RowSample, layout: str | None) -> list[Candidate]:
    """The readings that the options and the `layout` allow, with their whole doubt."""
    found = [each for each in _proposals(sample, layout) if layout in (None, each.layout)]
    return [each.doubted(sample.doubt + _doubt_of_items(each)) for each in found]


def _doubt_of_items(candidate: Candidate) -> float:
    """Items should hold no brackets or separators, though their names may, and baskets more than one item."""
    baskets = candidate.baskets
    odd = set() if "name" in candidate.choices else set(filter(_LEFTOVER.search, set().union(*baskets)))
    doubt = RULED_OUT * sum(not odd.isdisjoint(basket) for basket in baskets) / len(baskets) if odd else 0
    return doubt + SLIGHT * (candidate.layout == "baskets" and all(len(basket) <= 1 for basket in baskets))


def _proposals(sample: RowSample, layout: str | None) -> Iterator[Candidate]:
    options = sample.job.options
    is_table = sample.has_header or layout not in (None, "baskets")
    may_be_table = is_table or (layout is None and len(sample.rows) >= FEWEST_ROWS and sample.is_even)
    if options.item:
        yield from _from_named_item(sample, layout)
    elif sample.has_header and headers.heads_a_list(sample.names.all, sample.rows):
        yield _list_below_heading(sample)
    elif not may_be_table and not (sample.is_even and len(sample.names.all) <= MOST_LABELS + 1):
        yield bare_baskets(sample)
    else:
        columns = [sample.column(name) for name in sample.free]
        binned = (sample.names.get(each.column) for each in requested_cuts(options))
        kept = without_labels(columns, spared={*sample.chosen, *binned})
        packed = list(in_one_cell(sample, columns, kept)) if layout in (None, "baskets") else []
        if packed and (options.item_separator or layout or any(each.packing is None for each in packed)):
            yield from packed
            return
        unpacked = [column for column in columns if all(column.name not in each.columns for each in packed)]
        lines = by_key(sample, unpacked, layout == "lines") if may_be_table and not sample.chosen else []
        others = by_column(sample, kept, columns, layout) if is_table else _without_header(sample, kept, columns)
        # Good transactions by a key, or from one cell, are a sign against every other reading.
        by_lines = REAL * any(each.doubt < REAL + SLIGHT for each in lines)
        rivalry = by_lines + min((SLIGHT if each.doubt else GRAVE for each in packed), default=0)
        yield from lines
        yield from (each.doubted(by_lines) for each in packed)
        yield from (each.doubted(rivalry) for each in others)


def _from_named_item(sample: RowSample, layout: str | None) -> list[Candidate]:
    job, column = sample.job, sample.column(sample.chosen[0])
    key = [sample.names.find(name) for name in job.key]
    mark = job.options.item_separator or (job.facts.packing if job.facts else None)
    packing = split_at(mark, column) if mark and len(mark) == 1 else as_lists(column)
    if packing is None and not key:
        packing = packing_of(column, is_alone=True)
    elif packing is None and job.facts is None and len(key) == 1 and sample.column(key[0]).is_distinct:
        # Each transaction has one line, so its cell may well hold all of it.
        packing = found if (found := packing_of(column, is_alone=False)) and not found.doubt else None
    layout = layout or ("lines" if key or not packing else "baskets")
    if layout != "baskets" and not key:
        return by_key(sample, [sample.column(name) for name in sample.names.all], is_wanted=True)
    baskets = packing.baskets if packing else filled([cell] for cell in column.cells[:JUDGED])
    return [Candidate(sample, layout, sample.chosen, baskets, key=key, packing=packing.mark if packing else None)]


def _list_below_heading(sample: RowSample) -> Candidate:
    *single, last = sample.names.all
    places = [name for name in single if stem_of(name) == stem_of(last) is not None and name in sample.free]
    return _with_rest(sample, len(single), [*places, last])


def bare_baskets(sample: RowSample, n_labels: int | None = None) -> Candidate:
    """Every cell is an item but for the first few, which label the row or have a job by the options."""
    if n_labels is None:
        n_labels = 0 if sample.chosen else n_leading_labels(sample)
    n_single = max([n_labels, *(int(sample.names.find(name)) for name in sample.job.named)])
    single = [name for name in sample.names.all[n_labels:n_single] if name in sample.free and name not in sample.tested]
    return _with_rest(sample, n_single, [*single, REST])._replace(choices={"layout": "baskets"})


def _with_rest(sample: RowSample, n_single: int, columns: list[str]) -> Candidate:
    """Baskets whose last column holds the rest of each row."""
    baskets = filled(row[n_single + 1 - len(columns) :] for row in sample.rows[:JUDGED])
    mark = sample.job.options.item_separator
    return Candidate(sample, "baskets", sample.chosen or columns, baskets, packing=mark, n_single=n_single)


def _without_header(sample: RowSample, kept: list[Column], columns: list[Column]) -> list[Candidate]:
    """Rows of one length may be a table that lacks its header, unless their places all draw on one catalogue."""
    rows, baskets = sample.rows, bare_baskets(sample)
    if sample.job.options.layout or len(rows) < FEWEST_ROWS or len(columns) < 2:
        return [baskets]
    ((usual, n_usual),) = Counter(map(width, rows)).most_common(1)
    places = columns[baskets.n_single : usual]
    is_one_hot = len(kept) > 2 and all(column.is_flags for column in kept) and repeat_cells(rows)
    has_gaps = sum("" in row[: width(row)] for row in rows) > MANY * len(rows)
    is_full = len(rows) >= ENOUGH_BLOCKS and (has_gaps or n_usual >= NEARLY_ALL * len(rows))
    n_values = [len(each.counts) for each in places] or [0]
    are_unlike = min(n_values) < MANY * max(n_values) or (len(places) > 1 and not share_values(places))
    # FIMI's files are tables too, but each value has a code of its own.
    is_coded = sample.choices["separator"] == "space" or all(each.stem for each in places) or all(map(_rises, rows))
    are_unlike &= len(rows) >= ENOUGH_ROWS and len(set(map(tuple, rows))) >= FEWEST_ROWS
    are_unlike &= not is_coded or repeat_cells(rows, HARDLY_ANY)
    has_measures = any(each.has_fractions and each.is_measure for each in places)
    if not (is_one_hot or (is_full and (repeat_cells(rows) or are_unlike or has_measures))):
        return [baskets]
    tables = by_column(sample, kept, columns, None)
    tables = [
        each for each in tables if each.layout == "categorical" or (each.layout == "one-hot" and each.doubt <= REAL)
    ]
    tables = [each._replace(asks=True, doubt=min(each.doubt, REAL) + SLIGHT) for each in tables]
    return [*tables, baskets.doubted(GRAVE)]


def _rises(row: list[str]) -> bool:
    return all(map(str.isdecimal, row)) and row == sorted(row, key=lambda cell: (len(cell), cell))
