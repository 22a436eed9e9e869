"""Who made each transaction, when, where and of what size, as numbers from 0 up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Floats, Indices, Ints, Ragged, offsets_of
from rulebase._core.sorting import group_by
from rulebase._engine import Counter, Rows, as_itemsets

# Each period, as Polars names it and as people do. Days are only for data of under so many weeks.
_PERIODS, _WEEKS_BY_DAY = {"1d": "day", "1w": "week", "1mo": "month", "1q": "quarter", "1y": "year"}, 8
# With fewer transactions in a period on average, its counts would mostly be noise, and explain real links away.
_LEAST_IN_A_PERIOD = 50
# This bounds the lists of rows that are held at one time.
_HOLDERS_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Circumstances:
    """One number for each row, or None where all rows are alike. A customer of -1 is unknown.

    Transactions without a customer are a channel of their own. They have their own places and their own periods.
    `allowed_for` holds `customer`, `channel`, `place` and the name of the period, as far as they apply.
    """

    customers: Codes | None = None
    periods: Codes | None = None
    places: Codes | None = None
    allowed_for: tuple[str, ...] = ()

    @classmethod
    def of(cls, parts: Iterable[pl.DataFrame]) -> "Circumstances":
        """From the columns of the rows, which may come in parts."""
        # A column of nulls takes no room, and keeps the height of a part that has none of the others.
        wanted = pl.selectors.matches("^(customer|time|within|weight)$"), pl.repeat(None, pl.len())
        frames = [part.select(wanted) for part in parts]
        if not any(name in frame for frame in frames for name in ("customer", "time", "within")):
            return cls()
        rows = pl.concat(frames, how="diagonal")
        known = {each.name: each for each in rows if each.count()}
        total = int(known["weight"].fill_null(1).sum()) if "weight" in known else rows.height
        keys = {"place": known["within"]} if "within" in known else {}
        keys |= _periods(known["time"], total) if "time" in known else {}
        keys |= {"channel": known["customer"].is_null()} if "customer" in known else {}
        numbers = {name: each for name, key in keys.items() if (each := _numbered(key) + 1).min() < each.max()}
        customers = _numbered(known["customer"]) if "customer" in known else None

        def with_channel(names: Iterable[str]) -> Codes | None:
            own = [numbers[name] for name in (*names, "channel") if name in numbers]
            return _numbered(pl.Series(np.ravel_multi_index(own, [each.max() + 1 for each in own]))) if own else None

        allowed_for = ("customer",) * (customers is not None) + tuple(numbers)
        return cls(customers, with_channel(_PERIODS.values()), with_channel(["place"]), allowed_for)

    @property
    def has_strata(self) -> bool:
        return self.periods is not None or self.places is not None


def _numbered(values: pl.Series) -> Codes:
    """By rank, so that the order of the rows does not matter. Null is -1."""
    return values.rank("dense").fill_null(0).to_numpy().astype(np.int32) - 1


def _periods(times: pl.Series, total: int) -> dict[str, pl.Series]:
    """The start of each row's period, for the shortest period that holds enough transactions."""
    days = times.dt.date()
    distinct = days.unique().drop_nulls()
    n_periods = {every: distinct.dt.truncate(every).n_unique() for every in _PERIODS}
    for every, name in _PERIODS.items():
        if total >= _LEAST_IN_A_PERIOD * n_periods[every] and (every != "1d" or n_periods["1w"] < _WEEKS_BY_DAY):
            return {name: days.dt.truncate(every)}
    return {}


def _sizes_and_weights(rows: Rows) -> tuple[Codes, Ints]:
    return rows.sets.lengths.astype(np.int32), rows.all_weights


def _holders_in_part(sets: Ragged, rows: Rows) -> tuple[Ragged, int]:
    return rows.holders(sets), rows.n


class SizeClasses:
    """The rows by classes of size, each twice as wide as the last: 1, 2, 3 to 4, 5 to 8, and so on.

    That is fine enough, since strata and customers only enter as ratios of figures that use the same classes.
    """

    def __init__(self, counter: Counter, sizes_differ: bool, is_table: bool) -> None:
        self._counter, self._is_table, self.n_items = counter, is_table, counter.n_items
        self._sizes = np.arange(len(counter.size_counts))
        doublings = np.where(self._sizes, np.ceil(np.log2(self._sizes.clip(1))) + 1, 0) * sizes_differ
        self._class_of = doublings.astype(np.int32)
        self.n = int(self._class_of.max()) + 1
        self.mean_sizes = self._mean(self._sizes).clip(1)
        sizes, self.weights = map(np.concatenate, zip(*counter.map(_sizes_and_weights), strict=True))
        self.of_row = self._class_of[sizes]

    def _mean(self, of_size: Floats | Ints) -> Floats:
        counts = self._counter.size_counts
        return np.asarray(np.bincount(self._class_of, of_size * counts) / np.bincount(self._class_of, counts).clip(1))

    def room_for(self, length: int) -> Floats:
        """Each item of an itemset takes a place, so a small basket holds it less often than the items' chances say."""
        if self._is_table:
            return np.ones(self.n)
        left = (self._sizes[:, None] - np.arange(length)).clip(0) / self.mean_sizes[self._class_of, None]
        return self._mean(left.prod(axis=1))

    def holders(self, sets: Indices) -> Iterator[tuple[slice, Ragged]]:
        """For a run of the itemsets at a time, the positions of the rows that hold each."""
        ends = offsets_of(self._counter.item_counts[sets].min(axis=1))
        starts = np.unique(ends[:-1].searchsorted(range(0, ends[-1] + 1, _HOLDERS_AT_ONCE)).clip(0, len(sets) - 1))
        for start, stop in pairwise([*starts.tolist(), len(sets)] if len(sets) else []):
            parts = list(self._counter.map(partial(_holders_in_part, as_itemsets(sets[start:stop]))))
            yield slice(start, stop), _side_by_side(parts)


def _side_by_side(parts: list[tuple[Ragged, int]]) -> Ragged:
    """Each part's lists of rows, which come with its number of rows, as lists of the rows of all parts."""
    lists, lengths = zip(*parts, strict=True)
    if len(lists) == 1:
        return parts[0][0]
    rows = np.concatenate([each.values + first for each, first in zip(lists, accumulate((0, *lengths)), strict=False)])
    offsets, order = group_by(np.concatenate([each.owners() for each in lists]), lists[0].n)
    return Ragged(offsets, rows[order])
