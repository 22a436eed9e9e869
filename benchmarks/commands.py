"""Every command as a process of its own, the first run on a machine, and refusals by the size guard."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from unittest import mock

import rulebase
from benchmarks.data import GENERATED, INPUTS, path_of, write_baskets
from benchmarks.timing import COMMAND, process, python, table

COMMANDS = [
    "--help",
    "mine data.txt --min-count {count} --save new.rb --force",
    "mine data.txt",
    "add new.rb more.txt",
    "diff old.rb new.rb",
    "remove new.rb more.txt",
    "threshold new.rb --min-count {double}",
    "merge old.rb old.rb --again --min-count {double} --save merged.rb",
    "info old.rb",
    "rules old.rb",
    "rules old.rb --output rules.csv",
    "itemsets old.rb",
    "contrast old.rb --since 500",
    "predictors data.txt --target {item}",
    "concepts old.rb",
    "count old.rb {item}",
    "transactions old.rb {item}",
    "explain old.rb --if {item} --then {other}",
    "recommend old.rb {item}",
    "recommend old.rb --baskets data.txt --output offers.parquet",
    "score old.rb more.txt",
    "report old.rb --output rules.html",
    "diagram old.rb --top 50 --output top.svg",
    "export old.rb --output data.parquet",
]


def _seconds(name: str, min_count: int) -> list[float]:
    lists = GENERATED[name]()
    cut = len(lists) * 99 // 100
    write_baskets(lists[cut:], Path("more.txt"))
    model = rulebase.mine(write_baskets(lists[:cut], Path("data.txt")), min_count=min_count)
    model.save("old.rb")
    item, other = model.items().sort("count")["item"][-2:]
    values = {"count": min_count, "double": 2 * min_count, "item": item, "other": other}
    return [process(*COMMAND, *command.format(**values).split())[0] for command in COMMANDS]


def _starts() -> Iterator[list]:
    """Each against the import of Numba and Polars, which no run can avoid."""
    imports = min(python("import numba, polars") for _ in range(7))[0]
    cafe = Path(__file__).parents[1] / "examples" / "cafe"
    mine = ["mine", cafe / "march.csv", "--save", "cafe.rb", "--force"]
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=os.path.abspath("cache")):
        first = [process(*COMMAND, *job)[0] for job in (mine, ["add", "cafe.rb", cafe / "april-2-to-8.csv"])]
        rest = process(*COMMAND, "compile")[0]
    seconds = {
        "importing Numba and Polars": imports,
        "the first `mine` on a machine, with findings": first[0],
        "that and the first `add`, with shifts": sum(first),
        "`compile` after those": rest,
        "a later `mine` of the same small file": min(process(*COMMAND, *mine) for _ in range(7))[0],
        "`info`": min(process(*COMMAND, "info", "cafe.rb") for _ in range(7))[0],
    }
    for name, taken in seconds.items():
        yield [name, taken, taken / imports]


def _refusals() -> Iterator[list]:
    items = [f"item{number}" for number in range(40)]
    cases = {
        "40 rows that each lack one of 40 items": [[each for each in items if each != lacking] for lacking in items],
        "13 rows that each lack one of 12 groups of 10 items, or none": [
            [f"item{number}" for number in range(120) if number // 10 != lacking] for lacking in range(13)
        ],
    }
    for name, rows in cases.items():
        Path("rows.txt").write_text("\n".join(map(" ".join, rows)))
        yield [name, *process(*COMMAND, "mine", "rows.txt", "--min-count", 1, refused=True)]
    if path := path_of("invoices"):
        options = ["--transaction", "InvoiceNo", "--item", "StockCode", "--min-count", 1]
        yield ["invoices", *process(*COMMAND, "mine", path, *options, refused=True)]


def run() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _seconds(*INPUTS[0])  # Compiles what is not yet cached.
        columns = [_seconds(*case) for case in INPUTS]
        headings = ["seconds", *(f"{name} at {min_count}" for name, min_count in INPUTS)]
        table(headings, ([f"`{command}`", *seconds] for command, *seconds in zip(COMMANDS, *columns, strict=True)))
        table(["start", "seconds", "×the imports"], _starts(), mean=False)
        table(["refused at count 1", "seconds", "peak MB"], _refusals())
