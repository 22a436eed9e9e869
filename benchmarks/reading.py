"""Reading alone: from a file to coded transactions, with the layout left for rulebase to find.

The peer is what a script does before it calls a miner: Python's csv module, then a list of item names for each
transaction, with the layout known. Generated baskets are written in each shape, once few and once many. Each time is
the best of three in a warm process. On the small files, finding the layout costs more than the peer's whole job.
"""

import ast
import csv
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import best, table
from rulebase.readers import Plan, read

ITEMS = [f"product {number}" for number in range(40)]


def _baskets(n: int) -> list[list[str]]:
    held = np.random.default_rng(0).random((n, len(ITEMS))) < 0.12
    return [[ITEMS[at] for at in np.flatnonzero(row)] or ITEMS[:1] for row in held]


def _by_order(rows):
    orders = defaultdict(list)
    for order, item, _ in rows[1:]:
        orders[order].append(item)
    return list(orders.values())


# For each shape, how baskets become its rows, and how the peer gets them back.
SHAPES = {
    "baskets": (list, list),
    "order lines": (
        lambda baskets: [
            ("order", "item", "qty"),
            *((at, item, 1) for at, each in enumerate(baskets) for item in each),
        ],
        _by_order,
    ),
    "one-hot": (
        lambda baskets: [ITEMS, *([int(item in each) for item in ITEMS] for each in baskets)],
        lambda rows: [[item for item, cell in zip(rows[0], row, strict=True) if cell == "1"] for row in rows[1:]],
    ),
    "list literals": (
        lambda baskets: [("id", "items"), *enumerate(baskets)],
        lambda rows: [ast.literal_eval(cell) for _, cell in rows[1:]],
    ),
}


def _by_hand(path: Path, baskets_of) -> list:
    with path.open(newline="") as stream:
        return baskets_of(list(csv.reader(stream)))


def _cases(path: Path):
    for n in (500, 100_000):
        baskets = _baskets(n)
        for shape, (rows_of, baskets_of) in SHAPES.items():
            with path.open("w", newline="") as stream:
                csv.writer(stream).writerows(rows_of(baskets))
            assert read(path, Plan()).transactions.rows.lengths.tolist() == list(map(len, baskets))
            ours, theirs = best(partial(read, path, Plan())), best(partial(_by_hand, path, baskets_of))
            yield [shape, n, 1000 * ours, 1000 * theirs, theirs / ours]


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table(["shape", "transactions", "rulebase, ms", "csv module, ms", "×speed"], _cases(Path(folder, "data.csv")))
