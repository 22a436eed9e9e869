"""Finding and deleting what no model needs in a folder of parts.

A copy of a model that was made by hand is not on the folder's list, so it is known only if it lies beside the model
or is named.
"""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from rulebase._core.messages import InputError, ModelFileError, notices, spelt
from rulebase.state.storage import container, header
from rulebase.state.storage.files import PathLike, has_living_writer, is_draft, locked
from rulebase.state.storage.model_list import LIST_NAME, Ways, listed_models, places_of, ways_of, write_list

# The names of the parts that each model needs.
_Needs = dict[Path, set[str]]


class Unused(NamedTuple):
    """The parts in a folder that none of these models needs, with their size, and the drafts of killed writers."""

    models: list[Path]
    parts: list[Path]
    n_bytes: int
    drafts: list[Path]


def folder_of(path: PathLike) -> Path:
    with container.blaming(path):
        folder = header.folder_of(header.read(path).header, path)
    if folder is None:
        raise InputError(f"The model {path} holds its transactions itself, and has no folder of parts.")
    return folder


def prune(
    path: PathLike,
    copies: Sequence[PathLike] = (),
    forget: Sequence[PathLike] = (),
    new_list: bool = False,
    dry_run: bool = False,
) -> Unused:
    """Delete what is needed neither by this model, nor by the `copies`, nor by a model beside it or on the list."""
    folder, forgotten = folder_of(path), [_resolved(each) for each in forget]
    with nullcontext() if dry_run else locked(folder / LIST_NAME):
        present = {part.name for part in folder.glob(header.PART_FILES)}
        found = [*map(_resolved, (path, *copies)), *_models_beside(_resolved(path), forgotten)]
        needs = {model: _parts_of(model) for model in dict.fromkeys(found)}
        listed = _readable(_listed(folder, new_list), folder, forgotten, needs)
        models = [model for model, names in needs.items() if names & present]
        parts = _unclaimed(folder, [folder / name for name in sorted(present.difference(*needs.values()))])
        drafts = _abandoned_drafts({folder, *(model.parent for model in (found[0], *models))})
        unused = Unused(models, parts, sum(part.stat().st_size for part in parts), drafts)
        if dry_run:
            return unused
        if forget or new_list:
            # A model that was forgotten at its old place must be known at its new one.
            write_list(folder, list(dict.fromkeys(listed + [ways_of(model, folder) for model in (found[0], *models)])))
        for part in parts:
            part.unlink()
        return unused._replace(drafts=list(filter(_deleted, drafts)))


def _resolved(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


def _parts_of(model: Path) -> set[str]:
    return {part.name for part in header.parts_of(model)}


def _models_beside(model: Path, forgotten: list[Path]) -> list[Path]:
    """One that is to be forgotten is read with the list, since it may be damaged."""
    files = [_resolved(each) for each in sorted(model.parent.iterdir()) if not is_draft(each)]
    readable = [each for each in files if each not in forgotten and os.path.isfile(each) and os.access(each, os.R_OK)]
    return [each for each in readable if container.is_model(each)]


def _listed(folder: Path, new_list: bool) -> list[Ways]:
    listed = listed_models(folder)
    if listed is None and not new_list:
        raise ModelFileError(
            f"The list of models {folder / LIST_NAME} is missing or damaged, so other models may need any of the "
            f"parts. Restore it, or name every model that uses this folder and give {spelt('new_list', True)}."
        )
    return listed or []


def _readable(listed: list[Ways], folder: Path, forgotten: list[Path], needs: _Needs) -> list[Ways]:
    """The listed models that can be read, whose parts are added to `needs`. Every other must be forgotten."""
    readable, faults = [], dict[Path, str]()
    for ways, n_saved in Counter(listed).items():
        places = places_of(ways, folder)
        existing = [place for place in places if _may_exist(place)]
        if existing != places:
            # In a copy of a whole tree, the full path still leads to the original, which has parts of its own.
            existing = [place for place in existing if not _has_other_folder(place, folder)]
        if not existing:
            missing = [place for place in places if not _may_exist(place)]
            faults[next((place for place in missing if place in forgotten), missing[-1])] = "is gone"
        elif n_saved > 1:
            faults[existing[0]] = "is gone, and another was saved in its place"
        for place in existing:
            try:
                needs[place] = needs[place] if place in needs else _parts_of(place)
            except ModelFileError as error:
                cause = str(error).partition(". ")[0].rstrip(".")  # Its advice is not for pruning.
                faults[place] = f"cannot be read ({cause})"
        if existing and all(place in needs for place in existing):
            readable.append(ways)
    _check_forgotten(faults, forgotten, needs)
    return readable


def _may_exist(path: Path) -> bool:
    """`Path.exists` also says no where a folder cannot be entered."""
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def _has_other_folder(model: Path, folder: Path) -> bool:
    try:
        own = folder_of(model)
    except (ModelFileError, InputError):
        return False
    return own != folder and os.path.isdir(own)


def _check_forgotten(faults: dict[Path, str], forgotten: list[Path], needs: _Needs) -> None:
    for model in forgotten:
        if model not in faults:
            cause = "it can be read, so its parts stay. Delete it first" if model in needs else "it is not on the list"
            raise InputError(f"Cannot forget {model}: {cause}.")
    if lost := [model for model in faults if model not in forgotten]:
        causes = " ".join(f"The model {model} was saved with this folder, but {faults[model]}." for model in lost)
        raise ModelFileError(
            f"{causes} Its parts may still be needed. Restore it, or take it off the list: name it at its new place "
            f"if it was moved, and give {spelt('forget', list(map(str, lost)))}."
        )


def _unclaimed(folder: Path, parts: list[Path]) -> list[Path]:
    """A part that is newer than a living writer's lock may be for a model that is yet to be saved."""
    starts = []
    for draft in filter(is_draft, folder.iterdir()):
        with suppress(FileNotFoundError):
            starts += [draft.stat().st_mtime_ns] if has_living_writer(draft) else []
    older = [part for part in parts if not starts or part.stat().st_mtime_ns < min(starts)]
    if len(older) < len(parts):
        notices.warning("A model that is not yet saved is writing to %s, so the newest parts stay.", folder)
    return older


def _abandoned_drafts(folders: set[Path]) -> list[Path]:
    files = [each for folder in folders if os.access(folder, os.R_OK | os.W_OK) for each in folder.iterdir()]
    return sorted(each for each in files if is_draft(each) and not has_living_writer(each))


def _deleted(draft: Path) -> bool:
    """It may be another user's in a folder such as /tmp, or have become its writer's finished file."""
    try:
        draft.unlink()
    except (PermissionError, FileNotFoundError):
        return False
    return True
