"""Compiled kernels on disk.

Numba's own cache misses a changed callee in another file, ignores bounds checking, fails on a damaged index, and
passes over a folder that it cannot write to. Here a file is named by a hash of all that its code depends on, so there
is no index, and a file that cannot be read or written is only a miss.
"""

import hashlib
import os
import pickle
import re
import sys
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from rulebase\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> tuple[bytes, list[str]]:
    """A hash of the module's text, and the names that it imports from this package, which may be modules."""
    path = _PACKAGE.joinpath(*module.split("."))
    for file in (f"{path}.py", os.path.join(path, "__init__.py")):
        with suppress(OSError), open(file, "rb") as source:
            text, imported = source.read(), []
            for parent, names in _IMPORT.findall(text):
                is_package = _PACKAGE.joinpath(*parent.decode().split(".")).is_dir()
                inner = re.findall(rb"\w+", names) if is_package else []
                imported += [b".".join(parts).decode() for parts in ([parent], *([parent, name] for name in inner))]
            return hashlib.sha256(text).digest(), imported
    return b"", []


@cache
def sources_digest(module: str) -> str:
    """A hash of the module and of all that it imports from this package, however indirectly."""
    reached, pending = set(), [module.removeprefix("rulebase.")]
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += _source(name)[1]
    return hashlib.sha256(b"".join(_source(name)[0] for name in sorted(reached))).hexdigest()


def folders() -> list[Path]:
    """Where kernels are looked for. The first that can be written to takes new ones."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "rulebase")]
    personal = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [_PACKAGE / "__pycache__" / "kernels", Path(personal, "rulebase")]


def writable_folder() -> Path | None:
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def file_name(module: str, function: str, *circumstances: object) -> str:
    key = repr((sources_digest(module), module, function, sys.implementation.cache_tag, *circumstances))
    return f"{function}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


def load(name: str) -> object | None:
    for folder in folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if len(stored) > 4 and stored[:4] == _checksum(content := stored[4:]):
                return pickle.loads(content)  # type: ignore[no-any-return]
    return None


def save(name: str, pickled: bytes) -> None:
    if folder := writable_folder():
        draft = folder / f"{name}.{os.urandom(6).hex()}.part"
        with suppress(OSError):
            try:
                draft.write_bytes(_checksum(pickled) + pickled)
                draft.replace(folder / name)
            finally:
                draft.unlink(missing_ok=True)
