"""A batch update against our own `mine` of the transactions that it leaves.

In the library both sides get lists of strings, or a Polars column for the longest history, and each update starts
from a freshly loaded model. Through the command both sides read files and save the model, and print what they
print by default. Each update must end with as many concepts as the `mine`.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import rulebase
from benchmarks.data import available, clicks, rows_of, write_baskets
from benchmarks.timing import COMMAND, best, once, process, table

# Data and threshold. The first group is public.
PUBLIC = [
    ("groceries", {"min_count": 5}),
    ("invoices", {"min_support": 0.012}),
    ("retail", {"min_support": 0.0003}),
    ("bms2", {"min_count": 60}),
    ("T10I4D100K", {"min_support": 0.001}),
    ("mushroom", {"min_support": 0.02}),
    ("chess", {"min_support": 0.65}),
]
GENERATED = [("small baskets", {"min_count": 3}), ("symptoms", {"min_count": 100}), ("survey", {"min_support": 0.06})]
REPEATS = 4
LONG, LONG_SUPPORT = 4_000_000, "0.05%"
N_NIGHTS, ROWS_A_NIGHT = 30, 100_000
# Every add is timed, since some cost more than others. Each night's `mine` is the same work, so it is timed once.
NIGHTS_A_MINING = 30


def _ratio(saved: Path, update: Callable[[rulebase.Model], object], fresh: Callable[[], rulebase.Model]) -> float:
    models = [rulebase.load(saved) for _ in range(REPEATS)]
    seconds = min(once(partial(update, model)) for model in models)
    minings: list[rulebase.Model] = []
    ratio = best(lambda: minings.append(fresh()), REPEATS) / seconds
    assert (models[0].n_transactions, models[0].n_concepts) == (minings[0].n_transactions, minings[0].n_concepts)
    return ratio


def _library(name: str, threshold: dict[str, Any], saved: Path) -> list:
    rows, ratios = rows_of(name), {}
    mine = partial(rulebase.mine, **threshold)
    for percent in (1, 10):
        cut = len(rows) - len(rows) * percent // 100
        old, new, newest = rows[:cut], rows[cut:], rows[-cut:]
        add, remove = partial(rulebase.Model.add, data=new), partial(rulebase.Model.remove, ids=range(cut, len(rows)))
        jobs = {"add": (mine(old), add, rows), "remove": (mine(rows), remove, old)}
        for job, (model, update, result) in (jobs | {"slide": (mine(old, window=cut), add, newest)}).items():
            model.save(saved)
            ratios[job, percent] = _ratio(saved, update, partial(mine, result))
    return [name, *(ratios[job, percent] for job in ("add", "remove", "slide") for percent in (1, 10))]


def _seconds(*arguments: object) -> float:
    return process(*COMMAND, *arguments)[0]


def _long_history(folder: Path) -> Iterator[list]:
    old, new = pl.concat(clicks(LONG // 10, seed) for seed in range(10)), clicks(LONG // 100, 10)
    saved, both = folder / "long.rb", pl.concat([old, new])
    mine = partial(rulebase.mine, min_support=LONG_SUPPORT)
    mine(old).save(saved)
    model = rulebase.load(saved)
    ours, theirs = once(lambda: model.add(new)), once(lambda: mine(both))
    yield ["1% into four million, library", ours, theirs, theirs / ours]

    files = [write_baskets(old[i * LONG // 10 : (i + 1) * LONG // 10], folder / f"old{i}.txt") for i in range(10)]
    batch, options = write_baskets(new, folder / "new.txt"), ("--min-support", LONG_SUPPORT, "--save")
    theirs = _seconds("mine", *files, batch, *options, folder / "all.rb")
    for label, data, rows_in in (
        ("1% into four million, command", files, None),
        ("the same with --rows-in", files, folder / "rows"),
        ("the same batch into a tenth, with --rows-in", files[:1], folder / "fewer rows"),
    ):
        mine(data, rows_in=rows_in).save(saved := folder / f"{label}.rb")
        ours = _seconds("add", saved, batch)
        yield [label, ours, *([theirs, theirs / ours] if data is files else [None, None])]


def _nights(folder: Path) -> list:
    files = [write_baskets(clicks(ROWS_A_NIGHT, night), folder / f"night{night}.txt") for night in range(2 * N_NIGHTS)]
    saved, ours, theirs = folder / "nightly.rb", 0.0, 0.0
    rulebase.mine(files[:N_NIGHTS], min_support=LONG_SUPPORT, window=N_NIGHTS * ROWS_A_NIGHT).save(saved)
    for night in range(N_NIGHTS, 2 * N_NIGHTS):
        ours += _seconds("add", saved, files[night])
        if (night + 1) % NIGHTS_A_MINING == 0:
            window, fresh = files[night + 1 - N_NIGHTS : night + 1], folder / f"fresh{night}.rb"
            theirs += NIGHTS_A_MINING * _seconds("mine", *window, "--min-support", LONG_SUPPORT, "--save", fresh)
            assert rulebase.load(fresh).n_concepts == rulebase.load(saved).n_concepts
    return [f"{N_NIGHTS} nights under a window, command", ours, theirs, theirs / ours]


def run() -> None:
    folder = Path(tempfile.mkdtemp())
    try:
        headings = ["data", *(f"×{job} {percent}%" for job in ("add", "remove", "slide") for percent in (1, 10))]
        for cases in (PUBLIC, GENERATED):
            table(headings, (_library(*case, folder / "model.rb") for case in available(cases)))
        headings = ["job", "update, s", "mine, s", "×faster"]
        table(headings, _long_history(folder), mean=False)
        table(headings, [_nights(folder)], mean=False)
    finally:
        shutil.rmtree(folder)
