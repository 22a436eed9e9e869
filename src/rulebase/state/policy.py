"""Decisions that are made before any work: an update's route, and whether to look for a lower automatic count."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import polars as pl

from rulebase._engine import Costs
from rulebase.state import guard, routes
from rulebase.state.planning.edit import Edit
from rulebase.state.snapshot import Snapshot
from rulebase.state.stream import LiveState

# A live lattice takes an edit of this many rows in less time than an estimate takes.
_FEW_ROWS = 4
# Small updates must have cost this many seconds before they count as a stream, whose kernels may need compiling.
_STREAM_SECONDS = 0.01
# What an update by any other route costs at least, in seconds.
_OVERHEAD = 0.002
# So many searches for a lower automatic count may fail in a row before a stream tries ever more rarely.
_FREE_TRIES = 3


class Route(Enum):
    LIVE = "row by row on the live lattice"
    BULK = "the whole batch against the old lattice"
    MINE = "mining again"


@dataclass
class Job:
    """An edit in need of a route. `spent` is the seconds that a live lattice would have saved of late."""

    now: Snapshot | LiveState
    edit: Edit
    spent: float

    @property
    def n_rows(self) -> int:
        return len(self.edit.cut.rows) + self.edit.come.n

    @property
    def min_count(self) -> int:
        return max(self.edit.settings.threshold.count_for(self.edit.total_after(self.now.n)), 1)

    @cached_property
    def may_be_live(self) -> bool:
        """A live lattice has no weights, needs all rows at hand, and keeps its floor and its kinds of label and id."""
        held, come = self.now.history, self.edit.come
        base = self.now.history.base if isinstance(self.now, LiveState) else self.now
        same_labels = come.labels.is_empty() or come.labels.dtype == held.labels.dtype
        same_ids = not come.n or (come["id"].dtype == pl.String) == held.text_ids
        is_plain = not held.is_weighted and come.counter.total == come.n and base.history.in_memory
        return same_labels and same_ids and is_plain and self.min_count >= base.floor

    @cached_property
    def costs(self) -> Costs:
        now = self.now
        like = now.history.likeness(now) if isinstance(now, LiveState) else now
        return routes.estimated(like, now.history.take(self.edit.cut.rows), self.edit.come, self.min_count)

    @property
    def live_saving(self) -> float:
        return _OVERHEAD + min(self.costs.bulk, self.costs.mining) - self.costs.row_by_row


Policy = Callable[[Job], Route]


def cheapest(job: Job) -> Route:
    """Going live pays only if more small updates follow. So it waits until earlier ones have cost as much."""
    if job.may_be_live and isinstance(job.now, LiveState):
        if job.n_rows <= _FEW_ROWS or job.live_saving > 0:
            return Route.LIVE
    elif job.may_be_live and job.live_saving > 0 and job.spent >= max(job.costs.going_live, _STREAM_SECONDS):
        return Route.LIVE
    return Route.BULK if job.costs.bulk < job.costs.mining else Route.MINE


class Router:
    """Asks a policy, holds it to what is possible, and keeps account of the updates that were not live."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._spent = policy, 0.0

    def route(self, now: Snapshot | LiveState, edit: Edit) -> Route:
        job = Job(now, edit, self._spent)
        if edit.chooses_afresh(now.settings) or not (job.n_rows or (isinstance(now, LiveState) and job.may_be_live)):
            return Route.MINE
        route = self._policy(job)
        if route is Route.LIVE:
            return route if job.may_be_live else Route.MINE
        self._spent = self._spent + job.live_saving if job.may_be_live and job.live_saving > 0 else 0.0
        return route


class Descent:
    """Brings an automatic count down when rows have gone. Each try is a search, so a stream that fails backs off."""

    def __init__(self) -> None:
        self._n_failures = self._patience = 0

    def is_due(self, before: LiveState, after: LiveState) -> bool:
        has_lost_rows = after.n - before.n < after.n_stored - before.n_stored
        if not (has_lost_rows and guard.may_come_down(after.settings, after.n_concepts, after.n_generators)):
            return False
        self._patience -= 1
        return self._patience < 0

    def lowered(self, snapshot: Snapshot) -> Snapshot:
        if not guard.may_come_down(snapshot.settings, snapshot.n_concepts, snapshot.n_generators):
            return snapshot
        lowest = routes.mined(snapshot.at_automatic(1))
        self._n_failures = 0 if lowest.min_count < snapshot.min_count else self._n_failures + 1
        self._patience = 0 if self._n_failures < _FREE_TRIES else min(2**self._n_failures, snapshot.n)
        return snapshot if self._n_failures else lowest
