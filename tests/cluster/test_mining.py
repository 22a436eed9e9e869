import os
import random
import signal
import socket
import subprocess
import sys

import pytest
from support.checks import PAPER, assert_matches, assert_same_model

import rulebase

pytest.importorskip("distributed")
import dask
import dask.bag
import dask.dataframe
import pandas as pd

from rulebase.cluster import mining as distributed

rng = random.Random(5)
ROWS = [[f"i{item}" for item in rng.sample(range(25), rng.randrange(1, 9))] for _ in range(3000)]


@pytest.fixture(scope="module")
def client():
    rulebase.merge(*[rulebase.mine(ROWS, min_support=0.1)] * 2, method="lattices")  # Workers then find the cache warm.
    with distributed.cluster(None, 2) as client:
        yield client


@pytest.fixture
def no_local_mining(monkeypatch):
    monkeypatch.setattr(distributed, "mined", None)
    monkeypatch.setattr(distributed, "_scattered", None)


def bag_of(*partitions):
    return dask.bag.from_delayed([dask.delayed(list)(dask.delayed(each, traverse=False)) for each in partitions])


@pytest.mark.usefixtures("no_local_mining")
@pytest.mark.parametrize("threshold", [{"min_count": 0}, {"min_count": 3}, {"min_count": 100}, {"min_support": 0.01}])
def test_skewed_and_empty_partitions(client, threshold):
    partitions = [[], ROWS[:3], ROWS[3:2500], [], [["x", "y"]] * 120, ROWS[2500:]]
    rows = [row for partition in partitions for row in partition]
    model = rulebase.mine(bag_of(*partitions), client=client, **threshold)
    assert_same_model(model, rulebase.mine(rows, **threshold))
    model.remove([0])
    model.add([["x"]])
    assert_same_model(model, rulebase.mine([*rows[1:], ["x"]], **threshold))


@pytest.mark.usefixtures("no_local_mining")
@pytest.mark.parametrize("max_items", [None, 5])
def test_a_frame_whose_transactions_cross_partitions(client, max_items):
    lines = pd.DataFrame([(order, item) for order, row in enumerate(ROWS) for item in row], columns=["order", "item"])
    options = {"transaction": "order", "item": "item", "min_count": 40, "max_items": max_items}
    model = rulebase.mine(dask.dataframe.from_pandas(lines, npartitions=7), client=client, **options)
    assert_same_model(model, local := rulebase.mine(lines, **options))
    assert model.transactions().equals(local.transactions())


def test_files_with_one_twice(client, tmp_path):
    paths = [tmp_path / f"{day}.csv" for day in range(3)]
    for day, path in enumerate(paths):
        path.write_text("".join(",".join(row) + "\n" for row in ROWS[day::3]))
    for given in (paths, [*paths, paths[0]]):
        model = rulebase.mine(given, client=client, min_count=5)
        assert_same_model(model, rulebase.mine(ROWS, min_count=5))
    assert model.add(paths[1]).transactions().is_empty()


def test_local_data_a_window_and_no_threshold(client):
    assert_matches(rulebase.mine(PAPER, client=client, min_count=2), PAPER, 2)
    assert_matches(rulebase.mine(bag_of(PAPER[:4], PAPER[4:]), client=client, window=6), PAPER[3:], 1)
    assert_matches(rulebase.mine(bag_of([], []), client=client), [], 1)


def test_a_partition_that_explodes_by_itself(client):
    wild = [[item for item in range(30) if item != lacking] for lacking in range(30)]
    tame = [[100 + number % 5] for number in range(3000)]
    model = rulebase.mine(bag_of(wild, tame), client=client, min_count=200, max_size=10_000)
    assert_same_model(model, rulebase.mine(wild + tame, min_count=200))


@pytest.mark.usefixtures("no_local_mining")
def test_a_worker_killed_in_mid_run(client, monkeypatch):
    merge = distributed.merge_lattices

    def kill_then_merge(*arguments):
        busiest = max((held := client.has_what()), key=lambda worker: len(held[worker]))
        os.kill(client.run(os.getpid)[busiest], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return merge(*arguments)

    monkeypatch.setattr(distributed, "merge_lattices", kill_then_merge)
    model = rulebase.mine(bag_of(*(ROWS[i::4] for i in range(4))), client=client, min_count=70)
    assert_same_model(model, rulebase.mine(ROWS, min_count=70))


def test_bad_rows_and_clients(client):
    with pytest.raises(rulebase.InputError, match="collection of items"):
        rulebase.mine(bag_of(PAPER, ["text"]), client=client)
    with pytest.raises(rulebase.InputError, match="Client"):
        rulebase.mine(PAPER, client="localhost")
    with pytest.raises(rulebase.InputError, match="client="):
        rulebase.mine(bag_of(PAPER))


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(distributed, "_CONNECT_SECONDS", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(rulebase.RulebaseError, match="No Dask scheduler"), distributed.cluster(address, None):
            pass


def test_without_dask():
    code = "import sys, rulebase; sys.modules['distributed'] = None; rulebase.mine([['a']], client=1)"
    assert (
        "pip install '.[dask]'" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
