"""Writing a file so that a crash leaves the old one or the new one, and taking turns to update it."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rulebase._core.errors import InputError, notices

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A draft to write, which replaces `path` once the block has ended well and the draft is on the disk."""
    if os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
        yield Path(path)  # A device or a pipe, such as /dev/stdout, is written to and never replaced.
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.part{target.suffix}")
    try:
        draft.touch(exist_ok=False)
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
        if os.name == "posix":
            folder = os.open(target.parent, os.O_RDONLY)
            with suppress(OSError):  # Some network file systems cannot sync a folder.
                os.fsync(folder)
            os.close(folder)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold the lock of a model file. The system releases it if the process dies, and a thread may nest it."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    lock = FileLock(f"{target}.lock", is_singleton=True)
    try:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            notices.warning("Waiting for another update of %s to finish.", path)
            lock.acquire()
    except OSError as error:
        raise InputError(f"Cannot lock {path}: {error.strerror or error}.") from None
    try:
        yield
    finally:
        lock.release()
