"""Every feature through the library, on small and large inputs."""

import tempfile
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from itertools import count
from pathlib import Path

import rulebase
from benchmarks.data import INPUTS, baskets, rows_of
from benchmarks.timing import best, table
from rulebase.rules.bases import BASES
from rulebase.stats.measures import MEASURES

# A model takes a run of small updates for a stream only after some of them.
_STREAM_START = 30
CASES = [*INPUTS, ("many baskets", 200)]


def _jobs(name: str, min_count: int, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    rows = baskets(2_000_000).to_list() if name == "many baskets" else rows_of(name)
    cut, path, ids = len(rows) * 99 // 100, folder / "model.rb", count(len(rows))
    model, earlier = (rulebase.mine(these, min_count=min_count) for these in (rows, rows[:cut]))
    halves = [rulebase.mine(half, min_count=min_count // 2) for half in (rows[::2], rows[1::2])]
    live, rules = model.copy(), model.rules(min_confidence=0.5)
    left, right = model.highlights(1)["antecedent", "consequent"].row(0)

    def add_and_remove() -> None:
        live.add(rows[:1], ids=[id_ := next(ids)])
        live.remove([id_])

    yield "mine", partial(rulebase.mine, rows, min_count=min_count)
    yield "mine, no threshold", partial(rulebase.mine, rows)
    yield "concepts", model.concepts
    yield "frequent itemsets", model.itemsets
    yield "the 100 best findings", partial(model.rules, "findings", top=100)
    for basis in BASES:
        yield f"rules, {basis}", partial(model.rules, basis, 0.5)
    yield "rules, every measure", partial(model.rules, min_confidence=0.5, measures=MEASURES)
    yield "highlights", model.highlights
    for _ in range(_STREAM_START):
        add_and_remove()
    yield "add and remove one row, in a stream", add_and_remove
    yield "add 1% more rows", lambda: earlier.copy().add(rows[cut:])
    yield "the same, and list the shifts", lambda: earlier.copy().add(rows[cut:]).shifts()
    yield "the same, and list the changed rules", lambda: earlier.copy().add(rows[cut:]).rules()
    yield "remove 1% of the rows", lambda: model.copy().remove(range(cut, len(rows)))
    yield "double the threshold", lambda: model.copy().set_threshold(min_count=2 * min_count)
    yield "diff, and list the changed rules", lambda: rulebase.diff(earlier, model).rules()
    yield "contrast the last tenth", partial(rulebase.contrast, model, since=len(rows) // 10)
    yield "predictors of an item", partial(rulebase.predictors, rows, right[0])
    yield "merge", partial(rulebase.merge, *halves, min_count=min_count)
    yield "count and closure", lambda: (model.count(left), model.closure(left))
    yield "transactions", partial(model.transactions, left, without=right)
    yield "explain", partial(model.explain, left, right)
    yield "recommend for every row", lambda: copy(model).recommend(rows)  # A model would keep its links.
    yield "score on every row", partial(model.score, rows, rules)
    yield "save", partial(model.save, path)
    yield "load", partial(rulebase.load, path)
    for suffix in ("csv", "parquet", "jsonl"):
        yield f"export rules, {suffix}", partial(rulebase.export, rules, folder / f"rules.{suffix}")
    yield "export 10,000 rules, xlsx", partial(rulebase.export, rules.head(10_000), folder / "rules.xlsx")
    yield "to_mlxtend", partial(rulebase.to_mlxtend, model)
    yield "report", partial(rulebase.report, model, folder / "rules.html")
    yield "diagram of 50 concepts", lambda: rulebase.diagram(model, top=50).svg


def _milliseconds(name: str, min_count: int, folder: Path) -> dict[str, float]:
    return {
        feature: 1000 * best(job, 1 if name == "many baskets" else 2) for feature, job in _jobs(name, min_count, folder)
    }


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = [_milliseconds(*case, Path(folder)) for case in CASES]
        headings = ["milliseconds", *(f"{name} at {min_count}" for name, min_count in CASES)]
        table(headings, ([feature, *(column[feature] for column in columns)] for feature in columns[0]))
