"""The nightly report in two real shops, and `contrast` of the grocer's stores.

The nights are those from 1 September, each added by itself. A stock-out is an item that was in 48 transactions of 24
trading days, and then in none for 8. It counts as reported by a line on its fall, or on the end of its rise, while it
is out. One that dwindled first may have had that line in the six nights before its last sale. A line repeats if one of
the 24 nights before had its item going the same way, with no turn since. A report's rows are those of a screen 100
characters wide. For the two nulls, transactions swap their dates at random, or within each weekday.
"""

import shutil
import tempfile
import textwrap
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import rulebase
from benchmarks.data import FILES, path_of
from benchmarks.shifts import UNREPORTED
from benchmarks.timing import COMMAND, best, process, python, table
from rulebase.render.changes import change_summary
from rulebase.render.terminal.changes import LINES_SHOWN, as_text, change_view

TIMES = {"year": "InvoiceDate", "grocer": "transaction_timestamp"}
_WIDTH, _NIGHTS_EARLY = 100, 6


class Shop(NamedTuple):
    """Order lines, and the options that read them. The customers, stores and values are found without options."""

    name: str
    lines: pl.DataFrame
    options: dict

    @classmethod
    def named(cls, name: str) -> "Shop":
        path, options = path_of(name), FILES[name][1] | {"time": TIMES[name]}
        if path.is_file():
            return cls(name, pl.read_parquet(path), options)
        lines = pl.read_csv(path / "*.csv", infer_schema=False).cast({"Quantity": pl.Int64, "UnitPrice": pl.Float64})
        lines = lines.filter(pl.sql_expr(options.pop("where"))).with_columns(pl.col(TIMES[name]).str.to_datetime())
        return cls(name, lines.with_columns(pl.col("Description").str.strip_chars()), options | {"name": "Description"})

    @property
    def day(self) -> pl.Expr:
        return pl.col(self.options["time"]).dt.date()

    @property
    def nights(self) -> list[date]:
        days = self.lines.select(self.day.unique().sort()).to_series()
        return days.filter(days >= date(days[len(days) // 2].year, 9, 1)).to_list()


def _changes(shop: Shop, nights: list[date]) -> Iterator[rulebase.Change]:
    """No shift depends on the threshold, so a high one saves time."""
    model = rulebase.mine(shop.lines.filter(shop.day < nights[0]), min_support=0.05, **shop.options)
    return (model.add(shop.lines.filter(shop.day == night)) for night in nights)


def _codes(line: dict, name: str) -> list:
    return line.get(f"{name}_codes", line[name])


def _n_repeats(news: list[pl.DataFrame]) -> int:
    last_told, n_repeats = {}, 0
    for night, lines in enumerate(news):
        for line in lines.iter_rows(named=True):
            subject = (line["place"], *sorted(_codes(line, "antecedent") + _codes(line, "consequent")))
            rises = line["support_after"] > line["support_before"]
            earlier, rose = last_told.get(subject, (-np.inf, None))
            n_repeats += rose == rises and night - earlier <= 24
            last_told |= dict.fromkeys([subject, *((None, item) for item in _codes(line, "also"))], (night, rises))
    return n_repeats


def _delays(shop: Shop, news: list[pl.DataFrame]) -> list[int | None]:
    """For each stock-out, the trading days until it was reported, 0 if that was before, or None."""
    sales = shop.lines.select(shop.options["transaction"], item=shop.options["item"], day=shop.day).unique()
    items, first_night = sales["item"].unique().sort(), sales["day"].n_unique() - len(news)
    sold = np.zeros((len(items), first_night + len(news)), np.int32)
    np.add.at(sold, tuple(sales[name].rank("dense").to_numpy() - 1 for name in ("item", "day")), 1)
    falls = [lines.filter(pl.col("support_after") < pl.col("support_before")).to_dicts() for lines in news]
    told = [
        {item for line in lines if not line["antecedent"] for item in _codes(line, "consequent") + _codes(line, "also")}
        for lines in falls
    ]
    delays = []
    for day in range(first_night, sold.shape[1] - 7):
        stops = (
            (sold[:, day - 24 : day].sum(axis=1) >= 48) & (sold[:, day - 1] > 0) & ~sold[:, day : day + 8].any(axis=1)
        )
        for item in np.flatnonzero(stops).tolist():
            nights_out = told[day - first_night :][: np.append(sold[item, day:], 1).nonzero()[0][0]]
            early = 0 if any(items[item] in own for own in told[: day - first_night][-_NIGHTS_EARLY:]) else None
            delays.append(next((n for n, own in enumerate(nights_out, 1) if items[item] in own), early))
    return delays


def real_nights(shop: Shop) -> list:
    summaries = [change_summary(change, LINES_SHOWN) for change in _changes(shop, shop.nights)]
    news = [summary.shifts_frame.filter(~pl.col("ongoing")) for summary in summaries]
    reports = [as_text(change_view(summary)).splitlines() for summary in summaries]
    most_rows = max(sum(len(textwrap.wrap(line, _WIDTH)) or 1 for line in report) for report in reports)
    heights, delays = [lines.height for lines in news], _delays(shop, news)
    found = [delay for delay in delays if delay]
    figures = [len(news), sum(heights), float(np.median(heights)), _n_repeats(news), most_rows]
    return [shop.name, *figures, len(delays), len(found), float(np.median(found)), delays.count(0)]


def null_nights(shop: Shop, n_nights: int = 40) -> list:
    key, time = shop.options["transaction"], shop.options["time"]
    times, alarms = shop.lines.group_by(key).agg(pl.col(time).min()).sort(key), []
    for swapped in (pl.col(time).shuffle(0), pl.col(time).shuffle(0).over(pl.col(time).dt.weekday())):
        lines = shop.lines.drop(time).join(times.with_columns(swapped), key, maintain_order="left")
        changes = _changes(shop._replace(lines=lines), shop.nights[:n_nights])
        alarms.append(sum(not change.shifts()["ongoing"].all() for change in changes))
    return [shop.name, n_nights, *alarms]


def last_night(shop: Shop, folder: Path) -> list:
    """The whole commands, for the last full day into all before it. The twelve days before it were adds too."""
    *nights, night = shop.nights[-14:-1]
    old, new, base, model = (folder / name for name in ("old.parquet", "new.parquet", "base.rb", "model.rb"))
    shop.lines.filter(shop.day < night).write_parquet(old)
    shop.lines.filter(shop.day == night).write_parquet(new)
    earlier = rulebase.mine(shop.lines.filter(shop.day < nights[0]), **shop.options)
    for each in nights:
        earlier.add(shop.lines.filter(shop.day == each))
    earlier.save(base)
    options, runs = [f"--{name}={column}" for name, column in shop.options.items()], []
    for _ in range(3):
        model.unlink(missing_ok=True)
        mining = process(*COMMAND, "mine", old, *options, "--save", model)[0]
        silent = python(UNREPORTED, "add", shutil.copy(base, model), new)[0]
        runs.append([mining, silent, process(*COMMAND, "add", shutil.copy(base, model), new)[0]])
    mining, silent, adding = np.min(runs, axis=0).tolist()
    return [shop.name, mining, silent, adding, adding / mining]


def stores(shop: Shop) -> Iterator[list]:
    """The stores are dealt into more and more segments. A rise is mostly one household's if that has over half."""
    key, item, halves = shop.options["transaction"], shop.options["item"], None
    for n_segments in (2, 20, 100, shop.lines["store_id"].n_unique()):
        lines = shop.lines.with_columns(group=(pl.col("store_id").rank("dense") % n_segments).cast(pl.String))
        job = partial(rulebase.contrast, lines, by="group", transaction=key, item=item)
        rises = job().filter(pl.col("support_after") > pl.col("support_before"), pl.col("antecedent").list.len() == 0)
        sales = lines.join(rises.select("group", pl.col("consequent").list.first().alias(item)), ["group", item])
        own = sales.group_by("group", item, "household_id").agg(pl.col(key).n_unique())
        is_mostly_one = own.group_by("group", item).agg(pl.max(key) * 2 > pl.sum(key))[key]
        seconds = best(job, 2)
        halves = halves or seconds
        yield [n_segments, rises.height, int(is_mostly_one.sum()), seconds, seconds / halves]


def run() -> None:
    shops = {name: Shop.named(name) for name in TIMES if path_of(name)}
    headings = ["nights", "lines of news", "median", "repeats", "most rows", "stock-outs", "reported", "median days"]
    table(["data", *headings, "told before"], map(real_nights, shops.values()))
    table(["data", "nights", "with news, dates shuffled", "weekly rhythm only"], map(null_nights, shops.values()))
    with tempfile.TemporaryDirectory() as folder:
        headings = ["data", "mine, s", "update alone, s", "add with its report, s", "×as long as mine"]
        table(headings, (last_night(shop, Path(folder)) for shop in shops.values()), mean=False)
    if "grocer" in shops:
        headings = ["segments", "item rises", "mostly one household", "s", "×as long as two"]
        table(headings, stores(shops["grocer"]), mean=False)
