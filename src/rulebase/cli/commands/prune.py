from pathlib import Path
from typing import Annotated

from rulebase.cli.commands.parts import sized
from rulebase.cli.options import Argument, ModelFile
from rulebase.cli.results import Result
from rulebase.render.terminal.layout import Paragraph


def prune(
    path: ModelFile,
    copies: Annotated[list[Path] | None, Argument(metavar="COPY", help="Copies elsewhere, whose parts stay.")] = None,
) -> Result:
    """Delete the parts in a model's folder that no model uses any more.

    Parts stay if a model needs them that was saved with this folder, lies beside this model, or is named here.
    """
    from rulebase.state.storage.users import unused_parts

    gone = unused_parts(path, copies or (), delete=True)
    return [Paragraph(f"Deleted {sized(len(gone.parts), gone.n_bytes)}.")]
