import os
import stat
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from rulebase import InputError
from rulebase.state.storage import files

as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="needs root, to act as other users")
OWNER, COLLEAGUE, GROUP = 61001, 61002, 61003


def write(path, text):
    with files.locked(path), files.replacing(path) as draft:
        draft.write_text(text)


@pytest.fixture
def shared():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.rb")).write_text("old")
        for each, mode in ((path.parent, 0o770), (path, 0o660)):
            os.chown(each, OWNER, GROUP)
            each.chmod(mode)
        yield path


@contextmanager
def as_colleague():
    groups = os.getgroups()
    os.setgroups([GROUP])
    os.seteuid(COLLEAGUE)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setgroups(groups)


@as_root
def test_root_keeps_a_files_owner_group_and_mode(shared):
    write(shared, "new")
    assert (shared.stat().st_uid, shared.stat().st_gid, stat.S_IMODE(shared.stat().st_mode)) == (OWNER, GROUP, 0o660)


@as_root
def test_a_colleague_updates_past_a_lock_that_was_left_behind(shared):
    Path(f"{shared}.lock").touch(0o644)
    with as_colleague():
        write(shared, "new")
    assert (shared.read_text(), shared.stat().st_gid) == ("new", GROUP)
    assert list(shared.parent.iterdir()) == [shared]


def test_another_programs_lock_file_is_left_alone(tmp_path):
    (tmp_path / "poetry.lock").write_text("packages")
    write(tmp_path / "poetry", "new")
    assert (tmp_path / "poetry.lock").read_text() == "packages"


def test_updaters_take_turns(tmp_path):
    (path := tmp_path / "count").write_text("0")

    def count():
        for _ in range(25):
            with files.locked(path):
                write(path, str(int(path.read_text()) + 1))

    threads = [threading.Thread(target=count) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert path.read_text() == "100"


def test_a_file_that_a_reader_holds_open_as_on_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr("time.sleep", lambda _: None)
    busy = PermissionError(13, "Access is denied")
    with mock.patch("os.replace", side_effect=[busy, busy, mock.DEFAULT], wraps=os.replace):
        write(tmp_path / "model.rb", "new")
    with mock.patch("os.replace", side_effect=busy), pytest.raises(InputError, match="denied"):
        write(tmp_path / "model.rb", "newer")
    assert (tmp_path / "model.rb").read_text() == "new"


@pytest.mark.skipif(os.name != "posix", reason="needs fcntl")
def test_a_full_flush_as_on_macos(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with mock.patch.object(files, "fcntl") as fcntl:
        write(tmp_path / "model.rb", "new")
    assert [call.args[1] for call in fcntl.fcntl.call_args_list] == [fcntl.F_FULLFSYNC] * 2


@as_root
def test_a_group_that_cannot_be_kept_is_not_replaced_by_a_wider_one(shared):
    with as_colleague(), files.replacing(shared.with_name("new"), files.Access(OWNER, GROUP + 1, 0o640)):
        pass
    assert stat.S_IMODE(shared.with_name("new").stat().st_mode) == 0o600


def test_an_empty_path_is_refused():
    for opening in (files.locked, files.replacing):
        with pytest.raises(InputError, match="empty"), opening(""):
            pass
