"""The one owner of a model's state, and the one way to change it."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from rulebase._core.errors import unknown
from rulebase._engine.mining.costs import Costs
from rulebase.data.thresholds import AUTOMATIC, Threshold
from rulebase.readers import read
from rulebase.readers.options import OPTIONS
from rulebase.state import guard, routes
from rulebase.state.history import Block, Id
from rulebase.state.planning import Edit, Turnover
from rulebase.state.planning.adding import plan_add
from rulebase.state.planning.ids import id_column
from rulebase.state.planning.removing import plan_data_removal, plan_removal
from rulebase.state.routes import Job, Policy, Route
from rulebase.state.snapshot import Snapshot
from rulebase.state.stream import Mark, RowEdit, Step, Stream

# So many searches for a lower automatic count may fail in a row, before a stream tries ever more rarely.
_FREE_TRIES = 3


class Leap(NamedTuple):
    """An update from one snapshot to the next."""

    before: Snapshot
    after: Snapshot
    gone: Block
    come: Block
    turnover: Turnover


Update = Step | Leap


class Owner:
    """`now` is all of the state, and an update ends by replacing it. So whatever stops an update changes nothing.

    It has the model's `settings`, `n`, `min_count`, `n_concepts` and `n_generators`, which any thread may read.
    """

    def __init__(self, snapshot: Snapshot, policy: Policy = routes.cheapest) -> None:
        self.now: Snapshot | Mark = snapshot
        self._policy, self._lock = policy, threading.RLock()
        self._spent = 0.0
        self._n_vain_tries = self._patience = 0

    @property
    def snapshot(self) -> Snapshot:
        with self._lock:
            now = self._settled()
            return now.history.snapshot(now) if isinstance(now, Mark) else now

    def written(self) -> Snapshot:
        """The snapshot to save: rows that belong in a folder are written there, and leave memory."""
        with self._lock:
            snapshot = self.snapshot
            if (history := snapshot.history.written()) is not snapshot.history:
                self.now = snapshot = replace(snapshot, history=history)
            return snapshot

    def known_ids(self, ids: list[str]) -> list[str]:
        with self._lock:
            rows = self._settled().history.locate(id_column(list(ids)))
        return [id_ for id_, row in zip(ids, rows, strict=True) if row >= 0]

    def add(self, data: Any, ids: list[Id] | None, again: bool, options: Mapping[str, Any]) -> Update:
        with self._lock:
            now = self._settled()
            is_one_row = type(data) is list and len(data) == 1 and not options and (ids is None or len(ids) == 1)
            if (
                is_one_row
                and type(now) is Mark
                and (edit := now.history.plan_row(now, data[0], ids[0] if ids else None))
            ):
                return self.apply(edit)
            return self.apply(_plan_reading(now, data, ids, again, options))

    def remove(self, ids: list[Id]) -> Update:
        with self._lock:
            return self.apply(plan_removal(self._settled(), ids))

    def remove_data(self, data: Any, again: bool, options: Mapping[str, Any]) -> Update:
        with self._lock:
            now = self._settled()
            batch, _ = read(data, now.settings.plan, options, known=now.history.labels)
            return self.apply(plan_data_removal(now, batch, again))

    def set_threshold(self, threshold: Threshold | None) -> Update:
        """With None, rulebase chooses afresh."""
        return self._set(threshold=threshold or replace(AUTOMATIC))

    def set_max_size(self, limit: int) -> Update:
        return self._set(max_size=limit)

    def remember(self, options: Mapping[str, Any], forget: list[str]) -> Update:
        """Change how later data is read."""
        if strangers := [name for name in forget if name not in OPTIONS]:
            raise unknown("option", strangers[0], OPTIONS)
        with self._lock:
            return self._set(plan=self.now.settings.plan.without(*forget).updated(**options))

    def _set(self, **settings: Any) -> Update:
        with self._lock:
            now = self._settled()
            return self.apply(Edit(replace(now.settings, **settings), now.next_id))

    def _settled(self) -> Snapshot | Mark:
        """The one rollback: a stream that ran ahead of its mark gives way to the mark's snapshot."""
        now = self.now
        if type(now) is Mark and (now.history.update != now.update or now.history.is_wasteful):
            now = self.now = now.history.snapshot(now)
        return now

    def apply(self, edit: Edit | RowEdit) -> Update:
        """Carry out an edit that was planned on the settled state, under the same hold of the lock."""
        now, route = self.now, Route.LIVE if type(edit) is RowEdit else self._route(edit)  # type: ignore[arg-type]
        if route is Route.LIVE:
            before = now if type(now) is Mark else Stream(now, self._lock).first_mark()  # type: ignore[arg-type]
            after = before.history.advance(before, edit)
            if after and not (after.settings.threshold.kind == "auto" and self._is_time_to_lower(before, after)):
                self.now = after
                return Step(before, after, None if type(edit) is RowEdit else edit.turnover)  # type: ignore[union-attr]
            route = Route.MINE
        if isinstance(edit, RowEdit):
            edit = _plan_reading(self._settled(), [edit.row], [edit.id] if edit.given else None, False, {})
        elif isinstance(now, Mark):
            edit = edit._replace(cut=now.history.renumbered(now, edit.cut))
        leap = self._leap(self.snapshot, edit, route)
        guard.announce_threshold(leap.after, leap.before)
        self.now = leap.after
        return leap

    def _route(self, edit: Edit) -> Route:
        now, threshold = self.now, edit.settings.threshold
        if threshold.kind == "auto" and threshold is not now.settings.threshold:
            return Route.MINE
        min_count, n_rows = threshold.count_for(edit.total_after(now.n)), len(edit.cut.rows) + edit.come.n_rows
        is_live = isinstance(now, Mark)
        may_be_live = _suits_a_stream(now, edit, min_count)
        if not n_rows and not (is_live and may_be_live):
            return Route.MINE

        def estimate() -> Costs:
            like = now.history.likeness(now) if isinstance(now, Mark) else now
            gone = now.history.take(edit.cut.rows)
            return routes.estimated(like, gone, edit.come, min_count)

        job = Job(n_rows, may_be_live, is_live, self._spent, estimate)
        route = self._policy(job)
        if route is Route.LIVE:
            return route if may_be_live else Route.MINE
        self._spent = self._spent + job.live_saving if job.live_saving > 0 else 0.0
        return route

    def _leap(self, before: Snapshot, edit: Edit, route: Route) -> Leap:
        data, gone = edit.applied_to(before)
        threshold, is_same = (
            data.settings.threshold,
            not (gone.n_rows or edit.come.n_rows) and data.labels.equals(before.labels),
        )
        is_chosen_afresh = threshold.kind == "auto" and threshold is not before.settings.threshold
        if is_same and not is_chosen_afresh and max(data.min_count, 1) >= before.floor:
            after = routes.trimmed(data.with_lattice(before.kept, before.floor))
        elif route is Route.BULK:
            after = routes.in_bulk(before, data, gone, edit.come)
        else:
            after = routes.mined(data, may_fall=data.n < before.n)
        if gone.n_rows and guard.may_come_down(after.settings, after.n_concepts, after.n_generators):
            lowest = routes.mined(after.at_automatic(1))
            self._n_vain_tries = self._n_vain_tries + 1 if lowest.min_count >= after.min_count else 0
            self._patience = 0 if self._n_vain_tries < _FREE_TRIES else min(2**self._n_vain_tries, after.n)
            after = lowest if lowest.min_count < after.min_count else after
        return Leap(before, after, gone, edit.come, edit.turnover)

    def _is_time_to_lower(self, before: Mark, after: Mark) -> bool:
        has_lost_rows = after.n - before.n < after.n_stored - before.n_stored
        if not (has_lost_rows and guard.may_come_down(after.settings, after.n_concepts, after.n_generators)):
            return False
        self._patience -= 1
        return self._patience < 0


def _plan_reading(
    now: Snapshot | Mark, data: Any, ids: list[Id] | None, again: bool, options: Mapping[str, Any]
) -> Edit:
    batch, plan = read(data, now.settings.plan, options, known=now.history.labels)
    return plan_add(now, batch, plan, ids, again)


def _suits_a_stream(now: Snapshot | Mark, edit: Edit, min_count: int) -> bool:
    """The live lattice has no weights, has all rows in memory, and keeps its floor and its kinds of label and id."""
    held, come = now.history, edit.come
    base = now.history.base if isinstance(now, Mark) else now
    same_labels = come.labels.is_empty() or come.labels.dtype == held.labels.dtype
    same_ids = not come.n_rows or come.has_text_ids == held.text_ids
    is_plain = not held.weighted and "weight" not in come.ledger and base.history.folder is None
    return same_labels and same_ids and is_plain and max(min_count, 1) >= base.floor
