"""Itemsets and rules over time: their counts by day, week or month, beside those of the null model."""

from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Floats, Ints, Ragged, concatenate, ragged
from rulebase._core.itemsets import unite
from rulebase._core.messages import InputError, notices, spelt, unknown
from rulebase.data.transactions import Transactions
from rulebase.rules.filters import Items
from rulebase.rules.groups import null_model_of
from rulebase.rules.query import item_list
from rulebase.state.snapshot import Snapshot
from rulebase.stats.null_model import NullModel

_DURATIONS = {"day": "1d", "week": "1w", "month": "1mo"}
# By default, periods are as short as fit in one line of characters.
_MOST_PERIODS = 60


class OverTime(NamedTuple):
    """`periods` are the first days of those that have transactions. The counts and `expected` are [rule, period].

    A rule is expected as often as its sides would meet, given how common each is in that period. Over all periods,
    that is no less than its finding would expect.
    """

    periods: pl.Series
    unit: str
    size_counts: Ints  # [period, size]
    counts: Ints
    antecedent_counts: Ints
    expected: Floats

    @property
    def transactions(self) -> Ints:
        return np.asarray(self.size_counts.sum(axis=1))


class _Tally(NamedTuple):
    set_counts: Ints
    item_counts: Ints
    size_counts: Ints


def has_times(snapshot: Snapshot) -> bool:
    return snapshot.history.newest is not None


def span_of(snapshot: Snapshot) -> NDArray[np.datetime64]:
    """The first and the last day of a model that has times."""
    ends = [end for part in snapshot.history.summaries for end in (part.earliest, part.latest) if end is not None]
    return np.array([min(ends), max(ends)], "datetime64[us]").astype("datetime64[D]")


def unit_for(snapshot: Snapshot, every: str | None) -> str:
    if not has_times(snapshot):
        raise InputError(f"The model's transactions have no times. Mine it with {spelt('time', 'COLUMN')}.")
    if every is not None:
        for unit, duration in _DURATIONS.items():
            if every in (unit, duration):
                return unit
        raise unknown("period", every, [*_DURATIONS, *_DURATIONS.values()])
    days = np.ptp(span_of(snapshot)).astype(int)
    return "day" if days < _MOST_PERIODS else "week" if days < 7 * _MOST_PERIODS else "month"


def _tallies(sets: Ragged, unit: str, n_sizes: int, part: Transactions) -> list[tuple[date, _Tally]]:
    starts = part["time"].dt.truncate(_DURATIONS[unit]).dt.date().to_frame("start").with_row_index("row")
    tallies = []
    for start, positions in starts.drop_nulls().group_by("start").agg("row").iter_rows():
        rows = part.counter.take(np.array(positions))
        sizes = np.pad(rows.size_counts, (0, n_sizes - len(rows.size_counts)))
        tallies.append((start, _Tally(rows.count(sets), rows.item_counts, sizes)))
    return tallies


def _by_period(snapshot: Snapshot, sets: Ragged, unit: str) -> dict[date, _Tally]:
    totals: dict[date, _Tally] = {}
    for part in snapshot.history.map_parts(partial(_tallies, sets, unit, len(snapshot.history.size_counts))):
        for start, tally in part:
            totals[start] = _Tally(*map(np.add, totals[start], tally)) if start in totals else tally
    return dict(sorted(totals.items()))


def _expected(counts: Ints, modelled: Floats) -> Floats:
    """Both are of the rules, their left sides and their right. A side keeps its true count, whatever its links."""
    (_, left, right), (null_both, null_left, null_right) = np.split(counts, 3), np.split(modelled, 3)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.nan_to_num(null_both * (left / null_left) * (right / null_right)))


def over_time(snapshot: Snapshot, antecedents: Ragged, consequents: Ragged, every: str | None = None) -> OverTime:
    sets = concatenate([unite(antecedents, consequents), antecedents, consequents])
    tallies = _by_period(snapshot, sets, unit := unit_for(snapshot, every))
    counts, item_counts, size_counts = map(np.array, zip(*tallies.values(), strict=True))
    nulls = map(partial(NullModel.fitted, is_table=snapshot.vocabulary.is_table), item_counts, size_counts)
    expected = _expected(counts.T, np.array([null.expected(sets) for null in nulls]).T)
    # Places and channels are fitted over all periods at once, and what they add is shared out.
    in_all = _expected(counts.sum(axis=0), null_model_of(snapshot).expected(sets)) * size_counts.sum() / snapshot.n
    expected *= np.maximum(in_all / expected.sum(axis=1).clip(1e-9), 1)[:, None]
    both, left, _ = np.split(counts.T, 3)
    return OverTime(pl.Series("period", list(tallies)), unit, size_counts, both, left, expected)


def _shares_by_size(snapshot: Snapshot, items: list[int], size_counts: Ints) -> Floats:
    """The share of an itemset's count that falls to each period, if time is of no account."""
    held = null_model_of(snapshot).held(np.array(items)[:, None], np.arange(1, size_counts.shape[1])).prod(axis=0)
    chances = size_counts[:, 1:] @ held
    return np.asarray(chances / (chances.sum() or 1))


def trend_frame(snapshot: Snapshot, antecedent: Items, consequent: Items, every: str | None) -> pl.DataFrame:
    left, right = (snapshot.vocabulary.codes(item_list(items)) for items in (antecedent, consequent))
    if not left or set(left) & set(right):
        raise InputError("A trend is of an item, or of a rule whose two sides share no item.")
    found = over_time(snapshot, ragged([left]), ragged([right]), every)
    if n_untimed := snapshot.n - int(found.transactions.sum()):
        notices.warning("Left out the transactions that have no time: %s of %s.", f"{n_untimed:,}", f"{snapshot.n:,}")
    count = found.counts[0]
    columns = {"period": found.periods, "transactions": found.transactions, "count": count}
    if not right:
        expected = count.sum() * _shares_by_size(snapshot, left, found.size_counts)
        return pl.DataFrame(columns | {"support": count / found.transactions, "expected": expected})
    with np.errstate(invalid="ignore"):
        confidence = count / found.antecedent_counts[0]
    return pl.DataFrame(columns | {"confidence": confidence, "expected": found.expected[0]}, nan_to_null=True)
