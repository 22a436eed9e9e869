from pathlib import Path
from typing import Annotated

import rulebase
from rulebase._core.errors import notices
from rulebase.cli.options import Earlier, ModelFile, option, output_option
from rulebase.cli.results import Result


def report(
    path: ModelFile,
    *,
    output: Annotated[Path, output_option("The .html file to write.")],
    earlier: Earlier = None,
    title: Annotated[str | None, option("TEXT", "The page's title.")] = None,
    basis: Annotated[str | None, option("NAME", "Open the table with this basis, and not with the findings.")] = None,
    min_confidence: Annotated[str | None, option("SHARE", "The least confidence: 60% or 0.6.")] = None,
    max_rules: Annotated[int, option("N", "The most rules that the page holds.", min=1)] = 100_000,
) -> Result:
    """Write a page to explore the rules in a browser, offline."""
    from rulebase.render.exports import checked_suffix

    checked_suffix(output, (".html", ".htm"))
    model, old = rulebase.load(path), rulebase.load(earlier) if earlier else None
    rulebase.report(
        model, output, earlier=old, title=title, max_rules=max_rules, basis=basis, min_confidence=min_confidence or 0
    )
    notices.info("Wrote the report to %s.", output)
    return []
