"""The two real shops, as they are and ten times as large, and tables of their jobs against mining."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from typing import NamedTuple

import polars as pl

import rulebase
from benchmarks.data import FILES, path_of
from benchmarks.timing import table

TIMES = 10
# A job should take at most so many times as long as mining.
LIMIT = 3
# Transactions and customers are numbered from here, so this is one of each.
CUSTOMER = 100_000


class Shop(NamedTuple):
    name: str  # in `FILES`
    customer: str
    time: str
    segment: str
    format: str

    @property
    def options(self) -> dict[str, str]:
        products = path_of(self.name).with_name("products.parquet")
        catalogue = {"name": f"{products}:product_type", "group": f"{products}:product_category"}
        return FILES[self.name][1] | (catalogue if self.name == "grocer" else {"name": "Description"})

    @property
    def files(self) -> list[str]:
        """The first half of the days, the others but the last, and the last."""
        return [f"{part}.{self.format}" for part in ("first", "second", "night")]


SHOPS = [
    Shop("year", "CustomerID", "InvoiceDate", "Country", "csv"),
    Shop("grocer", "household_id", "transaction_timestamp", "store_id", "parquet"),
]


def prepare(shop: Shop, copies: int) -> None:
    """Write the shop's files and models into the current folder. Each copy has new transaction ids and customers."""
    path, transaction = path_of(shop.name), pl.col(shop.options["transaction"])
    lines = pl.read_csv(path / "*.csv", infer_schema=False) if shop.format == "csv" else pl.read_parquet(path)
    keys = [transaction, pl.col(shop.customer).cast(pl.Float64)]
    numbered = lines.with_columns((key.rank("dense").cast(pl.Int64) - 1) * TIMES + CUSTOMER for key in keys)
    lines = pl.concat(
        numbered.with_columns(pl.col(key.meta.output_name()) + copy for key in keys) for copy in range(copies)
    )
    day = pl.col(shop.time).cast(pl.String).str.head(10).rank("dense")
    part = (day > day.max() // 2).cast(pl.Int8) + (day == day.max())
    for number, file in enumerate(shop.files):
        getattr(lines.filter(part == number), f"write_{shop.format}")(file)
    first, second, _ = shop.files
    for name, files in {"first": first, "second": second, "earlier": [first, second], "shop": shop.files}.items():
        rulebase.mine(files, **shop.options).save(f"{name}.rb")


def _prepared(shop: Shop, copies: int, measure: Callable[[Shop], dict[str, float]]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(shop, copies)
        return measure(shop)


def _rows(runs: list[dict[str, float]]) -> Iterator[list]:
    baseline, *jobs = runs[0]
    yield [f"{baseline}, in seconds", *(f"{run[baseline]:.2f}" for run in runs)]
    for job in jobs:
        ratios = [run[job] / run[baseline] for run in runs]
        yield [job, *(f"**{ratio:.1f}**" if ratio > LIMIT else f"{ratio:.2f}" for ratio in ratios)]


def compare(measure: Callable[[Shop], dict[str, float]]) -> None:
    """`measure` gives the seconds of each job in a prepared folder. The first job is the one to compare with."""
    cases = [(shop, copies) for shop in SHOPS if path_of(shop.name) for copies in (1, TIMES)]
    if runs := [_prepared(*case, measure) for case in cases]:
        table(["against mining", *(f"{shop.name} ×{copies}" for shop, copies in cases)], _rows(runs))
