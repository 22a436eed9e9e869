from typing import Annotated

import rulebase
from rulebase.cli.listing import why_no_concepts
from rulebase.cli.options import ROWS_SHOWN, ModelFile, Output, Top, switch
from rulebase.cli.results import Result, exported, only_part
from rulebase.render.terminal.concepts import concepts_table
from rulebase.render.terminal.layout import Paragraph


def concepts(
    path: ModelFile,
    *,
    top: Top = None,
    output: Output = None,
    generators: Annotated[
        bool, switch("--generators/--no-generators", "List each concept's minimal generators.")
    ] = True,
    extents: Annotated[bool, switch("--extents", "List the ids of each concept's transactions.")] = False,
    stability: Annotated[bool, switch("--stability", "Show how well each concept survives lost objects.")] = False,
) -> Result:
    """Show or export a model's concepts, the most frequent first."""
    model, top = rulebase.load(path), top or (None if output else ROWS_SHOWN)
    frame = model.concepts(generators=generators, extents=extents, stability=stability, top=top)
    if output:
        return exported(frame, output, "concept")
    if frame.is_empty():
        return [Paragraph(f"No concepts. {why_no_concepts(model)}")]
    return [concepts_table(frame), *only_part(frame.height, model.n_concepts, "concept")]
