"""Whether a guessed key starts again, as receipt numbers do each day or in each shop.

Lines with one key become one transaction wherever they stand. That is right for open orders that interleave and for
lines sorted by item, but it would fuse the receipts that share a number. Only the user can tell, so we ask.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from rulebase._core.messages import Offer
from rulebase.data.identity import DIFFERENT, SAME
from rulebase.readers.layouts.prepare import Settled, chosen_rows
from rulebase.readers.sniffing.doubts import ENOUGH_BLOCKS, FEWEST_ROWS, HARDLY_ANY, MANY, NEARLY_ALL, SOME
from rulebase.readers.sniffing.ranking import question
from rulebase.readers.sniffing.samples import RowSample
from rulebase.readers.values import as_text

# An order that comes back after fewer other runs of lines than this may just have stayed open.
_MOST_OPEN = 20
# The share of numbers that must come in the same order as before. Void receipts leave gaps.
_IN_ORDER = 0.7
_TIME_OF_DAY = r"[T, ]*\d\d?:\d\d.*$"


class _OrderLines(NamedTuple):
    """The columns `days` and `shops` may tell apart the uses of a key."""

    frame: pl.DataFrame
    item: str
    days: Sequence[str] = ()
    shops: Sequence[str] = ()


def checked_ids(settled: Settled, ids: pl.Series) -> pl.Series:
    """The `ids` of the runs of lines, of which equal ones will be united, unless the key starts again.

    If the user has said that repeats are different, each use of a number then gets an id of its own.
    """
    table, job, facts, items = settled
    if job.options.repeats == SAME or (job.options.transaction and job.options.repeats != DIFFERENT):
        return ids
    sample = RowSample(table, job)
    key, item = list(map(sample.names.find, facts.key)), next(iter(items))
    # With `time`, a key names another transaction on each day already.
    timed = [sample.names.find(job.options.time)] if job.options.time else []
    others = [sample.column(name) for name in table.names if name not in (*key, *items, *timed)]
    dates = [each.name for each in others if each.is_dates or (each.role == "time" and each.counts)]
    shops = [each.name for each in others if each.is_full and each.role in (None, "id") and each.name not in dates]
    if not _may_restart(ids, _OrderLines(table.head, item, dates, shops), key):
        return ids
    frame = chosen_rows(table, [*key, item, *timed, *dates, *shops], job).drop_nulls(key)
    lines = _OrderLines(_with_days(frame, [*timed, *dates]), item, dates, shops)
    if not _restart(lines, [*key, *timed]):
        return ids
    if job.options.repeats == DIFFERENT and _replay(lines, [*key, *timed]):
        return ids.cast(pl.String) + "#" + ids.rle_id().cast(pl.String)
    if job.options.transaction:
        return ids
    named, apart = " and ".join(key), _options_to_part(frame, lines, key, _telling_apart(lines, [*key, *timed]))
    both = {"item": list(items) if len(items) > 1 else item} | ({} if facts.header else {"header": False})
    offers = [
        Offer(apart | both, "a new transaction each time that a number is used"),
        Offer({"transaction": key} | both, f"one transaction of all lines with the same {named}"),
    ]
    raise question(f"The numbers in {named} start again, so this", offers, sample)


def _may_restart(ids: pl.Series, first: _OrderLines, key: list[str]) -> bool:
    """Whether the ids and the `first` lines leave enough doubt to read the further columns of all lines."""
    runs = _runs(ids.hash())
    if runs.n_unique() == len(runs):
        # Each key is one block, in which dates may vary. Shops that share blocks would do so in the first rows too.
        return first.frame.n_unique(key) >= ENOUGH_BLOCKS and bool(_numbering_shops(first, key))
    if len(ids) <= first.frame.height or _late_returns(runs).sum() >= FEWEST_ROWS:
        return True
    # Keys only come back soon. Those are open orders, unless a shop or a day explains it in the first rows.
    by_shop = any(_are_in_blocks(_keys(first.frame, [*key, shop]), NEARLY_ALL) for shop in first.shops)
    return by_shop or any(_recur_daily(_with_days(first.frame, [day]), key, day) for day in first.days)


def _with_days(frame: pl.DataFrame, dates: Sequence[str]) -> pl.DataFrame:
    return frame.with_columns(as_text(frame[name]).str.replace(_TIME_OF_DAY, "").forward_fill() for name in dates)


def _options_to_part(written: pl.DataFrame, lines: _OrderLines, key: list[str], more: list[str]) -> dict[str, Any]:
    """The options that keep the uses of a key apart, by `more` columns if there are such."""
    if not more:
        return {"transaction": key, "repeats": DIFFERENT}
    day, *shops = more
    if len(_runs(_keys(written, [*key, day]))) > len(_runs(_keys(lines.frame, [*key, day]))):
        # As a key, this date would cut a receipt whose lines differ in their time of day, or have it only once.
        return {"transaction": [*key, *shops], "time": day}
    return {"transaction": [*key, *more]}


def _keys(frame: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    """One number for the cells of each line in these columns."""
    return frame[list(names)].hash_rows()


def _runs(keys: pl.Series) -> pl.Series:
    """The key of each run of lines."""
    return keys.filter(keys.ne_missing(keys.shift()))


def _are_in_blocks(keys: pl.Series, share: float = 1) -> bool:
    """Whether at least this share of the runs bring a new key."""
    return keys.n_unique() >= share * len(_runs(keys))


def _late_returns(runs: pl.Series) -> pl.Series:
    """For each run, whether its key comes back after so many others that it cannot just have stayed open."""
    is_late = ~runs.is_first_distinct()
    long_after = max(FEWEST_ROWS, min(MANY * int((~is_late).sum()), _MOST_OPEN))
    for back in range(1, math.ceil(long_after)):
        is_late &= runs.ne_missing(runs.shift(back))
    return is_late


def _restart(lines: _OrderLines, key: list[str]) -> bool:
    if not _are_in_blocks(_keys(lines.frame, key)) and (
        _replay(lines, key) or any(_recur_daily(lines.frame, key, day) for day in lines.days if day not in key)
    ):
        return True
    return bool(_numbering_shops(lines, key))


def _telling_apart(lines: _OrderLines, key: list[str]) -> list[str]:
    """The fewest further columns with which the key does not start again, if there are such."""
    with_a_day = [[day] for day in lines.days]
    with_a_shop = [[*more, shop] for more in [[], *with_a_day] for shop in _numbering_shops(lines, [*key, *more])]
    return next((more for more in [*with_a_day, *with_a_shop] if not _restart(lines, [*key, *more])), [])


def _recur_daily(frame: pl.DataFrame, key: list[str], day: str) -> bool:
    """Whether the typical receipt has a number that is used on most days. The order of the lines does not matter."""
    receipts = pl.select(key=_keys(frame, key), day=_keys(frame, [day])).unique()
    n_uses = pl.len().over("key").median()
    return bool(receipts.select((n_uses > 1) & (2 * n_uses > pl.col("day").n_unique())).item())


def _numbering_shops(lines: _OrderLines, key: list[str]) -> list[str]:
    """The columns whose values each go through the keys, a block of lines at a time, however they take turns."""
    n_keys, found = _keys(lines.frame, key).n_unique(), []
    for shop in (name for name in lines.shops if name not in key):
        receipts = _keys(lines.frame, [*key, shop])
        are_more_and_in_blocks = _are_in_blocks(receipts, 1 - HARDLY_ANY) and receipts.n_unique() > n_keys
        if are_more_and_in_blocks and _replay(lines._replace(frame=lines.frame.sort(shop, maintain_order=True)), key):
            found.append(shop)
    return found


def _replay(lines: _OrderLines, key: list[str]) -> bool:
    """Whether keys come back long after, in the same order as before, as blocks, and with items that were sold by then.

    Open orders come back soon, shuffled lines come in any order, and lines sorted by item bring new items each time.
    """
    keys = _keys(lines.frame, key)
    runs = _runs(keys)
    if len(runs) > (1 - SOME) * len(keys) or (is_late := _late_returns(runs)).sum() < FEWEST_ROWS:
        return False
    is_in_order = ~pl.DataFrame({"key": runs, "before": runs.shift()}).hash_rows().is_first_distinct()
    if (is_in_order | (runs == runs[0])).filter(is_late).sum() < _IN_ORDER * int(is_late.sum()):
        return False
    own, line = pl.col("key"), pl.col("line")
    is_resold = (
        pl.DataFrame({"key": keys, "item": lines.frame[lines.item]})
        .with_row_index("line")
        .with_columns(first_sale=line.min().over("item"))
        .group_by(own.rle_id().alias("run"), maintain_order=True)
        .agg(own.first(), line.last(), pl.min("first_sale"))
        .select(pl.col("first_sale") <= line.shift().over("key"))
    )
    return bool(is_resold.filter(is_late).mean().item() > HARDLY_ANY)
