"""Every feature through the library, on a small and a large input, and the features that have a target."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import rulebase
from benchmarks.data import INPUTS, available, path_of, rows_of
from benchmarks.timing import best, once, table
from rulebase.rules.bases import BASES
from rulebase.stats.measures import MEASURES


def _jobs(name: str, min_count: int, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    rows = rows_of(name)
    cut, path, ids = len(rows) * 99 // 100, folder / "model.rb", count(len(rows))
    model, earlier = (rulebase.mine(these, min_count=min_count) for these in (rows, rows[:cut]))
    halves = [rulebase.mine(half, min_count=min_count // 2) for half in (rows[::2], rows[1::2])]
    live, rules = model.copy(), model.rules(min_confidence=0.5)
    left, right = model.highlights(1).row(0)[:2]

    yield "mine", partial(rulebase.mine, rows, min_count=min_count)
    yield "mine, no threshold", partial(rulebase.mine, rows)
    yield "concepts", model.concepts
    for basis in BASES:
        yield f"rules, {basis}", partial(model.rules, basis, 0.5)
    yield "rules, every measure", partial(model.rules, min_confidence=0.5, measures=MEASURES)
    yield "highlights", model.highlights
    yield "add and remove one row", lambda: (live.add(rows[:1], ids=[id_ := next(ids)]), live.remove([id_]))
    yield "add 1% more rows", lambda: earlier.copy().add(rows[cut:])
    yield "the same, and list the changed rules", lambda: earlier.copy().add(rows[cut:]).rules()
    yield "remove 1% of the rows", lambda: model.copy().remove(range(cut, len(rows)))
    yield "double the threshold", lambda: model.copy().set_threshold(min_count=2 * min_count)
    yield "diff, and list the changed rules", lambda: rulebase.diff(earlier, model).rules()
    yield "merge", partial(rulebase.merge, *halves, min_count=min_count)
    yield "count and closure", lambda: (model.count(left), model.closure(left))
    yield "transactions", partial(model.transactions, left, without=right)
    yield "explain", partial(model.explain, left, right)
    yield "recommend for every row", partial(model.recommend, rows)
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
    return {feature: 1000 * best(job, 2) for feature, job in _jobs(name, min_count, folder)}


def _targets(folder: Path) -> Iterator[list]:
    for name, min_count in available([("retail", 18), ("retail", 5), ("clicks", 10)]):
        rows = rows_of(name)
        model, case = rulebase.mine(rows, min_count=min_count), f"{name} at {min_count}"
        model.save(folder / "model.rb")
        mining = best(partial(rulebase.mine, rows, min_count=min_count))
        yield [f"{case}: load, times faster than mine", mining / best(partial(rulebase.load, folder / "model.rb"))]
        yield [f"{case}: baskets a second through recommend", len(rows) / best(partial(model.recommend, rows))]
        item = model.items().sort("count", descending=True)["item"][9]
        filtered = best(partial(model.rules, consequent_has=item, top=20, by="lift"))
        yield [f"{case}: top 20 by lift for one item, times faster than all rules", best(model.rules) / filtered]
    if path_of("invoices"):
        job = partial(rulebase.mine, path_of("invoices"), transaction="InvoiceNo", item="StockCode")
        yield ["invoices: seconds to mine with no threshold", once(job)]


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = [_milliseconds(*case, Path(folder)) for case in INPUTS]
        headings = ["milliseconds", *(f"{name} at {min_count}" for name, min_count in INPUTS)]
        table(headings, ([feature, *(column[feature] for column in columns)] for feature in columns[0]))
        table(["figure", "value"], _targets(Path(folder)))
