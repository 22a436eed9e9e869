from pathlib import Path
from typing import Annotated

import rulebase
from rulebase._core.errors import notices
from rulebase.cli.listing import known_items
from rulebase.cli.options import Earlier, ModelFile, option
from rulebase.cli.results import Result
from rulebase.cli.targets import check_output


def diagram(
    path: ModelFile,
    *,
    output: Annotated[Path, option("FILE", "The .svg or .dot file to write.", None, "--output", "-o")],
    earlier: Earlier = None,
    top: Annotated[int | None, option("N", "Draw only the N most frequent concepts.", min=1)] = None,
    around: Annotated[list[str] | None, option("ITEM", "Draw around these items' concept. Repeatable.")] = None,
    depth: Annotated[int, option("N", "How many steps --around reaches.", min=1)] = 1,
) -> Result:
    """Draw the concept lattice, or a part of it."""
    check_output(output, [path, earlier], (".svg", ".dot"))
    model, old = rulebase.load(path), rulebase.load(earlier) if earlier else None
    rulebase.diagram(model, earlier=old, top=top, around=known_items(model, around) or None, depth=depth).save(output)
    notices.info("Wrote the diagram to %s.", output)
    return []
