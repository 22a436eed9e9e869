"""Questions to a model about items and itemsets."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, Ragged
from rulebase._core.errors import InputError, notices
from rulebase._core.itemsets import count_items, count_marked, take
from rulebase.data.items import Label
from rulebase.data.transactions import Transactions
from rulebase.readers import read
from rulebase.rules.listing import Items, item_list
from rulebase.state.snapshot import Snapshot


def items_frame(snapshot: Snapshot) -> pl.DataFrame:
    counts = snapshot.counter.item_counts
    return pl.DataFrame({"item": snapshot.vocabulary.shown, "label": snapshot.labels, "count": counts})


def holding(sets: Ragged, codes: list[int], n_items: int) -> Ints:
    """The positions of the sets that hold all these items."""
    marked = np.zeros(n_items, np.bool_)
    marked[codes] = True
    return np.flatnonzero(count_marked(sets, marked) == len(codes))


def holders(snapshot: Snapshot, items: Items) -> Ints:
    """The rows that hold the items. None holds an unknown item, but that is more often a slip, so it is noted."""
    labels = item_list(items)
    try:
        return holding(snapshot.rows, snapshot.vocabulary.codes(labels), snapshot.n_items)
    except InputError as error:
        notices.warning("%s", error)
        return np.zeros(0, np.int64)


def common_items(snapshot: Snapshot, rows: Ints) -> list[int]:
    counts = count_items(take(snapshot.rows, rows), snapshot.n_items)
    return np.flatnonzero(counts == len(rows)).tolist()


def closure(snapshot: Snapshot, items: Items) -> list[Label]:
    labels, vocabulary = item_list(items), snapshot.vocabulary
    strangers = [label for label in dict.fromkeys(labels) if vocabulary.find(label) < 0]
    return vocabulary.shown.gather(common_items(snapshot, holders(snapshot, labels))).to_list() + strangers


def transactions_frame(snapshot: Snapshot, items: Items, without: Items) -> pl.DataFrame:
    rows = holders(snapshot, items)
    if lacking := item_list(without):
        rows = np.setdiff1d(rows, holders(snapshot, lacking), assume_unique=True)
    return pl.DataFrame(
        {"id": snapshot.ledger["id"][rows], "items": snapshot.vocabulary.column(take(snapshot.rows, rows))}
    )


def read_alike(snapshot: Snapshot, data: Any, options: dict[str, Any]) -> Transactions:
    """Data to ask about is read as the model's was, but with its long transactions."""
    return read(data, replace(snapshot.settings.recipe, max_items=None).updated(**options))[0]
