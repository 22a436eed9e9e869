from pathlib import Path
from typing import Annotated

from rulebase.cli.changes import ShiftOptions
from rulebase.cli.options import Argument, Output, option
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import data_files
from rulebase.render.terminal.changes import contrast_view


def contrast(
    files: Annotated[list[Path], Argument(metavar="MODEL_OR_FILE", help="A saved model, or files of transactions.")],
    *,
    by: Annotated[str | None, option("COLUMN", "Compare each value of this column with the others.")] = None,
    since: Annotated[str | None, option("SIZE", "Compare the last N transactions, or 28d, with the rest.")] = None,
    output: Output = None,
    shown: ShiftOptions,
    reading: Reading,
) -> Result:
    """Show how segments differ, or how the recent stretch differs from the rest."""
    from rulebase.api.contrast import contrasted

    files = data_files(files)
    found = contrasted(files, by, since, shown.filters() | reading.given())
    view = contrast_view(found, shown.top)
    return shown.ending(exported(found.shifts, output, "shift", view) if output else view, found.shifts)
