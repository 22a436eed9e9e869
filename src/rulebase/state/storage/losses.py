"""What is lost if one model replaces another: the transactions that were added to the old one and are not in the new.

Those that it was mined from do not count, since whoever mines again has the first data at hand.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
import polars as pl

from rulebase.state.history import Block, History
from rulebase.state.history.block import weights_in
from rulebase.state.snapshot import Snapshot


def lost_by_replacing(old: Snapshot, new: Snapshot) -> int:
    """A transaction stays if the new model has read its file, or has its id, or without an id has its items."""
    seen = set(new.settings.digests)
    files_kept = [number for number, digest in enumerate(old.settings.digests) if digest in seen]
    lost, without_ids = 0, []
    for ledger in old.history.entries(lambda part: part.n_added > 0):
        ledger = ledger.filter(pl.col("added") & ~pl.col("source").is_in(files_kept).fill_null(False))
        named, unnamed = ledger.filter("given"), ledger.filter(~pl.col("given"))
        lost += int(weights_in(named)[new.history.locate(named["id"]) < 0].sum())
        if unnamed.height:
            without_ids.append(_contents(old.history.take(unnamed["row"].to_numpy().astype(np.int64))))
    return lost + (_lost_contents(_summed(without_ids), old.history, new.history) if without_ids else 0)


def _lost_contents(added: pl.DataFrame, old: History, new: History) -> int:
    """An added transaction may equal a mined one, so the new model must hold its items as often as the old one."""
    before, after = (_summed(each.map(partial(_contents, among=added["content"]))) for each in (old, new))
    counts = added.join(before, "content", suffix="_before").join(after, "content", "left", suffix="_after")
    fewer = pl.col("weight_before") - pl.col("weight_after").fill_null(0)
    return int(counts.select(fewer.clip(0, pl.col("weight")).sum()).item())


def _contents(block: Block, among: pl.Series | None = None) -> pl.DataFrame:
    """Each row's `weight`, and as its `content` a hash of its items that does not depend on their codes."""
    hashes = block.labels.cast(pl.String).hash().to_numpy()[block.rows.values]
    running = np.append(np.uint64(0), hashes.cumsum())
    rows = pl.DataFrame({"content": np.diff(running[block.rows.offsets]), "weight": weights_in(block.ledger)})
    return rows if among is None else rows.filter(pl.col("content").is_in(among.implode()))


def _summed(contents: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(contents).group_by("content").sum()
