"""The plan of an add: which transactions are new, what they are called, and what they push out of the window."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from rulebase._core.messages import InputError
from rulebase._engine import MAX_ROWS
from rulebase.data.identity import n_later_visits, say_split
from rulebase.data.ids import Id, id_column, next_id_after
from rulebase.data.thresholds import Window
from rulebase.data.transactions import Transactions
from rulebase.readers import Reading
from rulebase.state.history import Cut, HeldRows, History
from rulebase.state.planning import windows
from rulebase.state.planning.edit import Edit, State, Turnover
from rulebase.state.planning.files import NewFiles, offer_by_files
from rulebase.state.planning.ids import Offer, offer_by_ids


def plan_add(
    model: State, reading: Reading, ids: list[Id] | None, again: bool = False, expire: bool = False, n_unread: int = 0
) -> Edit:
    """`n_unread` further transactions were in files that the model holds."""
    held, settings, window = model.history, model.settings, model.settings.window
    if ids is not None:
        check_one_each(ids, reading.transactions.n)
        reading = reading._replace(transactions=reading.transactions.with_columns(id=id_column(ids)))
    files, has_ids = NewFiles(settings.sources, reading), reading.transactions.ids is not None
    batch = files.numbered.with_columns(given=has_ids, added=True)
    rows, new_weights, superseded = _offer(model, batch, reading, files, again)
    if held.text_ids:
        rows = rows.with_columns(id=rows["id"].cast(pl.String))

    new = come = rows.weighing(new_weights)
    if isinstance(window, int) and new.total < rows.total:
        # The batch's known rows take up room too, or a re-run would bring in what the first run left out.
        come = rows.weighing(np.minimum(new_weights, windows.expiring(window, History(), rows)[1]))
    cut, come = _through_window(window, held, come, superseded)
    if isinstance(window, timedelta) and not expire:
        windows.refuse_add(window, held, new, cut)
    check_room(held.total - cut.total + come.total)
    say_split(n_later_visits(come.columns))

    n_completed = min(superseded.total, come.total)
    turnover = Turnover(
        added=come.total - n_completed,
        expired=cut.total - n_completed,
        too_old=new.total - come.total,
        skipped=n_unread + max(batch.total - new.total, 0),
        completed=n_completed,
    )
    sources, come = files.entered(come.with_columns(follows=pl.Series(np.arange(come.n) > 0)))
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
        if cut.total - expired.total == room:
            return cut, come.weighing(entering)
        room = cut.total - expired.total


def _offer(model: State, batch: Transactions, reading: Reading, files: NewFiles, again: bool) -> Offer:
    answer, by_files = reading.options.repeats, bool(reading.files) and not again
    if batch.ids is None:
        offer = offer_by_files(batch, files, model, answer) if by_files else Offer(batch, batch.weights)
        return offer._replace(rows=offer.rows.with_columns(id=np.cumsum(offer.new > 0) + (model.next_id - 1)))
    if by_files and reading.options.transaction not in ((), model.settings.plan.key):
        # Ids from other columns say nothing about the held ones, but the file may be one that the model has.
        unknown = offer_by_files(batch, files, model, answer)
        batch = unknown.rows.weighing(unknown.new)
    offer = offer_by_ids(batch, model, reading.options)
    if by_files and isinstance(model.settings.window, int):
        # Ids settle a re-run by themselves, unless some have since slid out of a window of so many transactions.
        offer.new[offer.rows["source"].is_in(files.copies_in(model.history)).fill_null(False).to_numpy()] = 0
    return offer
