"""Writing a file so that a crash leaves the old one or the new one, and taking turns to update it."""

import os
import re
import signal
import stat
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from operator import and_
from pathlib import Path
from typing import NamedTuple

from rulebase._core.messages import InputError, notices

if sys.platform != "win32":
    import fcntl

PathLike = str | os.PathLike[str]
TERMINATING = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Windows cannot replace a file that a reader or a virus scanner has open. Those let go within seconds.
_PAUSES_ON_WINDOWS = (0.01, 0.05, 0.2, 0.5, 1, 2, 4)
# A shorter wait for a lock is not worth a notice.
_QUIET_SECONDS = 1
# The process, the thread and the file of each lock that is held.
_held: set[tuple[int, int, Path]] = set()
_own_drafts: set[Path] = set()


class Access(NamedTuple):
    """Who may use a file."""

    owner: int
    group: int
    mode: int

    @classmethod
    def of(cls, path: PathLike) -> "Access | None":
        try:
            status = os.stat(path)
        except OSError:
            return None
        return cls(status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode))

    def mode_in(self, group: int) -> int:
        """The members of another group get only what everyone has."""
        return self.mode if group == self.group else self.mode & (~0o070 | (self.mode & 0o007) << 3)

    def give(self, path: Path) -> None:
        """Any member may keep a file's group, but only root its owner."""
        if sys.platform != "win32":
            for owner, group in ((-1, self.group), (self.owner, -1)):
                with suppress(OSError):
                    os.chown(path, owner, group)
        path.chmod(self.mode_in(path.stat().st_gid))


def strictest(paths: Iterable[PathLike]) -> Access | None:
    """For a new file that only those may read who can read all of these. The first that exists gives its owner."""
    if not (known := list(filter(None, map(Access.of, paths)))):
        return None
    mode = reduce(and_, (each.mode_in(known[0].group) for each in known))
    return known[0]._replace(mode=0o600 | mode & 0o066)


def _target(path: PathLike) -> Path:
    if not os.fspath(path):
        raise InputError("The path is empty. Name a file.")
    return Path(path).resolve()


@contextmanager
def replacing(path: PathLike, access: Access | None = None) -> Iterator[Path]:
    """A draft to write, which replaces `path` once the block has ended well and the draft is on the disk.

    It has the access of the file that it replaces. If there is none, it has `access`, or else the system's default.
    """
    target = _target(path)
    if os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
        yield Path(path)  # A device or a pipe, such as /dev/stdout, is written to and never replaced.
        return
    access = Access.of(target) or access
    try:
        with _discarding_if_terminated(), reserved_draft(target.parent, access, target.suffix) as draft:
            # Whoever opened the draft before it had its access could go on reading it.
            draft.touch(0o600 if access else 0o666, exist_ok=False)
            if access:
                access.give(draft)
            yield draft
            with draft.open("rb+") as written:
                _flush(written.fileno())
            _rename(draft, target)
        _flush_folder(target.parent)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from None


@contextmanager
def reserved_draft(folder: Path, access: Access | None, suffix: str = "") -> Iterator[Path]:
    """A hidden name, whose lock tells a living writer from a killed one. Both files are gone after the block."""
    draft = folder / f".{os.urandom(6).hex()}.part{suffix}"
    with ExitStack() as undo:
        _own_drafts.add(draft)
        undo.callback(_discard, draft)
        with suppress(OSError):  # A file system without locks can still take an export.
            undo.enter_context(_exclusive(lock := f"{draft}.lock"))
            if access:
                access.give(Path(lock))
        yield draft


def _discard(draft: Path) -> None:
    for path in (draft, f"{draft}.lock"):
        with suppress(OSError):
            os.unlink(path)
    _own_drafts.discard(draft)


def discard_own_drafts() -> None:
    """For a process that must end at once."""
    for draft in list(_own_drafts):
        _discard(draft)


@contextmanager
def _discarding_if_terminated() -> Iterator[None]:
    """A signal that would end the process at once still does, but takes the drafts with it."""

    def end(number: int, _frame: object) -> None:
        discard_own_drafts()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        raise SystemExit(128 + number)  # A container's first process is not ended by its own signals.

    with ExitStack() as undo:
        for number in TERMINATING if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                undo.callback(signal.signal, number, signal.signal(number, end))
        yield


def is_draft(path: Path) -> bool:
    """Whether a file is a draft or a draft's lock."""
    return re.fullmatch(r"\.[0-9a-f]{12}\.part(\..*)?", path.name) is not None


def has_living_writer(draft: Path) -> bool:
    """`draft` may also be its lock. A lock that cannot be tested counts as held."""
    locks = [f"{draft}.lock", *([str(draft)] if draft.suffix == ".lock" else [])]
    try:
        for lock in filter(os.path.exists, locks):
            _test_lock(lock)
    except OSError:
        return True
    return False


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
    for pause in _PAUSES_ON_WINDOWS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            os.replace(draft, target)
            return
        time.sleep(pause)
    os.replace(draft, target)


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold the lock of a model file. The system releases it if the process dies, and a thread may nest it."""
    target = _target(path)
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

    def _test_lock(name: str) -> None:
        with _exclusive(name, timeout=0):
            pass

else:

    def _test_lock(name: str) -> None:
        """It is an OSError if the lock is held."""
        with open(name, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)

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
