"""Which models use a folder of parts, and which parts none of them needs.

A folder keeps a list of the model files that were saved with it. A copy that was made by hand is not on that list,
so it is known only if it lies beside the model or is named.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from rulebase._core.errors import InputError, ModelFileError
from rulebase.state.storage import container, header
from rulebase.state.storage.files import PathLike, is_draft, locked, replacing

_LIST = ".models"


def _listed(folder: Path) -> list[str]:
    try:
        return [str(way) for way in json.loads((folder / _LIST).read_bytes())]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError):
        raise ModelFileError(f"The list of models {folder / _LIST} is damaged. Delete it, and try again.") from None


@contextmanager
def joining(folder: Path, path: PathLike) -> Iterator[None]:
    """Put a model on the folder's list. No part is deleted until the block, which saves the model, has ended."""
    if not os.access(folder, os.W_OK):
        yield
        return
    with locked(folder / _LIST):
        listed = _listed(folder)
        if new := [way for way in header.ways_to(Path(path).resolve(), folder) if way not in listed]:
            with replacing(folder / _LIST) as draft:
                draft.write_text(json.dumps(listed + new, indent=0))
        yield


class Unused(NamedTuple):
    """The parts in a folder that none of these models needs."""

    folder: Path
    models: list[Path]
    parts: list[Path]
    n_bytes: int


def _needs(model: Path) -> set[str]:
    with container.blaming(model):
        return set(header.part_names(header.read(model).header))


def _possible_users(path: PathLike, folder: Path) -> list[Path]:
    """The models on the folder's list, and those beside this one."""
    neighbours = sorted(Path(path).resolve().parent.iterdir())
    beside = [each for each in neighbours if os.access(each, os.R_OK) and not is_draft(each)]
    listed = [folder / way for way in _listed(folder)]
    return [each for each in listed + beside if each.is_file() and container.is_model(each)]


def unused_parts(path: PathLike, copies: Sequence[PathLike] = (), delete: bool = False) -> Unused:
    """What is needed neither by this model, nor by the `copies`, nor by any model that is beside it or on the list."""
    with container.blaming(path):
        folder = header.folder_of(header.read(path).header, path)
    if folder is None:
        raise InputError(f"The model {path} holds its transactions itself, and has no folder of parts.")
    with locked(folder / _LIST) if delete else nullcontext():
        present = {part.name for part in folder.glob(header.PART_FILES)}
        candidates = dict.fromkeys(Path(each).resolve() for each in (path, *copies, *_possible_users(path, folder)))
        needs = {model: _needs(model) for model in candidates}
        models = [model for model, names in needs.items() if names & present]
        parts = [folder / name for name in sorted(present.difference(*needs.values()))]
        unused = Unused(folder, models, parts, sum(part.stat().st_size for part in parts))
        for part in parts if delete else ():
            part.unlink()
    return unused
