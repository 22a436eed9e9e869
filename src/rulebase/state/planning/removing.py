"""The plan of a removal: which of a model's transactions some ids or some data stand for."""

import numbers
from dataclasses import replace
from itertools import repeat

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints
from rulebase._core.messages import InputError, notices, spelt
from rulebase.data.customers import as_customers
from rulebase.data.identity import DIFFERENT, DoubtfulIdError
from rulebase.data.ids import Id
from rulebase.data.sources import equal_rows
from rulebase.data.transactions import Transactions
from rulebase.readers import Reading
from rulebase.state.history import Cut, HeldRows
from rulebase.state.planning.edit import Edit, State, Turnover
from rulebase.state.planning.files import NewFiles
from rulebase.state.planning.ids import namesakes_of


def plan_removal(model: State, ids: list[Id]) -> Edit:
    rows = model.history.locate(ids)
    if -1 in rows:
        raise _no_such_id(ids[int(rows.argmin())])
    return _removal_of(model, rows)


def plan_customer_removal(model: State, customer: Id | float) -> Edit:
    """No message shows the id, since messages end up in logs."""
    if isinstance(customer, bool) or not isinstance(customer, str | numbers.Real):
        raise InputError(f"{spelt('of_customer')} takes one customer's id, as text or as a number.")
    wanted = as_customers(pl.Series([str(customer)]))
    parts = [part["row", "customer"] for part in model.history.entries(repeat(True)) if "customer" in part]
    if not parts:
        raise InputError(f"The model knows no customers. Mine it with their column as {spelt('customer')}.")
    rows = np.concatenate([part["row"].filter(part["customer"] == wanted) for part in parts])
    if not len(rows):
        raise InputError("No transaction in the model is of this customer. Nothing was removed.")
    return _removal_of(model, rows.astype(np.int64))


def _removal_of(model: State, rows: Ints) -> Edit:
    cut = model.history.whole_rows(rows)
    return Edit(model.settings, model.next_id, cut, turnover=Turnover(removed=cut.total)).with_votes(model.history)


def plan_data_removal(model: State, reading: Reading, again: bool) -> Edit:
    """Transactions go by their ids, else by the file that they came in, else by their items.

    A file that the model has seen stands for those of its own rows that are left, and never for others like them.
    So a second run removes nothing, unless `again` asks for it.
    """
    held, batch, files = model.history, reading.transactions, NewFiles(model.settings.sources, reading)
    versions = files.versions(held, reading.options.repeats or DIFFERENT)
    versions.enter(held.sources)
    seen, own_rows_only = {source.digest for source in model.settings.sources}, []
    for number in files.numbers:
        if batch.ids is None and versions.drop_repeats(number):
            own_rows_only.append(number)
        elif files.sources[number].digest in seen and not again:
            own_rows_only.append(number)
            if batch.ids is None:
                notices.warning(
                    "Skipped %s: it was removed already, or has expired. %s removes other transactions like its own.",
                    *(files.name_of(number), spelt("again", True)),
                )
    is_seen = files.numbered["source"].is_in(own_rows_only).fill_null(False).to_numpy()
    if batch.ids is None:
        cut = Cut.joined([versions.matched, _matching(held, batch.take(np.flatnonzero(~is_seen)), versions.matched)])
    else:
        cut = _with_ids(model, batch, reading.options.repeats, is_seen)
    settings = replace(model.settings, sources=files.entered(Transactions())[0])
    turnover = Turnover(removed=cut.total, absent=max(batch.total - cut.total, 0))
    return Edit(settings, model.next_id, cut, turnover=turnover).with_votes(held)


def _no_such_id(id_: Id) -> InputError:
    return InputError(f"No transaction in the model has the id {id_!r}. Nothing was removed.")


def _with_ids(model: State, batch: Transactions, answer: str | None, may_lack: Flags) -> Cut:
    advice = "Nothing was removed. To remove all of that transaction, name its id."
    try:
        positions, known, (table, firsts, owners) = namesakes_of(batch, model, answer)
    except DoubtfulIdError as doubt:
        raise InputError(f"{doubt.cause} {advice}") from None
    if (is_partial := np.append(known.rows.lengths, batch.rows.lengths) < table.rows.lengths[owners]).any():
        id_ = table["id"][int(owners[is_partial.argmax()])]
        raise InputError(f"The id {id_!r} has other items in the model, as when it came in several files. {advice}")
    rows = firsts[owners[known.n :]]
    if (lacking := (rows >= known.n) & ~may_lack).any():
        raise _no_such_id(batch["id"][int(lacking.argmax())])
    return model.history.whole_rows(positions[rows[rows < known.n]])


def _matching(held: HeldRows, wanted: Transactions, taken: Cut) -> Cut:
    """For each wanted transaction a held one with the same items, the oldest first, that is not taken already."""
    lacking, cuts = wanted.weights, []
    for part in held.entries(bool(lacking.any()) for _ in held.summaries):
        rows = np.setdiff1d(part["row"].to_numpy(), taken.rows, assume_unique=True).astype(np.int64)
        overlap = equal_rows(held.take(rows), wanted, lacking, columns=())
        lacking -= overlap.later
        cuts.append(Cut.of(rows, overlap.earlier))
    if lacking.any():
        items = wanted.labels.gather(wanted.rows.at(int(lacking.argmax()))).to_list()
        raise InputError(f"The model does not hold the transaction {items!r:.200} that often. Nothing was removed.")
    return Cut.joined(cuts)
