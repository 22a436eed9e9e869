"""The data sets: public ones from a folder, and seeded ones made here."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import rulebase
from rulebase.data.items import itemset_column, list_column
from rulebase.readers import Plan, read

FILES = {
    "groceries": ("files/groceries.csv", {}),
    "supermarket": ("files/supermarket.arff", {}),
    "market": ("files/Market_Basket_Optimisation_padded.csv", {}),
    "foodmart": ("files/foodmart_utility.txt", {}),
    "bakery": ("files/BreadBasket_DMS.csv", {"transaction": "Transaction", "item": "Item"}),
    "msweb": ("tables/msweb.dat", {}),
    "epub": ("tables/epub.dat", {}),
    "invoices": ("files/online_retail_by_day", {"transaction": "InvoiceNo", "item": "StockCode"}),
    "year": ("shops/invoices", {"transaction": "InvoiceNo", "item": "StockCode", "where": "Quantity > 0"}),
    "grocer": ("shops/grocer/transactions.parquet", {"transaction": "basket_id", "item": "product_id"}),
}


def baskets(n: int, seed: int = 0) -> pl.Series:
    """Sparse: 5,000 items of skewed popularity, and 600 habits that put several in a basket at once."""
    shop, rng = np.random.default_rng(7), np.random.default_rng(seed)
    habits = (5000 * shop.random((600, 5)) ** 2).astype(np.int32)
    chosen = habits[(600 * rng.random((n, 2), np.float32) ** 2).astype(np.int32) % 600].reshape(n, 10)
    cells = np.hstack([chosen, (5000 * rng.random((n, 8), np.float32) ** 3).astype(np.int32)])
    kept = rng.random(cells.shape, np.float32) < 0.55
    kept[:, 10] = True
    labels = pl.Series([f"p{item}" for item in range(5001)])
    return list_column(np.append(0, np.cumsum(kept.sum(axis=1))), labels.gather(cells[kept]))


def survey(n: int, seed: int = 0) -> pl.Series:
    """Dense: 18 questions with 4 answers each, from 8 kinds of people who mostly answer alike."""
    kinds, rng = np.random.default_rng(11).choice(4, (8, 18), p=[0.6, 0.2, 0.1, 0.1]), np.random.default_rng(seed)
    strays = rng.random((n, 18)) < np.linspace(0, 0.25, 18)
    answers = np.where(strays, rng.integers(0, 4, (n, 18)), kinds[rng.integers(0, 8, n)]) + 4 * np.arange(18)
    labels = pl.Series([f"q{code // 4}={code % 4}" for code in range(72)])
    return list_column(18 * np.arange(n + 1), labels.gather(answers.ravel()))


def clicks(n: int, seed: int = 0) -> pl.Series:
    """Sessions of very unequal length: walks over 20,000 pages that mostly follow one of a page's three links."""
    site, rng = np.random.default_rng(23), np.random.default_rng(seed)
    links, lengths = (20_000 * site.random((20_000, 3)) ** 4).astype(np.int32), np.minimum(rng.geometric(0.15, n), 40)
    pages = (20_000 * rng.random((n, 40)) ** 4).astype(np.int32)
    for step in range(1, 40):
        followed = links[pages[:, step - 1], rng.choice(3, n, p=[0.6, 0.3, 0.1])]
        pages[:, step] = np.where(rng.random(n) < 0.7, followed, pages[:, step])
    labels = pl.Series([f"/wiki/page-{page}" for page in range(20_000)])
    return list_column(np.append(0, np.cumsum(lengths)), labels.gather(pages[np.arange(40) < lengths[:, np.newaxis]]))


def symptoms(n: int, seed: int = 0) -> pl.Series:
    """Between sparse and dense: 150 signs, caused by 40 conditions that come independently."""
    causes, rng = np.random.default_rng(31).random((40, 150)) < 0.04, np.random.default_rng(seed)
    signs = ((rng.random((n, 40)) < 0.06) @ causes) & (rng.random((n, 150)) < 0.85) | (rng.random((n, 150)) < 0.01)
    labels = pl.Series([f"sign{number}" for number in range(150)])
    return list_column(np.append(0, np.cumsum(signs.sum(axis=1))), labels.gather(signs.nonzero()[1]))


GENERATED = {
    "small baskets": lambda: baskets(2000),
    "clicks": lambda: clicks(150_000),
    "symptoms": lambda: symptoms(30_000),
    "baskets": lambda: baskets(200_000),
    "survey": lambda: survey(20_000),
    "tall survey": lambda: survey(300_000),
}
# What every feature and command is timed on, each with its min count.
INPUTS = [("small baskets", 3), ("baskets", 20), ("clicks", 10)]


def path_of(name: str) -> Path | None:
    """A name that is not in FILES is that of a FIMI file, in the folder `fimi` unless it names another."""
    file = FILES[name][0] if name in FILES else f"{name}.dat" if "/" in name else f"fimi/{name}.dat"
    path = Path(os.environ.get("RULEBASE_DATA", ""), file)
    return path if "RULEBASE_DATA" in os.environ and path.exists() else None


def files_in(folder: str) -> list[str]:
    """The names of whatever FIMI files are in this folder of the data."""
    paths = Path(data, folder).glob("*.dat") if (data := os.environ.get("RULEBASE_DATA")) else ()
    return sorted(f"{folder}/{path.stem}" for path in paths)


def at_automatic_counts(folder: str) -> list[tuple[str, int]]:
    """Those files, each with the min count that rulebase chooses for it."""
    return [(name, rulebase.mine(rows_of(name)).min_count) for name in files_in(folder)]


def available(cases: list[tuple]) -> list[tuple]:
    """The cases, each starting with the name of its data, whose data is here."""
    return [case for case in cases if case[0] in GENERATED or path_of(case[0])]


@cache
def _text_of(name: str) -> str:
    if name in GENERATED:
        lists = GENERATED[name]()
    else:
        data = read(path_of(name), Plan.from_options(**FILES.get(name, ("", {}))[1])).transactions
        lists = itemset_column(data.rows, data.labels.cast(pl.String))
    return "\n".join(lists.list.join("\t"))


def rows_of(name: str) -> list[list[str]]:
    """Lists of strings, as a program that splits the lines of a file has them."""
    return [line.split("\t") if line else [] for line in _text_of(name).split("\n")]


def write_baskets(lists: pl.Series, path: Path, separator: str = " ") -> Path:
    lists.list.join(separator).to_frame().write_csv(path, include_header=False, quote_style="never")
    return path
