"""Recommendations, their hit rate and the predictors of an outcome, as views."""

from typing import TYPE_CHECKING

from rulebase.render.terminal import words
from rulebase.render.terminal.layout import Row, Table, View, heading, hint

if TYPE_CHECKING:
    from polars import DataFrame

    from rulebase.analysis.hit_rate import HitRate

_NOT_SHOWN = ("basket", "item", "antecedent", "consequent", "support", "confidence_floor", "popular")


def recommendations(frame: "DataFrame", with_basket: bool) -> Table:
    measures = [name for name in frame.columns if name not in _NOT_SHOWN]
    rows = [
        Row(
            [str(row["basket"])] * with_basket + [words.figure(name, row[name]) for name in measures],
            [words.item(row["item"])],
            [["  popular, with no rule behind it"] if row["popular"] else ["  because", *words.rule(row)]],
        )
        for row in frame.iter_rows(named=True)
    ]
    return Table(["basket"] * with_basket + [*measures, "item"], rows)


def hit_rate(rate: "HitRate", is_own: bool) -> View:
    rows = [Row([words.percent(rate.rules)], ["rules"]), Row([words.percent(rate.popularity)], ["popular items"])]
    source = ", from a fifth of the model's data that the rules did not see" if is_own else ""
    return [
        *heading(f"How often a hidden item is among the best {rate.top}"),
        Table(["hit rate", "recommending by"], rows),
        *hint(f"One item was hidden from each of {words.counted(rate.baskets, 'basket')}{source}."),
    ]
