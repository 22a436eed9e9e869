"""From one snapshot's lattice to the next: by mining, or in bulk. The third route is that of a stream."""

from contextlib import suppress

from rulebase._core.arrays import Codes
from rulebase._core.messages import LimitExceededError
from rulebase._engine import Batch, floor_with_slack, mine_with_slack, update_lattice
from rulebase.data.items import codes_among
from rulebase.data.transactions import Transactions
from rulebase.state import guard
from rulebase.state.snapshot import Snapshot

# A lattice of more concepts and generators than this costs each update more than its slack saves.
_MOST_WITH_SLACK = 2_000_000
# A bulk update tries so many candidates in some milliseconds, so it never gives way to mining for fewer.
_FEW_CANDIDATES = 200_000


def _is_ready_to_fall(snapshot: Snapshot) -> bool:
    """Whether to keep slack for a count that follows a share. On dense data that would multiply the lattice.

    Slack should at most double it, which shows in how it grows over the same distance above the count.
    """
    if snapshot.settings.threshold.kind != "support":
        return False
    slack = snapshot.min_count - floor_with_slack(snapshot.history, snapshot.min_count, may_fall=True)
    return snapshot.lattice().size <= 2 * snapshot.kept.reaching(snapshot.min_count + slack).size


def _creeps_down(before: Snapshot, data: Snapshot) -> bool:
    """Whether so few rows have gone that slack would last for many more such removals."""
    return data.n < before.n and before.min_count - data.min_count <= 1 and _is_ready_to_fall(before)


def mined(data: Snapshot, before: Snapshot | None = None) -> Snapshot:
    """`data` with its lattice, and with slack if that is cheap or if the count is creeping down from `before`."""
    history, limit, min_count = data.history, data.settings.max_size, max(data.min_count, 1)
    if data.settings.threshold.kind == "auto":
        fitting = guard.choose_count(history, min_count, limit)
        return trimmed(data.at_automatic(fitting.min_count).with_lattice(fitting.kept, fitting.floor))
    is_falling = before is not None and _creeps_down(before, data)
    floor = floor_with_slack(history, min_count, is_falling)
    # Each search starts outside the handler of the last, so that a failed one has given its memory back.
    if floor < min_count and (is_falling or not history.in_memory):
        with suppress(LimitExceededError):
            return data.with_lattice(guard.mine_history(history, floor, min(limit, _MOST_WITH_SLACK)), floor)
    with suppress(LimitExceededError):
        if history.in_memory:
            return data.with_lattice(*mine_with_slack(history.whole.counter, min_count, limit))
        return data.with_lattice(guard.mine_history(history, min_count, limit), min_count)
    raise guard.refusal(history, data.min_count, limit)


def trimmed(snapshot: Snapshot) -> Snapshot:
    """Without the slack that a rising threshold has left behind."""
    floor = max(snapshot.floor, floor_with_slack(snapshot.history, snapshot.min_count, _is_ready_to_fall(snapshot)))
    return snapshot.with_lattice(snapshot.kept.reaching(floor), floor)


def in_bulk(
    before: Snapshot, data: Snapshot, gone: Transactions, come: Transactions, new_code: Codes | None = None
) -> Snapshot:
    """`data` with the lattice that follows from the one before. Where that grows too large, mining again decides.

    `new_code` is that of `History.edited`, for a caller that has it.
    """
    come = come.continuing(before.labels)
    settings, batch = data.settings, Batch(come.counter, gone.coded_by(come.labels).counter)
    if new_code is None:
        new_code = codes_among(data.labels, come.labels)
    # A candidate costs at least what mining spends on an item of the rows, or on a set of the lattice.
    largest_step = max(int(before.history.item_counts.sum()) + before.kept.size, _FEW_CANDIDATES)
    min_count, limit = max(data.min_count, 1), guard.search_limit(settings)
    with suppress(LimitExceededError):
        updated = update_lattice(
            before.kept, before.floor, before.counter, batch, min_count, limit, new_code, largest_step
        )
        after = data.with_lattice(updated.lattice, updated.floor)
        if settings.threshold.kind == "auto" and guard.has_outgrown(after):
            after = after.at_automatic(guard.automatic_count(after))
        return trimmed(after)
    return mined(data)
