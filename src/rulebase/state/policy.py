"""Decisions that are made before any work: an update's route, and whether to look for a lower automatic count.

Mining reads every item of every row. The bulk route visits every set of the lattice, that is every concept and
generator, and a live lattice visits only the generators inside a row. So the choice follows from the sizes of the
rows, the lattice and the batch. Every route gives the same model, and a wrong choice only costs time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import polars as pl

from rulebase.state import guard, routes
from rulebase.state.current import Current
from rulebase.state.planning.edit import Edit
from rulebase.state.snapshot import Snapshot
from rulebase.state.stream import StreamState

# Starting a search or a bulk update costs as much as this many items or sets, so a smaller model is simply mined.
_START = 30_000
# A batch of this share of the rows costs the bulk route about one more visit of each set.
_SMALL_SHARE = 1 / 64
# A visit of a set costs as much as mining spends on this many items.
_ITEMS_A_VISIT = 3
# Without slack, asking the old rows about a batch of this many items takes as long as mining them.
_MOST_ASKED = 10_000
# If no more than this share of the rows stays, mining them is quicker than taking the others out.
_LEAST_STAYING = 1 / 3
# A live lattice takes this many times as long over a generator as the bulk route does.
_LIVE_STEP = 4
# For a row that it must ask the old rows about, a live lattice reads about this share of their items.
_LIVE_READING = 1 / 128
# So few updates are no stream yet, and an update of so few rows does not end one.
_FEW = 4
# So many searches for a lower automatic count may fail in a row before a stream tries ever more rarely.
_FREE_TRIES = 3


class Route(Enum):
    LIVE = "row by row on the live lattice"
    BULK = "the whole batch against the old lattice"
    MINE = "mining again"


def bulk_beats_mining(before: Snapshot, n_added: int, n_removed: int, min_count: int) -> bool:
    """For so many transactions, which leave the model at `min_count`."""
    n_items, n_sets, n = before.history.item_counts.sum(), before.kept.size, before.n
    if min_count < before.floor or n_items + n_sets < _START or n - n_removed <= _LEAST_STAYING * n:
        return False
    gain, slack = n_added / n, before.min_count / before.floor - 1
    # A batch far beyond the slack uses it up, and only mining restores it.
    if gain > max(_SMALL_SHARE, 2 * slack):
        return False
    # The old rows are asked about each rare itemset that the batch holds often enough to lift it from below the floor.
    # The number of those falls about as the square of how often that is.
    if before.floor > 1 and gain * n_items > _MOST_ASKED * (min_count - before.floor + 1) ** 2:
        return False
    # To add and remove at once takes two more visits of each set.
    n_visits = gain / _SMALL_SHARE + 2 * bool(n_added and n_removed)
    return bool(n_visits * n_sets * _ITEMS_A_VISIT <= n_items)


def _live_beats_bulk(before: Snapshot, n_added: int, n_removed: int) -> bool:
    generators_a_row = before.kept.n_occurrences / max(before.n, 1)
    # At a floor of 1 no itemset is hidden, so an added row raises no question.
    n_asking = n_removed + n_added * (before.floor > 1)
    n_read = n_asking * _LIVE_READING * before.history.item_counts.sum()
    return bool((n_added + n_removed) * generators_a_row * _LIVE_STEP + n_read <= _START + before.kept.size)


@dataclass
class PendingEdit:
    """An edit in need of a route. `streak` is how many updates in a row a live lattice would have served better."""

    now: Current
    edit: Edit
    streak: int

    @property
    def n_rows(self) -> int:
        return len(self.edit.cut.rows) + self.edit.come.n

    @property
    def min_count(self) -> int:
        return max(self.edit.settings.threshold.count_for(self.edit.total_after(self.now.n)), 1)

    @cached_property
    def may_be_live(self) -> bool:
        """A live lattice has no weights, needs all rows at hand, and keeps its floor and its kinds of label and id."""
        held, come, base = self.now.history, self.edit.come, self.now.base
        same_labels = come.labels.is_empty() or come.labels.dtype == held.labels.dtype
        same_ids = not come.n or (come["id"].dtype == pl.String) == held.text_ids
        is_plain = not held.is_weighted and come.total == come.n and base.history.in_memory
        return same_labels and same_ids and is_plain and self.min_count >= base.floor

    @cached_property
    def suits_live(self) -> bool:
        if self.may_be_live and self.now.is_live and self.n_rows <= _FEW:
            return True
        return self.may_be_live and _live_beats_bulk(self.now.recent_snapshot(), self.edit.come.n, self.edit.cut.total)


Policy = Callable[[PendingEdit], Route]


def cheapest(pending: PendingEdit) -> Route:
    """Going live costs about one bulk update, so it waits for a second small edit.

    A small lattice waits longer, since it has little to gain and the live kernels may need compiling.
    """
    now, edit = pending.now, pending.edit
    is_stream = now.is_live or pending.streak > (_FEW if now.base.kept.size < _START else 0)
    if is_stream and pending.suits_live:
        return Route.LIVE
    in_bulk = bulk_beats_mining(now.recent_snapshot(), edit.come.total, edit.cut.total, pending.min_count)
    return Route.BULK if in_bulk else Route.MINE


class Router:
    """Asks a policy, holds it to what is possible, and counts the small updates that were not live."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._streak = policy, 0

    def route(self, now: Current, edit: Edit) -> Route:
        pending = PendingEdit(now, edit, self._streak)
        if edit.chooses_afresh(now.settings) or not (pending.n_rows or now.is_live):
            return Route.MINE
        route = self._policy(pending)
        if route is Route.LIVE:
            return route if pending.may_be_live else Route.MINE
        self._streak = self._streak + 1 if pending.suits_live else 0
        return route


class Descent:
    """Brings an automatic count down when rows have gone. Each try is a search, so a stream that fails backs off."""

    def __init__(self) -> None:
        self._n_failures = self._patience = 0

    def is_due(self, before: StreamState, after: StreamState) -> bool:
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
