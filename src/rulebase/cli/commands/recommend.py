from pathlib import Path
from typing import Annotated, Any

import rulebase
from rulebase._core.errors import InputError
from rulebase.cli.filters import Basis, Filters
from rulebase.cli.listing import known_items, why_no_rules
from rulebase.cli.options import ROWS_SHOWN, By, Items, ModelFile, Output, option, switch
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import data_files
from rulebase.render.terminal import predictions
from rulebase.render.terminal.layout import Paragraph, hint


def recommend(
    path: ModelFile,
    items: Items = None,
    *,
    baskets: Annotated[list[Path] | None, option("FILE", "Many baskets, read like the model's data.")] = None,
    top: Annotated[int | None, option("N", "How many items for each basket: 5, or 10 for a hit rate.", min=1)] = None,
    hit_rate: Annotated[bool, switch("--hit-rate", "Measure how often a hidden item is recommended.")] = False,
    method: Annotated[str | None, option("NAME", "links, or rules for the best listed rule alone.")] = None,
    by: By = None,
    basis: Basis,
    output: Output = None,
    filters: Filters,
    reading: Reading,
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
    model, query = rulebase.load(path), basis.given() | filters.given()
    options: dict[str, Any] = query | reading.given() | {"by": by, "method": method} | ({"top": top} if top else {})
    if options.get("basis") == Basis.basis:
        del options["basis"]
    if hit_rate:
        return predictions.hit_rate(model.hit_rate(files or None, **options), is_own=not files)
    offers = model.recommend(files or [known_items(model, items)], **options)
    if output:
        return exported(offers, output, "recommendation")
    if offers.is_empty():
        is_by_links = method != "rules" and not by and "basis" not in options
        if is_by_links and model.n_transactions:
            passing = " and passes the filters" if query != Basis().given() else ""
            return [Paragraph(f"Nothing to recommend: the model has no item that could still be added{passing}.")]
        return [Paragraph(f"Nothing to recommend. {why_no_rules(model, query, 'leads from there to another item')}")]
    shown = offers.head(max(ROWS_SHOWN, top or 0))
    rest = f"{shown.height:,} of {offers.height:,} recommendations. --output FILE writes all."
    return [predictions.recommendations(shown, bool(files)), *(hint(rest) if shown.height < offers.height else [])]
