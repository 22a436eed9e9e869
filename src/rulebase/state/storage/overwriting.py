"""What is lost if one model replaces another: the transactions that the new one lacks and that cannot be made again.

Whoever mines again has the first data at hand, and whoever merges again the models. So only what came later counts,
and all of a merged model if a mined one replaces it.
"""

from functools import partial

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase.data.sources import equal_rows
from rulebase.data.transactions import Transactions
from rulebase.state.history import History
from rulebase.state.snapshot import Snapshot


def lost_by_replacing(old: Snapshot, new: Snapshot) -> int:
    """A transaction stays if the new model has read its file, or has it with its id, or without an id has its items."""
    seen = {source.digest for source in new.settings.sources}
    files_kept = [number for number, source in enumerate(old.settings.sources) if source.digest in seen]
    is_all = old.settings.is_merged and not new.settings.is_merged
    lost, without_ids = 0, [np.zeros(0, np.int64)]
    for part in old.history.entries(is_all or summary.n_added > 0 for summary in old.history.summaries):
        is_kept = pl.col("source").is_in(files_kept).fill_null(False) if "source" in part else pl.lit(False)
        part = part.filter((pl.col("added") | is_all) & ~is_kept)
        named = old.history.take(part["row"].filter(part["given"]).to_numpy().astype(np.int64))
        namesakes = new.history.take(np.setdiff1d(new.history.locate(named["id"]), [-1]))
        named, namesakes = (each.with_columns(id=each["id"].cast(pl.String)) for each in (named, namesakes))
        lost += named.total - int(equal_rows(named, namesakes, namesakes.weights, ["id"]).earlier.sum())
        without_ids.append(part["row"].filter(~part["given"]).to_numpy())
    return lost + _lost_contents(old.history.take(np.concatenate(without_ids)), old.history, new.history)


def _lost_contents(later: Transactions, old: History, new: History) -> int:
    """A later transaction may equal a mined one, so the new model must hold its items as often as the old one."""
    if not later.n:
        return 0
    kinds = later.counter.distinct()
    wanted = Transactions(later.labels, kinds.sets)
    before, after = (sum(each.map_parts(partial(_n_equal, wanted))) for each in (old, new))
    return int(np.clip(before - after, 0, kinds.weights).sum())


def _n_equal(wanted: Transactions, part: Transactions) -> Ints:
    """For each of these distinct rows, how many transactions of the part have just its items."""
    return equal_rows(part, wanted, np.full(wanted.n, part.total), columns=()).later
