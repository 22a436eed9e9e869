"""Making one history of the pieces of some data, or of several models, that were put side by side.

Each step takes a snapshot that is yet to be mined and gives another. It has one part in memory at a time, besides the
rows that are in question.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase.data.identity import distinct, without_ids
from rulebase.data.ids import undated
from rulebase.data.transactions import Transactions, join
from rulebase.readers.reshape import sieved
from rulebase.state.history import History, Part, Totals, summed
from rulebase.state.planning.versions import Versions
from rulebase.state.planning.windows import boundary_of
from rulebase.state.snapshot import Snapshot


def _rewritten(
    snapshot: Snapshot, chosen: Iterable[bool], change: Callable[[Transactions, Ints], Transactions]
) -> Snapshot:
    """With the chosen parts changed. `change` gets the rows of each and their positions."""
    history, settings, totals, parts = snapshot.history, snapshot.settings, snapshot.history.totals, list[Part]()
    for part, start, is_chosen in zip(history.parts, history.starts, chosen, strict=False):
        if not is_chosen or (new := change(old := part.read(), start + np.arange(part.summary.n_rows))) is old:
            parts.append(part)
            continue
        parts += history.in_place_of(part, new)
        totals = summed([totals, Totals.of(new), Totals.of(old).negated()], settings.declared)
        settings = settings.recounted(new, old)
    return replace(snapshot, settings=settings, history=History(totals, tuple(parts), history.store))


def _holding(history: History, rows: Ints) -> list[bool]:
    return [at.start < at.stop for _, _, at in history.by_part(rows)]


def recurring_ids(history: History) -> Ints:
    """The positions of the rows whose key another row has too, and perhaps of a few whose hashes meet."""

    def hashes_of(part: pl.DataFrame) -> pl.Series:
        keys = undated(part["id"], part["time"]) if "time" in part else part["id"]
        return keys.cast(pl.String if history.text_ids else pl.Int64).hash()

    # Hashes differ between versions of Polars, so all are made in this process.
    hashes = pl.concat([pl.Series(dtype=pl.UInt64), *map(hashes_of, history.entries())])
    rising = hashes.sort()
    return hashes.is_in(rising[1:].filter(rising[1:] == rising[:-1]).implode()).arg_true().to_numpy().astype(np.int64)


def with_distinct_ids(snapshot: Snapshot, recurring: Ints, are_lines: bool = False) -> Snapshot:
    if not len(recurring):
        return snapshot
    answer = snapshot.settings.plan.options.repeats
    united, firsts, _ = distinct(snapshot.history.take(recurring), answer, are_lines=are_lines)

    def mended(rows: Transactions, positions: Ints) -> Transactions:
        others = np.flatnonzero(~np.isin(positions, recurring))
        start, stop = np.searchsorted(recurring[firsts], [positions[0], positions[-1] + 1]).tolist()
        order = np.argsort(np.append(positions[others], recurring[firsts[start:stop]]), kind="stable")
        return join([rows.take(others), united.between(start, stop)], united.labels).take(order)

    return _rewritten(snapshot, _holding(snapshot.history, recurring), mended)


def without_repeated_files(
    snapshot: Snapshot, groups: Iterable[Sequence[int]], names: Sequence[str], first_id: int = 0
) -> tuple[Snapshot, list[str]]:
    """Without the rows of files that an earlier group of files has too. This also gives the names of those files."""
    settings = snapshot.settings
    versions = Versions(settings.sources, snapshot.history.rows_from, names.__getitem__, settings.plan.options.repeats)
    skipped = [names[number] for number in versions.drop_repeats_among(groups)]
    cut = versions.dropped
    if not len(cut.rows):
        return snapshot, skipped
    chosen = _holding(snapshot.history, cut.rows)
    rest = _rewritten(snapshot, chosen, lambda rows, positions: rows.weighing(cut.rest_of(rows, positions[0])))
    return renumbered(rest, first_id), skipped


class Numbering:
    """Gives default ids afresh, part after part. With `all_ids`, the given ones make way for them too."""

    def __init__(self, next_id: int, all_ids: bool) -> None:
        self.next_id, self._all_ids = next_id, all_ids

    def applied(self, rows: Transactions) -> Transactions:
        is_default = ~rows["given"] | self._all_ids
        defaults = is_default.cum_sum().cast(pl.Int64) + (self.next_id - 1)
        self.next_id += int(is_default.sum())
        if self._all_ids:
            return without_ids(rows).with_columns(id=defaults, given=False)
        ids = defaults.cast(rows["id"].dtype).zip_with(is_default, rows["id"])
        return rows if ids.equals(rows["id"]) else rows.with_columns(id=ids)


def renumbered(snapshot: Snapshot, first_id: int, all_ids: bool = False) -> Snapshot:
    numbering = Numbering(first_id, all_ids)
    snapshot = _rewritten(snapshot, repeat(True), lambda rows, _: numbering.applied(rows))
    return replace(snapshot, next_id=numbering.next_id)


def without_unwanted_rows(snapshot: Snapshot) -> Snapshot:
    options = snapshot.settings.plan.options
    has_long_rows = options.max_items and snapshot.history.size_counts[options.max_items + 1 :].any()
    if not (has_long_rows or options.drop_if_has):
        return snapshot
    return _rewritten(snapshot, repeat(True), lambda rows, _: sieved(rows, options))


def within_window(snapshot: Snapshot) -> Snapshot:
    if (boundary := boundary_of(snapshot.settings.window, snapshot.history)) is None:
        return snapshot
    return _rewritten(
        snapshot, boundary.reached, lambda rows, at: rows.weighing(rows.weights - boundary.outside(rows.columns, at))
    )
