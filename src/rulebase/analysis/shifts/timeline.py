"""A model's latest transactions in the order in which they came, and the stretches that each add looks back over.

A step is a trading day or, without times, an add. So closed days count for nothing, and an earlier add can be judged
again from just the rows that the model had then.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase.analysis.shifts.samples import MOST_ROWS, Sample, numbered
from rulebase.data.transactions import Transactions, join
from rulebase.state.history import History

# Each of these last steps, and the add itself, is compared with each of these numbers of steps before it.
_LENGTHS, _BASELINES = (1, 3, 6, 8, 12, 24), (24, 72)
# Links take a search of their own in each stretch, so they get fewer.
_LINK_LENGTHS = (6, 24)
# So many earlier adds are judged again if they lie within the longest stretch, and so many in any case.
_MOST_ADDS, _LEAST_ADDS = 18, 3
# Without times a baseline is all that came before, of which an add reads so many rows, or so many for each of its own.
_UNTIMED_ROWS, _UNTIMED_ROWS_TO_ONE = 50_000, 4
_END_OF_AN_ADD = 0.99
WEEK = 7
# Two things go together if they began no more than so many periods apart.
TOGETHER = 3


class Timeline(NamedTuple):
    """`ends` are the periods at which the remembered adds ended, and the last is that of the add that is reported.

    Each stretch has the number of its add in `adds`. Each period has its step, and with times its day.
    """

    sample: Sample
    start: int
    ends: Ints
    stretches: Ints
    adds: Ints
    has_links: Flags
    steps: Ints
    days: pl.Series | None

    @property
    def weekdays(self) -> Ints:
        return np.zeros(len(self.steps), np.int64) if self.days is None else self.days.to_physical().to_numpy() % WEEK


def has_weeks(days: pl.Series) -> bool:
    """Whether these dates span a week, and most follow each other. Some data has one date for a whole month."""
    numbers = days.drop_nulls().unique().sort().to_physical()
    return len(numbers) > 1 and numbers[-1] - numbers[0] >= WEEK - 1 and numbers.diff().median() == 1


def usual_strata(rows: Transactions, start: int) -> Ints:
    """A transaction is compared with those of its weekday, its place and its channel.

    The rows from `start` on are the recent ones. Transactions without a customer are a channel of their own.
    """
    keys = {"within": rows["within"], "customer": rows["customer"].is_null()}
    keys |= {"time": rows["time"].dt.weekday()} if has_weeks(rows["time"][:start].dt.date()) else {}
    # A file may lack a column, and its rows would then have none to be compared with.
    known = [key for name, key in keys.items() if rows[name][:start].count() and rows[name][start:].count()]
    return numbered(pl.zeros(rows.n, eager=True), *known)


def latest_beside(held: History, others: Transactions) -> Transactions:
    """The rows of a model that some others are compared with, where no times say which."""
    return held.take(np.arange(max(held.n_rows - _n_beside(others.n), 0), held.n_rows))


def _n_beside(n_rows: int) -> int:
    return min(max(_UNTIMED_ROWS, _UNTIMED_ROWS_TO_ONE * n_rows), MOST_ROWS)


def _arrivals(held: History, come: Transactions, is_timed: bool) -> pl.DataFrame:
    """For the latest rows, their position, the number of their add, which is 0 if they were mined, and their time."""
    most = MOST_ROWS if is_timed else _n_beside(come.n)
    latest = np.argsort([is_timed and (part.latest or 0) for part in held.summaries], kind="stable")[::-1]
    sizes = np.diff(held.starts)[latest]
    parts = held.entries(np.isin(np.arange(len(latest)), latest[sizes.cumsum() - sizes < most]))
    new = pl.DataFrame({"row": held.n_rows + np.arange(come.n), "time": come["time"]})
    new = new.with_columns(added=True, follows=pl.col("row") > held.n_rows)
    rows = pl.concat(
        [*(part.select(pl.col("^(row|time|added|follows)$")) for part in parts), new], how="diagonal_relaxed"
    )
    add = (pl.col("added") & ~pl.col("follows").fill_null(False)).cum_sum().cast(pl.Int64)
    rows = rows.select("row", add=add, day=pl.col("time").dt.date().forward_fill().backward_fill())
    return (_by_day(rows) if is_timed else rows).tail(most + come.n)


def _by_day(arrivals: pl.DataFrame) -> pl.DataFrame:
    """An add that `is_late` joins the one that first reached its days. A few wrong dates do not make an add's end."""
    ends = arrivals.group_by("add").agg(pl.col("day").to_physical().quantile(_END_OF_AN_ADD, "lower")).sort("add")
    adds, last_days = ends["add"].to_numpy(), ends["day"].to_numpy()
    reached = np.maximum.accumulate(last_days)
    joined = np.where(last_days < reached, adds[reached.searchsorted(last_days)], adds)
    add = pl.Series(joined[adds.searchsorted(arrivals["add"].to_numpy())])
    return arrivals.with_columns(add=add, is_late=add != arrivals["add"]).sort("add", "day", maintain_order=True)


def _days(arrivals: pl.DataFrame) -> pl.Series:
    """A row that is older than the last day of the add before counts towards that day."""
    adds, days = arrivals["add"].rle_id().to_numpy(), arrivals["day"].to_physical().to_numpy()
    last_days = days[np.diff(adds, append=adds[-1] + 1) > 0]
    earliest = np.minimum(np.append(days[0], last_days[:-1]), last_days)
    return pl.Series(np.maximum(days, earliest[adds])).cast(pl.Date)


def _remembered(adds: Ints, steps: Ints) -> Ints:
    """The rows at which those adds start, and then the end of the last."""
    bounds = np.append(np.flatnonzero(np.diff(adds, prepend=0)), len(adds))
    n_recent = np.count_nonzero(steps[-1] - steps[bounds[1:-1] - 1] <= max(_LENGTHS))
    return bounds[-np.clip(n_recent, _LEAST_ADDS, _MOST_ADDS) - 2 :]


def _stretches(steps: Ints, start: int, stop: int, is_timed: bool) -> dict[tuple[int, ...], bool]:
    """Those of an add that brought these rows, as positions of rows, and whether each is searched for links."""

    def back(end: int, n_steps: int) -> int:
        return int(steps.searchsorted(steps[end - 1] - n_steps + 1))

    stretches: dict[tuple[int, ...], bool] = {}
    for length, begin in [(None, start), *((length, back(stop, length)) for length in _LENGTHS)]:
        own_steps = steps[stop - 1] - steps[begin] + 1
        firsts = [back(begin, max(each, own_steps)) for each in _BASELINES] if is_timed else [0]
        for first in firsts if begin else ():
            has_links = first == firsts[-1] and length in (None, *_LINK_LENGTHS)
            stretches[first, begin, stop, stop] = has_links or stretches.get((first, begin, stop, stop), False)
    return stretches


def timeline_of(held: History, come: Transactions, labels: pl.Series) -> Timeline | None:
    """For the add that brought `come`, or if that is empty for the last add of the held rows. None if it is late."""
    newest = come if come.n else held.take(np.array([held.n_rows - 1]))
    is_timed = held.newest is not None and newest["time"].count() > 0
    arrivals = _arrivals(held, come, is_timed)
    if is_timed and arrivals.filter(pl.col("row") == pl.col("row").max())["is_late"].item():
        return None
    adds, days = arrivals["add"].to_numpy(), _days(arrivals) if is_timed else None
    steps = (arrivals["add"] if days is None else days).rle_id().to_numpy().astype(np.int64)
    bounds = _remembered(adds, steps)
    of_adds = [_stretches(steps, start, stop, is_timed) for start, stop in pairwise(bounds)]
    stretches = np.array([each for own in of_adds for each in own], np.int64).reshape(-1, 4).T

    first = stretches.min(initial=bounds[0])
    cuts = np.union1d(bounds, first + np.flatnonzero(np.diff(steps[first:], prepend=-1)))
    positions = arrivals["row"][first:].to_numpy()
    rising = np.sort(positions)
    rows = join([held.take(rising[rising < held.n_rows]), come], labels).take(rising.searchsorted(positions))
    return Timeline(
        Sample(rows, cuts - first, usual_strata(rows, bounds[-2] - first)),
        int(cuts.searchsorted(bounds[-2])),
        cuts.searchsorted(bounds[1:]),
        cuts.searchsorted(stretches),
        np.arange(len(of_adds)).repeat([len(own) for own in of_adds]),
        np.array([has_links for own in of_adds for has_links in own.values()], np.bool_),
        steps[cuts[:-1]],
        None if days is None else days[cuts[:-1]],
    )
