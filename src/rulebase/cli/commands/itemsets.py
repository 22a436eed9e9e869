from typing import Annotated, Any

import rulebase
from rulebase.cli.options import ROWS_SHOWN, ModelFile, Output, Top, option
from rulebase.cli.results import HOW_TO_GET_ALL, Result, exported
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import Paragraph, Row, Table, hint


def itemsets(
    path: ModelFile,
    *,
    kind: Annotated[str, option("NAME", "frequent, closed or maximal.")] = "frequent",
    min_length: Annotated[int, option("N", "The fewest items in a set.", min=1)] = 1,
    max_length: Annotated[int | None, option("N", "The most items in a set.", min=1)] = None,
    top: Top = None,
    output: Output = None,
) -> Result:
    """Show or export a model's frequent, closed or maximal itemsets, the commonest first."""
    model, top = rulebase.load(path), top or (None if output else ROWS_SHOWN)
    chosen: Any = kind  # The library checks it.
    frame = model.itemsets(chosen, min_length=min_length, max_length=max_length, top=top)
    if output:
        return exported(frame, output, "itemset")
    if frame.is_empty():
        return [Paragraph(f"No {kind} itemset of that length reaches the min count of {model.min_count:,}.")]
    rows = [
        Row([words.figure("count", count), words.figure("support", support)], words.itemset(items))
        for items, count, support in frame.iter_rows()
    ]
    more = hint(f"Only the commonest {top:,} are shown. {HOW_TO_GET_ALL}") if frame.height == top else []
    return [Table(["count", "support", "items"], rows), *more]
