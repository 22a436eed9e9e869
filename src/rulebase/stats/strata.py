"""How much more often items would meet for occurring in the same periods and places.

For each item, logit P(a transaction holds it) = size term + period term + place term. The last two are the item's own.
All are fitted by scaling each margin in turn (Deming and Stephan, 1940), the size term on a panel of typical items.
The fit is then compared with one that has a single period and place.

Transactions alike in place, period and class of size are one *cell*. An item is fitted when it is first asked about,
and only in the places where it occurs.
"""

import math
import threading
from functools import partial
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Floats, Indices, Ints, Ragged, concatenate, joined, offsets_of, ragged
from rulebase._core.intrinsics import member
from rulebase._core.itemsets import position_of, recode
from rulebase._core.jit import inline, kernel
from rulebase._core.threads import in_pieces
from rulebase.stats.circumstances import Circumstances, SizeClasses

# The fit ends when each margin is met to this share of its standard deviation.
_FIT_DEVIATIONS, _MOST_ROUNDS = 0.05, 30
# An item that is in every transaction of a stratum has infinite odds there, so steps are cut to this, in logs.
_LONGEST_STEP = 2.0
# A class of size that the panel misses may yet hold other items.
_LEAST_OBSERVED = 0.5
_CELLS_A_CALL, _TINY = 1 << 20, 1e-15
_PANEL_ITEMS, _PANEL_ROUNDS = 32, 6
_BY_PLACE, _BY_PERIOD, _BY_SIZE = 0, 1, 2


class _Cells(NamedTuple):
    """By place. The first three fields are of rows."""

    class_of: Codes
    place_of: Codes
    period_of: Codes
    starts: Ints  # of each place's cells
    periods: Codes
    classes: Codes
    weights: Floats
    of_size: Floats  # the size term of each class


class _Terms(NamedTuple):
    """For each fitted item, as factors of its odds. `of_place` runs beside the values of `places`."""

    places: Ragged
    of_place: Floats
    of_period: Floats  # [item, period]


class _Margins(NamedTuple):
    """One item's count in each stratum, the fitted one, and the variance of that."""

    observed: Floats
    fitted: Floats
    variance: Floats


@inline
def _step(margins: _Margins, stratum: int) -> float:
    """Newton's step on the logs, which is exact for an item that is rare."""
    fitted, variance = margins.fitted[stratum], margins.variance[stratum]
    if not variance > 0:
        return 1.0
    plain = math.log(max(margins.observed[stratum], _LEAST_OBSERVED) / fitted)
    longest = max(abs(plain), _LONGEST_STEP)
    return math.exp(max(min(plain * fitted / variance, longest), -longest))


@inline
def _fill(cells: _Cells, places: Codes, of_place: Floats, of_period: Floats, margins: _Margins, by: int) -> bool:
    """The fitted counts by place, period or size. Returns whether they are near enough to the observed ones."""
    if by != _BY_SIZE:  # Those add up over the items.
        margins.fitted[:] = 0
        margins.variance[:] = 0
    for at in range(len(places)):
        for cell in range(np.uint64(cells.starts[places[at]]), np.uint64(cells.starts[places[at] + 1])):
            period, size = np.uint64(cells.periods[cell]), np.uint64(cells.classes[cell])
            absent = 1 / (1 + cells.of_size[size] * of_period[period] * of_place[at])
            stratum = np.uint64(at) if by == _BY_PLACE else period if by == _BY_PERIOD else size
            held = cells.weights[cell] * (1 - absent)
            margins.fitted[stratum] += held
            margins.variance[stratum] += held * absent
    is_met = True
    for each in range(len(margins.observed)):
        missing = margins.observed[each] - margins.fitted[each]
        is_met &= missing**2 <= _FIT_DEVIATIONS**2 * (margins.variance[each] + 1)
    return is_met


@kernel
def _fit(
    cells: _Cells, holders: Ragged, weights: Ints, terms: _Terms, room: Floats, start: int, stop: int, is_panel: bool
) -> None:
    """Fits these items' terms. For the panel, it also takes a step on the size term."""
    by_size = _Margins(room[6], room[7], room[8])
    for item in range(start, stop):
        places, of_period = member(terms.places, item), terms.of_period[item]
        of_place = terms.of_place[terms.places.offsets[item] : terms.places.offsets[item + 1]]
        in_place = _Margins(room[0, : len(places)], room[1, : len(places)], room[2, : len(places)])
        in_period = _Margins(room[3, : len(of_period)], room[4, : len(of_period)], room[5, : len(of_period)])
        in_place.observed[:] = 0
        in_period.observed[:] = 0
        for row in member(holders, item):
            in_place.observed[position_of(places, cells.place_of[row])] += weights[row]
            in_period.observed[cells.period_of[row]] += weights[row]
            by_size.observed[cells.class_of[row]] += weights[row]
        for period in range(len(of_period)):
            of_period[period] *= in_period.observed[period] > 0
        for turn in range(2 * _MOST_ROUNDS):
            margins, own = (in_place, of_place) if turn % 2 == _BY_PLACE else (in_period, of_period)
            is_met = _fill(cells, places, of_place, of_period, margins, turn % 2)
            for stratum in range(len(own)):
                own[stratum] *= _step(margins, stratum)
            if is_met and turn > 0:
                break
        if is_panel:
            _fill(cells, places, of_place, of_period, by_size, _BY_SIZE)
    for size in range(len(cells.of_size) if is_panel else 0):
        cells.of_size[size] *= _step(by_size, size)


@inline
def _meet_in_place(cells: _Cells, terms: _Terms, items: Codes, place: int, crowding: Floats, own: Floats) -> float:
    """Items compete for a basket's room as far as each could be missing from it. `own` has room for their terms."""
    for at in range(len(items)):
        if position_of(member(terms.places, items[at]), place) < 0:
            return 0.0
        own[at] = terms.of_place[terms.places.offsets[items[at]] + position_of(member(terms.places, items[at]), place)]
    expected = 0.0
    for cell in range(np.uint64(cells.starts[place]), np.uint64(cells.starts[place + 1])):
        size = np.uint64(cells.classes[cell])
        held, absent_so_far, pairs_absent = cells.weights[cell], 0.0, 0.0
        for at in range(len(items)):
            of_period = terms.of_period[np.uint64(items[at]), np.uint64(cells.periods[cell])]
            absent = 1 / (1 + cells.of_size[size] * of_period * own[at])
            held *= 1 - absent
            pairs_absent += absent * absent_so_far
            absent_so_far += absent
        expected += held * (1 - pairs_absent * crowding[size])
    return expected


@kernel
def _meet(cells: _Cells, terms: _Terms, sets: Codes, crowding: Floats, own: Floats, expected: Floats) -> None:
    for position in range(len(sets)):
        for place in member(terms.places, sets[position, 0]):
            expected[position] += _meet_in_place(cells, terms, sets[position], place, crowding, own)


class _Fit:
    def __init__(self, classes: SizeClasses, places: Codes, periods: Codes, panel: Ragged) -> None:
        self._classes, self._n_periods = classes, int(periods.max()) + 1
        shape = int(places.max()) + 1, self._n_periods, classes.n
        keys, cell_of = np.unique(np.ravel_multi_index((places, periods, classes.of_row), shape), return_inverse=True)
        place, period, size = (each.astype(np.int32) for each in np.unravel_index(keys, shape))
        starts, weights = offsets_of(np.bincount(place)), np.bincount(cell_of, classes.weights).astype(np.float64)
        # Of several classes, the first is that of the empty rows.
        of_size = classes.mean_sizes * (np.arange(classes.n) > 0) if classes.n > 1 else np.ones(1)
        self._cells = _Cells(classes.of_row, places, periods, starts, period, size, weights, of_size)
        terms, self._at_once = self._first_terms(panel), 1 + _CELLS_A_CALL // len(keys)
        for _ in range(_PANEL_ROUNDS if classes.n > 1 else 0):
            self._fit(panel, terms, 0, panel.n, is_panel=True)
        self._terms = self._first_terms(ragged([]))
        self.number_of = np.full(classes.n_items, -1, np.int32)  # each item's position in the terms

    def _first_terms(self, holders: Ragged) -> _Terms:
        """From so low a start, the first step is that of a rare item."""
        places = recode(holders, self._cells.place_of)
        return _Terms(places, np.full(len(places.values), 1e-4), np.ones((holders.n, self._n_periods)))

    def _fit(self, holders: Ragged, terms: _Terms, start: int, stop: int, is_panel: bool = False) -> None:
        room = np.zeros((9, max(len(self._cells.starts), self._n_periods, self._classes.n)))
        _fit(self._cells, holders, self._classes.weights, terms, room, start, stop, is_panel)

    def add(self, items: Indices, holders: Ragged) -> None:
        """Fits further items, from the rows that hold each."""
        terms = self._first_terms(holders)
        in_pieces(partial(self._fit, holders, terms), holders.n, self._at_once)
        self._terms = joined([self._terms, terms])
        self.number_of[items] = np.arange(self._terms.places.n - holders.n, self._terms.places.n)

    def expected(self, sets: Indices) -> Floats:
        sets = np.ascontiguousarray(self.number_of[sets])
        (n, length), meet = sets.shape, partial(_meet, self._cells, self._terms)
        crowding, out = (1 - self._classes.room_for(length)) / math.comb(length, 2), np.zeros(n)
        in_pieces(lambda at, end: meet(sets[at:end], crowding, np.empty(length), out[at:end]), n, self._at_once)
        return out


class Strata:
    def __init__(self, classes: SizeClasses, circumstances: Circumstances, item_counts: Ints) -> None:
        alike, rising = np.zeros(len(classes.of_row), np.int32), item_counts.argsort(kind="stable")
        places, periods = (alike if each is None else each for each in (circumstances.places, circumstances.periods))
        # Evenly spaced among all the items in all the rows.
        typical = rising[item_counts[rising].cumsum().searchsorted(np.linspace(1, item_counts.sum(), _PANEL_ITEMS))]
        panel = concatenate([holders for _, holders in classes.holders(typical[:, None])])
        self._within, self._overall = _Fit(classes, places, periods, panel), _Fit(classes, alike, alike, panel)
        self._classes, self._item_counts, self._lock = classes, item_counts, threading.Lock()

    def factor(self, sets: Indices, by_size: Floats) -> Floats:
        """For counts that are expected by size. The two fits' ratio is one of odds, so that a certainty stays one."""
        with self._lock:
            new = np.unique(sets[self._overall.number_of[sets] < 0])
            for run, holders in self._classes.holders(new[:, None]):
                self._within.add(new[run], holders)
                self._overall.add(new[run], holders)
        most = self._item_counts[sets].min(axis=1).clip(1)
        within, overall = (fit.expected(sets) for fit in (self._within, self._overall))
        given, within, overall = ((each / most).clip(_TINY, 1 - _TINY) for each in (by_size, within, overall))
        ratio = within / (1 - within) * (1 - overall) / overall
        return np.asarray(ratio / (1 - given + given * ratio))
