"""Shifts: false alarms, planted changes, and what the report costs.

False alarms are counted over random splits of real data, even and 1 to 30. Planted changes go into the halves of a
random split, on middling items that are drawn at random: links that put one item into 60% of the baskets with
another, after (new) or before (ended), and items that lose 70% of their sales. Any other line counts as an extra.
On the invoices such an item is in only about 60 baskets of a half, so many plantings there are too faint to be sure of.
The cost is that of the command `add` for the last 1% of a file, beside the same command with its report
taken out.

The nights are those from 1 September of the year's invoices and of the grocer, each added by itself. A stock-out is an
item that was in 48 transactions of 24 trading days, and then in none for 8. It counts as reported by a line on its
fall, or on the end of its rise, while it is out. A line repeats if one of the 24 nights before had its item going the
same way, with no turn since. For the two nulls, transactions swap their dates at random, or within each weekday.
"""

import shutil
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import rulebase
from benchmarks.data import FILES, available, path_of, rows_of, write_baskets
from benchmarks.timing import COMMAND, process, python, table

SPLITS = [("groceries", 100), ("market", 100), ("invoices", 100), ("supermarket", 40), ("mushroom", 40), ("retail", 10)]
PLANTED = [("groceries",), ("market",), ("invoices",), ("supermarket",), ("retail",)]
COSTS = [("groceries",), ("mushroom",), ("retail",), ("clicks",)]
TIMES = {"year": "InvoiceDate", "grocer": "transaction_timestamp"}
_PLANTS, _ROUNDS = 3, 5
_UNREPORTED = """
import rulebase.cli.changes
rulebase.cli.changes.described = lambda *_, **__: []
rulebase.cli.main()
"""


def _false_alarms(name: str, n_runs: int) -> list:
    rows, rng = pl.Series(rows_of(name)), np.random.default_rng(0)

    def alarms(n_recent: int) -> int:
        runs = (rulebase.contrast(rows.gather(rng.permutation(len(rows))), since=n_recent) for _ in range(n_runs))
        return sum(frame.height > 0 for frame in runs)

    return [name, n_runs, alarms(len(rows) // 2), alarms(len(rows) // 31)]


def _one_planting(rows: list[list[str]], items: list[str], rng: np.random.Generator) -> tuple[set, set]:
    """What was planted and what was found, as kinds with their items."""
    shuffled, half = [set(rows[i]) for i in rng.permutation(len(rows))], len(rows) // 2
    planted = set()
    for new, new_partner, old, old_partner, falling in rng.permutation(items)[: 5 * _PLANTS].reshape(-1, 5).tolist():
        planted |= {
            ("up", *sorted([new, new_partner])),
            ("down", *sorted([old, old_partner])),
            ("less common", falling),
        }
        for position, (row, luck) in enumerate(zip(shuffled, rng.random((len(rows), 2)), strict=True)):
            left, right = (old, old_partner) if position < half else (new, new_partner)
            if left in row and luck[0] < 0.6:
                row.add(right)
            if position >= half and luck[1] < 0.7:
                row.discard(falling)
    kinds = {"link appeared": "up", "link strengthened": "up", "link ended": "down", "link weakened": "down"}
    found = rulebase.contrast(shuffled, since=len(rows) - half).select("kind", "antecedent", "consequent")
    return planted, {(kinds.get(kind, kind), *sorted(left + right)) for kind, left, right in found.iter_rows()}


def _planted(name: str) -> list:
    rows, rng = rows_of(name), np.random.default_rng(0)
    items = rulebase.mine(rows, min_support=1).items().filter(pl.col("count") < len(rows) / 4)
    items = items.sort("count", "item", descending=True)["item"][:40].to_list()
    rounds = [_one_planting(rows, items, rng) for _ in range(_ROUNDS)]
    hits = [kind for planted, found in rounds for kind, *_ in planted & found]
    extras = sum(len(found - planted) for planted, found in rounds)
    return [name, _ROUNDS * _PLANTS, *map(hits.count, ("up", "down", "less common")), extras]


def _cost(name: str, folder: Path) -> list:
    rows, base, model = pl.Series(rows_of(name)), folder / f"{name}.rb", folder / "model.rb"
    cut = len(rows) * 99 // 100
    old, new = write_baskets(rows[:cut], folder / "old.csv", ","), write_baskets(rows[cut:], folder / "new.csv", ",")
    rulebase.mine(old, layout="baskets", header=False).save(base)
    silent, reported = [], []
    for _ in range(3):
        shutil.copy(base, model)
        silent.append(python(_UNREPORTED, "add", model, new)[0])
        shutil.copy(base, model)
        reported.append(process(*COMMAND, "add", model, new)[0])
    return [name, min(silent), min(reported), min(reported) / min(silent)]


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


def _news(shop: Shop, nights: list[date]) -> list[pl.DataFrame]:
    return [change.shifts().filter(~pl.col("ongoing")) for change in _changes(shop, nights)]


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
    """For each stock-out, the trading days until it was reported, or None."""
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
            delays.append(next((n for n, own in enumerate(nights_out, 1) if items[item] in own), None))
    return delays


def real_nights(shop: Shop) -> list:
    news = _news(shop, shop.nights)
    heights, delays = [lines.height for lines in news], _delays(shop, news)
    found = [delay for delay in delays if delay]
    figures = [len(news), sum(heights), float(np.median(heights)), _n_repeats(news)]
    return [shop.name, *figures, len(delays), len(found), float(np.median(found))]


def null_nights(shop: Shop, n_nights: int = 40) -> list:
    key, time = shop.options["transaction"], shop.options["time"]
    times, alarms = shop.lines.group_by(key).agg(pl.col(time).min()).sort(key), []
    for swapped in (pl.col(time).shuffle(0), pl.col(time).shuffle(0).over(pl.col(time).dt.weekday())):
        lines = shop.lines.drop(time).join(times.with_columns(swapped), key, maintain_order="left")
        alarms.append(sum(each.height > 0 for each in _news(shop._replace(lines=lines), shop.nights[:n_nights])))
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
        silent = python(_UNREPORTED, "add", shutil.copy(base, model), new)[0]
        runs.append([mining, silent, process(*COMMAND, "add", shutil.copy(base, model), new)[0]])
    mining, silent, adding = np.min(runs, axis=0).tolist()
    return [shop.name, mining, silent, adding, adding / mining]


def run() -> None:
    shops = [Shop.named(name) for name in TIMES if path_of(name)]
    table(["data", "runs", "false alarms, even", "1 to 30"], (_false_alarms(*case) for case in available(SPLITS)))
    headings = ["data", "planted of each", "new links found", "ended links", "falling items", "extra lines"]
    table(headings, (_planted(*case) for case in available(PLANTED)))
    with tempfile.TemporaryDirectory() as folder:
        costs = (_cost(*case, Path(folder)) for case in available(COSTS))
        table(["data", "update alone, s", "add with its report, s", "×as long"], costs)
        headings = ["data", "mine, s", "update alone, s", "add with its report, s", "×as long as mine"]
        table(headings, (last_night(shop, Path(folder)) for shop in shops), mean=False)
    headings = ["data", "nights", "lines of news", "median a night", "repeats", "stock-outs", "reported", "median days"]
    table(headings, map(real_nights, shops))
    table(["data", "nights", "with news, dates shuffled", "weekly rhythm only"], map(null_nights, shops))
