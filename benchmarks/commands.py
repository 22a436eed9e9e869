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
    "mine data.txt --min-count {count} --save new.rb",
    "mine data.txt",
    "add new.rb more.txt",
    "diff old.rb new.rb",
    "remove new.rb more.txt",
    "threshold new.rb --min-count {double}",
    "merge old.rb old.rb --min-count {double} --save new.rb",
    "info old.rb",
    "rules old.rb",
    "rules old.rb --output rules.csv",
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
    lists = GENERATED["small baskets"]()
    small, more = write_baskets(lists[:100], Path("small.txt")), write_baskets(lists[100:103], Path("more.txt"))
    jobs = {"mine": ["mine", small, "--min-count", 2, "--save", "small.rb"], "add": ["add", "small.rb", more]}
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=os.path.abspath("cache")):
        for name, arguments in jobs.items():
            yield [f"the first `{name}` on a machine", *process(*COMMAND, *arguments)]
    yield ["`mine` on 100 baskets", *min(process(*COMMAND, *jobs["mine"]) for _ in range(5))]
    yield ["importing Numba and Polars", *min(python("import numba, polars") for _ in range(5))]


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
        table(["start", "seconds", "peak MB"], _starts())
        table(["refused at count 1", "seconds", "peak MB"], _refusals())
