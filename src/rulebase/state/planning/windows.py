"""Windows: the last so many transactions, or those within a span of the newest time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.errors import InputError
from rulebase._core.spelling import spelt
from rulebase._engine import Counter
from rulebase.data.thresholds import Window, as_window
from rulebase.state.history import Block, Cut, History, Part, PartCounts, summed
from rulebase.state.history.block import weights_in
from rulebase.state.planning import Held
from rulebase.state.snapshot import Snapshot

_TICK = timedelta(microseconds=1)
_DAY = timedelta(days=1) // _TICK
# Time zones and a clock that is a little wrong put no real transaction further ahead than this.
_FUTURE = timedelta(days=2)
# A gap is a jump if it spans this share of the window, and stands out if it is so many times as long as the others.
_JUMP_SHARE, _STANDS_OUT = 1 / 2, 4
# However short the window is, a night or a long weekend sets nothing apart.
_USUAL_GAP = 4 * _DAY
# However small a file is, this many transactions can be slips of the hand.
_SLIPS = 2


def require_times(ledger: pl.DataFrame) -> None:
    if ledger["time"].has_nulls():
        raise InputError(
            f"A window in time needs a time for each transaction: a table, and its column as {spelt('time')}."
        )


def _ticks(ledger: pl.DataFrame) -> Ints:
    require_times(ledger)
    return ledger["time"].to_physical().to_numpy()


def _oldest(weights: Ints, amount: int) -> Ints:
    """How much of each weight lies within the first `amount` of them all."""
    return np.clip(amount - (np.cumsum(weights) - weights), 0, weights)


def inside(window: Window | None, ledger: pl.DataFrame, latest: int | None = None) -> Ints:
    """How much of each row's weight the window holds. `latest` is the newest time that is known besides."""
    weights = weights_in(ledger)
    if window is None or ledger.is_empty():
        return weights
    if isinstance(window, int):
        return weights - _oldest(weights, int(weights.sum()) - window)
    ticks = _ticks(ledger)
    newest = ticks.max() if latest is None else ticks.max(initial=latest)
    return np.asarray(weights * (newest - ticks < window // _TICK))


def expiring(held: Held, window: Window | None, come: Block) -> Cut:
    """What leaves the window when these rows come."""
    cuts = []
    if isinstance(window, int) and (excess := held.total + come.counter.total - window) > 0:
        for ledger in held.entries(lambda _: True):
            ledger = ledger.head(excess)
            cuts.append(Cut.of(ledger, _oldest(weights_in(ledger), excess)))
            if not (excess := excess - cuts[-1].total):
                break
    elif isinstance(window, timedelta) and held.total:
        newest = int(_ticks(come.ledger).max(initial=_latest_of(held)))
        for ledger in held.entries(lambda part: part.earliest is None or _has_expired(part.earliest, window, newest)):
            cuts.append(Cut.of(ledger, weights_in(ledger) - inside(window, ledger, newest)))
    return Cut.joined(cuts)


def _has_expired(time: int | None, span: timedelta, latest: int) -> bool:
    return time is not None and latest - time >= span // _TICK


def _latest_of(held: Held) -> int:
    if (latest := held.latest) is None:
        raise InputError(f"The model has no times. Mine it with the column of dates as {spelt('time')}.")
    return latest


class Periods(NamedTuple):
    earlier: Counter
    recent: Counter


def _divided(history: History, window: Window) -> Iterator[tuple[list[Part], list[Part], PartCounts]]:
    """For each part from the newest back: what of it lies outside the window, what inside, and the counts of that."""
    latest = _latest_of(history) if isinstance(window, timedelta) and history.parts else 0
    for part in reversed(history.parts):
        if _has_expired(part.summary.latest, window, latest) if isinstance(window, timedelta) else window == 0:
            yield [part], [], PartCounts.of(Block())
            continue
        block = part.read()
        weights = inside(window, block.ledger, latest)
        within, without = block.weighing(weights), block.weighing(weights_in(block.ledger) - weights)
        if without.n_rows:
            yield [without], [within] if within.n_rows else [], PartCounts.of(within)
        else:
            yield [], [part], PartCounts.of(within)
        window = max(window - part.summary.total, 0) if isinstance(window, int) else window


def split(snapshot: Snapshot, since: Window | str) -> Periods:
    """A model's transactions outside and inside a window, in its codes."""
    history, earlier, recent, counts = snapshot.history, list[Part](), list[Part](), PartCounts.of(Block())
    for outer, inner, more in _divided(history, as_window(since, "since") or 0):
        earlier[:0], recent[:0], counts = outer, inner, summed([counts, more])
    sides = (earlier, [history.counts, counts.negated()]), (recent, [counts])
    return Periods(*(History.of_parts(*side, history.folder).coded_by(history.labels).counter for side in sides))


def within_window(snapshot: Snapshot) -> Snapshot:
    """A snapshot that is yet to be mined, without what lies outside its window. One part at a time is in memory."""
    history, settings, recent, counts = snapshot.history, snapshot.settings, list[Part](), PartCounts.of(Block())
    if settings.window is None:
        return snapshot
    for _, inner, more in _divided(history, settings.window):
        recent[:0], counts = replace(history, parts=tuple(inner)).written().parts, summed([counts, more])
    no_items = PartCounts(history.labels, 0 * history.item_counts, history.size_counts[:0])
    return replace(snapshot, history=History.of_parts(recent, [no_items, counts], history.folder, settings.declared))


def refuse_jumps(held: Held, span: timedelta, come: Block) -> None:
    """Refuse a mistyped date, since the window would follow it and drop the real transactions."""
    ticks, length = _ticks(come.ledger), span // _TICK
    if not len(ticks):
        return
    future = (datetime.now(UTC) + _FUTURE - datetime.fromtimestamp(0, UTC)) // _TICK
    latest = int(ticks.min()) if held.latest is None else held.latest
    if latest > future and latest - ticks.max() >= length:
        raise InputError(
            f"The model's newest transaction is dated {_shown(latest)}, in the future, so all of these are too old "
            "for its window. Remove that transaction first. Nothing was added."
        )
    times = np.unique(np.append(ticks[ticks > latest], latest))
    for gap in np.flatnonzero(np.diff(times) >= _JUMP_SHARE * length)[::-1]:
        before, after = times[gap : gap + 2].tolist()
        if after <= future and (ticks >= after).sum() > max(_SLIPS, len(ticks) // 2):
            return
        if (after > future or _stands_apart(come.ledger, before, after)) and _empties(
            held, ticks, length, before, after
        ):
            raise _jump(come, int(np.argmax(ticks == after)), before, after > future)


def _stands_apart(ledger: pl.DataFrame, before: int, after: int) -> bool:
    """Whether the transactions after a gap are strays in their files: less than a day's worth, after a rare gap."""
    ticks, files = _ticks(ledger), ledger["source"].fill_null(-1).to_numpy()
    late = ticks >= after
    rest = np.sort(ticks[~late & np.isin(files, files[late])])
    if late.sum() > len(rest) or after - before <= max(_STANDS_OUT * np.diff(rest).max(initial=0), _USUAL_GAP):
        return False
    return bool(late.sum() <= max(_SLIPS, math.ceil(len(rest) / len(np.unique(rest // _DAY)))))


def _empties(held: Held, ticks: Ints, length: int, before: int, after: int) -> bool:
    """Whether most of the window that ends at `before` is outside the one that ends at `after`."""
    n_inside = n_staying = 0
    for times in (ticks, *map(_ticks, held.entries(lambda _: True))):
        within = times[(times <= before) & (before - times < length)]
        n_inside, n_staying = n_inside + len(within), n_staying + int((after - within < length).sum())
    return 2 * n_staying < n_inside


def _shown(ticks: int) -> str:
    return str(np.datetime64(ticks, "us").astype("datetime64[D]"))


def _jump(come: Block, row: int, before: int, in_future: bool) -> InputError:
    id_, time = come.ledger["id"][row], _shown(int(_ticks(come.ledger)[row]))
    which = f"The transaction {id_!r}" if come.ledger["given"][row] else "A transaction"
    cause = "in the future" if in_future else "far from the rest of its data"
    advice = "" if in_future else " If it is right, add the transactions from that day on in a run of their own."
    return InputError(
        f"{which} is dated {time}, {cause}: the one before it is of {_shown(before)}. The window would follow it and "
        f"drop most of the transactions, so nothing was changed. Correct the date, or leave the line out with "
        f"{spelt('where')}.{advice}"
    )
