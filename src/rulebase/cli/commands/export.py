from pathlib import Path
from typing import Annotated

import rulebase
from rulebase._core.errors import notices
from rulebase.cli.options import ModelFile, output_option
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import STANDARD_STREAM


def export(
    path: ModelFile,
    *,
    output: Annotated[Path, output_option("A .cxt file, or a table of ids and items.")],
) -> Result:
    """Write a model's transactions as a formal context."""
    from rulebase.render.exports import WRITERS, checked_suffix, export_context

    if output != STANDARD_STREAM:
        checked_suffix(output, (".cxt", *WRITERS))
    model = rulebase.load(path)
    if output.suffix.lower() != ".cxt":
        return exported(model.transactions(), output, "transaction")
    export_context(model, output)
    notices.info("Wrote the formal context to %s.", output)
    return []
