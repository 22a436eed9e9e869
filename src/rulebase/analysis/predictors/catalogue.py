"""Every condition that may be tried on a table, counted all at once.

Each column's values fall into bins, and the bins of all columns are numbered in one run. A condition holds for a span
of bins, or for the other bins of its column. So one histogram of some rows counts every condition in them.

Numbers and dates are cut at round places that do not depend on the outcome, so a search has only so many cuts to try.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Flags, Floats, Indices, Ints, offsets_of
from rulebase.analysis.predictors.conditions import Operator, RuleCondition, Value, comparable
from rulebase.data.items import codes_in

# Each cut adds to the correction for multiple testing, so small tables get few. 150 are about 1% of the rows apart.
_FEWEST_CUTS, _MOST_CUTS = 30, 150
# Powers of ten up to this are exact as floats, so a round number is the float that its text stands for.
_MOST_DIGITS = 22
_UNITS_OF = {"datetime64": ("Y", "M", "D", "h", "m", "s", "us"), "timedelta64": ("D", "h", "m", "s", "us")}


class Cuts(NamedTuple):
    places: NDArray[Any]
    fineness: Ints  # how many steps less round each is than the roundest, as from 100 to 50 to 10, or years to months


def cuts_of(values: NDArray[Any]) -> Cuts:
    """Rising cuts for floats, datetimes or durations, each with a value below it and a value at or above it."""
    rising = np.sort(values[np.isfinite(values)])
    marks, most = np.unique(rising), min(max(2 * math.isqrt(len(rising)), _FEWEST_CUTS), _MOST_CUTS)
    if len(marks) > most + 1:
        # Closer together in the tails, where rare outcomes lie.
        shares = (1 - np.cos(np.linspace(0, np.pi, most + 1))) / 2
        marks = np.unique(rising[np.rint(shares * (len(rising) - 1)).astype(np.int64)])
    places, steps = (_roundest_times if values.dtype.kind in "Mm" else _roundest_numbers)(marks[:-1], marks[1:])
    return Cuts(places, np.unique(steps, return_inverse=True)[1])


def _roundest_numbers(lows: Floats, highs: Floats) -> Cuts:
    """For each span, a number above its low end and up to its high end that has the fewest digits."""
    cuts, middles, is_open = highs.copy(), lows / 2 + highs / 2, np.ones(len(lows), np.bool_)
    steps = np.zeros(len(lows), np.int64)
    largest = max(np.abs(lows).max(initial=0), np.abs(highs).max(initial=0))
    for power in range(min(math.ceil(math.log10(largest or 1)) + 1, _MOST_DIGITS), -_MOST_DIGITS, -1):
        if not is_open.any():
            break
        for unit in (5, 1):
            up, down = 10.0 ** max(power, 0), 10.0 ** max(-power, 0)
            with np.errstate(over="ignore"):
                nearest = np.floor(middles / (unit * up) * down + 0.5) * unit * up / down
            fits = is_open & (lows < nearest) & (nearest <= highs)
            cuts[fits], is_open = nearest[fits], is_open & ~fits
            steps += is_open
    return Cuts(cuts, steps)


def _roundest_times(lows: NDArray[Any], highs: NDArray[Any]) -> Cuts:
    """For each span, the start of a year within it, or else of a month, a day and so on."""
    cuts, steps = highs, np.zeros(len(lows), np.int64)
    kind = highs.dtype.type.__name__
    for unit in reversed(_UNITS_OF[kind]):
        start = highs.astype(f"{kind}[{unit}]").astype(highs.dtype)
        cuts, steps = np.where(start > lows, start, cuts), steps + (start <= lows)
    return Cuts(cuts, steps)


# A value in fewer rows cannot stand out, and would only add to the correction for multiple testing.
_LEAST_ROWS = 3
_MOST_VALUES = 1000
# Where the data hardly tells two conditions apart, the plainer should win. Costs are in units of the G statistic,
# which chance alone moves by two or three between neighbouring cuts.
_COST_OF_A_CUT = 3
_NEGATED = (Operator.IS_NOT, Operator.KNOWN)


class _Span(NamedTuple):
    """A condition holds from the bin `start` up to the bin `stop`, or for all other bins if it is negated."""

    operator: Operator
    value: Value
    start: int
    stop: int
    cost: int = 0


def _by_value(column: pl.Series) -> tuple[Indices, list[_Span]]:
    counts = column.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
    values = counts.filter(pl.col("count") >= _LEAST_ROWS)["value"].head(_MOST_VALUES)
    operators = [Operator.IS] * (counts.height + column.has_nulls() > 1) + [Operator.IS_NOT] * (counts.height > 2)
    spans = [_Span(each, value, at, at + 1, each in _NEGATED) for each in operators for at, value in enumerate(values)]
    bins = codes_in(values, column)
    return np.where(bins < 0, len(values), bins), spans


def _by_cuts(column: pl.Series) -> tuple[Indices, list[_Span]]:
    cuts, fineness = cuts_of(column.to_numpy())
    each_cut = list(enumerate(zip(cuts.tolist(), (_COST_OF_A_CUT + fineness).tolist(), strict=True), 1))
    spans = [_Span(Operator.AT_LEAST, cut, above, len(cuts) + 1, cost) for above, (cut, cost) in each_cut]
    spans += [_Span(Operator.BELOW, cut, 0, above, cost) for above, (cut, cost) in each_cut]
    return cuts.searchsorted(column.to_numpy(), side="right"), spans


def _is_flag(numbers: pl.Series) -> bool:
    return numbers.min() == numbers.max() or bool(((numbers == 0) | (numbers == 1)).all())


def _binned(column: pl.Series) -> tuple[Indices, list[_Span]]:
    """Each row's bin, and the column's conditions. Missing values have a bin above all others."""
    is_code = column.dtype == pl.String or (column.dtype == pl.Float64 and _is_flag(column))
    bins, spans = _by_value(column) if is_code else _by_cuts(column)
    if 0 < column.null_count() < len(column):
        bins[column.is_null().to_numpy()] = last = int(bins.max()) + 1
        # In a column with one value, `is known` would only repeat the condition on that value.
        operators = [Operator.MISSING] + [Operator.KNOWN] * (column.min() != column.max())
        spans += [_Span(operator, "", last, last + 1) for operator in operators]
    return bins, spans


class Catalogue:
    """Conditions are known by their positions in `conditions`. A family is those with one operator on one column."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.conditions: list[RuleCondition] = []
        self._bins, self._n_bins, described = np.empty((table.width, table.height), np.int32), 0, []
        for place, (name, column) in enumerate(table.to_dict().items()):
            (bins, spans), first = _binned(comparable(column)), self._n_bins
            self._bins[place], self._n_bins = first + bins, first + int(bins.max(initial=0)) + 1
            for operator, value, start, stop, cost in spans:
                self.conditions.append(RuleCondition(name, operator, value))
                described.append((place, first + start, first + stop, cost, operator in _NEGATED))
        self._bins_by_row = self._bins.T.copy()
        columns = np.array(described, np.int64).reshape(-1, 5).T.copy()
        self._places, self._starts, self._stops, self.costs, self._is_negated = columns
        self.family_of = np.cumsum([0, *(one[:2] != other[:2] for one, other in pairwise(self.conditions))])

    def meeting(self, number: int) -> Flags:
        """The rows that meet the condition."""
        bins = self._bins[self._places[number]]
        inside: Flags = (self._starts[number] <= bins) & (bins < self._stops[number])
        return ~inside if self._is_negated[number] else inside

    def on_same_column(self, number: int) -> slice:
        return slice(*self._places.searchsorted([self._places[number], self._places[number] + 1]).tolist())

    def counts(self, rows: Flags, of_column: slice | None = None) -> Ints:
        """How many of these rows meet each condition, or each of those on one column."""
        bins = self._bins[self._places[of_column.start]] if of_column else self._bins_by_row
        bins, conditions = bins.compress(rows, axis=0), of_column or slice(None)
        below = offsets_of(np.bincount(bins.ravel(), minlength=self._n_bins))
        inside = below[self._stops[conditions]] - below[self._starts[conditions]]
        return np.where(self._is_negated[conditions], len(bins) - inside, inside)
