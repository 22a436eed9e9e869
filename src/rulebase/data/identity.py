"""When two rows are one transaction, by their ids. `sources.py` says it for files without ids.

Reading, adding, removing, merging and Dask all put the rows in question into one table, and ask here.

1. Rows with one key are of one *visit*, until six hours pass without another. A later visit is a transaction of its
   own, since tills start their numbers again each day. Only times that the user named count, here and below.
2. The order lines of one visit in one table are one transaction.
3. Otherwise the rows of a visit are one transaction if they have the same items and time, or if some are fragments
   that the end of a file has cut off.
4. If they differ in any other way, the data cannot tell, and the user must say.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Indices, Ints, Ragged
from rulebase._core.itemsets import recode, take
from rulebase._core.messages import InputError, notices, spelt
from rulebase._core.sorting import group_by
from rulebase.data.ids import dated, undated
from rulebase.data.items import codes_in
from rulebase.data.transactions import FIRST, LAST, OPEN, Transactions, first_known
from rulebase.data.values import as_values, end_to_end

# An invoice may be typed across midnight, but a till that starts again from 1 has been shut for longer.
SAME_VISIT = timedelta(hours=6)
# The user's answers where the data cannot tell: what looks like a repeat is the same transaction, or another one.
SAME, DIFFERENT = "same", "different"


class Distinct(NamedTuple):
    """One row for each transaction, where its first row stood. `owners` says which of them each given row is of."""

    transactions: Transactions
    firsts: Ints
    owners: Indices


class DoubtfulIdError(InputError):
    """`cause` says which id stands for two transactions. The message adds how to say what is meant."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause} If each file or model numbers its own, pass {spelt('repeats', DIFFERENT)}. If they are lines of "
            f"one transaction, pass {spelt('repeats', SAME)}. To correct one, remove the earlier first."
        )
        self.cause = cause


def distinct(
    table: Transactions,
    answer: str | None = None,
    *,
    are_lines: bool = False,
    n_held: int = 0,
    may_be_cut: bool = False,
) -> Distinct:
    """`are_lines` says that the rows are order lines of one table.

    The first `n_held` rows are a model's, and keep their ids. If they `may_be_cut`, a window may have taken some of
    their weight.
    """
    keys = undated(table["id"], table["time"])
    if keys.n_unique() == table.n:
        return Distinct(table, np.arange(table.n), np.arange(table.n))
    has_visits = answer != SAME and table.named_times.count() > 0
    visits = _visits(keys, table.named_times) if has_visits else keys
    is_first = visits.is_first_distinct()
    firsts, owners = np.flatnonzero(is_first.to_numpy()), codes_in(visits.filter(is_first), visits)
    united = _united(table, firsts, owners, are_lines)
    if answer != SAME and not are_lines:
        _check_evidence(table, united, owners)
    surplus = table.weights - united.weights[owners]
    if (differ := np.flatnonzero(surplus < 0 if may_be_cut else surplus)).size:
        raise InputError(
            f"The id {table['id'][int(differ[0])]!r} stands on rows with different weights. {spelt('weight')} says how "
            "often a whole transaction occurred, so it cannot be the quantity of an item."
        )
    if has_visits:
        united = united.with_columns(id=_unique_ids(united, keys[firsts], firsts < n_held))
    return Distinct(united, firsts, owners)


def _visits(keys: pl.Series, times: pl.Series) -> pl.Series:
    """A number for each row, which the rows of one visit share."""
    key, time = pl.col("key"), pl.col("time")
    rows = pl.DataFrame({"key": keys, "time": times}).with_row_index()
    repeated = rows.filter(key.is_duplicated()).sort("key", "time")
    begins = key.ne_missing(key.shift()) | (time.diff() > SAME_VISIT)
    first_rows = repeated.select(pl.when(begins).then("index").forward_fill()).to_series()
    return rows["index"].clone().scatter(repeated["index"], first_rows).cast(pl.Int64)


def _united(table: Transactions, firsts: Ints, owners: Indices, are_lines: bool) -> Transactions:
    """A transaction has the items, votes and edges of all its rows, and all else from the first that knows it.

    The values of lines add up. Other rows may be copies of each other, so there an item has its largest.
    """
    offsets, members = group_by(owners.astype(np.int32), len(firsts))

    def lines_of(own: Transactions) -> Ragged:
        rows = take(own.rows, members)
        return Ragged(rows.offsets[offsets], rows.values)

    def pooled(own: Transactions) -> Transactions:
        return Transactions(own.labels, recode(lines_of(own), np.arange(len(own.labels))))

    rows = pooled(table).rows
    columns = {each.name: pooled(Transactions.from_dictionary(each)).as_lists() for each in table.votes}
    for name in {"time", "customer", "within"}.intersection(table.columns.columns):
        columns[name] = first_known(table[name][members], offsets[:-1])
    if "time_guessed" in table.columns:
        is_guessed = table["time_guessed"].set(table["time"].is_null(), None)
        columns["time_guessed"] = first_known(is_guessed[members], offsets[:-1]).fill_null(True)
    if "values" in table.columns:
        amounts = end_to_end(table["values"][members], take(table.rows, members))
        columns["values"] = as_values(rows, lines_of(table), amounts, add_up=are_lines)
    if "edge" in table.columns:
        columns["edge"] = pl.Series(
            np.bitwise_or.reduceat(table["edge"].fill_null(0).to_numpy()[members], offsets[:-1])
        )
    return Transactions(table.labels, rows, table.columns[firsts]).with_columns(**columns)


def _check_evidence(table: Transactions, united: Transactions, owners: Indices) -> None:
    """Whole rows must agree in their time. A fragment lies at an edge, beside a whole row or across from another."""
    is_whole = table.rows.lengths == united.rows.lengths[owners]
    rows = pl.DataFrame({"owner": owners, "whole": is_whole, "edge": table["edge"], "time": table.named_times})
    whole, edge, time = pl.col("whole"), pl.col("edge").fill_null(0), pl.when("whole").then("time")
    is_cut = (edge & FIRST > 0).any() & (edge & LAST > 0).any()
    is_fragment = (edge > 0) & (whole.any() | is_cut).over("owner")
    # The last lines of an open order may repeat all its items, and then only look whole.
    is_later = (time != time.min().over("owner")).fill_null(False) & (edge & OPEN == 0)
    faults = rows.select(items=~whole & ~is_fragment, times=is_later)
    for fault in faults:
        if fault.any():
            id_, n_ids = table["id"][int(fault.arg_true()[0])], rows["owner"].filter(fault).n_unique()
            others = f", and so do {n_ids - 1:,} more" if n_ids > 1 else ""
            raise DoubtfulIdError(f"The id {id_!r} stands for two transactions with different {fault.name}{others}.")


def _unique_ids(united: Transactions, keys: pl.Series, is_held: Flags) -> pl.Series:
    """Of the visits with one id, a model's own keeps it, or else the earliest. The others get their date."""
    ids, times = united["id"], united["time"]
    if ids.n_unique() == united.n:
        return ids
    order = pl.DataFrame({"new": ~is_held, "time": times}).select(pl.arg_sort_by("new", "time")).to_series()
    keeps = ids.gather(order).is_first_distinct().gather(order.arg_sort())
    return ids.cast(pl.String).zip_with(keeps, dated(keys, times))


def n_later_visits(columns: pl.DataFrame) -> int:
    return int((undated(columns["id"], columns["time"]) != columns["id"]).sum()) if "time" in columns else 0


def say_split(n_later: int) -> None:
    if n_later:
        notices.warning(
            "Counted %s transactions on their own, although an earlier one has their id, since over 6 hours lie "
            "between them. %s keeps all lines with one id together.",
            *(f"{n_later:,}", spelt("repeats", SAME)),
        )


def without_ids(table: Transactions) -> Transactions:
    """For ids that do not tell transactions apart. The rows get default ids, and are known by their file."""
    return table.with_columns(id=None, given=None, edge=None)
