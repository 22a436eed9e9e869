import errno
import hashlib
import os
import pickle
import random
import shutil
import signal
import stat
import struct
import subprocess
import sys
import zlib
from datetime import timedelta
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from support.checks import PAPER, assert_matches, assert_same_model

import rulebase
from rulebase.state.storage import columns, container

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def saved(tmp_path):
    rulebase.mine(PAPER, ids=list("rstuvwxyz"), min_count=1).save(tmp_path / "model.rb")
    return tmp_path / "model.rb"


def test_version_1_opens_whole(tmp_path):
    """Never write these files again: they stand for the ones that users have."""
    model = rulebase.load(FIXTURES / "version-1-paper.rb")
    assert (model.min_support, model.window, model.max_size) == (0.2, 9, 5000)
    assert_matches(model, [[ord(item) for item in row] for row in PAPER[1:]], 2)
    model.add([[1]])
    assert model.transactions()["id"].to_list() == list(range(1, 10))

    model = rulebase.load(FIXTURES / "version-1-invoices.rb")
    assert model.window == timedelta(days=2)
    assert model.transactions().rows() == [("A1", ["tea", "café"]), ("A2", ["tea"])]
    (tmp_path / "day.csv").write_text(
        "Invoice,Code,Name,Qty,Date\nA3,01,tea,1,2026-01-03\nA3,02,café,0,2026-01-03\n", "utf-8"
    )
    model.add(tmp_path / "day.csv")
    assert model.transactions().rows() == [("A2", ["tea"]), ("A3", ["tea"])]


def test_version_2_opens_whole(tmp_path):
    """Never write these files again either."""
    model = rulebase.load(FIXTURES / "version-2-paper.rb")
    assert (model.min_support, model.window, model.max_size, model._snapshot.floor) == (0.2, 75, 5000, 8)
    rows = [[ord(item) for item in row] for row in PAPER] * 8 + [[1]]
    assert_matches(model, rows, 15)
    model.add([[1]] * 3)
    assert_matches(model, [*rows[1:], [1], [1], [1]], 15)

    model = rulebase.load(FIXTURES / "version-2-invoices.rb")
    assert_matches(model, [["tea", "café"]] * 3 + [["tea", "jam"], ["tea"], ["tea"]], 1, bases=[])
    assert model.items()["group"].to_list() == ["drink", "drink", "food"]
    (tmp_path / "day.csv").write_text("Invoice,Code,Name,Kind,Qty,Times,Date\nA4,01,tae,drink,1,2,2026-01-03\n")
    model.add(tmp_path / "day.csv")
    assert (model.transactions()["id"].to_list(), model.n_transactions) == (["A2", "A3", "A4"], 5)

    model = rulebase.load(FIXTURES / "version-2-table.rb")
    (tmp_path / "more.csv").write_text("age,sex\n45,f\n")
    model.add(tmp_path / "more.csv")
    assert model.count(["age=[40, inf)"]) == 4

    shutil.copytree(FIXTURES, tmp_path / "copy")
    model = rulebase.load(tmp_path / "copy" / "version-2-parts.rb")
    assert model.transactions().rows() == list(zip("rstuvwxyz", PAPER, strict=True))
    model.remove(["r"])
    assert_matches(model, PAPER[1:], 2)


def test_version_2_knows_its_file_once_that_has_grown(tmp_path):
    """The model was mined from the first 12 of these lines."""
    model, rows = rulebase.load(FIXTURES / "version-2-log.rb"), [[f"a{at % 5}", f"b{at % 3}"] for at in range(20)]
    for stop in (12, 15, 15, 20):
        (tmp_path / "log.csv").write_text("".join(",".join(row) + "\n" for row in rows[:stop]))
        model.add(tmp_path / "log.csv")
        model.save(tmp_path / "model.rb")
        model = rulebase.load(tmp_path / "model.rb")
        assert model.transactions()["items"].to_list() == rows[:stop]


def test_version_3_opens_whole(tmp_path):
    """Nor these."""
    shutil.copytree(FIXTURES, tmp_path / "copy")
    for name in ("invoices", "parts"):
        model = rulebase.load(tmp_path / "copy" / f"version-3-{name}.rb")
        assert model.transactions().rows() == [("A1", ["tea", "café"]), ("A2", ["tea"]), ("A3", ["tea"])]
        rows, card = model._snapshot.history.whole, int.from_bytes(hashlib.sha256(b"17850").digest()[:8], signed=True)
        assert rows.columns["customer", "within"].rows() == [(card, "North"), (None, None), (card, "Süd")]
        assert rows.line_values() == pytest.approx([2.5, -3, 4.1, 5])
        (tmp_path / "day.csv").write_text(
            "Invoice,Code,Name,Kind,Date,Card,Shop,Amount\nA3,03,jam,food,2026-01-02,,,1\n"
        )
        model.add(tmp_path / "day.csv")
        assert_matches(model, [["tea", "café"], ["tea"], ["tea", "jam"]], 1, bases=[])
        model.remove(["A2", "A3"])
        assert model.items()["item", "group"].rows() == [("tae", "drink"), ("café", "drink")]

    model = rulebase.load(FIXTURES / "version-3-log.rb")
    (tmp_path / "log.csv").write_text("tea,milk\njam,bread\nham,egg\ntea,jam\negg\n")
    model.add(tmp_path / "log.csv")
    assert_matches(model, [["tea", "milk"], ["jam", "bread"], ["ham", "egg"], ["tea", "jam"], ["egg"]], 1, bases=[])


def test_a_save_keeps_the_slack_below_the_threshold(tmp_path):
    rng = random.Random(0)
    model = rulebase.mine([rng.sample(range(40), 6) for _ in range(40_000)], min_count=800)
    model.save(tmp_path / "model.rb")
    before, after = model._snapshot, rulebase.load(tmp_path / "model.rb")._snapshot
    assert after.floor == before.floor < 800
    assert after.kept.n == before.kept.n > model.n_concepts


@given(st.lists(st.tuples(st.none() | st.integers(-(2**63), 2**63 - 1), st.integers(1, 60)), max_size=4))
def test_columns_with_runs_and_nulls(runs):
    column = pl.Series([value for value, length in runs for _ in range(length)], dtype=pl.Int64)
    assert columns.column_from(columns.column_as_arrays("x", column), "x", len(column)).equals(column)


@pytest.mark.parametrize(
    "rows", [[], [[]], [[-(2**63), 2**63 - 1]], [["\0", "日本", "a\nb"], ["日本"]], [range(70_000)]]
)
def test_round_trip(rows, tmp_path):
    model = rulebase.mine(rows, min_count=1)
    model.save(tmp_path / "model.rb")
    for twin in (rulebase.load(tmp_path / "model.rb"), pickle.loads(pickle.dumps(model)), model.copy()):
        assert_same_model(twin, model)
        assert twin.info() == model.info()
        twin.add(rows)
        assert twin.n_transactions == 2 * model.n_transactions


def test_any_cut_or_flipped_bit_is_noticed(saved):
    content = saved.read_bytes()
    for at in range(0, len(content), 3):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]):
            saved.write_bytes(damaged)
            with pytest.raises(rulebase.ModelFileError, match=r"model\.rb"):
                rulebase.load(saved)


def test_messages(saved):
    saved.write_bytes(saved.read_bytes()[:8] + struct.pack("<I", 99) + saved.read_bytes()[12:])
    for path, message in [
        (saved, "version 99.*Upgrade"),
        (__file__, "not a rulebase model"),
        (saved.parent / "no.rb", "No such"),
    ]:
        with pytest.raises(rulebase.ModelFileError, match=message):
            rulebase.load(path)
    with pytest.raises(rulebase.InputError, match="does not exist"):
        rulebase.mine([]).save(saved.parent / "nowhere" / "model.rb")


def use(path):
    model = rulebase.load(path)
    item = model.items()["code"].to_list()[:3]
    model.concepts(), model.covers(), model.info(), model.highlights(), model.recommend([item])
    for basis in ("compact", "duquenne-guigues", "min-max", "all"):
        model.rules(basis)
    model.explain(item[:1], item[1:])
    rulebase.merge(model, rulebase.mine([item], min_count=1), min_count=2, window="none", method="lattices").rules()
    if not isinstance(model.window, timedelta):
        model.add([item]).rules()
    model.remove(model.transactions()["id"][:2]).concepts()
    model.rules()


@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.glob("*.rb")))
def test_fuzzed_files_with_a_right_checksum(name, tmp_path):
    """Each ends in a result or one of our errors. FUZZ_ROUNDS asks for more."""
    rng, path, refused = random.Random(0), tmp_path / "model.rb", 0
    version, header, arrays = container.read(FIXTURES / name)
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    rounds = int(os.environ.get("FUZZ_ROUNDS", 60))
    for _ in range(rounds):
        odd_header, odd = dict(header), {key: array.astype(np.int64) for key, array in arrays.items()}
        key = rng.choice(sorted(odd))
        match rng.randrange(8):
            case 0:
                odd_header[rng.choice(sorted(header))] = rng.choice(
                    [None, -1, 0.5, "x", [], {}, [[1, 2]], 10**30, ["auto", 0, 1]]
                )
            case 1:
                odd[key] = rng.choice([odd[key][:-1], odd[key][::-1], np.append(odd[key], 1), odd[key][:0]])
            case _ if len(odd[key]):
                odd[key][rng.randrange(len(odd[key]))] += rng.choice([-2, -1, -1, 1, 1, 2, 200, 2**31, 2**32, -(2**62)])
        container.write(path, container.Content(version, odd_header, odd))
        if rng.random() < 0.1:
            body = bytearray(path.read_bytes()[:-4])
            body[rng.randrange(8, len(body))] = rng.choice(b'019",[-')
            path.write_bytes(body + struct.pack("<I", zlib.crc32(body)))
        try:
            use(path)
        except rulebase.RulebaseError:
            refused += 1
    assert 0 < refused < rounds


def test_a_full_disk_leaves_the_old_model(saved):
    content = saved.read_bytes()
    with (
        mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")),
        pytest.raises(rulebase.InputError, match="No space left"),
    ):
        rulebase.mine([["x"]]).save(saved)
    assert saved.read_bytes() == content
    assert not list(saved.parent.glob("*part*"))


KILLED_SAVE = """
import itertools, os, signal, sys
import rulebase

model, path = rulebase.mine([["x"]], min_count=1), sys.argv[1]
model.save(path + ".warm")
old = open(path, "rb").read()
for fatal in itertools.count():
    if not (child := os.fork()):
        calls = itertools.count()

        def watch(frame, event, function):
            if event == "c_return" and function.__name__ in ("open", "write", "close", "__exit__", "fsync", "replace"):
                if next(calls) == fatal:
                    os.kill(os.getpid(), signal.SIGKILL)

        from rulebase.state.storage import container
        content = container.read(path + ".warm")
        sys.setprofile(watch)
        container.write(path, content)
        os._exit(0)
    killed = os.waitpid(child, 0)[1]
    print(rulebase.load(path).n_transactions)
    if not killed:
        break
    open(path, "wb").write(old)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs fork and SIGKILL")
def test_a_kill_at_any_point_leaves_the_old_model_or_the_new(saved):
    done = subprocess.run([sys.executable, "-c", KILLED_SAVE, saved], capture_output=True, text=True, check=True)
    sizes = done.stdout.split()
    assert sizes.count("9") > 10
    assert sizes == ["9"] * sizes.count("9") + ["1"] * sizes.count("1")
    assert sizes[-1] == "1"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")
def test_saving_keeps_a_files_mode_and_link(saved):
    saved.chmod(0o600)
    (link := saved.with_name("link.rb")).symlink_to(saved)
    with rulebase.updating(link) as model:
        model.add([["a"]])
    assert link.is_symlink()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert rulebase.load(saved).n_transactions == 10


def test_a_failed_block_saves_nothing(saved):
    with pytest.raises(rulebase.InputError), rulebase.updating(saved) as model:
        model.add([["a"]])
        model.remove(["unknown"])
    assert rulebase.load(saved).n_transactions == 9


def test_a_save_never_replaces_a_file_that_is_no_model(tmp_path):
    (data := tmp_path / "baskets.csv").write_text("a,b\n")
    with pytest.raises(rulebase.InputError, match="not a model"):
        rulebase.mine(data).save(data)
    assert data.read_text() == "a,b\n"
