"""One `add` a row from Python, against the fastest of the stream miners given (see `programs.py`).

A miner is also called with the window, or 0, and the min count. It prints its seconds, its final number of concepts,
and that of generators if it keeps them. Each side has the better of two runs, and rulebase's concepts and generators
are read after every row.
"""

import time
from functools import partial

import numpy as np
import polars as pl

import rulebase
from benchmarks.data import available, path_of, rows_of
from benchmarks.programs import against, fastest
from benchmarks.timing import best, once, pyfim_both, table

# Data, rows, window and min count. The first four were chosen beforehand, and nothing was tuned to them.
UNTUNED = [("streams/wikispeedia", 20_000, 1000, 1), ("streams/diginetica", 2986, 1000, 1)]
UNTUNED += [("grocer", 20_000, 1000, 1), ("streams/income", 3000, 200, 1)]
STREAMS = [("mushroom", 2000, None, 1), ("retail", 10_000, None, 1), ("chess", 200, None, 1)]
STREAMS += [("retail", 20_000, 1000, 1), ("chess", 500, 50, 1), ("mushroom", 2000, 500, 1)]
STREAMS += [("mushroom", 1000, 200, 40), ("chess", 500, 100, 70), ("retail", 5000, 1000, 5), ("retail", 5000, None, 10)]
SHORT_ROWS = [("bms2", 10_000, None, 1), ("groceries", 5000, None, 1), ("foodmart", 4000, 1000, 1)]
CLICKS = [("second/kosarak-start", 5000, 500, 1), ("second/bms1", 10_000, 1000, 1), ("second/msweb", 20_000, 1000, 1)]
SINGLE_ADDS = [("retail", 18), ("baskets", 20), ("T10I4D100K", 10), ("groceries", 3), ("survey", 200)]
SINGLE_ADDS += [("clicks", 10), ("symptoms", 100)]
N_ADDS = 100


def _stream(name: str, n: int, window: int | None, min_count: int) -> list:
    rows = rows_of(name)[:n]

    def job() -> tuple[int, int]:
        model = rulebase.mine([], min_count=min_count, window=window)
        for row in rows:
            model.add([row])
            sizes = model.n_concepts, model.n_generators
        return sizes

    sizes, ours = job(), best(job, 2)
    peers = filter(None, (fastest("streams", rows, sizes, window or 0, min_count) for _ in range(2)))
    peer = min(peers, key=lambda timed: timed.seconds, default=None)
    return [name, n, window, min_count, *sizes, ours, *against(peer, ours)]


def _single_adds(name: str, min_count: int) -> list:
    rows = rows_of(name)
    model, clocks = rulebase.mine(rows[:-N_ADDS], min_count=min_count), []
    for row in rows[-N_ADDS:]:
        start = time.perf_counter()
        change = model.add([row])
        added = time.perf_counter()
        change.rules(min_confidence=0.5)
        clocks.append((added - start, time.perf_counter() - start))
    (add, both), slow = np.median(clocks, axis=0), np.percentile(clocks, 95, axis=0)[1]
    theirs = pyfim_both(rows, min_count)
    return [name, min_count, 1000 * add, theirs / add, 1000 * both, theirs / both, 1000 * slow]


def _single_frames(name: str, window: int) -> list:
    """One basket's lines at a time: its items alone, and with its customer, time and values."""
    lines = pl.read_parquet(path_of(name)).sort("transaction_timestamp", "basket_id").head(20 * window)
    baskets, clocks = lines.partition_by("basket_id"), []
    start = partial(rulebase.mine, pl.concat(baskets[:-N_ADDS]), min_count=3, window=window)
    for facts in ({}, {"customer": "household_id", "time": "transaction_timestamp", "value": "sales_value"}):
        model = start(transaction="basket_id", item="product_id", **facts)
        clocks.append(1000 * np.median([once(partial(model.add, basket)) for basket in baskets[-N_ADDS:]]))
    return [name, window, *clocks]


def run() -> None:
    headings = ["rows", "window", "min count", "concepts", "generators", "rulebase, s", "peer", "peer, s", "×faster"]
    for title, cases in (("untuned", UNTUNED), ("tuned", STREAMS), ("short rows", SHORT_ROWS), ("clicks", CLICKS)):
        table([title, *headings], (_stream(*case) for case in available(cases)))
    headings = ["data", "min count", "add, ms", "×against pyfim", "add + change.rules, ms", "×against pyfim"]
    table([*headings, "95th percentile, ms"], (_single_adds(*case) for case in available(SINGLE_ADDS)), mean=False)
    headings = ["data", "window", "add of a frame, ms", "with customer, time and value, ms"]
    table(headings, (_single_frames(*case) for case in available([("grocer", 3000)])))
