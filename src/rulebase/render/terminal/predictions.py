"""Recommendations, their hit rate and the predictors of an outcome, as views."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rulebase._core.messages import counted
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import Paragraph, Row, TextTable, View, heading, hint

if TYPE_CHECKING:
    from polars import DataFrame

    from rulebase.analysis.hit_rate import HitRate

_NOT_SHOWN = ("basket", "item", "code", "support", "confidence_floor")


def recommendations(frame: "DataFrame", with_basket: bool) -> TextTable:
    measures = [name for name, kind in frame.schema.items() if kind.is_numeric() and name not in _NOT_SHOWN]
    rows = [
        Row(
            [str(row["basket"])] * with_basket + [words.figure(name, row[name]) for name in measures],
            [words.item(row["item"])],
            [["  popular, with no rule behind it"] if row["popular"] else ["  because", *words.rule(row)]],
        )
        for row in frame.iter_rows(named=True)
    ]
    return TextTable(["basket"] * with_basket + [*measures, "item"], rows)


def hit_rate(rate: "HitRate", is_own: bool) -> View:
    rows = [Row([words.percent(rate.rules)], ["rules"]), Row([words.percent(rate.popularity)], ["popular items"])]
    source = ", from a fifth of the model's data that the rules did not see" if is_own else ""
    return [
        *heading(f"How often a hidden item is among the best {rate.top}"),
        TextTable(["hit rate", "recommending by"], rows),
        *hint(f"One item was hidden from each of {counted(rate.baskets, 'basket')}{source}."),
    ]


def predictors(frame: "DataFrame") -> View:
    """A table for each outcome, and below it what its rules cover together."""
    view: View = []
    is_tested = "test_rows" in frame.columns
    for rules in frame.partition_by("consequent", maintain_order=True):
        listed = rules.rows(named=True)
        first, last = listed[0], listed[-1]
        n_cases, base_rate = round(first["cases"] / first["recall"]), first["precision"] / first["lift"]
        view += heading(f"{first['consequent'][0]}: {counted(n_cases, 'case')}, {words.percent(base_rate)} of the rows")
        headers = ["rows", "of the cases", "so far", "precision", *["held out"] * is_tested, "when"]
        view.append(
            TextTable(headers, [Row(_cells(row, is_tested), words.itemset(row["antecedent"])) for row in listed])
        )
        covered = f"{'Together these cover' if listed[1:] else 'This covers'} {_coverage(last, '')}."
        view.append(Paragraph(covered))
        if is_tested:
            view.append(Paragraph(f"On the held-out rows: {_coverage(last, 'test_')}."))
    explanation = "Precision is the share of a rule's rows that are cases."
    return view + hint(explanation + " Held out is that share in rows that the search never saw." * is_tested)


def _cells(rule: Mapping[str, Any], is_tested: bool) -> list[str]:
    cells = [f"{rule['rows']:,}", *(words.percent(rule[name]) for name in ("recall", "together_recall", "precision"))]
    if not is_tested:
        return cells
    return [
        *cells,
        f"{words.percent(rule['test_precision'])} of {rule['test_rows']:,}" if rule["test_rows"] else "no row",
    ]


def _coverage(rule: Mapping[str, Any], prefix: str) -> str:
    recall, precision = rule[f"{prefix}together_recall"], rule[f"{prefix}together_precision"]
    if recall is None or precision is None:
        return "too few to tell"
    return f"{words.percent(recall)} of the cases, with {words.percent(precision)} precision"
