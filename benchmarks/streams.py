"""One `add` a row from Python, against the fastest of the stream miners given (see `programs.py`).

A miner is also called with the window, or 0, and the min count. It prints its seconds, its final number of concepts,
and that of generators if it keeps them.
"""

import time

import numpy as np

import rulebase
from benchmarks.data import available, rows_of
from benchmarks.programs import against, fastest
from benchmarks.timing import best, pyfim_both, table

# Data, rows, window and min count.
STREAMS = [("mushroom", 2000, None, 1), ("retail", 10_000, None, 1), ("chess", 200, None, 1)]
STREAMS += [("retail", 20_000, 1000, 1), ("chess", 500, 50, 1), ("mushroom", 2000, 500, 1)]
STREAMS += [("mushroom", 1000, 200, 40), ("chess", 500, 100, 70), ("retail", 5000, 1000, 5), ("retail", 5000, None, 10)]
SHORT_ROWS = [("bms2", 10_000, None, 1), ("groceries", 5000, None, 1), ("foodmart", 4000, 1000, 1)]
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
    peer = fastest("streams", rows, sizes, window or 0, min_count)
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


def run() -> None:
    headings = ["rows", "window", "min count", "concepts", "generators", "rulebase, s", "peer", "peer, s", "×faster"]
    for title, cases in (("data", STREAMS), ("short rows", SHORT_ROWS)):
        table([title, *headings], (_stream(*case) for case in available(cases)))
    headings = ["data", "min count", "add, ms", "×against pyfim", "add + change.rules, ms", "×against pyfim"]
    table([*headings, "95th percentile, ms"], (_single_adds(*case) for case in available(SINGLE_ADDS)), mean=False)
