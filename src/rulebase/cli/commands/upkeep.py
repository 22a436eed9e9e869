"""The commands that look after a model's files and the compiled engine."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from rulebase._core import kernel_cache
from rulebase._core.messages import ModelFileError, RulebaseError, counted, notices
from rulebase.cli.options import Argument, ModelFile, Option, switch
from rulebase.cli.results import Result
from rulebase.render.terminal.layout import Paragraph, Phrase, facts
from rulebase.render.terminal.tables import details


def info(path: ModelFile, *, as_json: Annotated[bool, switch("--json", "Print JSON.")] = False) -> Result:
    """Show a model's sizes, its settings and how it reads files."""
    from rulebase.state.storage import header

    values = header.info(path)
    return json.dumps(values, default=lambda span: f"{span.total_seconds():.0f}s") if as_json else details(values)


def parts(
    path: ModelFile,
    *,
    check: Annotated[bool, switch("--check", "Read every part, and name those that are missing or changed.")] = False,
    rows_in: Annotated[Path | None, Option("FOLDER", "Tell the model that its folder was moved here.")] = None,
) -> Result:
    """Show or check the parts of a model that was mined with --rows-in."""
    from rulebase.state.storage.files import locked
    from rulebase.state.storage.loading import load
    from rulebase.state.storage.parts import check_parts, stored_parts
    from rulebase.state.storage.pruning import folder_of, prune
    from rulebase.state.storage.saving import save

    if rows_in:
        with locked(path):
            save(load(path, rows_in), path)
    history = load(path).history
    check_parts(history, thoroughly=check)
    if check and history.folder:
        notices.info("Every part matches its checksum.")
    own = stored_parts(history)
    shown: dict[str, str | Phrase] = {
        "folder": str(folder_of(path)),
        "this model": _sized(len(own), sum(part.n_bytes for part in own)),
    }
    try:
        unused = prune(path, dry_run=True)
    except ModelFileError as error:
        notices.warning("`rulebase prune` cannot tell which parts are unused. %s", error)
    else:
        shown["used by"] = ", ".join(map(str, unused.models)) or "no model"
        shown["unused"] = _sized(len(unused.parts), unused.n_bytes)
    return [facts(shown)]


def _sized(n_parts: int, n_bytes: int) -> str:
    size = f"{n_bytes / 1e6:,.0f} MB" if n_bytes >= 1e6 else f"{n_bytes / 1e3:,.0f} kB"
    return f"{counted(n_parts, 'part')}, {size}" if n_parts else "no parts"


def prune(
    path: ModelFile,
    copies: Annotated[list[Path] | None, Argument(metavar="COPY", help="Copies elsewhere, whose parts stay.")] = None,
    *,
    dry_run: Annotated[bool, switch("--dry-run", "List what would be deleted, and change nothing.")] = False,
    forget: Annotated[list[Path] | None, Option("MODEL", "Take a model that is gone off the list. Repeatable.")] = None,
    new_list: Annotated[bool, switch("--new-list", "If the list is lost: no other models use the folder.")] = False,
) -> Result:
    """Delete the parts in a model's folder that no model uses any more.

    Parts stay if a model needs them that was saved with this folder, lies beside this model, or is named here. Nothing
    is deleted while a model on the folder's list cannot be read, or the list is lost.
    """
    from rulebase.state.storage import pruning

    unused = pruning.prune(path, copies or (), forget or (), new_list, dry_run)
    amount = _sized(len(unused.parts), unused.n_bytes)
    if unused.drafts:
        amount += f", and {counted(len(unused.drafts), 'file')} that killed writers left"
    if not dry_run:
        return [Paragraph(f"Deleted {amount}.")]
    kept = f"It would keep the parts of {', '.join(map(str, unused.models)) or 'no model'}."
    return [Paragraph(str(line)) for line in (f"This would delete {amount}. {kept}", *unused.parts, *unused.drafts)]


def compile() -> Result:
    """Compile the whole engine now, so that no later run waits for it.

    This is for container images. The result suits this kind of processor, and may be made read-only.
    """
    from rulebase.cli.warm_up import warm_up

    if not (folder := kernel_cache.writable_folder()):
        raise RulebaseError("No cache folder can be written. Set NUMBA_CACHE_DIR to a folder that you can write to.")
    with TemporaryDirectory() as scratch:
        warm_up(Path(scratch))
    return [Paragraph(f"The engine is compiled. Its cache is {folder}.")]
