"""Ten million baskets or invoice lines, a million rows through a window, and Dask."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rulebase
from benchmarks.data import baskets, path_of, write_baskets
from benchmarks.timing import best, one_thread, python, table

N_FILES, PER_FILE = 20, 500_000
_WARM = "import rulebase, sys; rulebase.mine([['a', 'b'], ['a']], min_count=1).covers()\n"
_MINE = _WARM + "model = rulebase.mine(sys.argv[2:], min_support=sys.argv[1]); model.concepts(), model.covers()"
_READ_LINES = {
    "rulebase": "import sys; from rulebase.readers import Recipe, read\n"
    "read(sys.argv[1], Recipe.from_options(transaction='Invoice', item='Code'))",
    "Polars' read and group-by": "import sys, polars as pl\n"
    "pl.read_csv(sys.argv[1], infer_schema=False).group_by('Invoice', maintain_order=True).agg('Code')",
}
_WINDOW = """
import json, psutil, time, rulebase
from benchmarks.data import baskets
model, stages = rulebase.mine([], min_count=5, window=10_000), []
for seed in range(100):
    rows, start = baskets(10_000, seed).to_list(), time.perf_counter()
    for row in rows:
        model.add([row])
    stages.append([time.perf_counter() - start, psutil.Process().memory_info().rss / 2**20])
print(json.dumps(stages))
"""


def _growth(files: list[Path]) -> Iterator[list]:
    for these in (files[: N_FILES // 10], files):
        job = partial(rulebase.mine, these, min_support=0.001)
        yield [len(these) * PER_FILE, job().n_concepts, best(job, 2), python(_MINE, 0.001, *these)[1]]


def _workers(files: list[Path]) -> Iterator[list]:
    from rulebase.cluster.mining import cluster

    job = partial(rulebase.mine, files, min_support=0.001)
    with one_thread():
        yield ["no cluster, one thread", best(job, 2), None]
    seconds = []
    for n in (1, 2):
        with cluster(None, n) as client:
            seconds.append(best(partial(job, client=client), 3))
        yield [f"Dask, workers: {n}", seconds[-1], seconds[0] / seconds[-1]]


def _invoice_lines(path: Path) -> Iterator[list]:
    lines = baskets(1_020_000).to_frame("Code").with_row_index("Invoice", 500_000).explode("Code").head(10_000_000)
    quantities = np.random.default_rng(0).integers(1, 24, lines.height)
    lines.with_columns(Description="Product " + pl.col("Code"), Quantity=quantities).write_csv(path)
    for name, code in _READ_LINES.items():
        yield [name, *min(python(code, path) for _ in range(3))]


def _window() -> Iterator[list]:
    stages = np.array(json.loads(subprocess.check_output([sys.executable, "-c", _WINDOW])))
    for stop in (20, 100):
        seconds, megabytes = stages[stop - 10 : stop].T
        yield [f"{10_000 * (stop - 10):,} to {10_000 * stop:,}", 100 * seconds.mean(), megabytes.max()]


def _mushroom() -> Iterator[list]:
    imports = python("import numba, polars")[1]
    job = "import rulebase, sys; model = rulebase.mine(sys.argv[1], min_count=1)"
    for name, more in {"mine": "", "mine, concepts and covers": "; model.concepts(), model.covers()"}.items():
        yield [name, python(job + more, path_of("mushroom"))[1] - imports]


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = [write_baskets(baskets(PER_FILE, seed), Path(folder, f"{seed:02}.txt")) for seed in range(N_FILES)]
        table(["baskets, from files, at 0.1%", "concepts", "seconds", "peak MB"], _growth(files))
        table(["ten million baskets", "seconds", "×against one worker"], _workers(files), mean=False)
        table(["ten million invoice lines", "seconds", "peak MB"], _invoice_lines(Path(folder, "lines.csv")))
    table(["rows through a window of 10,000, at count 5", "µs a row", "most MB"], _window())
    if path_of("mushroom"):
        table(["all of mushroom at count 1", "MB beyond the imports"], _mushroom())
