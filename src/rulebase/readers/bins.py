"""Ranges in place of numbers."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from rulebase._core.arrays import Floats
from rulebase._core.errors import InputError
from rulebase.readers.values import by_distinct, judge_numbers

# A number of bins, or the edges between them.
Cut = int | list[float]
_MOST_BINS = 1000


def parse_bins(bins: Sequence[str]) -> dict[str, Cut]:
    """The cut of each column. The name "" stands for every column with many different numbers."""
    return {text.rpartition("=")[0].strip(): _cut(text) for text in bins}


def _cut(text: str) -> Cut:
    column, _, cut = (part.strip() for part in text.rpartition("="))
    try:
        if cut.isdecimal():
            if 2 <= int(cut) <= _MOST_BINS:
                return int(cut)
        elif column:
            edges = [float(edge) for edge in cut.removesuffix(",").split(",")]
            if all(low < high for low, high in pairwise([-math.inf, *edges, math.inf])):
                return edges
    except ValueError:
        pass
    raise InputError(
        f"--bins {text!r} is not usable. Give 2 to {_MOST_BINS} bins, as in age=4, or rising edges, "
        "as in age=18,40.5,65 or age=18.0."
    )


def binned(column: pl.Series, cut: Cut, decimal: str | None) -> tuple[pl.Series, list[float]]:
    """The range of each cell, and the edges, which a column without numbers leaves open."""
    numbers = by_distinct(column, lambda cells: judge_numbers(cells, decimal, lambda each: each))
    values = numbers.cast(pl.Float64).to_numpy()
    edges = _quantiles(values[np.isfinite(values)], cut) if isinstance(cut, int) else cut
    bounds = ["-inf", *(repr(edge).removesuffix(".0") for edge in edges), "inf"]
    ranges = [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(bounds)]
    positions = np.where(np.isnan(values), len(ranges), np.searchsorted(edges, values, side="right"))
    return pl.Series([*ranges, None]).gather(positions), edges


def _quantiles(values: Floats, count: int) -> list[float]:
    """Edges among the values that give bins of about equal counts. No bin is empty, if values differ."""
    if not len(values):
        return []
    rising = np.sort(values)
    second_lowest = rising[min(np.searchsorted(rising, rising[0], side="right"), len(rising) - 1)]
    edges = np.maximum(rising[np.arange(1, count) * len(rising) // count], second_lowest)
    return [float(edge) for edge in np.unique(edges)]
