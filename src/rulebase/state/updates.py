"""Carrying out an edit, all or nothing: row by row on the live lattice, or by mining again, whichever is cheaper."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.itemsets import take
from rulebase._engine.lattice.lattice import MAX_ROWS
from rulebase.data.transactions import Transactions, join
from rulebase.state import guard
from rulebase.state.edits import Edit
from rulebase.state.ledger import Id, next_id_past, stacked
from rulebase.state.routes import mined as mined
from rulebase.state.snapshot import Snapshot, tidy_labels
from rulebase.state.tracker import Mark, Tracker

# What a rebuild costs, in the steps of an update: to start, for each concept or generator, and for each item in a row.
_REBUILD_START, _REBUILD_PER_SET, _REBUILD_PER_CELL = 50_000, 8, 2


def _rebuild_cost(tracker: Tracker, n_more_cells: int) -> int:
    n_cells, n_sets = int(tracker.rows.offsets[-1]) + n_more_cells, tracker.n_concepts + tracker.n_generators
    return _REBUILD_START + _REBUILD_PER_SET * n_sets + _REBUILD_PER_CELL * n_cells


def push(tracker: Tracker, row: Iterable[Any], given_id: Id | None) -> Mark | None:
    """Add one plain row with as little Python as can be. None if it must go the general way; nothing has changed."""
    settings, ledger, n, next_id = tracker.settings, tracker.ledger, tracker.n, tracker.next_id
    window, threshold = settings.window or MAX_ROWS, settings.threshold
    if type(window) is not int or settings.recipe.max_items or settings.recipe.missing or n == MAX_ROWS:
        return None
    n_after = n + (n < window)
    if threshold.kind == "support" and threshold.count_for(n_after) != tracker.min_count:
        return None
    if given_id is None:
        id_, next_id = str(next_id) if ledger.as_text else next_id, next_id + 1
    elif type(given_id) is (str if ledger.as_text else int) and ledger.locate([given_id])[0] < 0:
        id_, next_id = given_id, next_id_past(next_id, given_id)
    else:
        return None
    tracker.go_live()
    try:
        codes = [*map(tracker.codes.__getitem__, row)]
    except (KeyError, TypeError):
        return None
    mark, done = (tracker.update, n, tracker.next_id, settings), False
    try:
        if tracker.push(codes, window) and tracker.fits():
            ledger.push(id_, given_id is not None)
            tracker.n, tracker.next_id, done = n_after, next_id, True
    finally:
        if not done:
            tracker.roll_back(mark)
    return mark if done else None


def _suits_live(tracker: Tracker, edit: Edit, min_count: int) -> bool:
    n_changed, added = edit.added.n + len(edit.removed), edit.added
    same_kinds = tracker.labels.dtype == added.labels.dtype or added.labels.is_empty()
    same_kinds &= not added.n or (edit.entries["id"].dtype == pl.String) == tracker.ledger.as_text
    newly_automatic = (
        edit.settings.threshold.kind == "auto" and edit.settings.threshold is not tracker.settings.threshold
    )
    return same_kinds and not newly_automatic and min_count >= tracker.floor and n_changed <= 16 + tracker.n // 4


def update_live(tracker: Tracker, edit: Edit) -> Mark | None:
    """Apply the edit row by row. None if a rebuild is needed or cheaper; the model is as it was then."""
    n_after = tracker.n + edit.added.n - len(edit.removed)
    min_count = max(edit.settings.threshold.count_for(n_after), 1)
    if not _suits_live(tracker, edit, min_count):
        return None
    tracker.go_live()
    mark, done, live = (tracker.update, tracker.n, tracker.next_id, tracker.settings), False, tracker.live
    max_work = _rebuild_cost(tracker, len(edit.added.rows.values))
    try:
        tracker.update += 1
        live.begin(tracker.update)
        # Removing first keeps the lattice in between small.
        applied = tracker.toggle(edit.removed, max_work, edit.added.n)
        if applied and (edit.added.n or edit.added.declared):
            applied = tracker.toggle(live.store_rows(tracker.encode(edit.added), len(tracker.codes)), max_work)
            tracker.ledger.extend(edit.entries)
        tracker.settle(n_after, edit.next_id, edit.settings)
        done = applied and tracker.fits()
    finally:
        if not done:
            tracker.roll_back(mark)
    return mark if done else None


def edited(tracker: Tracker, edit: Edit) -> Snapshot:
    """The transactions after the edit, still without a lattice."""
    staying = tracker.present.copy()
    staying[edit.removed] = False
    numbers = np.flatnonzero(staying)
    parts, ledger = [Transactions(edit.added.labels, edit.added.rows)], edit.entries
    if len(tracker.labels) or len(numbers):
        parts.insert(0, Transactions(tracker.labels, take(tracker.rows, numbers)))
        ledger = stacked([tracker.ledger.frame[numbers], ledger])
    data = join(parts)
    labels, _, rows = tidy_labels(data.labels, data.rows, edit.settings.declared)
    return Snapshot(edit.settings, labels, rows, ledger, edit.next_id)


def announce_threshold(snapshot: Snapshot, earlier: int | None = None) -> None:
    guard.announce_threshold(snapshot, None if earlier is None else snapshot.at_automatic(earlier))
