"""From a CSV file of baskets to a CSV file of rules at 50% confidence, each tool in a process of its own."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.data import available, rows_of, write_baskets
from benchmarks.timing import COMMAND, process, python, table

CASES = [("groceries", 0.001), ("retail", 0.001), ("mushroom", 0.25), ("symptoms", 0.02)]
_READ = """
import csv, sys
rows, support = list(csv.reader(open(sys.argv[1], newline=""))), float(sys.argv[2])
def write(rules):
    with open(sys.argv[3], "w", newline="") as file:
        csv.writer(file).writerows([("antecedent", "consequent", "support", "confidence", "lift"), *rules])
"""
PEERS = {
    "pyfim, one item on the right": """
import fim
rules = fim.fpgrowth(rows, target="r", supp=100 * support, conf=50, report="scl", mode="o")
write((" ".join(left), right, *figures) for right, left, *figures in rules)
""",
    "mlxtend": """
import pandas
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
encoder = TransactionEncoder()
frame = pandas.DataFrame.sparse.from_spmatrix(encoder.fit(rows).transform(rows, sparse=True), columns=encoder.columns_)
itemsets = fpgrowth(frame, min_support=support, use_colnames=True)
rules = association_rules(itemsets, min_threshold=0.5, return_metrics=["support", "confidence", "lift"])
rules.to_csv(sys.argv[3], index=False)
""",
    "efficient-apriori": """
from efficient_apriori import apriori
_, rules = apriori(rows, min_support=support, min_confidence=0.5, max_length=100)
write((" ".join(rule.lhs), " ".join(rule.rhs), rule.support, rule.confidence, rule.lift) for rule in rules)
""",
}


def _rows(name: str, support: float, folder: Path) -> Iterator[list]:
    rows, rules = rows_of(name), folder / "rules.csv"
    data = write_baskets(pl.Series(rows), folder / "baskets.csv", ",")
    count = math.ceil(support * len(rows))

    def row(tool: str, cost: tuple[float, float]) -> list:
        return [name, count, tool, *cost, rules.read_bytes().count(b"\n") - 1]

    mine = [*COMMAND, "mine", data, "--layout", "baskets", "--no-header", "--min-count", count]
    for basis in ("compact", "all"):
        job = [*mine, "--basis", basis, "--min-confidence", 0.5, "--output", rules]
        yield row(f"rulebase, {basis}", min(process(*job) for _ in range(2)))
    for peer, code in PEERS.items():
        # Half a transaction below the count, so that no peer's rounding decides.
        yield row(peer, python(_READ + code, data, (count - 0.5) / len(rows), rules))


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for case in available(CASES) for row in _rows(*case, Path(folder)))
        table(["data", "min count", "tool", "seconds", "peak MB", "rules"], rows)
