"""Findings in two real shops, given customers, weeks and stores, and with those columns turned off.

A finding rests mostly on one customer if one has over half of its transactions. It holds in the other half of the
customers if its count there is above the expected one. One null gives each customer a permutation of the items of
their own, within blocks of 25 of like popularity. The other shuffles the items within each week, store and channel.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from tests.support.samples import shuffled

import rulebase
from benchmarks.data import FILES, available, path_of
from benchmarks.timing import COMMAND, process, table
from rulebase._core.arrays import ragged
from rulebase.api.model import snapshot_of
from rulebase.rules.groups import null_model_of

SHOPS = [("grocer",), ("year",)]
GIVEN = {"customer": "customer", "time": "time", "within": "within"}
TURNED_OFF = dict.fromkeys([*GIVEN, "value"], "none")
SHUFFLES, BLOCK = 3, 25


@cache
def _lines(name: str) -> pl.DataFrame:
    """What a model takes from the files with no options but those that name the transaction and the item."""
    rows = snapshot_of(rulebase.mine(path_of(name), max_size=1000, **FILES[name][1])).history.whole
    facts = pl.DataFrame({column: rows[column] for column in GIVEN}).with_columns(pl.col("within").fill_null("shop"))
    return facts.with_row_index("order")[rows.rows.owners()].with_columns(item=rows.rows.values)


def _mined(lines: pl.DataFrame, options: dict = GIVEN) -> rulebase.Model:
    return rulebase.mine(lines, transaction="order", item="item", max_size=1000, **options)


def _pairs(lines: pl.DataFrame, options: dict = GIVEN, **filters: int) -> pl.DataFrame:
    found = _mined(lines, options).findings(max_antecedent=1, max_size=10**7, **filters)
    sides = [pl.col(side).list.first().cast(pl.Int32) for side in ("antecedent", "consequent")]
    return found.select(item=pl.min_horizontal(sides), other=pl.max_horizontal(sides))


def _mostly_one(lines: pl.DataFrame, pairs: pl.DataFrame) -> float:
    snapshot = snapshot_of(_mined(lines))
    rows = snapshot.history.whole
    holders = rows.counter.holders(ragged(map(snapshot.vocabulary.codes, pairs.rows())))
    held = pl.DataFrame({"pair": holders.owners(), "customer": rows["customer"][holders.values]})
    most = held.drop_nulls().group_by("pair", "customer").len().group_by("pair").agg(pl.max("len"))
    return float((2 * most["len"].to_numpy() > holders.lengths[most["pair"]]).sum() / pairs.height)


def _holding(lines: pl.DataFrame, options: dict) -> float:
    one, other = lines.with_columns(half=pl.coalesce("customer", "order").hash(0) % 2).partition_by("half")
    snapshot, pairs = snapshot_of(_mined(other, options)), _pairs(one, options)
    codes = np.array([snapshot.vocabulary.find_all(side) for side in pairs]).T
    sets = ragged(np.sort(codes[(codes >= 0).all(axis=1)]).tolist())
    return float((snapshot.count(sets) > null_model_of(snapshot).expected(sets)).sum() / pairs.height)


def _own_habits(lines: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A transaction without a customer is its own."""
    by_count = lines["item"].value_counts().sort("count", "item", descending=True)["item"].to_numpy()
    ranked = lines.with_columns(rank=np.argsort(by_count)[lines["item"]], who=pl.coalesce("customer", "order"))
    used = ranked.select("who", block=pl.col("rank") // BLOCK).unique(maintain_order=True).with_row_index("use")
    ranked = ranked.with_columns(block=pl.col("rank") // BLOCK).join(used, ["who", "block"], maintain_order="left")
    permutations = np.random.default_rng(seed).permuted(
        np.tile(np.arange(BLOCK, dtype=np.int8), (used.height, 1)), axis=1
    )
    ranks = ranked["block"].to_numpy() * BLOCK + permutations[ranked["use"], ranked["rank"] % BLOCK]
    return lines.with_columns(item=np.append(by_count, len(by_count) + np.arange(BLOCK))[ranks].astype(np.int32))


def _within_strata(lines: pl.DataFrame, seed: int) -> pl.DataFrame:
    strata = pl.struct(pl.col("time").dt.truncate("1w"), "within", pl.col("customer").is_null()).rank("dense")
    baskets = lines.group_by("order", maintain_order=True).agg("item", pl.col(*GIVEN).first())
    dealt = shuffled(baskets["item"].to_list(), seed, strata=baskets.select(strata).to_series().to_numpy())
    return baskets.with_columns(item=pl.Series(dealt, dtype=pl.List(pl.Int32))).explode("item", empty_as_null=False)


def _quality(name: str, options: dict) -> list:
    lines = _lines(name)
    pairs, best_before = _pairs(lines, options), _pairs(lines, TURNED_OFF, top=100)
    shares = [f"{share:.1%}" for share in (_mostly_one(lines, pairs), _holding(lines, options))]
    kept = best_before.join(pairs, ["item", "other"]).height
    return [name + ("" if options is GIVEN else ", turned off"), pairs.height, *shares, kept]


def _nulls(name: str) -> list:
    found = []
    for seed in range(SHUFFLES):
        in_strata = _within_strata(_lines(name), seed)
        nulls = _own_habits(_lines(name), seed), in_strata, _own_habits(in_strata, seed)
        found.append([_pairs(lines).height for lines in nulls])
    return [name, *(", ".join(map(str, runs)) for runs in zip(*found, strict=True))]


def _cost(name: str) -> list:
    def command(options: dict) -> np.ndarray:
        words = [word for option, value in (FILES[name][1] | options).items() for word in (f"--{option}", value)]
        with tempfile.TemporaryDirectory() as folder:
            saving = "--save", Path(folder, "shop.rb"), "--force"
            return np.min([process(*COMMAND, "mine", path_of(name), *words, *saving) for _ in range(3)], axis=0)

    given, without = command({}), command(TURNED_OFF)
    return [name, *given.tolist(), *(given / without).tolist()]


def run() -> None:
    names = [name for (name,) in available(SHOPS)]
    headings = ["pairs", "mostly one customer", "hold in the other half", "of the best 100 turned off"]
    table(["quality", *headings], (_quality(name, options) for name in names for options in (TURNED_OFF, GIVEN)))
    table(["pairs under a null", "own habits", "within strata", "both"], map(_nulls, names))
    table(["mine", "s", "MB", "×as long as turned off", "×the memory"], map(_cost, names), mean=False)
