"""The plan of an add: which transactions are new, what they are called, and what they push out of the window."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags
from rulebase._core.errors import InputError, notices
from rulebase._core.spelling import spelt
from rulebase._engine import MAX_ROWS
from rulebase.data.transactions import Transactions
from rulebase.readers import Plan
from rulebase.state.history import Block, Id
from rulebase.state.history.block import id_column, weights_in
from rulebase.state.planning import Edit, Standing, Turnover, windows
from rulebase.state.planning.files import File, Register, entries_from, files_of
from rulebase.state.planning.ids import distinct, next_id_after, recognised
from rulebase.state.snapshot import Settings


def plan_add(
    model: Standing, batch: Transactions, plan: Plan, ids: list[Id] | None, again: bool, *, mining: bool = False
) -> Edit:
    """`plan` is how the batch was read. `mining` marks the data that a model starts from."""
    held, settings, window = model.history, model.settings, model.settings.window
    if ids is not None:
        if len(ids) != batch.n:
            raise InputError(f"There are {len(ids):,} ids for {batch.n:,} transactions. Give one for each.")
        batch = replace(batch, ids=id_column(ids))
    files = _Files(model, batch, again)
    block = Block.of(batch, _counting(0, batch.n) if batch.ids is None else batch.ids, added=not mining)
    block, is_first, is_known = block.with_columns(source=files.numbers), ~files.is_repeat, files.is_known
    if batch.ids is not None:
        block, first_uses = distinct(block)
        block, rows = recognised(held, block, may_be_cut=isinstance(window, int))
        is_first, is_known = is_first & first_uses, is_known | (rows >= 0)
    is_new = is_first & ~is_known
    new = block.weighing(weights_in(block.ledger) * is_new)
    if batch.ids is None:
        new = new.with_columns(id=_counting(model.next_id, new.n_rows))
    if held.text_ids:
        new = new.with_columns(id=new.ledger["id"].cast(pl.String))

    come = new
    if isinstance(window, timedelta):
        windows.require_times(block.ledger)
        windows.refuse_jumps(held, window, new)
        come = new.weighing(windows.inside(window, new.ledger, held.latest))
    elif window is not None:
        # The batch's known rows take up room too, or a re-run would bring in what the first run left out.
        come = new.weighing(windows.inside(window, block.ledger.filter(is_first))[is_new[is_first]])
    cut = windows.expiring(held, window, come)
    check_room(held.total - cut.total + come.counter.total)

    n_new, n_added = new.counter.total, come.counter.total
    turnover = Turnover(n_added, expired=cut.total, too_old=n_new - n_added, skipped=block.counter.total - n_new)
    settings = replace(files.settled(come), plan=plan, declared=settings.declared | batch.declared)
    return Edit(settings, next_id_after(model.next_id, new.ledger["id"]), cut, come, turnover)


def check_room(total: int) -> None:
    if total > MAX_ROWS:
        raise InputError(f"A model holds at most {MAX_ROWS:,} transactions. Use a window or a sample.")


def say_skipped(names: list[str]) -> None:
    if names:
        files = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"
        notices.warning("Skipped %s: the content was already added. %s adds it anyway.", files, spelt("again", True))


def _counting(first: int, n: int) -> pl.Series:
    return pl.Series(np.arange(first, first + n, dtype=np.int64))


class _Files:
    """For each row of a batch: its file's number, and whether that file is in the model or earlier in the batch."""

    def __init__(self, model: Standing, batch: Transactions, again: bool) -> None:
        self._model, self._batch = model, batch
        self.is_known, self.is_repeat = np.zeros(batch.n, np.bool_), np.zeros(batch.n, np.bool_)
        self.numbers: pl.Series | None = None
        if not batch.sources:
            return
        self._register, self._arriving = Register(model.settings.digests, model.history), dict[int, File]()
        # Ids settle a re-run by themselves, unless some have since slid out of a window of so many transactions.
        by_content = batch.ids is None or isinstance(model.settings.window, int)
        numbers, skipped, met = np.empty(batch.n, np.int32), [], set()
        for file in files_of(batch):
            if again or (number := self._register.latest_copy(file)) is None:
                number = self._register.vacant_number(file)
                self._register.present.add(number)
                self._arriving[number] = file
            elif by_content and file.source.n_rows:
                self.is_repeat[file.rows] = file.digest in met
                self.is_known[file.rows] = self._still_held(file, number)
                skipped.append(file.source.name)
            numbers[file.rows] = number
            met.add(file.digest)
        self.numbers = pl.Series(numbers)
        say_skipped(skipped)

    def _still_held(self, file: File, number: int) -> Flags | bool:
        """A window in time may have dropped the start of a file, which can come back if there is room again."""
        times = self._batch.times
        if times is None or not isinstance(self._model.settings.window, timedelta) or number in self._arriving:
            return True
        held = pl.concat(ledger["time"] for ledger in entries_from(self._model.history, {number}))
        return (times[file.rows] >= held.min()).to_numpy()

    def settled(self, come: Block) -> Settings:
        """The settings once these rows are in. The names in a file count once, when it gets in."""
        settings = self._model.settings
        if not self._batch.sources:
            return settings.counting([self._batch] if come.n_rows else [])
        arrived = [file.source for number, file in self._arriving.items() if number in come.summary.sources]
        return replace(settings.counting(arrived), digests=tuple(self._register.digests))
