"""One `add` a row against native stream miners, whose times from another run are scaled by the yardstick."""

import time

import numpy as np

import rulebase
from benchmarks.data import available, rows_of
from benchmarks.timing import best, machine_scale, pyfim_both, table

# Data, rows, window, min count, final concepts and generators, the fastest peer and its seconds.
STREAMS = [
    ("mushroom", 2000, None, 1, (58_982, 117_185), "CICLAD", 7.4),
    ("retail", 10_000, None, 1, (132_473, 907_787), "CICLAD", 3.8),
    ("chess", 200, None, 1, (73_033, 108_572), "AddIntent", 0.92),
    ("retail", 20_000, 1000, 1, (5577, 37_980), "CICLAD", 3.26),
    ("chess", 500, 50, 1, (6619, 12_890), "CICLAD", 4.1),
    ("mushroom", 2000, 500, 1, (23_499, 56_556), "CICLAD", 20.2),
    ("mushroom", 1000, 200, 40, (624, 841), "FGC-Stream", 5.5),
    ("chess", 500, 100, 70, (842, 842), "FGC-Stream", 6.5),
    ("retail", 5000, 1000, 5, (818, 819), "FGC-Stream", 2.5),
    ("retail", 5000, None, 10, (3720, 3720), "FGC-Stream", 8.1),
]
SHORT_ROWS = [("bms2", 10_000, None, 1, (47_691, 304_013), "CICLAD", 0.22)]
SINGLE_ADDS = [("retail", 18), ("baskets", 20), ("T10I4D100K", 10), ("groceries", 3), ("survey", 200)]
SINGLE_ADDS += [("clicks", 10), ("symptoms", 100)]


def _stream(name: str, n: int, window: int | None, min_count: int, final: tuple, peer: str, seconds: float) -> list:
    rows = rows_of(name)[:n]

    def job() -> None:
        model = rulebase.mine([], min_count=min_count, window=window)
        for row in rows:
            model.add([row])
            sizes = model.n_concepts, model.n_generators
        assert sizes == final, sizes

    ours, theirs = best(job), seconds * machine_scale()
    return [name, n, window, min_count, ours, peer, theirs, theirs / ours]


def _single_adds(name: str, min_count: int) -> list:
    rows = rows_of(name)
    model, clocks = rulebase.mine(rows[:-500], min_count=min_count), []
    for row in rows[-500:]:
        start = time.perf_counter()
        change = model.add([row])
        added = time.perf_counter()
        change.rules(min_confidence=0.5)
        clocks.append((added - start, time.perf_counter() - start))
    (add, both), slow = np.median(clocks, axis=0), np.percentile(clocks, 99, axis=0)[1]
    theirs = pyfim_both(rows, min_count)
    return [name, min_count, 1000 * add, theirs / add, 1000 * both, theirs / both, 1000 * slow]


def run() -> None:
    machine_scale()
    headings = ["data", "rows", "window", "min count", "rulebase, s", "peer", "peer, s", "×faster"]
    for cases in (STREAMS, SHORT_ROWS):
        table(headings, (_stream(*case) for case in available(cases)))
    headings = ["data", "min count", "add, ms", "×against pyfim", "add + change.rules, ms", "×against pyfim"]
    table([*headings, "99th percentile, ms"], (_single_adds(*case) for case in available(SINGLE_ADDS)), mean=False)
