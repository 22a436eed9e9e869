from pathlib import Path
from typing import Annotated, Any

import rulebase
from rulebase._core.errors import InputError
from rulebase.cli.filters import Basis, Filters
from rulebase.cli.listing import known_items, why_no_rules
from rulebase.cli.options import ROWS_SHOWN, By, Items, ModelFile, Output, option
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import check_output, data_files
from rulebase.render.terminal import tables
from rulebase.render.terminal.layout import Paragraph, hint


def recommend(
    path: ModelFile,
    items: Items = None,
    *,
    baskets: Annotated[list[Path] | None, option("FILE", "Many baskets, read like the model's data.")] = None,
    top: Annotated[int, option("N", "How many items for each basket.", min=1)] = 5,
    by: By = "confidence_floor",
    basis: Basis,
    output: Output = None,
    filters: Filters,
    reading: Reading,
) -> Result:
    """Suggest items for one basket or a file of them, each with the rule behind it."""
    if bool(items) == bool(baskets):
        raise InputError("Name either the items of one basket, or a file of baskets with --baskets FILE.")
    files = data_files(baskets or [])
    check_output(output, [path, *files])
    model, query = rulebase.load(path), basis.given() | filters.given()
    options: dict[str, Any] = query | reading.given() | ({"by": by} if by else {})
    offers = model.recommend(files or [known_items(model, items)], top, **options)
    if output:
        return exported(offers, output, "recommendation")
    if offers.is_empty():
        return [Paragraph(f"Nothing to recommend. {why_no_rules(model, query, 'leads from there to another item')}")]
    shown = offers.head(max(ROWS_SHOWN, top))
    rest = f"{shown.height:,} of {offers.height:,} recommendations. --output FILE writes all."
    return [tables.recommendations(shown, bool(files)), *(hint(rest) if shown.height < offers.height else [])]
