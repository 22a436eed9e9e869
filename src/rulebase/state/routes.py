"""The three routes from one lattice to the next, and the choice among them before any work is done."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
import polars as pl

from rulebase._core.errors import LimitExceededError
from rulebase._engine.counting.rows import Rows
from rulebase._engine.mining.batch import Batch, update_lattice
from rulebase._engine.mining.costs import Costs, estimate, floor_with_slack
from rulebase.state import guard
from rulebase.state.history import Block
from rulebase.state.history.block import codes_among
from rulebase.state.snapshot import Snapshot

# With this much slack below a count that follows a share, one search lasts until as much of the rows has gone.
_FALLING_SLACK = 1 / 32
# A live lattice takes an edit of this many rows in less time than an estimate takes.
_FEW_ROWS = 4
# Small updates must have cost this many seconds before they count as a stream, whose kernels may need compiling.
_STREAM_SECONDS = 0.01
# What an update by any other route costs at least, in seconds.
_OVERHEAD = 0.001


class Route(Enum):
    LIVE = "row by row on the live lattice"
    BULK = "the whole batch against the old lattice"
    MINE = "mining again"


@dataclass
class Job:
    """What a policy knows of an edit. `spent` is the seconds that a live lattice would have saved of late."""

    n_rows: int
    may_be_live: bool
    is_live: bool
    spent: float
    estimate: Callable[[], Costs]

    @cached_property
    def costs(self) -> Costs:
        return self.estimate()

    @property
    def live_saving(self) -> float:
        return _OVERHEAD + min(self.costs.bulk, self.costs.mining) - self.costs.row_by_row


Policy = Callable[[Job], Route]


def cheapest(job: Job) -> Route:
    """Going live pays only if more small updates follow. So it waits until earlier ones have cost as much."""
    if job.may_be_live and job.is_live and (job.n_rows <= _FEW_ROWS or job.live_saving > 0):
        return Route.LIVE
    if job.may_be_live and job.live_saving > 0 and job.spent >= max(job.costs.going_live, _STREAM_SECONDS):
        return Route.LIVE
    return Route.BULK if job.costs.bulk < job.costs.mining else Route.MINE


def floor_to_keep(data: Snapshot, may_fall: bool = False) -> int:
    """The count down to which a lattice is worth keeping. `may_fall` says that rows are leaving."""
    min_count = max(data.min_count, 1)
    floor = floor_with_slack(data.counter, min_count)
    if may_fall and data.settings.threshold.kind == "support":
        return min(floor, min_count - int(min_count * _FALLING_SLACK))
    return floor


def mined(data: Snapshot, may_fall: bool = False) -> Snapshot:
    """`data` with its lattice, and with slack if that fits too."""
    history, limit, min_count = data.history, data.settings.max_size, max(data.min_count, 1)
    if data.settings.threshold.kind == "auto":
        fitting = guard.choose_count(history, min_count, limit)
        return trimmed(data.at_automatic(fitting.count).with_lattice(fitting.kept, fitting.floor))
    if (floor := floor_to_keep(data, may_fall)) < min_count:
        with suppress(LimitExceededError):
            return data.with_lattice(guard.mine_history(history, floor, limit), floor)
    return data.with_lattice(guard.mine_or_refuse(history, data.min_count, limit), min_count)


def trimmed(snapshot: Snapshot) -> Snapshot:
    """Without the slack that a rising threshold has left behind."""
    floor = max(snapshot.floor, floor_to_keep(snapshot, may_fall=True))
    return snapshot.with_lattice(snapshot.kept.reaching(floor), floor)


def _batch(labels: pl.Series, gone: Block, come: Block) -> tuple[Batch, pl.Series]:
    """The rows in the codes of `labels`, which new items continue, and the labels of all those codes."""
    for block in (gone, come):
        if len(new := block.labels.filter(codes_among(labels, block.labels) < 0)):
            labels = pl.concat([labels, new]) if len(labels) else new
    added, removed = (Rows(each.coded_by(labels).rows, len(labels), each.counter.weights) for each in (come, gone))
    return Batch(added, removed), labels


def estimated(before: Snapshot, gone: Block, come: Block, min_count: int) -> Costs:
    return estimate(before.kept, before.floor, before.counter, _batch(before.labels, gone, come)[0], max(min_count, 1))


def in_bulk(before: Snapshot, data: Snapshot, gone: Block, come: Block) -> Snapshot:
    """`data` with the lattice that follows from the one before. Where that grows too large, mining again decides."""
    settings, (batch, labels) = data.settings, _batch(before.labels, gone, come)
    new_code = codes_among(data.labels, labels).astype(np.int32)
    with suppress(LimitExceededError):
        limit = guard.search_limit(settings)
        updated = update_lattice(
            before.kept, before.floor, before.counter, batch, max(data.min_count, 1), limit, new_code
        )
        after = data.with_lattice(updated.lattice, updated.floor)
        if settings.threshold.kind == "auto" and guard.has_outgrown(after):
            after = after.at_automatic(guard.automatic_count(after))
        return trimmed(after)
    return mined(data)
