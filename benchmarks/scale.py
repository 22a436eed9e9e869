"""Up to 60 million baskets with their rows in a folder, here and on Dask; invoice lines; and a window.

The baskets have about ten items and are mined at 0.1% support. They come as Parquet files of half a million, of
which six are different and then repeat. Each job is a process of its own, and its memory is the caller's peak,
without that of Dask's workers. The add is the whole command, for 40,000 new baskets. Mining leaves out the
findings that the command goes on to show, so `rulebase rules` is timed on its own, for one size.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import baskets, path_of
from benchmarks.timing import COMMAND, process, python, table

PER_FILE, N_DIFFERENT, A_DAY = 500_000, 6, 40_000
SMALL, MEDIUM, LARGE = 6_000_000, 15_000_000, 60_000_000
_MINE = """
import contextlib, json, resource, sys, time, rulebase
folder, in_parts, n_workers, *files = sys.argv[1:]
if int(n_workers):
    from rulebase.cluster.workers import cluster
with cluster(None, int(n_workers)) if int(n_workers) else contextlib.nullcontext() as client:
    options = {"min_support": 0.001, "again": True, "client": client}
    rulebase.mine([f"{folder}/../day.parquet"] * 4, rows_in=in_parts and f"{folder}/warm" or None, **options)
    start = time.perf_counter()
    model = rulebase.mine(files, rows_in=in_parts and f"{folder}/rows" or None, **options)
    model.save(f"{folder}/model.rb")
    seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
with open(f"{folder}/figures.json", "w") as figures:
    json.dump({"concepts": model.n_concepts, "seconds": seconds, "peak": peak}, figures)
"""
_READ_LINES = {
    "rulebase": "import sys; from rulebase.readers import Plan, read\n"
    "read(sys.argv[1], Plan.from_options(transaction='Invoice', item='Code'))",
    "Polars' read and group-by": "import sys, polars as pl\n"
    "pl.read_csv(sys.argv[1], infer_schema=False).group_by('Invoice', maintain_order=True).agg('Code')",
}
_WINDOW = """
import json, psutil, time, rulebase
from benchmarks.data import baskets
model, stages = rulebase.mine([], min_count=5, window=10_000), []
for seed in range(40):
    rows, start = baskets(10_000, seed).to_list(), time.perf_counter()
    for row in rows:
        model.add([row])
    stages.append([time.perf_counter() - start, psutil.Process().memory_info().rss / 2**20])
print(json.dumps(stages))
"""


def _mined(data: Path, n: int, in_parts: bool, n_workers: int = 0) -> dict:
    """The figures of one job, whose model stays in `data/job` until the next."""
    shutil.rmtree(job := data / "job", ignore_errors=True)
    job.mkdir()
    python(_MINE, job, "yes" if in_parts else "", n_workers, *islice(cycle(sorted(data.glob("?.*"))), n // PER_FILE))
    files = [job / "model.rb", *job.glob("rows/*")]
    return json.loads((job / "figures.json").read_text()) | {"disk": sum(file.stat().st_size for file in files) / 2**20}


def _one_machine(data: Path) -> Iterator[list]:
    for n, in_parts in ((SMALL, False), (SMALL, True), (MEDIUM, True), (LARGE, True)):
        figures, adds = _mined(data, n, in_parts), []
        for _ in range(2):
            copy = shutil.copy(data / "job" / "model.rb", data / "job" / "copy.rb")
            adds.append(process(*COMMAND, "add", copy, data / "day.parquet"))
        findings = process(*COMMAND, "rules", data / "job" / "model.rb") if n == MEDIUM else (None, None)
        yield [n, "a folder" if in_parts else "the model", *figures.values(), *min(adds), *findings]


def _workers(data: Path) -> Iterator[list]:
    one, two, large = (_mined(data, n, True, workers) for n, workers in ((MEDIUM, 1), (MEDIUM, 2), (LARGE, 2)))
    yield [MEDIUM, 1, one["seconds"], None, one["peak"]]
    yield [MEDIUM, 2, two["seconds"], one["seconds"] / two["seconds"], two["peak"]]
    yield [LARGE, 2, large["seconds"], None, large["peak"]]


def _invoice_lines(path: Path) -> Iterator[list]:
    lines = baskets(1_020_000).to_frame("Code").with_row_index("Invoice", 500_000).explode("Code").head(10_000_000)
    quantities = np.random.default_rng(0).integers(1, 24, lines.height)
    lines.with_columns(Description="Product " + pl.col("Code"), Quantity=quantities).write_csv(path)
    for name, code in _READ_LINES.items():
        yield [name, *min(python(code, path) for _ in range(2))]


def _window() -> Iterator[list]:
    stages = np.array(json.loads(subprocess.check_output([sys.executable, "-c", _WINDOW])))
    for stop in (20, 40):
        seconds, megabytes = stages[stop - 10 : stop].T
        yield [f"{10_000 * (stop - 10):,} to {10_000 * stop:,}", 100 * seconds.mean(), megabytes.max()]


def _mushroom() -> Iterator[list]:
    imports = python("import numba, polars")[1]
    job = "import rulebase, sys; model = rulebase.mine(sys.argv[1], min_count=1)"
    for name, more in {"mine": "", "mine, concepts and covers": "; model.concepts(), model.covers()"}.items():
        yield [name, python(job + more, path_of("mushroom"))[1] - imports]


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        for name, n, seed in [("day", A_DAY, N_DIFFERENT), *((seed, PER_FILE, seed) for seed in range(N_DIFFERENT))]:
            lists = baskets(n, seed)
            lists = lists.cast(pl.List(pl.Enum(lists.explode().unique())))  # A dictionary column is quick to read.
            lists.to_frame("items").write_parquet(data / f"{name}.parquet", compression="lz4")
        later = [f"{job}, {figure}" for job in ("add", "findings") for figure in ("seconds", "peak MB")]
        table(["baskets", "rows in", "concepts", "seconds", "peak MB", "MB on disk", *later], _one_machine(data))
        table(["baskets", "Dask workers", "seconds", "×against one", "caller's peak MB"], _workers(data), mean=False)
        table(["ten million invoice lines", "seconds", "peak MB"], _invoice_lines(data / "lines.csv"))
    table(["rows through a window of 10,000, at count 5", "µs a row", "most MB"], _window())
    if path_of("mushroom"):
        table(["all of mushroom at count 1", "MB beyond the imports"], _mushroom())
