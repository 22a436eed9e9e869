"""The list of the models that were saved with a folder of parts, and the parts that no saved model has yet.

The list is begun only in a folder without parts. One that was lost stays lost until the user names the models anew,
since a list that knew only some of them would let `prune` delete the rows of the others.
"""

import json
import os
import stat
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from operator import or_
from pathlib import Path, PurePosixPath, PureWindowsPath

from rulebase._core.messages import InputError, ModelFileError, notices
from rulebase.state.storage import header
from rulebase.state.storage.files import Access, PathLike, locked, replacing, reserved_draft, strictest

LIST_NAME = ".models"
# The paths under which one model may be found: from the folder, and in full.
Ways = tuple[str, ...]
# The folders that this process has made, until a model is saved with them.
_new_folders: set[Path] = set()


def listed_models(folder: Path) -> list[Ways] | None:
    """None if the list is missing or damaged."""
    try:
        ways = json.loads((folder / LIST_NAME).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    except OSError as error:
        raise InputError(f"Cannot read the list of models {folder / LIST_NAME}: {error.strerror}.") from None
    if not isinstance(ways, list) or not all(isinstance(way, str) for way in ways):
        return None
    models: list[Ways] = []
    for way in ways:
        if models and _is_full_path_for(models[-1], way):
            models[-1] += (way,)
        else:
            models.append((way,))
    return models


def _is_full_path_for(ways: Ways, way: str) -> bool:
    def is_full(each: str) -> bool:
        return each.startswith("/") or PureWindowsPath(each).is_absolute()

    return is_full(way) and not is_full(ways[-1]) and PurePosixPath(way).name == PurePosixPath(ways[-1]).name


def places_of(ways: Ways, folder: Path) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(folder / way)) for way in ways))


def ways_of(model: Path, folder: Path) -> Ways:
    return tuple(dict.fromkeys(header.ways_to(model, folder)))


def _all_places(models: Iterable[Ways], folder: Path) -> list[Path]:
    return [place for ways in models for place in places_of(ways, folder)]


def write_list(folder: Path, models: Sequence[Ways], access: Access | None = None) -> None:
    with replacing(folder / LIST_NAME, access or _access_of_list(folder, models)) as draft:
        draft.write_text(json.dumps([way for ways in models for way in ways], indent=0))


def _access_of_list(folder: Path, models: Sequence[Ways]) -> Access | None:
    """Whoever updates one of the models must read the list, and nobody else need."""
    if not (known := list(filter(None, map(Access.of, _all_places(models, folder))))):
        return None
    most_open = max(known, key=lambda each: each.mode & 0o044)
    return most_open._replace(mode=0o600 | reduce(or_, (each.mode for each in known)) & 0o066)


def make_folder(folder: Path, access: Access | None = None) -> None:
    """Make a folder for parts if there is none. With the `access` of a model, it is as private from the start."""
    try:
        if not folder.is_dir():
            folder.mkdir(0o700 if access else 0o777, parents=True, exist_ok=True)
            _new_folders.add(folder)
        if access:
            _match_new_folder(folder, access)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    if access and not any(folder.iterdir()):
        _begin_list(folder, access)


def _match_new_folder(folder: Path, access: Access) -> None:
    if folder in _new_folders:
        may_enter, inherits_group = (access.mode & 0o444) >> 2, folder.stat().st_mode & stat.S_ISGID
        access._replace(mode=access.mode | may_enter | inherits_group).give(folder)


def _begin_list(folder: Path, access: Access | None = None) -> None:
    def is_unused() -> bool:
        return not (folder / LIST_NAME).exists() and not any(folder.glob(header.PART_FILES))

    if is_unused():
        with locked(folder / LIST_NAME):
            if is_unused():  # Another process may have come first.
                write_list(folder, [], access)


class Claim:
    """A lock in the folder that keeps `prune` from the parts written since. `access` is for those parts."""

    def __init__(self, folder: Path) -> None:
        _begin_list(folder)
        self.earlier_parts, held = frozenset(folder.glob(header.PART_FILES)), ExitStack()
        # Which model the parts are for is known only when it is saved. Until then they are as private as any.
        models = _all_places(listed_models(folder) or [], folder)
        self.access = strictest([*models, *self.earlier_parts, folder / LIST_NAME])
        held.enter_context(reserved_draft(folder, self.access))
        self.release = weakref.finalize(self, held.close)


@contextmanager
def joining(
    folder: Path, claim: Claim | None, path: PathLike, parts: Sequence[Path], access: Access | None
) -> Iterator[None]:
    """Put the model with these parts on the folder's list. No part is deleted until the block, which saves it, ends.

    `access` is that of the model, if its file is new.
    """
    if not os.access(folder, os.W_OK):
        notices.warning("%s cannot be put on the list of models in %s. Name it when you prune.", path, folder)
        yield
        return
    model = Path(path).resolve()
    with locked(folder / LIST_NAME):
        _begin_list(folder)
        if claim and (access := Access.of(model) or access) and access != claim.access:
            _match_access(folder, access_of_rows([model]) or access, set(parts) - claim.earlier_parts)
        with _listing(folder, model):
            yield
    _new_folders.discard(folder)


def _match_access(folder: Path, access: Access, new_parts: set[Path]) -> None:
    _match_new_folder(folder, access)
    for part in new_parts:
        with suppress(OSError):  # It may belong to a Dask worker's user.
            access.give(part)


def access_of_rows(models: Sequence[Path]) -> Access | None:
    """For just those who can read all of these models that exist, and their parts."""
    parts = []
    for model in models:
        with suppress(ModelFileError):
            parts += header.parts_of(model)
    return strictest([*models, *parts])


@contextmanager
def _listing(folder: Path, model: Path) -> Iterator[None]:
    """The list is written before the model, so that a kill leaves no model unlisted."""
    if (before := listed_models(folder)) is None:
        yield
        return
    ways, existed = ways_of(model, folder), model.exists()
    # A model that is saved where a listed one has gone is listed twice, since the first may live on elsewhere.
    after = before if ways in before and existed else [*before, ways]
    if after != before:
        write_list(folder, after)
    try:
        yield
    except BaseException:
        if not existed and not model.exists():
            write_list(folder, before)
        raise
    if access := _access_of_list(folder, after):
        with suppress(OSError):  # Only its owner may.
            access.give(folder / LIST_NAME)
