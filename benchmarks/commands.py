"""Every command as a process of its own, against `mine --save` of the same files, as in the suite `features`.

Then the first run on a machine, and refusals by the size guard.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from unittest import mock

import rulebase
from benchmarks.data import path_of
from benchmarks.enlarged import CUSTOMER, Shop, compare
from benchmarks.timing import COMMAND, again_if_short, process, python, table

# `changed.rb` starts each time as the model that lacks the last day.
COMMANDS = [
    "mine DATA --save saved.rb --force",
    "mine DATA --window 90d",
    "add changed.rb NIGHT",
    "remove changed.rb --of-customer CUSTOMER",
    "threshold changed.rb --min-count DOUBLE",
    "merge first.rb second.rb --min-count COUNT --save saved.rb --force",
    "diff earlier.rb shop.rb",
    "diff first.rb second.rb",
    "contrast shop.rb --since 28d",
    "contrast DATA --by SEGMENT",
    "info shop.rb",
    "rules shop.rb",
    "rules shop.rb --by worth",
    "rules shop.rb --output rules.csv",
    "rules shop.rb --basis findings --output rules.csv",
    "itemsets shop.rb",
    "concepts shop.rb",
    "count shop.rb LEFT",
    "transactions shop.rb LEFT",
    "explain shop.rb --if LEFT --then RIGHT",
    "trend shop.rb LEFT RIGHT",
    "predictors DATA --target RIGHT",
    "recommend shop.rb LEFT",
    "recommend shop.rb --baskets NIGHT --output offers.parquet",
    "recommend shop.rb --hit-rate",
    "score earlier.rb NIGHT",
    "report shop.rb --output shop.html",
    "report shop.rb --earlier earlier.rb --output shop.html",
    "diagram shop.rb --top 50 --output top.svg",
    "export shop.rb --output baskets.parquet",
]


def arguments(shop: Shop) -> dict[str, list]:
    """For each command, with its capitals filled in."""
    model = rulebase.load("shop.rb")
    left, right = model.highlights(1)["antecedent_codes", "consequent_codes"].row(0)
    options = [word for name, value in shop.options.items() for word in (f"--{name}", value)]
    values = {"DATA": shop.files + options, "NIGHT": shop.files[-1:], "LEFT": left[:1], "RIGHT": right[:1]}
    values |= {"SEGMENT": [shop.segment], "CUSTOMER": [CUSTOMER + 50]}
    values |= {"COUNT": [model.min_count], "DOUBLE": [2 * model.min_count]}
    return {command: [each for word in command.split() for each in values.get(word, [word])] for command in COMMANDS}


def _seconds(shop: Shop) -> dict[str, float]:
    def once(words: list) -> float:
        shutil.copy("earlier.rb", "changed.rb")
        return process(*COMMAND, *words)[0]

    return {f"`{command}`": again_if_short(partial(once, words)) for command, words in arguments(shop).items()}


def _starts() -> Iterator[list]:
    """Each against the import of Numba and Polars, which no run can avoid."""
    cafe = Path(__file__).parents[1] / "examples" / "cafe"
    mine = ["mine", cafe / "march.csv", "--save", "cafe.rb", "--force"]
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=os.path.abspath("cache")):
        first = [process(*COMMAND, *job)[0] for job in (mine, ["add", "cafe.rb", cafe / "april-2-to-8.csv"])]
        rest = process(*COMMAND, "compile")[0]
        turns = [
            (python("import numba, polars"), process(*COMMAND, *mine), process(*COMMAND, "info", "cafe.rb"))
            for _ in range(7)
        ]
    imports, later, info = (min(runs)[0] for runs in zip(*turns, strict=True))
    seconds = {
        "importing Numba and Polars": imports,
        "the first `mine` on a machine, with findings": first[0],
        "that and the first `add`, with shifts": sum(first),
        "`compile` after those": rest,
        "a later `mine` of the same small file": later,
        "`info`": info,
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
    compare(_seconds)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        table(["start", "seconds", "×the imports"], _starts(), mean=False)
        table(["refused at count 1", "seconds", "peak MB"], _refusals())
