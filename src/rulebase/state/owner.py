"""The one owner of a model's state, and the one way to change it."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulebase._core.messages import unknown
from rulebase.data.ids import Id
from rulebase.data.thresholds import AUTOMATIC, Threshold
from rulebase.readers import Reading, expand_paths, read
from rulebase.readers.options import OPTIONS
from rulebase.readers.reading import hiding_customers
from rulebase.state import guard, routes
from rulebase.state.current import AtRest, Current
from rulebase.state.interrupts import raise_if_interrupted
from rulebase.state.planning.adding import plan_add
from rulebase.state.planning.edit import Edit, Transition
from rulebase.state.planning.files import without_held_files
from rulebase.state.planning.removing import plan_customer_removal, plan_data_removal, plan_removal
from rulebase.state.policy import Descent, Policy, Route, Router, cheapest
from rulebase.state.snapshot import Snapshot
from rulebase.state.stream import RowEdit, Step
from rulebase.state.stream.codes import is_plain_batch

Update = Step | Transition


class Owner:
    """`now` is all of the state, and an update ends by replacing it. So whatever stops an update changes nothing."""

    def __init__(self, snapshot: Snapshot, policy: Policy = cheapest) -> None:
        self.now: Current = AtRest(snapshot)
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
                self.now = AtRest(snapshot := replace(snapshot, history=history))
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
            if options or not (row := now.plan_row(data, ids)):
                n_held = 0
                if not again and ids is None and (paths := expand_paths(data)):
                    data, n_held = without_held_files(paths, now, now.settings.plan.for_run(options).options)
                return self._apply(plan_add(now, _read(now, data, options), ids, again, expire, n_held))
            if step := self._step(row):
                return step
            now = self._settled()
            return self._transit(plan_add(now, _read(now, data, options), ids), in_bulk=False)

    def remove(self, ids: list[Id]) -> Update:
        with self._lock:
            return self._apply(plan_removal(self._settled(), ids))

    def remove_customer(self, customer: Id | float) -> Update:
        with self._lock:
            return self._apply(plan_customer_removal(self._settled(), customer))

    def remove_data(self, data: Any, again: bool, options: Mapping[str, Any]) -> Update:
        with self._lock:
            now = self._settled()
            reading = read(data, now.settings.plan, options, known=now.history.labels)
            return self._apply(plan_data_removal(now, reading, again))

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
            plan, votes = hiding_customers(settings.plan.without(*forget).updated(**options)), settings.votes
            # A new catalogue holds for the items that are there already, too.
            if renewed := plan.options.catalogues_beyond(settings.plan.options):
                votes = Counter({vote: count for vote, count in votes.items() if vote[0] not in renewed})
            return self._set(plan=plan, votes=votes)

    def _set(self, **settings: Any) -> Update:
        with self._lock:
            now = self._settled()
            return self._apply(Edit(replace(now.settings, **settings), now.next_id))

    def _settled(self) -> Current:
        if self.now.is_stale:
            self.now = AtRest(self.now.snapshot())
        return self.now

    def _apply(self, edit: Edit) -> Update:
        """Carry out an edit that was planned on the settled state, under the same hold of the lock."""
        now = self.now
        route = self._router.route(now, edit)
        if route is Route.LIVE and (step := self._step(edit)):
            return step
        return self._transit(edit._replace(cut=now.in_snapshot(edit.cut)), in_bulk=route is Route.BULK)

    def _step(self, edit: Edit | RowEdit) -> Step | None:
        """None if the live lattice outgrows its bounds, or if an automatic count may come down."""
        before = self.now.live(self._lock)
        after = before.history.advance(before, edit)
        if not after or (after.settings.threshold.kind == "auto" and self._descent.is_due(before, after)):
            return None
        raise_if_interrupted()
        self.now = after
        return Step(before, after, edit)

    def _transit(self, edit: Edit, in_bulk: bool) -> Transition:
        """From the snapshot to the next one."""
        before = self.snapshot
        # The history and the lattice both need the rows in the snapshot's codes.
        come = edit.come.continuing(before.labels)
        gone = before.history.cut_out(edit.cut)
        history, new_code = before.history.edited(edit.cut, gone, come, edit.settings.declared)
        data = Snapshot(edit.settings, history, edit.next_id)
        has_same_rows = not gone.n and not come.n and data.labels.equals(before.labels)
        if has_same_rows and max(data.min_count, 1) >= before.floor and not edit.chooses_afresh(before.settings):
            after = routes.trimmed(data.with_lattice(before.kept, before.floor))
        elif in_bulk:
            after = routes.in_bulk(before, data, gone, come, new_code)
        else:
            after = routes.mined(data, before)
        if gone.n:
            after = self._descent.lowered(after)
        guard.announce_threshold(after, before)
        raise_if_interrupted()
        self.now = AtRest(after)
        return Transition(before, after, gone, come, edit.turnover)


def _read(now: Current, data: Any, options: Mapping[str, Any]) -> Reading:
    plan = now.settings.plan
    if not options and is_plain_batch(data, plan) and (batch := now.codes.of_plain_batch(data)):
        return Reading(batch, plan, plan.options)
    latest = now.history.newest if plan.options.query or "query" in options else None
    return read(data, plan, options, known=now.history.labels, latest=latest)
