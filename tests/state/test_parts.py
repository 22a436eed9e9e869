import pickle
import shutil
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from support.checks import PAPER, assert_matches, assert_same_model

import rulebase
from rulebase.data.transactions import Transactions
from rulebase.state.storage import parts


@pytest.fixture
def saved(tmp_path):
    """In three parts, since each save writes one."""
    (path := tmp_path / "home" / "model.rb").parent.mkdir()
    rulebase.mine(PAPER[:3], min_count=2, rows_in=path.parent / "rows").save(path)
    for rows in (PAPER[3:6], PAPER[6:]):
        with rulebase.updating(path) as model:
            model.add(rows)
    return path


def files_in(folder):
    return set(folder.glob("*.parquet"))


def rows_of(path, **options):
    return rulebase.load(path, **options).transactions()["items"].to_list()


@pytest.mark.parametrize("rows", [[], [[]], [[-(2**63), 2**63 - 1], []], [["\0", "日本", "a\nb", "1;"], ["日本"]]])
def test_round_trip(rows, tmp_path):
    rulebase.mine(rows, min_count=1, rows_in=tmp_path / "rows").save(tmp_path / "model.rb")
    model = pickle.loads(pickle.dumps(rulebase.load(tmp_path / "model.rb")))
    assert model.transactions().equals(rulebase.mine(rows).transactions())
    model.add(rows)
    assert_same_model(model, rulebase.mine(rows * 2, min_count=1))


def test_rows_that_are_too_many_for_one_part(tmp_path):
    n_rows = parts.PART_CELLS // 100 + 1
    rows = Transactions.from_codes(np.arange(n_rows + 1) * 99, np.tile(np.arange(99), n_rows), pl.Series(range(99)))
    written = parts.new_folder(tmp_path).write(rows.with_columns(id=np.arange(n_rows), given=False, added=False))
    assert len(written) == 2
    assert pl.concat(part.read()["id"] for part in written).to_list() == list(range(n_rows))


def test_parts_are_plain_parquet(saved):
    frame = pl.concat(pl.read_parquet(part).cast({"items": pl.List(str)}) for part in files_in(saved.parent / "rows"))
    assert frame.sort("id")["items"].to_list() == PAPER


def test_an_add_writes_one_part_and_a_removal_leaves_old_copies_whole(saved):
    before, copy = files_in(folder := saved.parent / "rows"), shutil.copy(saved, saved.parent.parent)
    with rulebase.updating(saved) as model:
        model.add([["a", "x"]])
    assert len(files_in(folder) - before) == 1
    with rulebase.updating(saved) as model:
        model.remove([0, 4])
    assert_matches(rulebase.load(saved), [*PAPER[1:4], *PAPER[5:], ["a", "x"]], 2)
    assert rows_of(copy) == PAPER


@pytest.mark.parametrize("damage", ["missing", "cut", "flipped"])
def test_a_missing_or_changed_part_is_named(saved, damage):
    part = min(files_in(saved.parent / "rows"))
    content = part.read_bytes()
    part.unlink()
    if damage != "missing":
        part.write_bytes(content[:-1] if damage == "cut" else content[:9] + bytes([content[9] ^ 1]) + content[10:])
    assert rulebase.load(saved).rules().equals(rulebase.mine(PAPER, min_count=2).rules())
    with pytest.raises(rulebase.ModelFileError, match=part.name):
        rows_of(saved)
    if damage != "flipped":
        with pytest.raises(rulebase.ModelFileError, match=part.name):
            rulebase.load(saved).save(saved)


def test_a_model_and_its_folder_may_move(saved, tmp_path):
    shutil.copytree(saved.parent, tmp_path / "copy")
    assert rulebase.load(tmp_path / "copy" / "model.rb").info()["rows_in"] == str(tmp_path.resolve() / "copy" / "rows")
    assert rows_of(shutil.copy(saved, tmp_path)) == PAPER
    (saved.parent / "rows").rename(tmp_path / "elsewhere")
    with pytest.raises(rulebase.ModelFileError, match="folder was moved"):
        rows_of(saved)
    with pytest.raises(rulebase.ModelFileError, match="folder was moved"):
        parts.PartsFolder(saved.parent / "rows").write(rulebase.mine(PAPER)._snapshot.history.whole)
    rulebase.load(saved, rows_in=tmp_path / "elsewhere").save(saved)
    assert rows_of(saved) == PAPER


def test_merging_models_in_folders_and_in_files(tmp_path):
    first = rulebase.mine(PAPER[:4], min_support=0.2, rows_in=tmp_path / "first")
    second = rulebase.mine(PAPER[4:7], min_support=0.2, rows_in=tmp_path / "second")
    merged = rulebase.merge(first, second, rulebase.mine(PAPER[7:], min_support=0.2), rows_in=tmp_path / "all")
    merged.save(tmp_path / "all.rb")
    shutil.rmtree(tmp_path / "first"), shutil.rmtree(tmp_path / "second")
    assert_matches(merged := rulebase.load(tmp_path / "all.rb"), PAPER, 2)
    assert merged.transactions().rows() == list(enumerate(PAPER))


def test_the_datas_own_folder_is_refused(tmp_path):
    (tmp_path / "day.csv").write_text("a,b\n")
    for data in (tmp_path, [tmp_path / "day.csv"]):
        with pytest.raises(rulebase.InputError, match="another folder"):
            rulebase.mine(data, rows_in=tmp_path)


KILLED_UPDATE = """
import os, signal, sys
import rulebase

path, n_renames, rename = sys.argv[1], int(sys.argv[2]), os.replace

def rename_or_die(*names):
    global n_renames
    if (n_renames := n_renames - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    rename(*names)

os.replace = rename_or_die
with rulebase.updating(path) as model:
    model.remove([0])
    model.add([["x"]])
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_between_any_two_files_leaves_the_old_model(saved):
    for n_renames in range(9):
        if not (status := subprocess.run([sys.executable, "-c", KILLED_UPDATE, saved, str(n_renames)]).returncode):
            break
        assert (status, rows_of(saved)) == (-signal.SIGKILL, PAPER)
    assert n_renames >= 2
    assert rows_of(saved) == [*PAPER[1:], ["x"]]


def test_polars_reads_the_parts_together(tmp_path):
    batches = [["milk", "tea"], ["ARROW:schema"]], [["RULES:schema", "jam"]]
    model = rulebase.mine(batches[0], min_count=1, rows_in=tmp_path / "rows")
    model.add(batches[1])
    model.save(tmp_path / "shop.rb")
    assert len(parts := list((tmp_path / "rows").glob("*.parquet"))) == 2
    assert sorted(pl.read_parquet(parts)["items"].to_list()) == sorted(batches[0] + batches[1])
    assert rulebase.load(tmp_path / "shop.rb").transactions()["items"].to_list() == batches[0] + batches[1]
