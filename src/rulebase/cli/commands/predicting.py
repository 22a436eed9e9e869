"""The commands that foretell: rules for one outcome, and items for a basket."""

from pathlib import Path
from typing import Annotated, Any, TypedDict

import rulebase
from rulebase._core.messages import InputError
from rulebase.cli.listing import known_items, why_no_rules
from rulebase.cli.options import ROWS_SHOWN, DataFiles, Items, ModelFile, Option, Output, RuleOptions, switch
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import data_files
from rulebase.readers.options import ReadingOptions
from rulebase.render.terminal import predictions
from rulebase.render.terminal.layout import Paragraph, View, hint


class PredictorOptions(TypedDict, total=False):
    top: Annotated[int, Option("N", "The most rules to list: 12 unless given.", min=1)]
    max_antecedent: Annotated[int, Option("N", "The most conditions in a rule: 4 unless given.", min=1)]
    holdout: Annotated[str, Option("SHARE", "The rows kept for testing: 25% unless given.")]
    alpha: Annotated[float, Option("X", "The chance of any rule in mere noise: 0.05 unless given.")]


def predictors(
    files: DataFiles,
    *,
    target: Annotated[str, Option("OUTCOME", "A value such as Class=sick, 'price>=100', a column, or an item.")],
    options: PredictorOptions,
    output: Output = None,
    reading: ReadingOptions,
) -> Result:
    """Find the few rules that together foretell one outcome."""
    rules = rulebase.predictors(data_files(files), target, **options, **reading)
    nothing: View = [Paragraph(f"Nothing stands out: no rule foretells {target} better than chance would.")]
    view = nothing if rules.is_empty() else predictions.predictors(rules)
    return exported(rules, output, "rule", view) if output else view


def recommend(
    path: ModelFile,
    items: Items = None,
    *,
    baskets: Annotated[list[Path] | None, Option("FILE", "Many baskets, read like the model's data.")] = None,
    top: Annotated[int | None, Option("N", "How many items for each basket: 5, or 10 for a hit rate.", min=1)] = None,
    hit_rate: Annotated[bool, switch("--hit-rate", "Measure how often a hidden item is recommended.")] = False,
    method: Annotated[str | None, Option("NAME", "links, or rules for the best listed rule alone.")] = None,
    query: RuleOptions,
    output: Output = None,
    reading: ReadingOptions,
) -> Result:
    """Suggest items for one basket or a file of them, each with the rule behind it.

    The evidence of all a basket's items is combined. With --method rules, which --by or another basis implies,
    each item is ranked by its best listed rule alone.
    """
    if hit_rate and (items or output):
        raise InputError("--hit-rate measures on held-out baskets, or on --baskets FILE. It takes no ITEM or --output.")
    if not hit_rate and bool(items) == bool(baskets):
        raise InputError("Name either the items of one basket, or a file of baskets with --baskets FILE.")
    files = data_files(baskets or [])
    model = rulebase.load(path)
    if query.get("basis") == "compact":  # Naming the default implies no method.
        del query["basis"]
    options: dict[str, Any] = {**query, **reading, "method": method} | ({"top": top} if top else {})
    if hit_rate:
        return predictions.hit_rate(model.hit_rate(files or None, **options), is_own=not files)
    offers = model.recommend(files or known_items(model, items), **options)
    if output:
        return exported(offers, output, "recommendation")
    if offers.is_empty():
        if method != "rules" and query.keys().isdisjoint({"by", "basis"}) and model.n_transactions:
            passing = " and passes the filters" if query else ""
            return [Paragraph(f"Nothing to recommend: the model has no item that could still be added{passing}.")]
        why = why_no_rules(model, {"basis": "compact", **query}, "leads from there to another item")
        return [Paragraph(f"Nothing to recommend. {why}")]
    shown = offers.head(max(ROWS_SHOWN, top or 0))
    rest = f"{shown.height:,} of {offers.height:,} recommendations. --output FILE writes all."
    return [predictions.recommendations(shown, bool(files)), *(hint(rest) if shown.height < offers.height else [])]
