"""The outer layer of a model file: a JSON header, named arrays of integers, and a checksum."""

import json
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebase._core.messages import ModelFileError
from rulebase.state.storage.files import Access, PathLike, replacing

Arrays = dict[str, NDArray[Any]]
MAGIC = b"rulebase"
VERSION = 3
_PREFIX = struct.Struct("<8sIQ")  # the magic, the version and the header's length
_CHECKSUM = struct.Struct("<I")
_TYPES = [np.dtype(code) for code in ("u1", "<u2", "<i4", "<i8")]
# So many numbers stay in the processor's cache while they are narrowed, summed and written.
_PIECE = 1 << 17
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class Content(NamedTuple):
    version: int
    header: Mapping[str, Any]
    arrays: Arrays


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} are not valid")


@contextmanager
def blaming(path: PathLike, *more_faults: type[Exception]) -> Iterator[None]:
    """Turn the errors of a file that makes no sense into one message that names it."""
    faults = _FAULTS + more_faults
    try:
        yield
    except ModelFileError:
        raise
    except faults as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0].rstrip(".")
        raise ModelFileError(f"The model {path} is damaged: {cause}. Restore a backup, or mine it again.") from None


def _narrowest(array: NDArray[Any]) -> np.dtype[Any]:
    bits = int(np.bitwise_or.reduce(array))  # One pass gives both the sign and the highest bit.
    return next(kind for kind in _TYPES if 0 <= bits <= np.iinfo(kind).max or np.can_cast(array.dtype, kind))


def _pieces(content: Content) -> Iterator[memoryview]:
    kinds = {name: _narrowest(array) for name, array in content.arrays.items()}
    layout = [[name, kinds[name].str, len(array)] for name, array in content.arrays.items()]
    text = json.dumps({**content.header, "arrays": layout}, separators=(",", ":")).encode()
    yield memoryview(_PREFIX.pack(MAGIC, content.version, len(text)) + text)
    for name, array in content.arrays.items():
        for start in range(0, len(array), _PIECE):
            yield np.ascontiguousarray(array[start : start + _PIECE], kinds[name]).data


def write(path: PathLike, content: Content, access: Access | None = None) -> None:
    checksum = 0
    with replacing(path, access) as draft, draft.open("wb") as file:
        for piece in _pieces(content):
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(_CHECKSUM.pack(checksum))


def is_model(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def is_other_file(path: PathLike) -> bool:
    """Whether a save would destroy something that is no model. An empty file, as from `mktemp`, holds nothing."""
    return Path(path).is_file() and Path(path).stat().st_size > 0 and not is_model(path)


def read(path: PathLike) -> Content:
    """To be called while `blaming` the file."""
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
    return Content(version, header, arrays)
