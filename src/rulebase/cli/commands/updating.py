"""The commands that update a saved model, and those that compare models or parts of the data."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rulebase
from rulebase._core.messages import InputError
from rulebase.cli.changes import (
    ChangeOptions,
    ShiftOptions,
    as_asked,
    check_one_for_standard_output,
    described,
    ending,
    filters_in,
    update,
)
from rulebase.cli.options import Again, Argument, DataFiles, Expire, ModelFile, Option, Output, ThresholdOptions, switch
from rulebase.cli.results import Result, exported
from rulebase.cli.targets import data_files
from rulebase.readers.addresses import is_url
from rulebase.readers.options import ReadingOptions
from rulebase.render.terminal.changes import LINES_SHOWN, contrast_view
from rulebase.render.terminal.tables import details

if TYPE_CHECKING:
    from rulebase import Change, Model


def add(
    path: ModelFile,
    files: DataFiles,
    *,
    again: Again = False,
    expire: Expire = False,
    shown: ChangeOptions,
    reading: ReadingOptions,
) -> Result:
    """Add transactions to a model, and show what changed.

    Files are read as the model's first were. What was already added is skipped.
    """
    files = data_files(files)
    return update(path, lambda model: model.add(files, again=again, expire=expire, **reading), shown)


def remove(
    path: ModelFile,
    names: Annotated[list[str] | None, Argument(metavar="ID_OR_FILE", help="What is to go.")] = None,
    *,
    ids: Annotated[list[str] | None, Option("ID", "An id, even if a file has that name.", names=("--id",))] = None,
    of_customer: Annotated[str | None, Option("ID", "Remove all transactions of this customer.")] = None,
    again: Annotated[bool, switch("--again", "Take a file even if it was already removed.")] = False,
    shown: ChangeOptions,
    reading: ReadingOptions,
) -> Result:
    """Remove transactions, by id, by file or by customer, and show what changed."""
    names, ids = names or [], ids or []
    if bool(names or ids) == (of_customer is not None):
        raise InputError("Name the ids of the transactions to remove, or the files that hold them, or --of-customer.")
    if of_customer is not None:
        return update(path, lambda model: model.remove(of_customer=of_customer), shown)
    if not any(name == "-" or os.path.exists(name) or is_url(name) for name in names):
        return update(path, lambda model: model.remove(names + ids), shown)
    if ids:
        raise InputError("Remove either ids or files in one run, not both.")
    files = data_files(names)

    def remove_files(model: "Model") -> "Change":
        from rulebase.api.model import known_ids

        if both := known_ids(model, names):
            raise InputError(f"Is {both[0]} an id or a file? Write --id {both[0]} for an id, ./{both[0]} for a file.")
        return model.remove_data(files, again=again, **reading)

    return update(path, remove_files, shown)


def threshold(
    path: ModelFile,
    *,
    new: ThresholdOptions,
    auto: Annotated[bool, switch("--auto", "Let rulebase choose.")] = False,
    shown: ChangeOptions,
) -> Result:
    """Give a model a new threshold, and show what changed."""
    if auto == bool(new):
        raise InputError("Give one of --min-support, --min-count and --auto.")
    return update(path, lambda model: model.set_threshold(**new), shown)


def reading(
    path: ModelFile,
    *,
    forget: Annotated[list[str] | None, Option("OPTION", "Stop using an option, such as where. Repeatable.")] = None,
    new: ReadingOptions,
) -> Result:
    """Change how a model reads later files.

    An option given here replaces the remembered one. The transactions in the model stay as they are.
    """
    if not forget and not new:
        raise InputError("Give a reading option to remember, or --forget one. `rulebase info` shows the present ones.")
    with rulebase.updating(path) as model:
        model.set_reading(forget=[name.lstrip("-").replace("-", "_") for name in forget or ()], **new)
    return details(model.info())


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="The earlier model.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The later model.")],
    *,
    shown: ChangeOptions,
) -> Result:
    """Show what changed from one model to another."""
    check_one_for_standard_output(shown)
    before, after = rulebase.load(old), rulebase.load(new)
    if max_size := shown.get("max_size"):
        before.max_size = after.max_size = max_size
    return described(rulebase.diff(before, after), shown)


def contrast(
    files: Annotated[list[Path], Argument(metavar="MODEL_OR_FILE", help="A saved model, or files of transactions.")],
    *,
    by: Annotated[
        str | None, Option("COLUMN", "Compare each value, or one as in Country=Spain, with the others.")
    ] = None,
    since: Annotated[str | None, Option("WHEN", "Compare the last N, 28d or all from a date with the rest.")] = None,
    output: Output = None,
    shown: ShiftOptions,
    reading: ReadingOptions,
) -> Result:
    """Show how segments differ, or how the recent stretch differs from the rest."""
    from rulebase.api.contrast import contrasted

    check_one_for_standard_output(shown, output)
    found = contrasted(data_files(files), by, since, {**filters_in(shown), **reading})
    result = as_asked(contrast_view(found, shown.get("top", LINES_SHOWN)), shown, found.shifts)
    return ending((output and exported(found.shifts, output, "shift")) or result, found.shifts, shown)
