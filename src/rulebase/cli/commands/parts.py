from pathlib import Path
from typing import Annotated

from rulebase._core.errors import ModelFileError, notices
from rulebase.cli.options import ModelFile, option, switch
from rulebase.cli.results import Result
from rulebase.render.terminal.layout import Phrase, facts
from rulebase.render.terminal.words import counted


def parts(
    path: ModelFile,
    *,
    check: Annotated[bool, switch("--check", "Read every part, and name those that are missing or changed.")] = False,
    rows_in: Annotated[Path | None, option("FOLDER", "Tell the model that its folder was moved here.")] = None,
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
        "this model": sized(len(own), sum(part.n_bytes for part in own)),
    }
    try:
        unused = prune(path, dry_run=True)
    except ModelFileError as error:
        notices.warning("`rulebase prune` cannot tell which parts are unused. %s", error)
    else:
        shown["used by"] = ", ".join(map(str, unused.models)) or "no model"
        shown["unused"] = sized(len(unused.parts), unused.n_bytes)
    return [facts(shown)]


def sized(n_parts: int, n_bytes: int) -> str:
    size = f"{n_bytes / 1e6:,.0f} MB" if n_bytes >= 1e6 else f"{n_bytes / 1e3:,.0f} kB"
    return f"{counted(n_parts, 'part')}, {size}" if n_parts else "no parts"
