"""Which files or databases an argument names."""

import os
from pathlib import Path

from rulebase._core.messages import InputError, notices
from rulebase.readers.addresses import Origin, Server, is_url, origin_at
from rulebase.readers.known_formats import FORMATS

STANDARD_INPUT = Path("-")
# A database beside its exports would count their rows twice, so it is read only if it is named itself.
_DATA_SUFFIXES = {end for each in FORMATS if each.module != "database" for end in each.suffixes + each.loose_suffixes}


def expand_paths(data: object) -> list[Origin] | None:
    """The files that `data` names, or None if it is not paths. A folder stands for its data files."""
    if isinstance(data, str | os.PathLike | Server):
        return _files_at(data)
    if isinstance(data, list | tuple) and data and all(map(_is_path, data)):
        return [file for path in data for file in _files_at(path)]
    return None


def _is_path(value: object) -> bool:
    if isinstance(value, str):
        return value in ("", "-") or os.path.exists(value) or is_url(value)
    return isinstance(value, os.PathLike | Server)


def _files_at(name: str | os.PathLike[str] | Server) -> list[Origin]:
    if isinstance(name, Server):
        return [name]
    if is_url(name):
        return [origin_at(str(name))]
    if not os.fspath(name):
        raise InputError("The path is empty. Name a file or a folder.")
    path = Path(os.path.expanduser(os.fsdecode(name)))
    if path == STANDARD_INPUT or not os.path.isdir(path):
        return [path]
    try:
        # Hidden files, Spark's _SUCCESS and Excel's ~$ lock files hold no data.
        names = sorted(each.name for each in os.scandir(path) if each.is_file() and each.name[0] not in "._~")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if not (files := [path / name for name in names if is_named_like_data(name)]):
        raise InputError(f"{path}: The folder holds no data files, such as .csv. Name the files themselves.")
    if len(files) < len(names):
        others = [name for name in names if not is_named_like_data(name)]
        notices.warning(f"{path}: Left out what is not named like data: {', '.join(others[:5])}.")
    return [*files]


def is_named_like_data(name: str) -> bool:
    stem, suffix = os.path.splitext(name.lower().removesuffix(".gz"))
    return suffix in _DATA_SUFFIXES and stem != "readme"
