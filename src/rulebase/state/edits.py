"""What an add or a removal amounts to, worked out before anything changes: ids, re-runs and windows."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, offsets_of, ragged
from rulebase._core.errors import InputError, notices
from rulebase._core.itemsets import take
from rulebase._core.table import common_numbers
from rulebase._core.threads import in_pieces
from rulebase._engine.lattice.lattice import MAX_ROWS
from rulebase.data.thresholds import Window
from rulebase.data.transactions import Transactions, check_same_kind
from rulebase.state.ledger import SCHEMA, Id, entries, next_id_after
from rulebase.state.snapshot import Settings
from rulebase.state.tracker import Tracker

NO_ROWS = np.zeros(0, np.int64)


class Edit(NamedTuple):
    """The net effect of an update: stored rows that go, transactions that come, and the settings afterwards."""

    settings: Settings
    next_id: int
    removed: Ints
    added: Transactions = Transactions(pl.Series(dtype=pl.String), ragged([]))
    entries: pl.DataFrame = SCHEMA.to_frame()


def conflict(id_: Id) -> InputError:
    return InputError(
        f"The id {id_!r} stands for two transactions with different items. "
        "Remove the earlier one first, or give the later one another id."
    )


def _same_items(left: Transactions, right: Transactions) -> Flags:
    """Row by row, whether two equally long lists of transactions agree."""
    coded = right.coded_by(left.labels)
    mine, theirs = common_numbers(left.rows, coded)
    return np.asarray((mine == theirs) & (coded.lengths == right.rows.lengths))


def first_of_each_id(batch: Transactions, ids: pl.Series) -> Flags:
    """Marks the first transaction under each id. The others must repeat it."""
    first = ids.is_first_distinct().to_numpy(writable=True)
    if not first.all():
        repeats = np.flatnonzero(~first)
        originals = (
            ids.to_frame("id").with_row_index().select(pl.col("index").first().over("id")).to_numpy()[repeats, 0]
        )
        if not (same := _same_items(batch.take(originals), batch.take(repeats))).all():
            raise conflict(ids[int(repeats[same.argmin()])])
    return first


def _present_rows(tracker: Tracker, ids: list[Id]) -> Ints:
    """The row of each id, or -1."""
    if not tracker.n:
        return np.full(len(ids), -1)
    rows = np.array(tracker.ledger.locate(ids), np.int64)
    return np.where(tracker.present[rows], rows, -1)


def _known(tracker: Tracker, batch: Transactions, ids: pl.Series) -> Ints:
    """The present row with each transaction's id, or -1. It must have the same items."""
    rows = _present_rows(tracker, ids.to_list()) if tracker.n else np.full(batch.n, -1)
    if len(known := np.flatnonzero(rows >= 0)):
        same = _same_items(Transactions(tracker.labels, take(tracker.rows, rows[known])), batch.take(known))
        if not same.all():
            raise conflict(ids[int(known[same.argmin()])])
    return rows


def _digests(batch: Transactions) -> list[str]:
    if not batch.sources:
        return []
    ends = offsets_of(np.array([source.n_rows for source in batch.sources], np.int64))
    return in_pieces(lambda i, _: batch.between(ends[i], ends[i + 1]).digest(), len(batch.sources), 1)


def _register_files(
    settings: Settings, batch: Transactions, again: bool
) -> tuple[tuple[str, ...], Flags, pl.Series | None]:
    """The digests afterwards, the transactions of files not yet added, and each transaction's file."""
    if not batch.sources:
        return settings.digests, np.ones(batch.n, np.bool_), None
    digests, numbers = list(settings.digests), []
    # Ids settle a re-run by themselves, unless they have since slid out of a window.
    by_content = not again and (batch.ids is None or settings.window is not None)
    for source, digest in zip(batch.sources, _digests(batch), strict=True):
        if by_content and source.n_rows and digest in digests:
            notices.warning("Skipped %s: its content was already added. --again adds it anyway.", source.name)
            numbers.append(-1)
        else:
            numbers.append(len(digests))
            digests.append(digest)
    sources = np.repeat(np.array(numbers, np.int32), [source.n_rows for source in batch.sources])
    return tuple(digests), sources >= 0, pl.Series(sources)


def inside_window(window: Window | None, times: pl.Series) -> Flags:
    """Which of the transactions with these times, oldest arrival first, the window holds."""
    if not isinstance(window, timedelta) or times.is_empty():
        return np.arange(len(times)) >= (len(times) - window if isinstance(window, int) else 0)
    if times.has_nulls():
        raise InputError("A window in time needs a time for each transaction: a table, and its column as --time.")
    ticks = times.to_physical().to_numpy()
    return np.asarray(ticks.max() - ticks < window // timedelta(microseconds=1))


def _slide(tracker: Tracker, window: Window, new: pl.DataFrame) -> tuple[Ints, Flags]:
    """The stored rows that leave the window, and the new ones that are inside it."""
    present = np.flatnonzero(tracker.present)
    inside = inside_window(window, pl.concat([tracker.ledger.frame["time"][present], new["time"]]))
    return present[~inside[: len(present)]], inside[len(present) :]


def _in_kind(batch: Transactions, known: pl.Series) -> Transactions:
    """A text file cannot say that its items are integers, so for a model of integers they are read as such."""
    if batch.sources and known.len() and known.dtype != batch.labels.dtype:
        labels = batch.labels.cast(known.dtype, strict=False)
        if labels.cast(batch.labels.dtype).equals(batch.labels):
            recoded = Transactions.from_codes(*batch.rows, labels)
            kind = str if known.dtype == pl.String else int
            names = {kind(label): name for label, name in batch.names.items()}
            return replace(batch, labels=recoded.labels, rows=recoded.rows, names=names)
    check_same_kind(known, batch.labels)
    return batch


def plan_add(tracker: Tracker, settings: Settings, batch: Transactions, ids: list[Id] | None, again: bool) -> Edit:
    batch = _in_kind(batch, tracker.labels)
    if ids is not None:
        if len(ids) != batch.n:
            raise InputError(f"There are {len(ids):,} ids for {batch.n:,} transactions. Give one for each.")
        batch = replace(batch, ids=pl.Series(ids, dtype=pl.String if ids and isinstance(ids[0], str) else pl.Int64))
    digests, fresh, sources = _register_files(settings, batch, again)
    if batch.ids is not None:
        fresh &= first_of_each_id(batch, batch.ids)
        if isinstance(settings.window, int):
            # These would slide out again, and on a re-run they would look new.
            fresh[np.flatnonzero(fresh)[: -settings.window]] = False
        fresh &= _known(tracker, batch, batch.ids) < 0
    chosen = np.flatnonzero(fresh)
    given = batch.ids is not None
    new_ids = pl.int_range(len(chosen), eager=True) + tracker.next_id if batch.ids is None else batch.ids[chosen]
    sources, times = (None if column is None else column[chosen] for column in (sources, batch.times))
    new = entries(new_ids.cast(pl.String) if tracker.ledger.as_text else new_ids, given, sources, times)
    next_id = next_id_after(tracker.next_id, new["id"])
    removed = NO_ROWS
    if settings.window is not None:
        removed, inside = _slide(tracker, settings.window, new)
        chosen, new = chosen[inside], new.filter(inside)
    if tracker.n + len(chosen) > MAX_ROWS:
        raise InputError(f"A model holds at most {MAX_ROWS:,} transactions. Use a window or a sample.")
    names = {**batch.names, **settings.names}
    declared = settings.declared | batch.declared
    settings = replace(settings, name_counts=Counter(names.items()), declared=declared, digests=digests)
    return Edit(settings, next_id, removed, batch if len(chosen) == batch.n else batch.take(chosen), new)


def plan_removal(tracker: Tracker, rows: Ints) -> Edit:
    """A file whose last transaction goes is forgotten, so that it can be added again."""
    settings = tracker.settings
    if settings.digests:
        sources = tracker.ledger.frame["source"]
        if touched := set(sources.gather(rows).drop_nulls().unique().to_list()):
            staying = tracker.present.copy()
            staying[rows] = False
            gone = touched - set(sources.filter(staying).unique().to_list())
            settings = replace(
                settings, digests=tuple("" if i in gone else each for i, each in enumerate(settings.digests))
            )
    return Edit(settings, tracker.next_id, rows)


def rows_of_ids(tracker: Tracker, ids: list[Id]) -> Ints:
    rows = _present_rows(tracker, ids)
    if len(rows) and rows.min() < 0:
        raise InputError(f"No transaction in the model has the id {ids[int(rows.argmin())]!r}. Nothing was removed.")
    return np.unique(rows) if len(rows) > 1 else rows


def rows_of_data(tracker: Tracker, batch: Transactions) -> Ints:
    """The rows that stand for these transactions: by id, else by the file they came in, else by their items."""
    batch = _in_kind(batch, tracker.labels)
    if batch.ids is not None:
        _known(tracker, batch, batch.ids)
        return rows_of_ids(tracker, batch.ids.to_list())
    free, unmatched = tracker.present.copy(), np.ones(batch.n, np.bool_)
    digests, sources, start = list(tracker.settings.digests), tracker.ledger.frame["source"], 0
    for source, digest in zip(batch.sources, _digests(batch), strict=True):
        if digest in digests:
            latest = len(digests) - 1 - digests[::-1].index(digest)
            free &= (sources != latest).fill_null(True).to_numpy()
            digests[latest], unmatched[start : start + source.n_rows] = "", False
        start += source.n_rows
    if unmatched.any():
        candidates = np.flatnonzero(free)
        stored = Transactions(tracker.labels, take(tracker.rows, candidates))
        free[candidates[_match_rows(stored, batch.take(np.flatnonzero(unmatched)))]] = False
    return np.flatnonzero(tracker.present & ~free)


def _match_rows(stored: Transactions, wanted: Transactions) -> Ints:
    """For each wanted transaction another stored one with the same items, the oldest first."""
    coded = wanted.coded_by(stored.labels)
    of_stored, of_wanted = common_numbers(stored.rows, coded)
    of_wanted[coded.lengths != wanted.rows.lengths] = -1
    copies = [
        pl.DataFrame({"set": each}).with_columns(copy=pl.int_range(pl.len()).over("set"))
        for each in (of_wanted, of_stored)
    ]
    found = copies[0].join(copies[1].with_row_index(), on=["set", "copy"], how="left", maintain_order="left")["index"]
    if found.has_nulls():
        items = wanted.labels.gather(wanted.rows.at(found.is_null().arg_true()[0])).to_list()
        raise InputError(f"The model does not hold the transaction {items!r:.200} that often. Nothing was removed.")
    return found.to_numpy().astype(np.int64)
