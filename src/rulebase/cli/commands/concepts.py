from typing import Annotated

import rulebase
from rulebase.cli.listing import why_no_concepts
from rulebase.cli.options import ROWS_SHOWN, ModelFile, Output, Top, switch
from rulebase.cli.results import Result, exported, only_part
from rulebase.cli.targets import check_output
from rulebase.render.terminal import tables
from rulebase.render.terminal.layout import Paragraph


def concepts(
    path: ModelFile,
    *,
    top: Top = None,
    output: Output = None,
    generators: Annotated[
        bool, switch("--generators/--no-generators", "List each concept's minimal generators.")
    ] = True,
) -> Result:
    """Show or export a model's concepts, the most frequent first."""
    check_output(output, [path])
    model = rulebase.load(path)
    total = model.n_concepts
    top = top or (total if output else ROWS_SHOWN)
    if model.min_count == 0 and top < total:
        # The bottom concept comes last, and its generators can cost more than all the rest.
        model.set_threshold(min_count=1)
    frame = model.concepts(generators=generators).head(top)
    if output:
        return exported(frame, output, "concept")
    if frame.is_empty():
        return [Paragraph(f"No concepts. {why_no_concepts(model)}")]
    return [tables.concepts(frame), *only_part(top, total, "concept")]
