"""Finding the held transactions that have a batch's ids. `data/identity.py` then says which are the same."""

from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase.data.identity import SAME, SAME_VISIT, Distinct, distinct
from rulebase.data.ids import undated
from rulebase.data.transactions import Transactions, join
from rulebase.readers.options import Options
from rulebase.readers.reshape import is_kept
from rulebase.state.history import Cut, HeldRows
from rulebase.state.planning.edit import State


class Offer(NamedTuple):
    """A batch with each transaction once, how much of each is `new`, and the held rows that those make whole."""

    rows: Transactions
    new: Ints
    superseded: Cut = Cut()


class Namesakes(NamedTuple):
    """The `held` rows with a batch's keys, their positions, and the distinct transactions of those and the batch."""

    positions: Ints
    held: Transactions
    both: Distinct


def namesakes_of(batch: Transactions, model: State, answer: str | None) -> Namesakes:
    positions = model.history.locate(undated(batch["id"], batch["time"]))
    if model.history.text_ids and batch.named_times.count() and answer != SAME:
        positions = np.append(positions, _later_visits(model.history, batch["time"]))
    positions = np.unique(positions[positions >= 0])
    held, may_be_cut = model.history.take(positions), isinstance(model.settings.window, int)
    table = join([held, batch]) if held.n else batch
    return Namesakes(positions, held, distinct(table, answer, n_held=held.n, may_be_cut=may_be_cut))


def _later_visits(held: HeldRows, times: pl.Series) -> Ints:
    """The rows near these times that have their own time in their id, by which their key would not find them."""
    near = times.min() - SAME_VISIT, times.max() + SAME_VISIT  # type: ignore[operator]
    start, end = pl.Series(near).to_physical()
    are_near = (part.latest is not None and part.earliest <= end and part.latest >= start for part in held.summaries)
    is_wanted = pl.col("time").is_between(*near) & pl.col("id").cast(pl.String).str.contains("@", literal=True)
    return np.concatenate([Cut().rows, *(part.filter(is_wanted)["row"] for part in held.entries(are_near))])


def offer_by_ids(batch: Transactions, model: State, options: Options) -> Offer:
    """A transaction is new if the model lacks it, or lacks some of its items."""
    positions, held, (table, firsts, owners) = namesakes_of(batch, model, options.repeats)
    if not held.n and table.n == batch.n:
        return Offer(table, table.weights)
    of_held, of_batch = owners[: held.n], owners[held.n :]
    # A held row is replaced if it gets more items, or if the batch joins it to an earlier held one.
    has_grown = (held.rows.lengths < table.rows.lengths[of_held]) | (firsts[of_held] < np.arange(held.n))
    is_new = firsts >= held.n
    is_new[of_held[has_grown]] = True
    first_mentions = np.sort(np.unique(of_batch, return_index=True)[1])
    offered = of_batch[first_mentions]
    rows = table.take(offered).with_columns(given=True, added=True).weighing(batch.weights[first_mentions])
    is_wanted = is_new[offered] & is_kept(rows, options)
    return Offer(rows, rows.weights * is_wanted, Cut.of(positions, held.weights * is_new[of_held]))
