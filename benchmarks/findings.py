"""The quality and the speed of findings.

**Quality.** Shuffling keeps every basket's size and every item's count, or for a table each column's values, so that
no link is left. A pair found in a random half of the data "holds" if its count in the other half is above that
expected there, and a longer rule if each item on the left still raises the confidence. One half can have as few
as a dozen findings, so those of several splits are pooled.

**Speed.** The best 100 rules of up to three items, against kingfisher-bnb from coded lists. Findings are timed on a
model, and again with the time to make the model from the same lists. The peer is stopped at a time limit, which makes
those ratios lower bounds. The last table compares a default `mine` command with one that shows the compact basis.
"""

import multiprocessing
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from tests.support.samples import shuffled

import rulebase
from benchmarks.data import available, rows_of
from benchmarks.timing import COMMAND, best, once, process, table
from rulebase._core.arrays import ragged
from rulebase._engine.counting.rows import Rows
from rulebase.stats.null_model import NullModel

QUALITY = [("groceries",), ("bakery",), ("invoices",), ("supermarket",), ("market",), ("mushroom",)]
TUNED = [("groceries",), ("bakery",), ("supermarket",), ("invoices",), ("mushroom",), ("chess",)]
HELD_OUT = [("market",), ("msweb",), ("survey",), ("symptoms",)]
COMMANDS = [("groceries",), ("supermarket",), ("mushroom",), ("retail",)]
SHUFFLES, SPLITS = 10, 4
PEER_SECONDS = 3
# Leaves the lattice nearly empty, since findings do not need it. A threshold that rulebase chose hides none.
SMALL_LATTICE = 1000


@cache
def _coded(name: str) -> list[list[int]]:
    codes: dict[str, int] = {}
    return [sorted(codes.setdefault(item, len(codes)) for item in row) for row in rows_of(name)]


def _findings(rows: list[list[int]], **filters: int) -> pl.DataFrame:
    return rulebase.mine(rows, max_size=SMALL_LATTICE).rules("findings", max_size=10**7, **filters)


def _kingfisher(rows: list[list[int]]) -> list:
    from kingfisher_bnb import find_rules_from_data

    last_item = max(map(max, filter(None, rows)))
    return find_rules_from_data(rows, last_item, q=100, l_max=3, t_type=1, m_threshold=1e-6, measure_type=1)


def _without_links(rows: list[list[int]], seed: int) -> list[list[int]]:
    """Each shuffle of baskets goes on from the last."""
    if len(set(map(len, rows))) > 1:
        return shuffled(rows, seed, rounds=12 if seed else 100)
    return np.random.default_rng(seed).permuted(np.array(rows), axis=0).tolist()


def _holding(rows: list[list[int]], seed: int) -> np.ndarray:
    order = np.random.default_rng(seed).permutation(len(rows))
    found = _findings([rows[each] for each in order[::2]])
    other = Rows(ragged(sorted(rows[each]) for each in order[1::2]), max(map(max, filter(None, rows))) + 1)
    rules = found["antecedent", "consequent"].rows()
    wholes = ragged(sorted(left + right) for left, right in rules)
    holds = (wholes.lengths > 2) | (other.count(wholes) > NullModel.of(other).expected(wholes))

    def confidence(skipped: int) -> np.ndarray:
        lefts = [left[:skipped] + left[skipped + 1 :] for left, _ in rules]
        both = other.count(ragged(sorted(left + right) for left, (_, right) in zip(lefts, rules, strict=True)))
        return both / np.maximum(other.count(ragged(lefts)), 1)

    lengths, whole = found["antecedent"].list.len().to_numpy(), confidence(3)
    for skipped in range(3):
        holds &= (lengths <= max(skipped, 1)) | (whole > confidence(skipped))
    return holds


def _quality(name: str) -> list:
    rows = _coded(name)
    lengths, noise, runs_with_any = _findings(rows)["antecedent"].list.len(), rows, 0
    if len(set(map(len, rows))) == 1:
        codes: dict[str, int] = {}
        noise = [[codes.setdefault(item, len(codes)) for item in sorted(row, key=int)] for row in rows_of(name)]
    for seed in range(SHUFFLES):
        noise = _without_links(noise, seed)
        runs_with_any += _findings(noise, top=1).height
    sizes = int((lengths == 1).sum()), int((lengths > 1).sum())
    holds = np.concatenate([_holding(rows, seed) for seed in range(SPLITS)])
    return [name, *sizes, f"{runs_with_any} of {SHUFFLES}", f"{holds.mean():.1%} of {len(holds):,}"]


def _peer_seconds(rows: list[list[int]]) -> float:
    first = once(partial(_kingfisher, rows))
    return first if first > 0.5 else min(first, best(partial(_kingfisher, rows), 2))


def _within_limit(rows: list[list[int]]) -> float | None:
    """In a process of its own, since the peer cannot be interrupted."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(_kingfisher, [[[0, 1], [0]]])
        try:
            return pool.apply_async(_peer_seconds, [rows]).get(PEER_SECONDS + 0.5)
        except multiprocessing.TimeoutError:
            return None


def _speed(name: str) -> list:
    rows = _coded(name)
    model = rulebase.mine(rows, max_size=SMALL_LATTICE)
    ours = best(partial(model.rules, "findings", top=100, max_antecedent=2, max_size=10**7))
    from_lists = best(partial(_findings, rows, top=100, max_antecedent=2))
    peer = _within_limit(rows)
    shown, peer = peer or f"over {PEER_SECONDS}", peer or PEER_SECONDS
    return [name, ours, from_lists, shown, peer / ours, peer / from_lists]


def _command(name: str, folder: str) -> list:
    path = Path(folder, f"{name}.dat")
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in _coded(name)))
    with_findings, with_basis = (
        min(process(*COMMAND, "mine", path, *basis)[0] for _ in range(2)) for basis in ([], ["--basis", "compact"])
    )
    return [name, with_findings, with_basis, with_findings / with_basis]


def run() -> None:
    headings = ["pairs", "longer", "shuffles with any finding", "hold in the other half"]
    table(["quality", *headings], (_quality(*case) for case in available(QUALITY)))
    headings = ["rulebase, s", "from lists, s", "Kingfisher, s", "×on a model", "×from lists"]
    for title, cases in (("tuned on", TUNED), ("not tuned on", HELD_OUT)):
        table([title, *headings], (_speed(*case) for case in available(cases)))
    with tempfile.TemporaryDirectory() as folder:
        headings = ["mine", "with findings, s", "with the compact basis, s", "×as long"]
        table(headings, (_command(*case, folder) for case in available(COMMANDS)))
