"""The one owner of a model's state, and the one way to change it."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulebase._core.errors import unknown
from rulebase.data.ids import Id
from rulebase.data.thresholds import AUTOMATIC, Threshold
from rulebase.readers import Reading, read
from rulebase.readers.options import OPTIONS
from rulebase.state import guard, routes
from rulebase.state.interrupts import raise_if_interrupted
from rulebase.state.planning.adding import plan_add
from rulebase.state.planning.edit import Edit, Transition
from rulebase.state.planning.removing import plan_data_removal, plan_removal
from rulebase.state.policy import Descent, Policy, Route, Router, cheapest
from rulebase.state.snapshot import Snapshot
from rulebase.state.stream import LiveState, RowEdit, Step, Stream
from rulebase.state.stream.codes import GrowingCodes, is_plain_batch

Update = Step | Transition


class Owner:
    """`now` is all of the state, and an update ends by replacing it. So whatever stops an update changes nothing.

    It has the model's `settings`, `n`, `min_count`, `n_concepts` and `n_generators`, which any thread may read.
    """

    def __init__(self, snapshot: Snapshot, policy: Policy = cheapest) -> None:
        self.now: Snapshot | LiveState = snapshot
        self._lock, self._router, self._descent = threading.RLock(), Router(policy), Descent()

    @property
    def snapshot(self) -> Snapshot:
        with self._lock:
            return self._settled().snapshot()

    def written(self) -> Snapshot:
        """The snapshot to save: rows that belong in a folder are written there, and leave memory."""
        with self._lock:
            snapshot = self.snapshot
            if (history := snapshot.history.written()) is not snapshot.history:
                self.now = snapshot = replace(snapshot, history=history)
            return snapshot

    def known_ids(self, ids: list[str]) -> list[str]:
        with self._lock:
            rows = self._settled().history.locate(list(ids))
        return [id_ for id_, row in zip(ids, rows, strict=True) if row >= 0]

    def add(
        self, data: Any, ids: list[Id] | None, again: bool, options: Mapping[str, Any], expire: bool = False
    ) -> Update:
        with self._lock:
            now = self._settled()
            if isinstance(now, LiveState) and not options and (edit := now.history.plan_row(now, data, ids)):
                return self.apply(edit)
            return self.apply(_plan_reading(now, data, ids, again, expire, options))

    def remove(self, ids: list[Id]) -> Update:
        with self._lock:
            return self.apply(plan_removal(self._settled(), ids))

    def remove_data(self, data: Any, again: bool, options: Mapping[str, Any]) -> Update:
        with self._lock:
            now = self._settled()
            reading = read(data, now.settings.plan, options, known=now.history.labels)
            return self.apply(plan_data_removal(now, reading, again))

    def set_threshold(self, threshold: Threshold | None) -> Update:
        """With None, rulebase chooses afresh."""
        return self._set(threshold=threshold or AUTOMATIC)

    def set_max_size(self, limit: int) -> Update:
        return self._set(max_size=limit)

    def remember(self, options: Mapping[str, Any], forget: list[str]) -> Update:
        """Change how later data is read."""
        if strangers := [name for name in forget if name not in OPTIONS]:
            raise unknown("option", strangers[0], OPTIONS)
        with self._lock:
            settings = self.now.settings
            plan, votes = settings.plan.without(*forget).updated(**options), settings.votes
            if plan.options.group != settings.plan.options.group:
                # A new catalogue holds for the items that are there already, too.
                votes = Counter({vote: count for vote, count in votes.items() if vote[0] != "groups"})
            return self._set(plan=plan, votes=votes)

    def _set(self, **settings: Any) -> Update:
        with self._lock:
            now = self._settled()
            return self.apply(Edit(replace(now.settings, **settings), now.next_id))

    def _settled(self) -> Snapshot | LiveState:
        now = self.now = self.now.settled()
        return now

    def apply(self, edit: Edit | RowEdit) -> Update:
        """Carry out an edit that was planned on the settled state, under the same hold of the lock."""
        now = self.now
        if isinstance(edit, RowEdit):
            if step := self._step(now, edit):
                return step
            route, ids = Route.MINE, [edit.id] if edit.given else None
            edit = _plan_reading(self._settled(), [edit.row], ids, False, False, {})
        else:
            route = self._router.route(now, edit)
            if route is Route.LIVE and (step := self._step(now, edit)):
                return step
            edit = edit._replace(cut=now.in_snapshot(edit.cut))
        transition = self._transition(self.snapshot, edit, in_bulk=route is Route.BULK)
        guard.announce_threshold(transition.after, transition.before)
        raise_if_interrupted()
        self.now = transition.after
        return transition

    def _step(self, now: Snapshot | LiveState, edit: Edit | RowEdit) -> Step | None:
        """None if the live lattice outgrows its bounds, or if an automatic count may come down."""
        before = now if isinstance(now, LiveState) else Stream(now, self._lock).first_state()
        after = before.history.advance(before, edit)
        if not after or (after.settings.threshold.kind == "auto" and self._descent.is_due(before, after)):
            return None
        raise_if_interrupted()
        self.now = after
        return Step(before, after, edit)

    def _transition(self, before: Snapshot, edit: Edit, in_bulk: bool) -> Transition:
        data, gone, new_code = edit.applied_to(before)
        has_same_rows = not gone.n and not edit.come.n and data.labels.equals(before.labels)
        if has_same_rows and max(data.min_count, 1) >= before.floor and not edit.chooses_afresh(before.settings):
            after = routes.trimmed(data.with_lattice(before.kept, before.floor))
        elif in_bulk:
            after = routes.in_bulk(before, data, gone, edit.come, new_code)
        else:
            after = routes.mined(data, n_lost=before.n - data.n)
        return Transition(before, self._descent.lowered(after) if gone.n else after, gone, edit.come, edit.turnover)


def _read(now: Snapshot | LiveState, data: Any, options: Mapping[str, Any]) -> Reading:
    plan = now.settings.plan
    if not options and is_plain_batch(data, plan):
        codes = now.history.codes if isinstance(now, LiveState) else GrowingCodes(now.labels)
        if batch := codes.of_plain_batch(data):
            return Reading(batch, plan, plan.options)
    return read(data, plan, options, known=now.history.labels)


def _plan_reading(
    now: Snapshot | LiveState, data: Any, ids: list[Id] | None, again: bool, expire: bool, options: Mapping[str, Any]
) -> Edit:
    edit = plan_add(now, _read(now, data, options), ids, again, expire)
    # The estimate, the history and the lattice all need the rows in the model's codes. A stream has its own table.
    return edit if isinstance(now, LiveState) else edit._replace(come=edit.come.continuing(now.labels))
