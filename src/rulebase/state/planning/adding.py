"""The plan of an add: which transactions are new, what they are called, and what they push out of the window."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.errors import InputError
from rulebase._engine import MAX_ROWS
from rulebase.data.identity import n_later_visits, say_split
from rulebase.data.ids import Id, id_column, next_id_after
from rulebase.data.sources import Source
from rulebase.data.thresholds import Window
from rulebase.data.transactions import Transactions
from rulebase.readers import Reading
from rulebase.state.history import Cut, HeldRows, History
from rulebase.state.planning import windows
from rulebase.state.planning.edit import Edit, State, Turnover
from rulebase.state.planning.repeats import NewFiles, Versions, by_ids, repeated_rows, say_skipped


class _Offer(NamedTuple):
    """A batch with each transaction once, how much of each is `new`, and the held rows that those make whole."""

    rows: Transactions
    new: Ints
    superseded: Cut = Cut()


def plan_add(model: State, reading: Reading, ids: list[Id] | None, again: bool = False, expire: bool = False) -> Edit:
    held, settings, window = model.history, model.settings, model.settings.window
    if ids is not None:
        check_one_each(ids, reading.transactions.n)
        reading = reading._replace(transactions=reading.transactions.with_columns(id=id_column(ids)))
    files, has_ids = NewFiles(settings.sources, reading), reading.transactions.ids is not None
    batch = files.numbered.with_columns(given=has_ids, added=True)
    if has_ids:
        offer = _by_ids(model, batch, reading, files, again)
    else:
        offer = _by_files(model, batch, reading, files) if reading.files and not again else _Offer(batch, batch.weights)
    rows = offer.rows if has_ids else offer.rows.with_columns(id=np.cumsum(offer.new > 0) + (model.next_id - 1))
    if held.text_ids:
        rows = rows.with_columns(id=rows["id"].cast(pl.String))

    new = come = rows.weighing(offer.new)
    if isinstance(window, int) and new.total < rows.total:
        # The batch's known rows take up room too, or a re-run would bring in what the first run left out.
        come = rows.weighing(np.minimum(offer.new, windows.expiring(window, History(), rows)[1]))
    cut, come = _through_window(window, held, come, offer.superseded)
    if isinstance(window, timedelta) and not expire:
        windows.refuse_add(window, held, new, cut)
    check_room(held.total - cut.total + come.total)
    say_split(n_later_visits(come.columns))

    n_completed = min(offer.superseded.total, come.total)
    turnover = Turnover(
        added=come.total - n_completed,
        expired=cut.total - n_completed,
        too_old=new.total - come.total,
        skipped=max(batch.total - new.total, 0),
        completed=n_completed,
    )
    sources, come = files.entered(come)
    settings = replace(settings, plan=reading.plan, declared=settings.declared | reading.declared, sources=sources)
    next_id = next_id_after(model.next_id, new["id"]) if has_ids else model.next_id + new.n
    return Edit(settings, next_id, cut, come, turnover).with_votes(held)


def check_one_each(ids: Sequence[Id], n_rows: int) -> None:
    if len(ids) != n_rows:
        raise InputError(f"There are {len(ids):,} ids for {n_rows:,} transactions. Give one for each.")


def check_room(total: int) -> None:
    if total > MAX_ROWS:
        raise InputError(f"A model holds at most {MAX_ROWS:,} transactions. Use a window or a sample.")


def _through_window(
    window: Window | None, held: HeldRows, come: Transactions, superseded: Cut
) -> tuple[Cut, Transactions]:
    """All rows that go, and those that get in. Superseded rows make room, unless they would expire anyway."""
    room = superseded.total
    while True:
        expired, entering = windows.expiring(window + room if isinstance(window, int) else window, held, come)
        cut = Cut.joined([expired, superseded])
        if room == (room := cut.total - expired.total):
            return cut, come.weighing(entering)


def _by_ids(model: State, batch: Transactions, reading: Reading, files: NewFiles, again: bool) -> _Offer:
    positions, known, (table, firsts, owners) = by_ids(model, batch, reading.options.repeats)
    offer = _Offer(table, table.weights)
    if table.n < known.n + batch.n or known.n:
        own, offered = owners[: known.n], owners[known.n :]
        has_grown = (known.rows.lengths < table.rows.lengths[own]) | (firsts[own] < np.arange(known.n))
        is_new = firsts >= known.n
        is_new[own[has_grown]] = True
        places = np.sort(np.unique(offered, return_index=True)[1])
        rows = table.take(offered[places]).with_columns(given=True, added=True).weighing(batch.weights[places])
        is_short = rows.rows.lengths <= (reading.options.max_items or np.inf)
        offer = _Offer(
            rows, rows.weights * (is_new[offered[places]] & is_short), Cut.of(positions, known.weights * is_new[own])
        )
    if isinstance(model.settings.window, int) and reading.files and not again:
        # Ids settle a re-run by themselves, unless some have since slid out of a window of so many transactions.
        present = {files.sources[number].digest for number in model.history.sources}
        repeated = [number for number in files.numbers if files.sources[number].digest in present]
        offer.new[offer.rows["source"].is_in(repeated).fill_null(False).to_numpy()] = 0
    return offer


def _by_files(model: State, batch: Transactions, reading: Reading, files: NewFiles) -> _Offer:
    """The files are compared with each other, and then each with those of the model."""
    answer, rows_of = reading.options.repeats, files.rows_with(model.history)
    twice, skipped = repeated_rows(files.sources, ([each] for each in files.numbers), rows_of, answer, files.name_of)
    versions = Versions(files.sources, rows_of, answer)
    versions.enter(model.history.sources)
    for number in files.numbers:
        if _drop_known(model, versions, files.sources, number, rows_of(number), files.name_of(number)):
            skipped.append(files.name_of(number))
        versions.enter([])
    say_skipped(list(dict.fromkeys(skipped)))
    dropped = versions.dropped
    is_held = dropped.rows < windows.NEW_ROWS
    once, new = batch.weights, batch.weights
    once[twice.rows - windows.NEW_ROWS] -= twice.weights
    new[dropped.rows[~is_held] - windows.NEW_ROWS] -= dropped.weights[~is_held]
    return _Offer(
        batch.weighing(once), np.minimum(once, new)[once > 0], Cut.of(dropped.rows, dropped.weights * is_held)
    )


def _drop_known(
    model: State, versions: Versions, sources: Sequence[Source], number: int, rows: Transactions, name: str
) -> bool:
    """Whether the model had any of a file.

    Lines that are exactly an earlier file were dealt with then. They stay out even if they have since been removed or
    have expired, and no held row need be read. Only a window in time takes old ones back, if it has room again.
    """
    latest = versions.register.latest_like(sources[number])
    n_known, earlier = max(((sources[each].n_opening(sources[number], rows), each) for each in latest), default=(0, 0))
    is_known = np.arange(rows.n) < n_known
    if n_known and isinstance(model.settings.window, timedelta):
        is_known &= (rows["time"] >= model.history.rows_from(earlier)["time"].min()).to_numpy()
    is_last_version = not is_known.all() and n_known and versions.register.last_related(sources[number]) == earlier
    is_settled = is_known.all() or (is_last_version and is_known[:n_known].all())
    shared = None if is_settled else versions.take(number, name)
    versions.drop(number, Cut.of(rows["row"], rows.weights * is_known))
    return bool(is_known.any() or (shared and shared.known.any()))
