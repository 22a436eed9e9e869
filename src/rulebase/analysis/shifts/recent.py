"""A model's recent transactions, and the earlier ones that they are compared with."""

from datetime import date, datetime, time, timedelta

import numpy as np

from rulebase._core.arrays import Ints
from rulebase._core.messages import InputError, spelt
from rulebase.analysis.shifts.samples import MOST_ROWS, fair_share
from rulebase.data.thresholds import Window
from rulebase.data.transactions import NO_ROWS, Transactions, weights_in
from rulebase.state.history import Cut, History
from rulebase.state.planning.windows import expiring

_TICK = timedelta(microseconds=1)


def _span_from(since: date, newest: datetime) -> timedelta:
    start = since.replace(tzinfo=None) if isinstance(since, datetime) else datetime.combine(since, time())
    if start > newest:
        raise InputError(f"The last transaction is of {newest:%Y-%m-%d}. Give an earlier {spelt('since')}.")
    return newest - start + _TICK


def split_at(history: History, since: Window | date) -> tuple[Transactions, Transactions, int]:
    """The earlier and the recent ones, or a fair share of very many, and the number of all the recent ones."""
    if not history.parts:
        return NO_ROWS, NO_ROWS, 0
    if not isinstance(since, int):
        if history.newest is None:
            raise InputError(f"The model has no times. Mine it with the column of dates as {spelt('time')}.")
        since = _span_from(since, datetime(1970, 1, 1) + history.newest * _TICK) if isinstance(since, date) else since
    cut, earlier = expiring(since, history, NO_ROWS)[0], np.zeros(history.n_rows, np.int64)
    earlier[cut.rows] = cut.weights
    recent = np.concatenate([weights_in(part) for part in history.entries()]) - earlier

    def side(weights: Ints) -> Transactions:
        rows = fair_share(np.flatnonzero(weights), MOST_ROWS)
        return history.cut_out(Cut(rows, weights[rows]))

    return side(earlier), side(recent), int(recent.sum())
