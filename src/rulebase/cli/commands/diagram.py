from pathlib import Path
from typing import Annotated

import rulebase
from rulebase._core.errors import notices
from rulebase.cli.options import Earlier, ModelFile, option, output_option
from rulebase.cli.results import Result


def diagram(
    path: ModelFile,
    *,
    output: Annotated[Path, output_option("The file to write: .svg, .dot, or .tex for TikZ.")],
    earlier: Earlier = None,
    top: Annotated[int | None, option("N", "Draw only the N most frequent concepts.", min=1)] = None,
    stable: Annotated[int | None, option("N", "Draw only the N most stable concepts.", min=1)] = None,
    around: Annotated[list[str] | None, option("ITEM", "Draw around these items' concept. Repeatable.")] = None,
    depth: Annotated[int, option("N", "How many steps --around reaches.", min=1)] = 1,
    style: Annotated[str | None, option("NAME", "textbook (the default for contexts) or boxes.")] = None,
) -> Result:
    """Draw the concept lattice, or a part of it."""
    from rulebase.render.diagrams.diagram import FORMATS
    from rulebase.render.exports import checked_suffix

    checked_suffix(output, tuple(FORMATS))
    model, old = rulebase.load(path), rulebase.load(earlier) if earlier else None
    drawn = rulebase.diagram(
        model, earlier=old, top=top, stable=stable, around=around or None, depth=depth, style=style
    )
    drawn.save(output)
    notices.info("Wrote the diagram to %s.", output)
    return []
