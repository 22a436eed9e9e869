"""Pruning never costs a model its rows, and a folder is as private as its model."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from support.cli import BASKETS, MORE_BASKETS, command, refusal

import rulebase
from rulebase import InputError, ModelFileError
from rulebase.state.storage.files import replacing

NORTH, SOUTH = [["tea", "milk"], ["tea"], ["jam"]], [["rye"], ["rye", "jam"]]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and signals")


@pytest.fixture(autouse=True)
def shops(tmp_path, monkeypatch):
    """Two models in different places that share the folder `rows`, in which one part is unused."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    for name in ("branch", "archive"):
        Path(name).mkdir()
    rulebase.mine([*NORTH, ["gift"]], min_count=1, rows_in="rows").save("north.rb")
    rulebase.mine(SOUTH, min_count=1, rows_in="rows").save("branch/south.rb")
    with rulebase.updating("north.rb") as model:
        model.remove([3])


def rows_of(path):
    return [set(row) for row in rulebase.load(path).transactions()["items"].to_list()]


def assert_whole(path, rows):
    assert rows_of(path) == list(map(set, rows))


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if os.path.isfile(path)}


def assert_refused(words, *arguments, error=ModelFileError, **options):
    before = everything()
    for dry_run in (True, False):
        with pytest.raises(error, match=words):
            rulebase.prune("north.rb", *arguments, dry_run=dry_run, **options)
    assert everything() == before


def test_only_the_unused_part_goes_and_a_dry_run_names_it():
    Path("rows/notes.parquet").touch()
    before, (unused,) = everything(), rulebase.prune("north.rb", dry_run=True)
    assert str(unused) in command("prune", "north.rb", "--dry-run").out
    assert everything() == before
    assert rulebase.prune("north.rb") == [unused]
    assert before.keys() - everything().keys() == {Path("rows", unused.name)}
    assert_whole("north.rb", NORTH)
    assert_whole("branch/south.rb", SOUTH)


@pytest.mark.parametrize("copy", ["beside.rb", "archive/named.rb"])
def test_a_copy_by_hand_keeps_its_parts(copy):
    shutil.copy("north.rb", copy)
    with rulebase.updating("north.rb") as model:
        model.remove([0])
    assert len(rulebase.prune("north.rb", *[copy] * ("named" in copy))) == 1
    assert_whole(copy, NORTH)
    os.unlink(copy)
    assert len(rulebase.prune("north.rb")) == 1


@pytest.mark.parametrize("moved", ["archive/south.rb", "branch/renamed.rb"])
def test_a_moved_model_stops_a_prune_until_its_new_place_is_known(moved):
    os.rename("branch/south.rb", moved)
    assert_refused("south.rb was saved with this folder, but is gone")
    assert "--forget" in refusal("prune", "north.rb")
    assert "--forget" in command("parts", "north.rb").err
    command("prune", "north.rb", moved, "--forget", "branch/south.rb")
    assert rulebase.prune("north.rb") == []
    assert_whole(moved, SOUTH)


def test_a_merged_model_is_on_the_list():
    rulebase.merge(rulebase.load("north.rb"), rulebase.mine([["figs"]], min_count=1)).save("branch/all.rb")
    os.rename("branch/all.rb", "archive/all.rb")
    assert_refused("all.rb")


def test_a_model_that_made_way_for_another_is_not_forgotten():
    os.rename("branch/south.rb", "archive/south.rb")
    rulebase.mine([["oats"]], min_count=1, rows_in="rows").save("branch/south.rb")
    assert_refused("another was saved in its place")
    assert len(rulebase.prune("north.rb", "archive/south.rb", forget="branch/south.rb")) == 1
    assert rulebase.prune("north.rb") == []
    assert_whole("archive/south.rb", SOUTH)
    assert_whole("branch/south.rb", [["oats"]])


@pytest.mark.parametrize("content", [b"", b"no model", b"rulebase, cut short"])
def test_an_unreadable_model_stops_a_prune_until_it_is_forgotten(content):
    Path("branch/south.rb").write_bytes(content)
    assert_refused("south.rb was saved with this folder, but cannot be read")
    assert len(rulebase.prune("north.rb", forget=["branch/south.rb"], dry_run=True)) == 2
    assert_refused("cannot be read")
    assert len(rulebase.prune("north.rb", forget=["branch/south.rb"])) == 2
    assert rulebase.prune("north.rb") == []


@posix_only
def test_a_model_in_a_folder_that_cannot_be_entered():
    os.rename("branch", "elsewhere")
    os.symlink("branch", "branch")  # Not even root can enter a loop.
    assert_refused("cannot be read")


def test_only_a_listed_model_that_cannot_be_read_is_forgotten():
    assert_refused("it can be read", forget=["branch/south.rb"], error=InputError)
    assert_refused("not on the list", forget=["branch/suoth.rb"], error=InputError)


@pytest.mark.parametrize("damage", [None, "", "{}", '["../north.rb"'])
def test_a_lost_list_stays_lost_until_all_models_are_named(damage):
    Path("rows/.models").unlink() if damage is None else Path("rows/.models").write_text(damage)
    with rulebase.updating("north.rb") as model:
        model.add([["figs"]])
    rulebase.mine([["oats"]], min_count=1, rows_in="rows").save("west.rb")
    assert_refused("missing or damaged")
    assert command("prune", "north.rb", "branch/south.rb", "--new-list").out.startswith("Deleted 1 part")
    assert rulebase.prune("north.rb") == []
    assert_whole("branch/south.rb", SOUTH)
    os.rename("west.rb", "archive/west.rb")
    assert_refused("west.rb")


def test_a_new_list_does_not_replace_one_that_is_there():
    assert len(rulebase.prune("north.rb", new_list=True)) == 1
    assert_whole("branch/south.rb", SOUTH)


def test_a_failed_save_lists_nothing():
    model = rulebase.load("north.rb")
    with mock.patch("zlib.crc32", side_effect=OSError(28, "No space left")), pytest.raises(InputError):
        model.save("archive/copy.rb")
    assert len(rulebase.prune("north.rb")) == 1


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_the_list_holds_when_everything_moves_or_is_copied(tmp_path, carry):
    os.chdir(tmp_path)
    os.chdir(carry(tmp_path / "home", tmp_path / "new home"))
    assert len(rulebase.prune("north.rb")) == 1
    os.rename("branch/south.rb", "archive/south.rb")
    assert_refused("south.rb was saved with this folder, but is gone")


def test_the_list_holds_when_only_the_folder_moves():
    rulebase.load("north.rb", rows_in=shutil.move("rows", "archive/rows")).save("north.rb")
    assert len(rulebase.prune("north.rb")) == 1
    assert rulebase.load("branch/south.rb", rows_in="archive/rows").transactions().height == len(SOUTH)


def test_a_list_of_release_0_2_which_named_no_path_twice():
    ways = ["../north.rb", "/old/north.rb", "../branch/south.rb", "/old/branch/south.rb", os.path.abspath("north.rb")]
    Path("rows/.models").write_text(json.dumps(ways, indent=0))
    assert len(rulebase.prune("north.rb")) == 1
    os.rename("branch/south.rb", "archive/south.rb")
    assert_refused("south.rb")


WRITER = """
import os, sys
import rulebase

n_renames, rename = int(sys.argv[1]), os.replace

def rename_or_wait(*names):
    global n_renames
    if (n_renames := n_renames - 1) == -1:
        print("waiting", flush=True)
        input()
    rename(*names)

os.replace = rename_or_wait
with rulebase.updating("branch/south.rb") as model:
    model.remove([0])
    model.add([["figs"]])
"""


def paused_writer(n_renames):
    """It waits with a finished draft: of its first part, of its second, or of the model."""
    arguments = [sys.executable, "-c", WRITER, str(n_renames)]
    writer = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert writer.stdout.readline() == "waiting\n"
    return writer


def drafts():
    return list(Path().rglob(".*.part*"))


@posix_only
@pytest.mark.parametrize("n_renames", [1, 2])
def test_what_a_killed_writer_left_is_cleared(n_renames):
    with paused_writer(n_renames) as writer:
        writer.send_signal(signal.SIGKILL)
    assert drafts()
    assert "that killed writers left" in command("prune", "north.rb").out
    assert not drafts()
    assert len(list(Path("rows").glob("*.parquet"))) == 2
    assert_whole("branch/south.rb", SOUTH)


def test_a_living_writer_keeps_its_draft_and_its_finished_parts():
    with paused_writer(1) as writer, replacing("rules.csv") as export:
        export.write_text("half")
        assert len(rulebase.prune("north.rb")) == 1
        writer.communicate("\n")
    assert writer.returncode == 0
    assert Path("rules.csv").read_text() == "half"
    assert_whole("branch/south.rb", [SOUTH[1], ["figs"]])
    assert not drafts()


def test_a_model_that_is_not_saved_yet_keeps_its_parts_until_it_is_dropped():
    model = rulebase.mine([["oats"]], min_count=1, rows_in="rows")
    assert len(rulebase.prune("north.rb")) == 1
    assert model.transactions()["items"].to_list() == [["oats"]]
    del model
    assert len(rulebase.prune("north.rb")) == 1


def modes(*paths):
    return {stat.S_IMODE(os.stat(path).st_mode) for path in paths}


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def seen_modes(usual_umask):
    """The mode of each draft, once its content is there."""
    seen, rename = set(), os.replace

    def note(draft, target):
        if Path(target).suffix != ".kernel":  # On a first run, compiled kernels are saved too.
            seen.update(modes(draft))
        rename(draft, target)

    with mock.patch("os.replace", note):
        yield seen


@posix_only
@pytest.mark.parametrize(("model", "parts"), [(0o600, 0o600), (0o600, 0o644), (0o644, 0o600), (0o660, 0o660)])
def test_new_parts_are_as_private_as_the_model_and_its_parts(usual_umask, model, parts):
    rulebase.mine(NORTH, min_count=1, rows_in="own").save("own.rb")
    os.chmod("own.rb", model)
    (first,) = Path("own").glob("*.parquet")
    first.chmod(parts)
    updated = rulebase.load("own.rb")
    updated.remove([0])
    (second,) = set(Path("own").glob("*.parquet")) - {first}
    assert modes(second).pop() & ~(model & parts) == 0
    updated.save("own.rb")
    assert modes(second) == {model & parts}
    assert modes("own/.models") == {model}


@posix_only
def test_a_private_model_does_not_close_a_shared_folder(usual_umask):
    for path in [*Path("rows").iterdir(), Path("north.rb")]:
        path.chmod(0o644)
    os.chmod("branch/south.rb", 0o600)
    with rulebase.updating("north.rb") as model:
        model.add([["figs"]])
    assert modes(*Path("rows").iterdir()) == {0o644}


@posix_only
@pytest.mark.parametrize("making", [["mine", BASKETS, MORE_BASKETS], ["merge", "branch/south.rb"]])
def test_a_new_folder_for_a_private_model_is_private_throughout(seen_modes, making):
    os.chmod("north.rb", 0o600)
    command(*making, "--rows-in", "new", "--save", "north.rb", "--force")
    assert seen_modes == modes(*Path("new").iterdir()) == {0o600}
    assert modes("new") == {0o700}


@posix_only
def test_a_new_folder_follows_the_model_that_it_is_saved_over(usual_umask):
    os.chmod("north.rb", 0o640)
    rulebase.mine(NORTH, min_count=1, rows_in="new").save("north.rb")
    assert (modes("new"), modes(*Path("new").iterdir())) == ({0o750}, {0o640})


@posix_only
@pytest.mark.parametrize("folder", [None, "new", "rows"])
@pytest.mark.parametrize(("private", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o666, 0o644)])
def test_a_merged_model_is_as_private_as_its_strictest_input(usual_umask, folder, private, expected):
    for name, rows, mode in (("open.rb", [["oats"]], 0o666), ("private.rb", [["figs"]], private)):
        rulebase.mine(rows, min_count=1).save(name)
        os.chmod(name, mode)
    before = set(Path().rglob("*.parquet"))
    command("merge", "open.rb", "private.rb", "--save", "all.rb", *(["--rows-in", folder] if folder else []))
    assert modes("all.rb", *set(Path().rglob("*.parquet")) - before) == {expected}
    assert_whole("all.rb", [["oats"], ["figs"]])
