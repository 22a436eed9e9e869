from pathlib import Path
from typing import Annotated

from rulebase.cli.commands.parts import sized
from rulebase.cli.options import Argument, ModelFile, option, switch
from rulebase.cli.results import Result
from rulebase.render.terminal.layout import Paragraph
from rulebase.render.terminal.words import counted


def prune(
    path: ModelFile,
    copies: Annotated[list[Path] | None, Argument(metavar="COPY", help="Copies elsewhere, whose parts stay.")] = None,
    *,
    dry_run: Annotated[bool, switch("--dry-run", "List what would be deleted, and change nothing.")] = False,
    forget: Annotated[list[Path] | None, option("MODEL", "Take a model that is gone off the list. Repeatable.")] = None,
    new_list: Annotated[bool, switch("--new-list", "If the list is lost: no other models use the folder.")] = False,
) -> Result:
    """Delete the parts in a model's folder that no model uses any more.

    Parts stay if a model needs them that was saved with this folder, lies beside this model, or is named here. Nothing
    is deleted while a model on the folder's list cannot be read, or the list is lost.
    """
    from rulebase.state.storage import pruning

    unused = pruning.prune(path, copies or (), forget or (), new_list, dry_run)
    amount = sized(len(unused.parts), unused.n_bytes)
    if unused.drafts:
        amount += f", and {counted(len(unused.drafts), 'file')} that killed writers left"
    if not dry_run:
        return [Paragraph(f"Deleted {amount}.")]
    kept = f"It would keep the parts of {', '.join(map(str, unused.models)) or 'no model'}."
    return [Paragraph(str(line)) for line in (f"This would delete {amount}. {kept}", *unused.parts, *unused.drafts)]
