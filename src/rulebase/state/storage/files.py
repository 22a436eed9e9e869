"""Writing a file so that a crash leaves the old one or the new one, and taking turns to update it."""

import os
import re
import secrets
import stat
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rulebase._core.errors import InputError, notices

if sys.platform != "win32":
    import fcntl

PathLike = str | os.PathLike[str]
# Windows cannot replace a file that a reader or a virus scanner has open. Those let go within seconds.
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 2, 4) if sys.platform == "win32" else ()
# A shorter wait for a lock is not worth a notice.
_QUIET_SECONDS = 1
# The process, the thread and the file of each lock that is held.
_held: set[tuple[int, int, Path]] = set()


def is_draft(path: Path) -> bool:
    """Whether a file is still being written by `replacing`, or was left by a process that was killed there."""
    return re.match(r"\.[0-9a-f]{12}\.part", path.name) is not None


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
            _copy_access(target.stat(), draft)
        yield draft
        with draft.open("rb+") as written:
            _flush(written.fileno())
        _rename(draft, target)
        _flush_folder(target.parent)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_access(old: os.stat_result, draft: Path) -> None:
    """Any member may keep a file's group, but only root its owner."""
    if sys.platform != "win32":
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    draft.chmod(stat.S_IMODE(old.st_mode))


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        # There fsync stops at the drive's cache. Network file systems offer nothing more, though.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _flush_folder(path: Path) -> None:
    """The file is already in place, so a system that cannot flush a folder, such as Windows, is no failure."""
    with suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            _flush(folder)
        finally:
            os.close(folder)


def _rename(draft: Path, target: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            os.replace(draft, target)
            return
        time.sleep(pause)
    os.replace(draft, target)


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold the lock of a model file. The system releases it if the process dies, and a thread may nest it."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    with ExitStack() as undo:
        if (holder := (os.getpid(), threading.get_ident(), target)) not in _held:
            notice = threading.Timer(
                _QUIET_SECONDS, notices.warning, ["Waiting for another update of %s to finish.", path]
            )
            notice.start()
            try:
                undo.enter_context(_exclusive(f"{target}.lock"))
            except OSError as error:
                raise InputError(f"Cannot lock {path}: {error.strerror or error}.") from None
            finally:
                notice.cancel()
            undo.callback(_held.discard, holder)
            _held.add(holder)
        yield


if sys.platform == "win32":
    from filelock import FileLock as _exclusive
else:

    @contextmanager
    def _exclusive(name: str) -> Iterator[None]:
        """Unlike filelock's, this lock removes its file, and can take over one that another user left behind."""
        while True:
            descriptor = _opened(name)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if _still_names(name, descriptor):
                    try:
                        yield
                        return
                    finally:
                        with suppress(OSError):
                            if _is_only_a_lock(descriptor):
                                os.unlink(name)
                        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked child may share the descriptor.
            finally:
                os.close(descriptor)

    def _opened(name: str) -> int:
        """For writing if that is allowed, since NFS locks no other file."""
        try:
            descriptor = os.open(name, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except PermissionError:
            return os.open(name, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        with suppress(OSError):
            if _is_only_a_lock(descriptor):
                os.fchmod(descriptor, 0o666)
        return descriptor

    def _is_only_a_lock(descriptor: int) -> bool:
        """A file with content, such as poetry.lock, just happens to have that name."""
        return os.fstat(descriptor).st_size == 0

    def _still_names(name: str, descriptor: int) -> bool:
        """The last holder removed the file that others were waiting on."""
        try:
            return os.path.samestat(os.stat(name), os.fstat(descriptor))
        except FileNotFoundError:
            return False
