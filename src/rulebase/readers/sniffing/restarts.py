"""Whether a guessed key starts again, as receipt numbers do each day or in each shop.

Lines with one key become one transaction wherever they stand. That is right for open orders that interleave and for
lines sorted by item, but it would fuse the receipts that share a number. Only the user can tell, so we ask.
"""

from collections.abc import Sequence
from itertools import product

import polars as pl

from rulebase._core.messages import AmbiguousError, Offer
from rulebase.data.identity import DIFFERENT, SAME
from rulebase.readers.layouts.prepare import Settled, chosen_rows
from rulebase.readers.sniffing.doubts import FEWEST_ROWS, HARDLY_ANY, MANY, NEARLY_ALL, SOME
from rulebase.readers.sniffing.samples import RowSample
from rulebase.readers.values import TIME_OF_DAY, as_text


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
    days = [each.name for each in others if each.is_dates or (each.role == "time" and each.counts)]
    places = [each for each in others if each.is_full and each.role in (None, "id", "store", "channel")]
    shops = [each.name for each in places if each.name not in days]
    if ids.n_unique() == len(_runs(ids)):
        # Each key is one block, in which dates may vary. Shops that share blocks would do so in the first rows too.
        days, shops = [], [shop for shop in shops if _parts(table.head, key, [shop], item, MANY)]
        if not shops:
            return ids
    written = chosen_rows(table, [*key, item, *timed, *days, *shops], job).drop_nulls(key)
    frame = written.with_columns(
        as_text(written[day]).str.replace(TIME_OF_DAY, "").forward_fill() for day in [*timed, *days]
    )
    ways = [*([each] for each in (*days, *shops)), *map(list, product(days, shops))]
    more = next((each for each in ways if _parts(frame, [*key, *timed], each, item)), None)
    more = more or next(([day] for day in days if _recur_daily(frame, [*key, *timed], day)), [])
    if not more and not _replay(_keys(frame, [*key, *timed])):
        return ids
    if job.options.repeats == DIFFERENT:
        return ids.cast(pl.String) + "#" + ids.rle_id().cast(pl.String)
    apart: dict[str, object] = {"transaction": [*key, *more]} | ({} if more else {"repeats": DIFFERENT})
    if len(_runs(_keys(written, [*key, *more]))) > len(_runs(_keys(frame, [*key, *more]))):
        # As a key, this date would cut a receipt whose lines differ in their time of day, or have it only once.
        apart = {"transaction": [*key, *more[1:]], "time": more[0]}
    named = " and ".join(key)
    both = {"item": list(items) if len(items) > 1 else item} | ({} if facts.header else {"header": False})
    offers = [
        Offer(apart | both, "a new transaction each time that a number is used"),
        Offer({"transaction": key} | both, f"one transaction of all lines with the same {named}"),
    ]
    raise AmbiguousError.among(offers, f"The numbers in {named} start again, so this")


def _keys(frame: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    """One number for the cells of each line in these columns."""
    return frame[list(names)].hash_rows()


def _runs(keys: pl.Series) -> pl.Series:
    """The key of each run of lines."""
    return keys.filter(keys.ne_missing(keys.shift()))


def _parts(frame: pl.DataFrame, key: list[str], more: list[str], item: str, least: float = 0) -> bool:
    """Whether further columns part the lines of keys into receipts: blocks of lines, and a share more than the keys.

    A department does that too, where lines are sorted by it, but it is the item's own.
    """
    keys, receipts = _keys(frame, key), _keys(frame, [*key, *more])
    n_keys, n_receipts, n_runs = keys.n_unique(), receipts.n_unique(), len(_runs(receipts))
    n_new, n_split = n_receipts - n_keys, n_runs - n_receipts
    if n_new < max(FEWEST_ROWS, least * n_keys) or n_split > HARDLY_ANY * n_new or n_runs > (1 - SOME) * len(keys):
        return False
    return frame[item].n_unique() < NEARLY_ALL * frame.n_unique([item, *more])


def _recur_daily(frame: pl.DataFrame, key: list[str], day: str) -> bool:
    """Whether the typical receipt has a number that is used on most days. The order of the lines does not matter."""
    receipts = pl.select(key=_keys(frame, key), day=_keys(frame, [day])).unique()
    n_uses = pl.len().over("key").median()
    return bool(receipts.select((n_uses > 1) & (2 * n_uses > pl.col("day").n_unique())).item())


def _replay(keys: pl.Series) -> bool:
    """Whether keys come back as blocks, and in the same order as before. Open orders come back in any order."""
    runs = _runs(keys)
    is_back = ~runs.is_first_distinct()
    steps = pl.DataFrame({"key": runs, "before": runs.shift()}).hash_rows()
    is_in_order = is_back & (runs != runs.shift(2)) & (~steps.is_first_distinct() | (runs == runs[0]))
    are_blocks, n_back = len(runs) <= (1 - SOME) * len(keys), int(is_back.sum())
    return are_blocks and int(is_in_order.sum()) >= max(FEWEST_ROWS, (1 - MANY) * n_back)
