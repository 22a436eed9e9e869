"""`mine` + `concepts()` + `covers()` against pyfim's closed sets alone, both from lists of strings."""

import rulebase
from benchmarks.data import at_automatic_counts, available, rows_of
from benchmarks.timing import best, one_thread, pyfim, table

TUNED = [("mushroom", 81), ("mushroom", 1), ("chess", 1918), ("retail", 18), ("retail", 5), ("bms2", 8)]
TUNED += [("T10I4D100K", 10), ("T25I10D10K", 20)]
TUNED += [("groceries", 3), ("supermarket", 300), ("invoices", 16), ("baskets", 20), ("survey", 200)]
TUNED += [("tall survey", 30_000), ("foodmart", 1)]
TUNED += [("market", 2), ("clicks", 10), ("symptoms", 100)]


def _row(name: str, min_count: int) -> list:
    rows = rows_of(name)

    def job() -> tuple:
        model = rulebase.mine(rows, min_count=min_count)
        return model, model.concepts(), model.covers()

    n_concepts, ours = job()[0].n_concepts, best(job, 4)
    with one_thread():
        alone = best(job, 4)
    closed = pyfim(rows, min_count, "c")
    return [name, min_count, n_concepts, ours, closed, closed / ours, closed / alone]


def run() -> None:
    headings = ["min count", "concepts", "rulebase, s", "pyfim, s", "×faster", "×on one thread"]
    for title, cases in (("tuned on", TUNED), ("not tuned on", at_automatic_counts("fresh"))):
        table([title, *headings], (_row(*case) for case in available(cases)))
