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
        files = sorted(each for each in path.iterdir() if each.is_file() and each.name[0] not in "._~")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    data_files: list[Origin] = [file for file in files if _is_data(file)]
    if not data_files:
        raise InputError(f"{path}: The folder holds no data files, such as .csv. Name the files themselves.")
    if others := [file.name for file in files if not _is_data(file)]:
        notices.warning(f"{path}: Left out what is not named like data: {', '.join(others[:5])}.")
    return data_files


def _is_data(file: Path) -> bool:
    name = Path(file.name.lower().removesuffix(".gz"))
    return name.suffix in _DATA_SUFFIXES and name.stem != "readme"
