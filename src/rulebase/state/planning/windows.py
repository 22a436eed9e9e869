"""Windows: the latest so many transactions, or those within a span of the newest time.

The latest so many go by their times if all have one that the user named, and otherwise by the order in which they came.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase._core.messages import InputError, spelt
from rulebase._engine import MAX_ROWS
from rulebase.data.thresholds import Window
from rulebase.data.transactions import NO_ROWS, Transactions, weights_in
from rulebase.state.history import Cut, HeldRows, History, Summary

_TICK = timedelta(microseconds=1)
# However short a window is, a night or a long weekend moves it as usual.
_USUAL_GAP = timedelta(days=4) // _TICK
# The position of the first row that is about to be added.
NEW_ROWS = 2 * MAX_ROWS


class Boundary(NamedTuple):
    """The last row outside a window: its time if that counts, its position, and how much of its weight is outside.

    The parts that it has `reached` have rows outside.
    """

    time: int | None
    row: int
    weight: int
    reached: Flags

    def outside(self, columns: pl.DataFrame, rows: Ints) -> Ints:
        """How much of each row's weight lies outside."""
        weights = weights_in(columns)
        by_position = np.where(rows == self.row, self.weight, weights * (rows < self.row))
        if self.time is None or columns.is_empty():
            return by_position
        return np.where(_ticks(columns) == self.time, by_position, weights * (_ticks(columns) < self.time))


def _ticks(columns: pl.DataFrame) -> Ints:
    return columns["time"].to_physical().to_numpy()


def boundary_of(window: Window | None, held: HeldRows, come: Transactions = NO_ROWS) -> Boundary | None:
    """For the held rows followed by those that come, or None if all are inside."""
    total = held.total + come.total
    if window is None or total <= (window if isinstance(window, int) else 0):
        return None
    parts = [*held.summaries, *([Summary(come.columns)] if come.n else [])]
    if isinstance(window, timedelta):
        return _boundary_in_time(window, parts)
    return _boundary_by_count(total - window, parts, held, come)


def _boundary_in_time(span: timedelta, parts: Sequence[Summary]) -> Boundary:
    if any(part.n_untimed for part in parts):
        raise InputError(
            f"A window in time needs a time for each transaction: a table, and its column as {spelt('time')}."
        )
    oldest, newest = np.array([(part.earliest, part.latest) for part in parts]).T
    time = int(newest.max()) - span // _TICK
    return Boundary(time, row=2 * NEW_ROWS, weight=0, reached=oldest <= time)


def _boundary_by_count(excess: int, parts: Sequence[Summary], held: HeldRows, come: Transactions) -> Boundary:
    """It lies between two bounds that follow from the summaries, so only the parts there are read."""
    by_time = not any(part.n_untimed or part.has_guessed_times for part in parts)
    totals = np.array([part.total for part in parts])
    oldest, newest = np.array([(p.earliest, p.latest) if by_time else (at, at) for at, p in enumerate(parts)]).T
    low, high = (ends[_crossing(ends, totals, excess)[0]] for ends in (oldest, newest))
    reached, passed = oldest <= high, newest < low
    excess -= int(totals[passed].sum())

    near = list(held.entries(reached & ~passed))
    if come.n and reached[-1] and not passed[-1]:
        near.append(come.columns.with_columns(row=NEW_ROWS + np.arange(come.n)))
    near = near if by_time else [near[0].head(excess)]
    rows, weights = np.concatenate([each["row"] for each in near]), np.concatenate([*map(weights_in, near)])
    ticks = np.concatenate([*map(_ticks, near)]) if by_time else rows
    last, weight = _crossing(ticks, weights, excess)
    return Boundary(int(ticks[last]) if by_time else None, int(rows[last]), weight, reached)


def _crossing(keys: Ints, weights: Ints, amount: int) -> tuple[int, int]:
    """The entry at which the weights add up to `amount` in the order of their keys, and how much of it that takes."""
    order = np.argsort(keys, kind="stable")
    sums = np.cumsum(weights[order])
    at = int(np.searchsorted(sums, amount))
    return int(order[at]), int(amount - sums[at] + weights[order[at]])


def expiring(window: Window | None, held: HeldRows, come: Transactions) -> tuple[Cut, Ints]:
    """What leaves the window when these rows come, and how much of each of them gets in."""
    if (boundary := boundary_of(window, held, come)) is None:
        return Cut(), come.weights
    cuts = [
        Cut.of(part["row"], boundary.outside(part, part["row"].to_numpy())) for part in held.entries(boundary.reached)
    ]
    return Cut.joined(cuts), come.weights - boundary.outside(come.columns, NEW_ROWS + np.arange(come.n))


def refuse_jump(span: timedelta, had: Sequence[pl.DataFrame], start: int, end: int) -> None:
    """Refuse to move the window's end from one time to another, if most of what it `had` at the first would expire."""
    ticks, weights = np.concatenate([*map(_ticks, had)]), np.concatenate([*map(weights_in, had)])
    weights = weights * ((ticks <= start) & (start - ticks < span // _TICK))
    n_had, n_lost = weights.sum(), weights[end - ticks >= span // _TICK].sum()
    if end - start > _USUAL_GAP and 2 * n_lost > n_had:
        raise InputError(
            f"The dates go on from {_shown(start)} to {_shown(end)}, so {n_lost:,} of the window's {n_had:,} "
            f"transactions would expire. Nothing was changed. Correct the later date, or if it is right, pass "
            f"{spelt('expire', True)}."
        )


def refuse_add(span: timedelta, held: HeldRows, new: Transactions, cut: Cut) -> None:
    """A wrong date would empty the window for good, or make all that follows too old for it."""
    if not new.n:
        return
    if (start := held.newest) is None:
        refuse_gap(span, History.of(new))
        return
    end = int(_ticks(new.columns).max())
    if 2 * cut.total > held.total:
        refuse_jump(span, list(held.entries(True for _ in held.summaries)), start, end)
    now = (datetime.now(UTC) - datetime.fromtimestamp(0, UTC)) // _TICK
    if start > now + _USUAL_GAP and start - end >= span // _TICK:
        raise InputError(
            f"The model's newest transaction is dated {_shown(start)}, in the future, so all of these are too old "
            "for its window. Remove that transaction first. Nothing was added."
        )


def refuse_gap(span: timedelta, history: History) -> None:
    """The same rule for a model's first data, at each gap of half a window that leads into the window."""
    parts = [part.select(pl.col("^(time|weight)$")) for part in history.entries()]
    times = np.unique(np.concatenate([*map(_ticks, parts)]))
    for gap in np.flatnonzero((np.diff(times) >= span // _TICK / 2) & (times[-1] - times[1:] < span // _TICK)):
        refuse_jump(span, parts, *times[gap : gap + 2].tolist())


def _shown(ticks: int) -> str:
    return str(np.datetime64(ticks, "us").astype("datetime64[D]"))
