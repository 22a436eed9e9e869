"""Many small files and one large one.

The order lines are the year's invoices, or else generated ones. They are mined from one file and from a file a day,
and then from 3,000 files, which are added again to the model that holds them. No option is given. Last,
a basket file of 1 GB is mined with `--rows-in`.
"""

import tempfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

import rulebase
from benchmarks.data import baskets, path_of
from benchmarks.timing import COMMAND, best, process, table
from rulebase.readers import Plan, read

N_FILES, LARGE_BYTES = 3000, 10**9


def order_lines() -> pl.DataFrame:
    """As text, with the columns of the invoices."""
    if folder := path_of("year"):
        return pl.read_csv(folder / "*.csv", infer_schema=False)
    lines = baskets(50_000).to_frame("StockCode").with_row_index("InvoiceNo", 500_000).explode("StockCode")
    number, code = pl.col("InvoiceNo"), pl.col("StockCode")
    return lines.select(
        number,
        code,
        Description="Product " + code,
        Quantity=np.random.default_rng(0).integers(1, 24, lines.height),
        InvoiceDate=(datetime(2025, 1, 1) + pl.duration(minutes=9 * (number - 500_000))).dt.strftime("%F %T"),
        UnitPrice=code.str.tail(-1).cast(int) % 40 / 4,
        CustomerID=10_000 + number * 7 % 4001,
        Country=pl.lit("Wales"),
    ).cast(pl.String)


def _written(groups: Iterable[tuple[object, pl.DataFrame]], folder: Path) -> Path:
    folder.mkdir()
    for number, (_, part) in enumerate(groups):
        part.write_csv(folder / f"{number:04}.csv")
    return folder


def _seconds(*words: object) -> float:
    return min(process(*COMMAND, *words)[0] for _ in range(2))


def _small_files(scratch: Path) -> Iterator[list]:
    lines, model = order_lines(), scratch / "shop.rb"
    whole = _written([(None, lines)], scratch / "whole")
    days = _written(lines.group_by(pl.col("InvoiceDate").str.head(10), maintain_order=True), scratch / "days")
    daily, one = (best(partial(read, data, Plan())) for data in (days, whole))
    yield ["reading a file a day, against one file", daily, one, daily / one]
    daily, one = (_seconds("mine", data) for data in (days, whole))
    yield ["the command `mine` of the same", daily, one, daily / one]

    invoices = lines["InvoiceNo"].unique(maintain_order=True)
    number = pl.col("InvoiceNo").replace_strict(invoices, np.arange(len(invoices)) * N_FILES // len(invoices))
    many = _written(lines.group_by(number, maintain_order=True), scratch / "many")
    first, again = best(partial(rulebase.mine, many)), best(partial(rulebase.mine(many).add, many))
    yield [f"`Model.add` of {N_FILES:,} files that it holds, against their `mine`", again, first, again / first]
    first, again = _seconds("mine", many, "--save", model), _seconds("add", model, many)
    yield ["the commands for the same", again, first, again / first]


def _large_file(scratch: Path) -> Iterator[list]:
    with (path := scratch / "baskets.csv").open("wb") as file:
        for seed in count():
            baskets(500_000, seed).list.join(",").to_frame().write_csv(file, include_header=False, quote_style="never")
            if file.tell() >= LARGE_BYTES:
                break
    saving = ["--rows-in", scratch / "rows", "--save", scratch / "large.rb"]
    yield [path.stat().st_size / 1e6, *process(*COMMAND, "mine", path, *saving)]


def run() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        table(["job", "seconds", "against, s", "×as long"], _small_files(Path(scratch)), mean=False)
        table(["MB of baskets", "seconds", "peak MB"], _large_file(Path(scratch)))
