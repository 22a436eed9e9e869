"""Building transactions from their cells, and reshaping them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Indices, offsets_of
from rulebase._core.errors import InputError, notices
from rulebase._core.itemsets import count_codes
from rulebase._core.spelling import spelt
from rulebase.data.items import codes_in, commonest, composed
from rulebase.data.transactions import SAME_VISIT, Transactions, dated_ids, used_labels
from rulebase.readers.options import Options
from rulebase.readers.plan import Plan


def from_pairs(n: int, rows: Indices, codes: Indices, labels: pl.Series) -> Transactions:
    """From the row and the position in `labels` of each item held, in any order."""
    order = np.argsort(rows, kind="stable")
    return Transactions.from_codes(offsets_of(np.bincount(rows, minlength=n)), codes[order], labels)


def completed(transactions: Transactions, plan: Plan) -> Transactions:
    """What can be done only once the lines of all files are together."""
    transactions = one_row_per_id(transactions, unite=plan.layout == "lines")
    if (most := plan.options.max_items) is not None and not (small := transactions.rows.lengths <= most).all():
        notices.warning(
            f"Left out {transactions.n - small.sum():,} of {transactions.n:,} transactions for having more than "
            f"{most:,} items."
        )
        transactions = _kept(transactions, np.flatnonzero(small))
    return with_only(transactions, used_labels(transactions.labels, transactions.rows, transactions.declared))


def with_only(transactions: Transactions, kept: Flags) -> Transactions:
    """With only the items whose labels are marked."""
    if kept.all():
        return transactions
    return transactions.relabelled(transactions.labels.clone().scatter(np.flatnonzero(~kept), None))


def without_markers(transactions: Transactions, missing: Sequence[str]) -> Transactions:
    if not missing:
        return transactions
    return with_only(transactions, ~transactions.labels.cast(pl.String).is_in(missing).to_numpy())


def with_groups(transactions: Transactions, options: Options) -> Transactions:
    """With the groups that a mapping gives to items, by their labels or their names."""
    if not isinstance(options.group, dict):
        return transactions
    groups = {composed(item): group for item, group in options.group.items()}
    names, counts = commonest(transactions.name_counts), count_codes(transactions.rows.values, len(transactions.labels))
    tally = {
        (label, group): max(count, 1)
        for label, count in zip(transactions.labels, counts.tolist(), strict=True)
        if (group := groups.get(composed(str(label))) or groups.get(composed(names.get(label, ""))))
    }
    return replace(transactions, group_counts=Counter(tally))


def one_row_per_id(transactions: Transactions, unite: bool) -> Transactions:
    """Rows with one id become one, where the first stood. Unless they may `unite`, they must be equal."""
    ids = transactions.ids
    if ids is None or ids.n_unique() == len(ids):
        return transactions
    if transactions.times is not None:
        ids = _ids_of_visits(ids, transactions.times)
    is_first = ids.is_first_distinct()
    firsts = _kept(replace(transactions, ids=ids), np.flatnonzero(is_first.to_numpy()))
    owners, lengths = codes_in(ids.filter(is_first), ids), transactions.rows.lengths
    if firsts.weights is not None and (differ := np.flatnonzero(firsts.weights[owners] != transactions.weights)).size:
        raise InputError(
            f"The lines of {ids[int(differ[0])]!r} have different weights. {spelt('weight')} says how often a whole "
            "transaction occurred, so it cannot be the quantity of an item."
        )
    united = from_pairs(firsts.n, np.repeat(owners, lengths), transactions.rows.values, transactions.labels)
    if not unite and (differ := np.flatnonzero(united.rows.lengths[owners] != lengths)).size:
        raise InputError(
            f"The id {ids[int(differ[0])]!r} stands on rows with different items. If each row holds one item "
            f"of a transaction, name its column with {spelt('item')}."
        )
    return replace(firsts, rows=united.rows)


def _ids_of_visits(ids: pl.Series, times: pl.Series) -> pl.Series:
    """A key that is used again after a long pause names another transaction. Its earliest use keeps the plain id."""
    key, time = pl.col("key"), pl.col("time")
    rows = pl.DataFrame({"key": ids, "time": times}).with_row_index()
    repeated = rows.filter(key.is_duplicated()).sort("key", "time")
    is_new_key = key.ne_missing(key.shift())
    restarts = ~is_new_key & (time.diff() > SAME_VISIT)
    later = repeated.with_columns(
        is_later=pl.when(is_new_key | restarts).then(restarts).forward_fill(),
        time=pl.when(is_new_key | restarts).then(time).forward_fill(),
    ).filter("is_later")
    if later.is_empty():
        return ids
    return ids.cast(pl.String).clone().scatter(later["index"], dated_ids(later["key"], later["time"]))


def _kept(transactions: Transactions, positions: Indices) -> Transactions:
    """The transactions at rising positions, with each file's count of them."""
    sources = transactions.sources
    counts = np.diff(np.searchsorted(positions, offsets_of(np.array([each.n_rows for each in sources], np.int64))))
    return replace(
        transactions.take(positions),
        sources=tuple(each._replace(n_rows=int(count)) for each, count in zip(sources, counts, strict=True)),
    )
