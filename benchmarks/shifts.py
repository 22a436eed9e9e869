"""Shifts: false alarms, planted changes, and what the report costs.

False alarms are counted over random splits of real data, even and 1 to 30. Planted changes go into the halves of a
random split, on middling items that are drawn at random: links that put one item into 60% of the baskets with
another, after (new) or before (ended), and items that lose 70% of their sales. Any other line counts as an extra.
On the invoices such an item is in only about 60 baskets of a half, so many plantings there are too faint to be sure of.
The cost is that of the command `add` for the last 1% of a file, beside the same command with its report
taken out.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import rulebase
from benchmarks.data import available, rows_of, write_baskets
from benchmarks.timing import COMMAND, process, python, table

SPLITS = [("groceries", 100), ("market", 100), ("invoices", 100), ("supermarket", 40), ("mushroom", 40), ("retail", 10)]
PLANTED = [("groceries",), ("market",), ("invoices",), ("supermarket",), ("retail",)]
COSTS = [("groceries",), ("mushroom",), ("retail",), ("clicks",)]
_PLANTS, _ROUNDS = 3, 5
UNREPORTED = """
import rulebase.cli.changes
rulebase.cli.changes.described = lambda *_, **__: []
rulebase.cli.main()
"""


def _false_alarms(name: str, n_runs: int) -> list:
    rows, rng = pl.Series(rows_of(name)), np.random.default_rng(0)

    def alarms(n_recent: int) -> int:
        runs = (rulebase.contrast(rows.gather(rng.permutation(len(rows))), since=n_recent) for _ in range(n_runs))
        return sum(frame.height > 0 for frame in runs)

    return [name, n_runs, alarms(len(rows) // 2), alarms(len(rows) // 31)]


def _one_planting(rows: list[list[str]], items: list[str], rng: np.random.Generator) -> tuple[set, set]:
    """What was planted and what was found, as kinds with their items."""
    shuffled, half = [set(rows[i]) for i in rng.permutation(len(rows))], len(rows) // 2
    planted = set()
    for new, new_partner, old, old_partner, falling in rng.permutation(items)[: 5 * _PLANTS].reshape(-1, 5).tolist():
        planted |= {
            ("up", *sorted([new, new_partner])),
            ("down", *sorted([old, old_partner])),
            ("less common", falling),
        }
        for position, (row, luck) in enumerate(zip(shuffled, rng.random((len(rows), 2)), strict=True)):
            left, right = (old, old_partner) if position < half else (new, new_partner)
            if left in row and luck[0] < 0.6:
                row.add(right)
            if position >= half and luck[1] < 0.7:
                row.discard(falling)
    kinds = {"link appeared": "up", "link strengthened": "up", "link ended": "down", "link weakened": "down"}
    found = rulebase.contrast(shuffled, since=len(rows) - half).select("kind", "antecedent", "consequent")
    return planted, {(kinds.get(kind, kind), *sorted(left + right)) for kind, left, right in found.iter_rows()}


def _planted(name: str) -> list:
    rows, rng = rows_of(name), np.random.default_rng(0)
    items = rulebase.mine(rows, min_support=1).items().filter(pl.col("count") < len(rows) / 4)
    items = items.sort("count", "item", descending=True)["item"][:40].to_list()
    rounds = [_one_planting(rows, items, rng) for _ in range(_ROUNDS)]
    hits = [kind for planted, found in rounds for kind, *_ in planted & found]
    extras = sum(len(found - planted) for planted, found in rounds)
    return [name, _ROUNDS * _PLANTS, *map(hits.count, ("up", "down", "less common")), extras]


def _cost(name: str, folder: Path) -> list:
    rows, base, model = pl.Series(rows_of(name)), folder / f"{name}.rb", folder / "model.rb"
    cut = len(rows) * 99 // 100
    old, new = write_baskets(rows[:cut], folder / "old.csv", ","), write_baskets(rows[cut:], folder / "new.csv", ",")
    rulebase.mine(old, layout="baskets", header=False).save(base)
    silent, reported = [], []
    for _ in range(3):
        shutil.copy(base, model)
        silent.append(python(UNREPORTED, "add", model, new)[0])
        shutil.copy(base, model)
        reported.append(process(*COMMAND, "add", model, new)[0])
    return [name, min(silent), min(reported), min(reported) / min(silent)]


def run() -> None:
    table(["data", "runs", "false alarms, even", "1 to 30"], (_false_alarms(*case) for case in available(SPLITS)))
    headings = ["data", "planted of each", "new links found", "ended links", "falling items", "extra lines"]
    table(headings, (_planted(*case) for case in available(PLANTED)))
    with tempfile.TemporaryDirectory() as folder:
        costs = (_cost(*case, Path(folder)) for case in available(COSTS))
        table(["data", "update alone, s", "add with its report, s", "×as long"], costs)
