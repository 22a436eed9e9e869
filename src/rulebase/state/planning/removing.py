"""The plan of a removal: which of a model's transactions some ids or some data stand for."""

from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.errors import InputError, notices
from rulebase._core.spelling import spelt
from rulebase._core.table import distinct_sets, find_all, table_over
from rulebase.data.transactions import Transactions
from rulebase.state.history import Block, Cut, Id
from rulebase.state.history.block import weights_in
from rulebase.state.planning import Edit, Held, Standing, Turnover
from rulebase.state.planning.files import Register, entries_from, files_of
from rulebase.state.planning.ids import recognised


def plan_removal(model: Standing, ids: list[Id]) -> Edit:
    rows = model.history.locate(ids)
    if -1 in rows:
        raise _no_such_id(ids[int(rows.argmin())])
    cut = whole_rows(model.history, rows)
    return Edit(model.settings, model.next_id, cut, turnover=Turnover(removed=cut.total))


def plan_data_removal(model: Standing, batch: Transactions, again: bool) -> Edit:
    """Transactions go by their ids, else by the file that they came in, else by their items.

    A file that the model has seen stands for those of its own rows that are left, and never for others like them.
    So a second run removes nothing, unless `again` asks for it.
    """
    held, register = model.history, Register(model.settings.digests, model.history)
    is_seen, leaving = np.zeros(batch.n, np.bool_), {}
    for file in files_of(batch):
        if (number := register.latest_copy(file)) is not None:
            register.present.remove(number)
            is_seen[file.rows], leaving[number] = True, file.source
        elif register.has_seen(file) and not again:
            is_seen[file.rows] = True
            if batch.ids is None:
                notices.warning(
                    "Skipped %s: it was removed already, or has expired. %s removes other transactions like its own.",
                    *(file.source.name, spelt("again", True)),
                )
        else:
            register.vacant_number(file)

    block = Block.of(batch, pl.int_range(batch.n, dtype=pl.Int64, eager=True) if batch.ids is None else batch.ids)
    if batch.ids is None:
        cut = Cut.joined([Cut.of(ledger, weights_in(ledger)) for ledger in entries_from(held, set(leaving))])
        cut = Cut.joined([cut, _matching(held, block.take(np.flatnonzero(~is_seen)), cut)])
    else:
        block, rows = recognised(held, block, may_be_cut=isinstance(model.settings.window, int))
        if (lacking := (rows < 0) & ~is_seen).any():
            raise _no_such_id(block.ledger["id"][int(lacking.argmax())])
        cut = whole_rows(held, rows[rows >= 0])
    settings = replace(model.settings.discounting(leaving.values()), digests=tuple(register.digests))
    turnover = Turnover(removed=cut.total, skipped=block.counter.total - cut.total)
    return Edit(settings, model.next_id, cut, turnover=turnover)


def _no_such_id(id_: Id) -> InputError:
    return InputError(f"No transaction in the model has the id {id_!r}. Nothing was removed.")


def whole_rows(held: Held, rows: Ints) -> Cut:
    if len(rows) > 1 and (rows[1:] <= rows[:-1]).any():
        rows = np.unique(rows)
    return Cut(rows, weights_in(held.take(rows).ledger) if held.weighted else np.ones(len(rows), np.int64))


def _matching(held: Held, wanted: Block, taken: Cut) -> Cut:
    """For each wanted transaction a held one with the same items, the oldest first, that is not taken already."""
    coded = wanted.coded_by(held.labels).rows
    sets, kinds = distinct_sets(coded)
    table, cuts = table_over(sets), []
    # The last entry is for the held rows that are like no wanted one.
    lacking = np.bincount(kinds, weights_in(wanted.ledger), sets.n + 1).astype(np.int64)
    for ledger in held.entries(lambda _: bool(lacking.any())):
        rows = ledger["row"].to_numpy().astype(np.int64)
        found = find_all(table, held.take(rows).rows)
        weights = weights_in(ledger) * ((found >= 0) & ~np.isin(rows, taken.rows))
        frame = pl.DataFrame({"kind": found, "weight": weights})
        earlier = frame.select(pl.col("weight").cum_sum().over("kind")).to_series().to_numpy() - weights
        going = np.clip(lacking[found] - earlier, 0, weights)
        np.subtract.at(lacking, found, going)
        cuts.append(Cut.of(ledger, going))
    if (unmatched := (lacking[kinds] > 0) | (coded.lengths != wanted.rows.lengths)).any():
        items = wanted.labels.gather(wanted.rows.at(int(unmatched.argmax()))).to_list()
        raise InputError(f"The model does not hold the transaction {items!r:.200} that often. Nothing was removed.")
    return Cut.joined(cuts)
