"""From one snapshot's lattice to the next: by mining, or in bulk. The third route is that of a stream."""

from contextlib import suppress

import polars as pl

from rulebase._core.arrays import Codes
from rulebase._core.errors import LimitExceededError
from rulebase._engine import Batch, Costs, estimate, floor_with_slack, mine_with_slack, update_lattice
from rulebase.data.items import codes_among
from rulebase.data.transactions import Transactions
from rulebase.state import guard
from rulebase.state.snapshot import Snapshot

# With this much slack below a count that follows a share, one search lasts until as much of the rows has gone.
_FALLING_SLACK = 1 / 32
# That slack makes a search of dense data a quarter longer, so it must last for this many more such removals.
_REMOVALS_A_SLACK = 4
# A lattice of more concepts and generators than this costs each update more than its slack saves.
_MOST_WITH_SLACK = 2_000_000


def _falling_floor(data: Snapshot) -> int:
    min_count = max(data.min_count, 1)
    return min_count - int(min_count * _FALLING_SLACK) * (data.settings.threshold.kind == "support")


def floor_to_keep(data: Snapshot) -> int:
    """The count down to which a lattice is worth keeping."""
    return min(floor_with_slack(data.counter, data.min_count), _falling_floor(data))


def mined(data: Snapshot, n_lost: int = 0) -> Snapshot:
    """`data` with its lattice, and with slack if that is cheap. `n_lost` is by how many transactions it has shrunk."""
    may_fall = 0 < n_lost * _REMOVALS_A_SLACK <= data.n * _FALLING_SLACK
    history, limit, min_count = data.history, data.settings.max_size, max(data.min_count, 1)
    if data.settings.threshold.kind == "auto":
        fitting = guard.choose_count(history, min_count, limit)
        return trimmed(data.at_automatic(fitting.min_count).with_lattice(fitting.kept, fitting.floor))
    with suppress(LimitExceededError):
        if history.in_memory:
            least = _falling_floor(data) if may_fall else min_count
            return data.with_lattice(*mine_with_slack(history.whole.counter, least, limit))
        if (floor := floor_to_keep(data)) < min_count:
            return data.with_lattice(guard.mine_history(history, floor, min(limit, _MOST_WITH_SLACK)), floor)
    # Outside the handler, so that a failed search has given its memory back.
    if not history.in_memory or (may_fall and _falling_floor(data) < min_count):
        with suppress(LimitExceededError):
            return data.with_lattice(guard.mine_history(history, min_count, limit), min_count)
    raise guard.refusal(history, data.min_count, limit)


def trimmed(snapshot: Snapshot) -> Snapshot:
    """Without the slack that a rising threshold has left behind."""
    floor = max(snapshot.floor, floor_to_keep(snapshot))
    return snapshot.with_lattice(snapshot.kept.reaching(floor), floor)


def _batch(labels: pl.Series, gone: Transactions, come: Transactions) -> Batch:
    """The rows in the codes of `labels`, which new items continue."""
    gone = gone.continuing(labels)
    come = come.continuing(gone.labels)
    return Batch(come.counter, gone.coded_by(come.labels).counter)


def estimated(before: Snapshot, gone: Transactions, come: Transactions, min_count: int) -> Costs:
    return estimate(before.kept, before.floor, before.counter, _batch(before.labels, gone, come), max(min_count, 1))


def in_bulk(
    before: Snapshot, data: Snapshot, gone: Transactions, come: Transactions, new_code: Codes | None = None
) -> Snapshot:
    """`data` with the lattice that follows from the one before. Where that grows too large, mining again decides.

    `new_code` is that of `Edited`, for a caller that has it.
    """
    come = come.continuing(before.labels)
    settings, batch = data.settings, _batch(before.labels, gone, come)
    if new_code is None:
        new_code = codes_among(data.labels, come.labels)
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
