"""`mine` at count 0 and the Duquenne-Guigues basis, against odis and the programs given (see `programs.py`).

A program prints its seconds and the number of implications. Then the command on a sparse context, at count 0 and 1.
"""

import multiprocessing
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import rulebase
from benchmarks.data import available, files_in, rows_of
from benchmarks.programs import Timed, against, fastest
from benchmarks.timing import COMMAND, best, once, process, table

TUNED = [("mushroom", None), ("chess", 150), ("groceries", 1000), ("retail", 300), ("survey", 200), ("symptoms", 300)]
# Beyond the time of the fastest program, or these seconds, odis is stopped.
ODIS_SECONDS = 3


def _odis(rows: list[list[str]]) -> tuple[float, int]:
    import odis

    context = odis.FormalContext.from_dict({str(number): row for number, row in enumerate(rows)})
    bases = []
    return once(lambda: bases.append(context.canonical_basis_optimised())), len(bases[0])


def _odis_within(seconds: float, rows: list[list[str]], n_implications: int) -> Timed | None:
    """In a process of its own, since it cannot be interrupted."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(_odis, [[["a"]]])
        try:
            seconds, theirs = pool.apply_async(_odis, [rows]).get(seconds)
        except multiprocessing.TimeoutError:
            return None
    if theirs != n_implications:
        raise RuntimeError(f"odis counts {theirs} where rulebase counts {n_implications}.")
    return Timed("odis", seconds)


def _row(name: str, n: int | None = None) -> list:
    rows = rows_of(name)[:n]

    def job() -> int:
        return rulebase.mine(rows, min_count=0).rules("duquenne-guigues").height

    n_implications, ours = job(), best(job)
    program = fastest("implications", rows, (n_implications,))
    odis = _odis_within(max(ODIS_SECONDS, program.seconds if program else 0), rows, n_implications)
    peer = min(filter(None, (program, odis)), key=lambda timed: timed.seconds, default=None)
    return [name, len(rows), n_implications, ours, odis.seconds if odis else "stopped", *against(peer, ours)]


def _sparse_context(n_objects: int, n_attributes: int) -> list:
    """About ten attributes an object, of skewed popularity."""
    rng, attributes = np.random.default_rng(0), np.arange(n_attributes)
    crosses = rng.random((n_objects, n_attributes)) < 0.1 / (1 + attributes) ** 0.45
    crosses[rng.integers(0, n_objects, n_attributes), attributes] = True
    names = [f"g{number}" for number in range(n_objects)] + [f"m{number}" for number in attributes]
    lines = ["B", "", str(n_objects), str(n_attributes), "", *names, *map("".join, np.where(crosses, "X", "."))]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "sparse.cxt")).write_text("\n".join(lines))
        mine = partial(process, *COMMAND, "mine", path)
        default, at_one = (min(mine(*options)[0] for _ in range(3)) for options in ([], ["--min-count", 1]))
    return [f"{n_objects:,} by {n_attributes:,}", default, at_one, default / at_one]


def run() -> None:
    headings = ["rows", "implications", "rulebase, s", "odis, s", "fastest peer", "peer, s", "×faster"]
    table(["tuned on", *headings], (_row(*case) for case in available(TUNED)))
    table(["not tuned on", *headings], map(_row, files_in("stems")))
    table(["context", "default mine, s", "at count 1, s", "×as long"], [_sparse_context(632, 1023)])
