"""A model's first snapshot."""

import os
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from rulebase._core import progress
from rulebase._core.itemsets import take
from rulebase.data.thresholds import AUTOMATIC, Threshold
from rulebase.data.transactions import Transactions
from rulebase.readers import Plan, announce, expand_paths, read
from rulebase.state.history import Block, Folder, History, Id, joined
from rulebase.state.planning import Edit
from rulebase.state.planning.adding import plan_add
from rulebase.state.planning.ids import held_at, located
from rulebase.state.planning.removing import whole_rows
from rulebase.state.routes import mined
from rulebase.state.snapshot import Settings, Snapshot

# Files are read together up to this many bytes. Compressed ones take up to twenty times as much memory.
_BYTES_A_GROUP = 16 << 20


def start(
    data: Any, settings: Settings, ids: list[Id] | None = None, again: bool = False, folder: Folder | None = None
) -> Snapshot:
    """Read and mine. With a `folder`, files are read a few at a time, and their rows are written there."""
    snapshot = Snapshot(settings, History(folder=folder))
    paths = expand_paths(data) if folder is not None and ids is None else None
    if paths and len(paths) > 1:
        snapshot = _with_files(snapshot, paths, again)
    else:
        snapshot = taken_in(snapshot, *read(data, settings.plan), ids, again)
    return mined(replace(snapshot, history=snapshot.history.written()))


def _with_files(snapshot: Snapshot, paths: list[Path], again: bool) -> Snapshot:
    sample = None
    for group in _groups(paths):
        batch, plan = read(group, snapshot.settings.plan, known=snapshot.labels, quiet=True)
        sample = sample or batch.take(np.arange(min(batch.n, 1)))
        if plan.layout == "lines":
            snapshot, batch = _continued(snapshot, batch)
        snapshot = taken_in(snapshot, batch, plan, again=again)
    if sample is not None:
        announce(f"{len(paths):,} files", snapshot.settings.plan, sample, snapshot.n_items)
    return snapshot


def _groups(paths: list[Path]) -> Iterator[list[Path]]:
    group, size = list[Path](), 0
    for number, path in enumerate(paths):
        more = os.path.getsize(path) if path.is_file() else 0
        if group and size + more > _BYTES_A_GROUP:
            yield group
            progress.report("Reading", number / len(paths))
            group, size = [], 0
        group, size = [*group, path], size + more
    yield group


def taken_in(
    snapshot: Snapshot, batch: Transactions, plan: Plan, ids: list[Id] | None = None, again: bool = False
) -> Snapshot:
    """A snapshot that is yet to be mined, with more transactions. A context with no threshold is taken whole."""
    if not snapshot.n_items:
        # The batch's labels are in order, and this spares sorting them again.
        snapshot = replace(snapshot, history=snapshot.history.coded_by(batch.labels))
    edit = plan_add(snapshot, batch, plan, ids, again, mining=True)
    if plan.is_context and edit.settings.threshold == AUTOMATIC:
        edit = edit._replace(settings=replace(edit.settings, threshold=Threshold("count", Fraction(0))))
    return edit.applied_to(snapshot).data


def _continued(snapshot: Snapshot, batch: Transactions) -> tuple[Snapshot, Transactions]:
    """Lines of a transaction that began in an earlier group of files: its items so far move over to the batch."""
    history = snapshot.history
    if batch.ids is None or not history.total:
        return snapshot, batch
    rows = located(history, Block.of(batch, batch.ids)).rows
    if not len(known := np.flatnonzero(rows >= 0)):
        return snapshot, batch
    begun = held_at(history, rows[known])
    both = joined([Block.of(batch, batch.ids), begun])
    partners = np.arange(batch.n)
    partners[known] = batch.n + np.arange(len(known))
    pairs = take(both.rows, np.column_stack([np.arange(batch.n), partners]).ravel())
    united = Transactions.from_codes(pairs.offsets[::2], pairs.values, both.labels)
    without = Edit(snapshot.settings, snapshot.next_id, whole_rows(history, rows[known])).applied_to(snapshot).data
    return without, replace(batch, labels=united.labels, rows=united.rows)
