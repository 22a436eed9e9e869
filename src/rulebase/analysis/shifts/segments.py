"""Each segment of the transactions against all the others."""

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import Flags, Ints, Ragged, with_capacity
from rulebase._core.sorting import group_by
from rulebase._engine import Rows
from rulebase.analysis.shifts.listing import Wanted, found_in, surest_first, unsorted_shifts
from rulebase.analysis.shifts.sides import Side, Sides
from rulebase.data.items import factorize


def segment_shifts(rows: Rows, segments: pl.Series, wanted: Wanted, is_table: bool) -> pl.DataFrame:
    """The shifts from the others to each `group`, the surest first. Rows with no value are only ever others."""
    codes, values = factorize(segments)
    offsets, members = group_by(codes, len(values))
    groups = [group for group in values.arg_sort().to_list() if values[group] is not None]
    each = wanted._replace(alpha=wanted.alpha / len(groups))
    # A file is often sorted by its segments, so its last rows would be no fair sample of the others.
    mixed = np.random.default_rng(0).permutation(rows.n)
    mixed_codes, frames = codes[mixed], list[pl.DataFrame]()
    for done, group in enumerate(groups):
        progress.report("Comparing groups", done / len(groups))
        own = rows.take(members[offsets[group] : offsets[group + 1]])
        sides = Sides(_others(rows, own, mixed, mixed_codes != group), Side.of(own), is_table)
        found = found_in(sides, each)
        # Most of many small groups have no shift, and one empty frame is enough to give the columns.
        if found.items.n or found.links.n or not frames:
            frames.append(unsorted_shifts(sides, each, found).with_columns(group=pl.lit(values[group])))
    return surest_first(pl.concat(frames)).with_columns(pl.col("p_chance") * len(groups))


def _others(rows: Rows, own: Rows, mixed: Ints, is_other: Flags) -> Side:
    """All rows less a segment's own, without a copy."""

    def count(sets: Ragged) -> Ints:
        return rows.count(sets) - own.count(sets)

    def latest(n: int) -> Rows:
        return rows.take(np.sort(mixed[is_other][:n]))

    size_counts = rows.size_counts - with_capacity(own.size_counts, len(rows.size_counts))
    return Side(rows.item_counts - own.item_counts, size_counts, count, latest)
