from pathlib import Path
from typing import Annotated

import rulebase
from rulebase._core.errors import notices
from rulebase.cli.options import ROWS_SHOWN, ModelFile, Top, output_option, switch
from rulebase.cli.results import Result
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import BLANK, Paragraph, Row, Table, hint


def reduce(
    path: ModelFile,
    *,
    clarify: Annotated[bool, switch("--clarify", "Only merge equal objects and equal attributes.")] = False,
    output: Annotated[Path | None, output_option("Write the smaller context as .cxt.")] = None,
    top: Top = None,
) -> Result:
    """Clarify and reduce a context, and show what was merged or dropped.

    The lattice keeps its shape. The model's file is not changed.
    """
    from rulebase.render.exports import checked_suffix

    if output:
        checked_suffix(output, (".cxt",))
    model = rulebase.load(path)
    smaller, removed = rulebase.clarify(model) if clarify else rulebase.reduce(model)
    if output:
        rulebase.export_context(smaller, output)
        notices.info("Wrote the formal context to %s.", output)
    if removed.is_empty():
        return [Paragraph(f"The context is {'clarified' if clarify else 'reduced'} already.")]
    left = f"{words.counted(smaller.n_transactions, 'object')} and {words.counted(smaller.items().height, 'attribute')}"
    shown = removed.sort("kind", maintain_order=True).head(top or ROWS_SHOWN)
    rows = [Row([kind, status], [words.item(name), *_reason(others)]) for kind, name, status, others in shown.rows()]
    more = hint(f"{shown.height:,} of {removed.height:,} are shown. --top N shows more.")
    return [Paragraph(f"{left} remain."), BLANK, Table((), rows), *(more if shown.height < removed.height else [])]


def _reason(others: list[str]) -> list[str]:
    if not others:
        return ["has a cross everywhere"]
    return ["equals" if len(others) == 1 else "is the intersection of", *words.itemset(others)]
