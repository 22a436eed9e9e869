"""`mine` at count 0 and the Duquenne-Guigues basis, against the fastest of the programs given (see `programs.py`).

A program prints its seconds and the number of implications.
"""

import rulebase
from benchmarks.data import available, rows_of
from benchmarks.programs import against, fastest
from benchmarks.timing import best, table

CASES = [("mushroom", None), ("chess", 150), ("groceries", 1000), ("survey", 200), ("symptoms", 300)]


def _row(name: str, n: int | None) -> list:
    rows = rows_of(name)[:n]

    def job() -> int:
        return rulebase.mine(rows, min_count=0).rules("duquenne-guigues").height

    n_implications, ours = job(), best(job, 2)
    return [name, len(rows), n_implications, ours, *against(fastest("implications", rows, (n_implications,)), ours)]


def run() -> None:
    headings = ["data", "rows", "implications", "rulebase, s", "peer", "peer, s", "×faster"]
    table(headings, (_row(*case) for case in available(CASES)))
