"""Checks on the files that a command will write. All that can be are made before any long work."""

import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulebase._core.messages import InputError, ModelFileError, notices
from rulebase.cli.options import Written
from rulebase.readers import expand_paths
from rulebase.readers.addresses import Origin, Server, is_url, origin_at
from rulebase.state.storage.files import Access, locked

if TYPE_CHECKING:
    from rulebase import Model

STANDARD_STREAM = Path("-")


class PathType(click.Path):
    """Of every parameter that is a path. `writes` says what the command writes there; without it, it is an input."""

    def __init__(self, writes: Written | None) -> None:
        super().__init__(path_type=Path, readable=False)
        self.writes = writes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # As from an unset shell variable. `Path` would take it for the current folder.
            self.fail("The path is empty. Name a file or a folder.", param, ctx)
        if is_url(value):  # `Path` would drop a slash, and show the password.
            if not (isinstance(param, click.Argument) and "FILE" in str(param.metavar)):
                self.fail("A URL can only name the database that transactions are read from.", param, ctx)
            return origin_at(value)
        return super().convert(value, param, ctx)


def _given_paths() -> Iterator[tuple[str, Path, Written | None]]:
    """Each path on the command line, with its option and what is written there."""
    context = click.get_current_context()
    for parameter in context.command.params:
        value = context.params[str(parameter.name)]
        if value and isinstance(parameter.type, PathType):
            for path in value if isinstance(value, list) else [value]:
                if not isinstance(path, Server):
                    yield parameter.opts[0], path, parameter.type.writes
        elif value and parameter.name == "group":  # It names a column or a file.
            yield parameter.opts[0], Path(value), None


def check_outputs() -> None:
    """For every command: each output can be written, and is none of its other files."""
    given = list(_given_paths())
    streams = [option for option, path, writes in given if writes and writes != "model" and path == STANDARD_STREAM]
    if len(streams) > 1:
        raise InputError(f"Only one of {' and '.join(sorted(streams))} can go to standard output.")
    used = [path for _, path, writes in given if not writes]
    for option, path, writes in given:
        if not writes or option in streams:
            continue
        _check_apart(option, path, used)
        _check_writable(path)
        _check_model_file(option, path) if writes == "model" else _check_result_file(option, path, writes)
        used.append(path)


def data_files(paths: Sequence[Origin | str]) -> list[Any]:
    """The files that these files and folders stand for, none of which may be an output of the command."""
    files = [file for path in paths for file in expand_paths(path) or ()]
    for option, path, writes in _given_paths():
        if writes and path != STANDARD_STREAM:
            _check_apart(option, path, (file for file in files if isinstance(file, Path)))
    return files


def _check_apart(option: str, path: Path, others: Iterable[Path]) -> None:
    if path != STANDARD_STREAM and any(_is_same(path, other) for other in others):
        raise InputError(f"{option} would overwrite {path}, which this command also uses. Choose another name.")


def _is_same(path: Path, other: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(0) if other == STANDARD_STREAM else other.stat())
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


def _check_writable(path: Path) -> None:
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


def _check_model_file(option: str, path: Path) -> None:
    from rulebase.state.storage.container import is_other_file

    if path == STANDARD_STREAM or (path.exists() and not path.is_file()):
        raise InputError(f"{option} needs the name of a file, not {path}.")
    if is_other_file(path):
        raise InputError(f"{option} would overwrite {path}, which is not a model. Choose another name, or delete it.")


def _check_result_file(option: str, path: Path, writes: Written) -> None:
    from rulebase.render.exports import checked_suffix
    from rulebase.state.storage.header import PART_FILES

    if _is_model(path):
        raise InputError(f"{option} would overwrite the model {path}. Choose another name.")
    if path.exists() and fnmatch(path.resolve().name, PART_FILES):
        raise InputError(f"{option} would overwrite {path}, which holds a model's transactions. Choose another name.")
    if writes == "table":
        checked_suffix(path)


def _is_model(path: Path) -> bool:
    from rulebase.state.storage.container import is_model

    return path.is_file() and is_model(path)


def prepare_saving(path: Path, rows_in: Path | None, inputs: Sequence[Path] = ()) -> Access | None:
    """The access for new files, which are as private as the model at `path` and as those that are merged into it.

    A new folder has it from its first part on.
    """
    from rulebase.state.storage.model_list import access_of_rows, make_folder

    access = access_of_rows([path, *inputs])
    if access and not path.exists():
        # Like any new file, it belongs to its writer and heeds the umask, which only setting it reveals.
        os.umask(umask := os.umask(0o077))
        access = access._replace(owner=-1, mode=access.mode & ~umask)
    if access and rows_in:
        make_folder(rows_in.expanduser().resolve(), access)
    return access


def save_new(model: "Model", path: Path, force: bool, access: Access | None = None) -> None:
    """Save a model that was just made, unless the one that it replaces has grown by transactions that it lacks."""
    from rulebase.api.model import snapshot_of
    from rulebase.state.storage.loading import load
    from rulebase.state.storage.overwriting import lost_by_replacing
    from rulebase.state.storage.saving import save

    snapshot = snapshot_of(model)
    with locked(path):
        try:
            n_lost = 0 if force or not _is_model(path) else lost_by_replacing(load(path), snapshot)
        except ModelFileError as error:
            raise InputError(f"{error} To replace it as it is, give --force.") from None
        if n_lost:
            raise InputError(
                f"--save would lose {n_lost:,} transactions that were added or merged into {path}. "
                "Name their files too, choose another name, or replace it all the same with --force."
            )
        save(snapshot, path, access)
    notices.info("Saved the model to %s.", path)
