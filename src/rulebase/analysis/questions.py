"""Questions to a model about items and itemsets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.arrays import Ragged, ragged
from rulebase._core.errors import InputError, notices
from rulebase.data.items import Label
from rulebase.data.transactions import Transactions
from rulebase.readers import read
from rulebase.rules.filters import Items
from rulebase.rules.query import item_list
from rulebase.state.snapshot import Snapshot


def items_frame(snapshot: Snapshot) -> pl.DataFrame:
    counts, groups = snapshot.counter.item_counts.copy(), snapshot.vocabulary.groups
    frame = pl.DataFrame({"item": snapshot.vocabulary.shown, "label": snapshot.labels, "count": counts})
    return frame.with_columns(group=pl.Series(groups, dtype=pl.String)) if any(groups) else frame


def _known_codes(snapshot: Snapshot, items: Items) -> list[int] | None:
    """No transaction holds an unknown item, but that is more often a slip, so it is noted."""
    labels = item_list(items)
    try:
        return snapshot.vocabulary.codes(labels)
    except InputError as error:
        notices.warning("%s", error)
        return None


def count(snapshot: Snapshot, items: Items) -> int:
    codes = _known_codes(snapshot, items)
    return 0 if codes is None else int(snapshot.count(ragged([codes]))[0])


def closures_of(snapshot: Snapshot, itemsets: list[list[int]]) -> Ragged:
    return snapshot.counter.close(ragged(itemsets), ragged([range(snapshot.n_items)] * len(itemsets))).items


def closure(snapshot: Snapshot, items: Items) -> list[Label]:
    labels, vocabulary = item_list(items), snapshot.vocabulary
    if (codes := _known_codes(snapshot, labels)) is None:
        return vocabulary.shown.to_list() + [label for label in dict.fromkeys(labels) if vocabulary.find(label) < 0]
    return vocabulary.shown.gather(closures_of(snapshot, [codes]).values).to_list()


def transactions_frame(snapshot: Snapshot, items: Items, without: Items) -> pl.DataFrame:
    codes, history = _known_codes(snapshot, items), snapshot.history
    found = (
        history.take(np.zeros(0, np.int64))
        if codes is None
        else history.holding(codes, _known_codes(snapshot, without))
    )
    ids = found["id"].cast(pl.String if history.text_ids else pl.Int64)
    frame = pl.DataFrame({"id": ids, "items": snapshot.vocabulary.column(found.rows)})
    return frame.with_columns(weight=found.weights) if history.is_weighted else frame


def read_alike(snapshot: Snapshot, data: Any, options: Mapping[str, Any]) -> Transactions:
    """Data to ask about is read as the model's was, but it may lack columns, and its long transactions stay."""
    return read(
        data, snapshot.settings.plan.without("max_items"), options, known=snapshot.labels, partial=True
    ).transactions
