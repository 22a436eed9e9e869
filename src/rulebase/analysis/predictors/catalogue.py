"""Every condition that may be tried on a table, counted all at once.

Each column's values fall into bins, and the bins of all columns are numbered in one run. A condition holds for a span
of bins, or for the other bins of its column. So one histogram of some rows counts every condition in them.

Numbers and dates are cut at round places that do not depend on the outcome, so a search has only so many cuts to try.
"""

import math
from bisect import bisect_left, bisect_right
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


class _ConditionFamily(NamedTuple):
    """The conditions with one operator on one column. Each holds from a bin in `starts` up to the bin in `stops`."""

    operator: Operator
    values: list[Value]
    starts: Ints
    stops: Ints
    costs: Ints


class _Binned(NamedTuple):
    bins: Indices  # of each row. The last is for missing values.
    n_bins: int
    families: list[_ConditionFamily]


def _by_value(column: pl.Series) -> _Binned:
    counts = column.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
    values = counts.filter(pl.col("count") >= _LEAST_ROWS)["value"].head(_MOST_VALUES)
    bins, own = codes_in(values, column), np.arange(len(values))
    bins[bins < 0] = len(values)
    operators = [Operator.IS] * (counts.height + column.has_nulls() > 1) + [Operator.IS_NOT] * (counts.height > 2)
    families = [
        _ConditionFamily(each, values.to_list(), own, own + 1, np.full_like(own, each in _NEGATED))
        for each in operators
    ]
    return _Binned(bins, len(values) + 2, families)


def _by_cuts(column: pl.Series) -> _Binned:
    values = column.to_numpy()
    cuts, fineness = cuts_of(values)
    above, costs = np.arange(len(cuts)) + 1, _COST_OF_A_CUT + fineness
    families = [
        _ConditionFamily(Operator.AT_LEAST, cuts.tolist(), above, np.full(len(cuts), len(cuts) + 1), costs),
        _ConditionFamily(Operator.BELOW, cuts.tolist(), np.zeros_like(above), above, costs),
    ]
    return _Binned(cuts.searchsorted(values, side="right"), len(cuts) + 2, families)


def _is_flag(numbers: pl.Series) -> bool:
    return numbers.min() == numbers.max() or bool(((numbers == 0) | (numbers == 1)).all())


def _binned(column: pl.Series) -> _Binned:
    column = comparable(column)
    is_code = column.dtype == pl.String or (column.dtype == pl.Float64 and _is_flag(column))
    bins, n_bins, families = _by_value(column) if is_code else _by_cuts(column)
    if 0 < column.null_count() < len(column):
        last = np.array([n_bins - 1])
        # In a column with one value, `is known` would only repeat the condition on that value.
        operators = [Operator.MISSING] + [Operator.KNOWN] * (column.min() != column.max())
        families += [_ConditionFamily(operator, [""], last, last + 1, np.zeros_like(last)) for operator in operators]
    if column.has_nulls():
        bins[column.is_null().to_numpy()] = n_bins - 1
    return _Binned(bins, n_bins, [family for family in families if family.values])


class Catalogue:
    """Conditions are known by their numbers, and those of one family follow each other."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._bins, self._n_bins = np.empty((table.width, table.height), np.int32), 0
        self._names = table.columns
        self._places: list[int] = []
        self._families: list[_ConditionFamily] = []
        for place, column in enumerate(table):
            bins, n_bins, families = _binned(column)
            self._bins[place] = bins + self._n_bins
            for each in families:
                self._families.append(each._replace(starts=each.starts + self._n_bins, stops=each.stops + self._n_bins))
                self._places.append(place)
            self._n_bins += n_bins
        self._bins_by_row = self._bins.T.copy()
        lengths, none = np.array([len(each.values) for each in self._families], np.int64), np.zeros(0, np.int64)
        self._offsets, self.family_of = offsets_of(lengths), np.arange(len(lengths)).repeat(lengths)
        self._starts = np.concatenate([none, *(each.starts for each in self._families)])
        self._stops = np.concatenate([none, *(each.stops for each in self._families)])
        self.costs = np.concatenate([none, *(each.costs for each in self._families)])
        self._is_negated = np.array([each.operator in _NEGATED for each in self._families], np.bool_).repeat(lengths)

    @property
    def n(self) -> int:
        return len(self.family_of)

    def condition(self, number: int) -> RuleCondition:
        family = self.family_of[number]
        operator, values, *_ = self._families[family]
        return RuleCondition(self._names[self._places[family]], operator, values[number - self._offsets[family]])

    def meeting(self, number: int) -> Flags:
        """The rows that meet the condition."""
        bins = self._column_of(number)
        inside: Flags = (self._starts[number] <= bins) & (bins < self._stops[number])
        return ~inside if self._is_negated[number] else inside

    def counts(self, rows: Flags) -> Ints:
        """For every condition, how many of these rows meet it."""
        return self._counts_from(self._bins_by_row.compress(rows, axis=0), slice(None))

    def on_same_column(self, number: int) -> range:
        """The conditions on this one's column."""
        place = self._places[self.family_of[number]]
        return range(self._offsets[bisect_left(self._places, place)], self._offsets[bisect_right(self._places, place)])

    def counts_on_same_column(self, number: int, rows: Flags) -> Ints:
        """`counts` for the conditions on this one's column."""
        numbers = self.on_same_column(number)
        return self._counts_from(self._column_of(number).compress(rows), slice(numbers.start, numbers.stop))

    def _column_of(self, number: int) -> Indices:
        bins: Indices = self._bins[self._places[self.family_of[number]]]
        return bins

    def _counts_from(self, bins: Indices, conditions: slice) -> Ints:
        below = offsets_of(np.bincount(bins.ravel(), minlength=self._n_bins))
        inside = below[self._stops[conditions]] - below[self._starts[conditions]]
        counts: Ints = np.where(self._is_negated[conditions], len(bins) - inside, inside)
        return counts
