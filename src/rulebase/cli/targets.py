"""Checks on the files that a command will write. All that can be are made before any long work."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from rulebase._core.errors import InputError, ModelFileError, notices
from rulebase.readers import expand_paths

if TYPE_CHECKING:
    from rulebase import Model

STANDARD_STREAM = Path("-")


def data_files(paths: list[Path]) -> list[Path]:
    """Folders are opened here, so that the files in them are protected too."""
    return expand_paths(paths) or []


def check_output(
    path: Path | None, keep: Iterable[Path | None], suffixes: tuple[str, ...] = (), option: str = "--output"
) -> None:
    """`keep` are the command's other files. Without `suffixes`, the output is a table, or - for standard output."""
    if path is None or (path == STANDARD_STREAM and not suffixes):
        return
    from rulebase.render.exports import WRITERS, checked_suffix

    _check_target(option, path, keep)
    if _is_model(path):
        raise InputError(f"{option} would overwrite the model {path}. Choose another name.")
    checked_suffix(path, suffixes or tuple(WRITERS))


def check_save(path: Path | None, keep: Iterable[Path]) -> None:
    if path is None:
        return
    if path == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir()):
        raise InputError(f"--save needs the name of a file, not {path}.")
    from rulebase.state.storage.container import is_other_file

    _check_target("--save", path, keep)
    if is_other_file(path):
        raise InputError(f"--save would overwrite {path}, which is not a model. Choose another name, or delete it.")


def save_new(model: "Model", path: Path, force: bool) -> None:
    """Save a model that was just made, unless the one that it replaces has grown by transactions that it lacks."""
    from rulebase.state.storage.files import locked

    with locked(path):
        if not force and _is_model(path) and (n_lost := _n_lost(path, model)):
            raise InputError(
                f"--save would lose {n_lost:,} transactions that were added to {path} after it was mined. "
                "Name their files too, choose another name, or replace it all the same with --force."
            )
        model.save(path)
    notices.info("Saved the model to %s.", path)


def _n_lost(path: Path, model: "Model") -> int:
    from rulebase.state.storage.loading import load
    from rulebase.state.storage.losses import lost_by_replacing

    try:
        return lost_by_replacing(load(path), model._snapshot)
    except ModelFileError as error:
        raise InputError(f"{error} To replace it as it is, give --force.") from None


def _is_model(path: Path) -> bool:
    from rulebase.state.storage.container import is_model

    return path.is_file() and is_model(path)


def _check_target(option: str, path: Path, keep: Iterable[Path | None]) -> None:
    if any(_is_same(path, other) for other in keep if other is not None):
        raise InputError(f"{option} would overwrite {path}, which this command also uses. Choose another name.")
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


def _is_same(path: Path, other: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(0) if other == STANDARD_STREAM else other.stat())
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)
