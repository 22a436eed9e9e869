"""The outer layer of a model file: a JSON header, named arrays of integers, and a checksum."""

import json
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebase._core.errors import ModelFileError
from rulebase.state.storage.files import PathLike, replacing

MAGIC = b"rulebase"
VERSION = 1
_PREFIX = struct.Struct("<8sIQ")  # the magic, the version and the header's length
_CHECKSUM = struct.Struct("<I")
_TYPES = [np.dtype(code) for code in ("u1", "<u2", "<i4", "<i8")]


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    low, high = int(array.min(initial=0)), int(array.max(initial=0))
    return np.ascontiguousarray(array, next(t for t in _TYPES if np.iinfo(t).min <= low and high <= np.iinfo(t).max))


def write(path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    arrays = {name: _narrowed(array) for name, array in arrays.items()}
    layout = [[name, array.dtype.str, len(array)] for name, array in arrays.items()]
    text, checksum = json.dumps({**header, "arrays": layout}).encode(), 0
    with replacing(path) as draft, draft.open("wb") as file:
        for part in (memoryview(_PREFIX.pack(MAGIC, VERSION, len(text)) + text), *(a.data for a in arrays.values())):
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(_CHECKSUM.pack(checksum))


def is_model(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def is_other_file(path: PathLike) -> bool:
    """Whether a save would destroy something that is no model. An empty file, as from `mktemp`, holds nothing."""
    return Path(path).is_file() and Path(path).stat().st_size > 0 and not is_model(path)


def read(path: PathLike) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header and the arrays. A file that makes no sense raises ValueError, TypeError or a LookupError."""
    try:
        if not is_model(path):
            raise ModelFileError(f"{path} is not a rulebase model. Make one with: rulebase mine FILE --save MODEL")
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror or error}.") from None
    if len(content) < _PREFIX.size + _CHECKSUM.size:
        raise ValueError("it is cut short")
    _, version, length = _PREFIX.unpack_from(content.data)
    if version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, from a newer rulebase; this one reads up to {VERSION}. "
            "Upgrade rulebase."
        )
    body = content[: -_CHECKSUM.size]
    if (zlib.crc32(body.data),) != _CHECKSUM.unpack_from(content.data, len(body)):
        raise ValueError("its checksum does not match, so it was changed or cut short")
    at = _PREFIX.size + length
    header, arrays = json.loads(body[_PREFIX.size : at].tobytes()), {}
    for name, code, size in header["arrays"]:
        kind = {each.str: each for each in _TYPES}[code]
        if not 0 <= size * kind.itemsize <= len(body) - at:
            raise ValueError(f"its array {name} does not fit")
        arrays[name] = np.frombuffer(body, kind, size, at)
        at += size * kind.itemsize
    return header, arrays
