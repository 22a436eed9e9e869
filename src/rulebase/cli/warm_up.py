"""A use of every feature on made-up data. A kernel is compiled for the types that it meets, so this compiles all."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import rulebase
from rulebase._core.messages import notices
from rulebase.api.model import with_policy
from rulebase.rules.bases import BASES
from rulebase.state.policy import Route
from rulebase.stats.measures import MEASURES


def _baskets(n: int, seed: int) -> list[list[str]]:
    """They have links, one that depends on the seed, and exact rules."""
    held = np.random.default_rng(seed).random((n, 12)) < 0.25
    held[:, 0] |= held[:, 1] & held[:, 2]
    held[:, 3] |= held[:, 4 + seed]
    return [[f"item{item}" for item in np.flatnonzero(row)] or ["item0"] for row in held]


def warm_up(folder: Path) -> None:
    notices.disabled = True
    try:
        earlier, later = _baskets(1000, 0), _baskets(1000, 1)
        _read_and_ask(earlier, later, folder)
        _shop(earlier, later)
        for route in Route:
            _update(earlier, later, route)
    finally:
        notices.disabled = False


def _read_and_ask(earlier: list[list[str]], later: list[list[str]], folder: Path) -> None:
    (folder / "baskets.csv").write_text("\n".join(map(",".join, earlier)))
    (folder / "lines.csv").write_text("id,item\n" + "".join(f"{i},{each}\n" for i in range(99) for each in earlier[i]))
    rulebase.mine(folder / "lines.csv", transaction="id", item="item", min_count=0).concepts(stability=True)
    rulebase.mine(folder / "baskets.csv", min_count=2, rows_in=folder / "rows").save(folder / "parts.rb")
    rulebase.load(folder / "parts.rb").rules("findings")
    rulebase.mine(earlier * 20, min_count=100).save(folder / "model.rb")
    model = rulebase.load(folder / "model.rb")
    for basis in BASES:
        model.rules(basis, lacks="item5", measures=MEASURES)
        model.rules(basis, top=5)
    model.highlights()
    rulebase.mine([[i % 300, (i + 1) % 300] for i in range(6000)]).highlights()  # Sparse pairs are counted apart.
    model.explain("item4", "item3")
    model.recommend(later)
    model.recommend(later, by="lift")
    model.score(later)
    rulebase.merge(model, rulebase.mine(later, min_count=1), min_count=100, method="lattices")
    table = pl.DataFrame({"size": list(map(len, later)), "first": [row[0] for row in later]})
    rulebase.predictors(table, target="first=item0")


def _shop(earlier: list[list[str]], later: list[list[str]]) -> None:
    order = pl.col("order")
    day = pl.date(2026, 1, 1) + pl.duration(days=order // 50)
    orders = pl.DataFrame({"item": earlier + later}).with_row_index("order")
    lines = orders.with_columns(day=day, card=order % 97, store=order % 3, price=2).explode("item", empty_as_null=False)
    roles: dict[str, Any] = {"time": "day", "customer": "card", "within": "store", "value": "price"}
    model = rulebase.mine(lines.filter(order < 1500), transaction="order", item="item", **roles)
    model.highlights()
    model.trend("item4", "item3")
    model.add(lines.filter(order >= 1500)).shifts()


def _update(earlier: list[list[str]], later: list[list[str]], route: Route) -> None:
    model = with_policy(rulebase.mine(earlier, min_count=3), lambda _: route)
    for rows in (later[:300], later[:1], [["item1", "new"]]):
        change = model.add(rows)
        change.rules()
        change.shifts()
        change.broken()
    change = model.remove([0])
    change.concepts()
    change.rules("all")
