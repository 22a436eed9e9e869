"""Ranges and steps in place of numbers."""

from itertools import pairwise

import numpy as np
import polars as pl

from rulebase._core.arrays import Floats, Indices
from rulebase._core.messages import InputError, listing, spelt
from rulebase.readers.facts import AT_LEAST, Binning, requested_cuts
from rulebase.readers.job import Job
from rulebase.readers.table import ColumnNames
from rulebase.readers.values import as_numbers, as_text


def settled_cuts(frame: pl.DataFrame, weights: pl.Series | None, job: Job) -> tuple[Binning, ...]:
    """The cuts so far, and one for each column that is to have one and shows its first numbers here."""
    cuts, names = {cut.column: cut for cut in job.cuts}, ColumnNames(frame.columns)
    # A request for one column goes before one for all.
    for request in sorted(requested_cuts(job.options), key=lambda request: not request.column):
        name = names.get(request.column)
        if request.column and name is None and job.facts is None:
            raise InputError(
                f"{spelt(request.kind)} names {request.column}, but the items come from: {listing(names.all)}."
            )
        for each in frame.columns if not request.column else filter(None, [name]):
            if each not in cuts and (cut := _cut(frame.get_column(each), weights, request, job)):
                cuts[each] = cut
    return tuple(cuts.values())


def _cut(column: pl.Series, weights: pl.Series | None, request: Binning, job: Job) -> Binning | None:
    if request.edges:
        return request._replace(column=column.name)
    if not request.column and _had_values(column.name, job):
        return None
    if (numbers := as_numbers(column, job.options.decimal, strict=bool(request.column))) is None:
        return None
    values = numbers.cast(pl.Float64).to_numpy()
    counts = np.ones(len(values), np.int64) if weights is None else weights.to_numpy()
    levels, at = np.unique(values[np.isfinite(values)], return_inverse=True)
    if not len(levels):
        return None
    if not request.column and request.kind == "bins" and len(levels) <= request.n_ranges:
        return Binning(column.name, "levels", tuple(levels.tolist()))
    level_counts = np.bincount(at, counts[np.isfinite(values)])
    return Binning(column.name, request.kind, _quantiles(levels, level_counts, request.n_ranges))


def _had_values(name: str, job: Job) -> bool:
    """Whether the model holds plain values of a column, such as text, which ranges would overlap."""
    return job.known is not None and job.known.cast(pl.String).str.starts_with(f"{name}=").any()


def _quantiles(levels: Floats, counts: Floats | Indices, n_ranges: int) -> tuple[float, ...]:
    """Edges among the values that give ranges of about equal counts. None is empty, if values differ."""
    ends = np.cumsum(counts)
    at = np.searchsorted(ends, np.arange(1, n_ranges) * int(ends[-1]) // n_ranges, side="right")
    return tuple(np.unique(levels[np.maximum(at, min(1, len(levels) - 1))]).tolist())


def cut_items(column: pl.Series, cut: Binning, decimal: str | None) -> list[pl.Series]:
    """The items of each cell: one column of them, or for a scale one for each edge."""
    numbers = as_numbers(column, decimal, strict=cut.kind != "levels")
    if numbers is None:
        return [f"{column.name}=" + as_text(column)]
    values, texts = numbers.cast(pl.Float64).to_numpy(), [repr(edge).removesuffix(".0") for edge in cut.edges]
    if cut.kind == "scale":
        steps = [pl.Series([None, f"{column.name}{AT_LEAST}{text}"]) for text in texts]
        return [step.gather((values >= edge).astype(np.int32)) for step, edge in zip(steps, cut.edges, strict=True)]
    opening = "[" if cut.kind == "bins" else "("
    ranges = [f"{'(' if low == '-inf' else opening}{low}, {high})" for low, high in pairwise(["-inf", *texts, "inf"])]
    at = np.where(np.isnan(values), len(ranges), np.searchsorted(cut.edges, values, side="right"))
    items = pl.Series([*(f"{column.name}={each}" for each in ranges), None]).gather(at)
    if cut.kind == "levels":
        is_plain = pl.Series(np.isin(values, cut.edges) | np.isnan(values))
        items = (f"{column.name}=" + as_text(column)).zip_with(is_plain, items)
    return [items]
