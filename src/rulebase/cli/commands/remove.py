import os
from typing import TYPE_CHECKING, Annotated

from rulebase._core.errors import InputError
from rulebase.cli.changes import ChangeOptions, update
from rulebase.cli.options import Argument, ModelFile, option, switch
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result
from rulebase.cli.targets import data_files

if TYPE_CHECKING:
    from rulebase import Change, Model


def remove(
    path: ModelFile,
    names: Annotated[list[str] | None, Argument(metavar="ID_OR_FILE", help="What is to go.")] = None,
    *,
    ids: Annotated[list[str] | None, option("ID", "An id, even if a file has that name.", None, "--id")] = None,
    again: Annotated[bool, switch("--again", "Take a file even if it was already removed.")] = False,
    shown: ChangeOptions,
    reading: Reading,
) -> Result:
    """Remove transactions, by id or by file, and show what changed."""
    names, ids = names or [], ids or []
    if not names and not ids:
        raise InputError("Name the ids of the transactions to remove, or the files that hold them.")
    if not any(name == "-" or os.path.exists(name) for name in names):
        return update(path, lambda model: model.remove(names + ids), shown)
    if ids:
        raise InputError("Remove either ids or files in one run, not both.")
    files = data_files(names)

    def remove_files(model: "Model") -> "Change":
        from rulebase.api.model import known_ids

        if both := known_ids(model, names):
            raise InputError(f"Is {both[0]} an id or a file? Write --id {both[0]} for an id, ./{both[0]} for a file.")
        return model.remove_data(files, again=again, **reading.given())

    return update(path, remove_files, shown, files)
