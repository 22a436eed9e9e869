import logging
import os
import pickle
import random
import signal
import socket
import subprocess
import sys
from unittest import mock

import pytest
from support.checks import PAPER, assert_matches, assert_same_model
from support.cli import BASKETS, MORE_BASKETS, command, refusal

import rulebase

pytest.importorskip("distributed")
import dask
import dask.array
import dask.bag
import dask.dataframe
import distributed
import numpy as np
import pandas as pd

from rulebase.cluster import workers
from rulebase.state import intake
from rulebase.state import partition_mining as mining
from rulebase.state.storage import parts

rng = random.Random(5)
ROWS = [[f"i{item}" for item in rng.sample(range(25), rng.randrange(1, 9))] for _ in range(3000)]


@pytest.fixture(scope="module")
def client():
    rulebase.merge(*[rulebase.mine(ROWS, min_support=0.1)] * 2, method="lattices")  # Workers then find the cache warm.
    with workers.cluster(None, 2) as client:
        yield client


@pytest.fixture(params=["in the model", "in a folder"])
def mine(request, client, tmp_path):
    """Mines on the cluster. The caller searches nothing, and with a folder it handles no part unless rows must go."""

    def on_cluster(data, rows_go=False, **options):
        rows_in = tmp_path / "rows" if request.param == "in a folder" else None
        with (
            mock.patch.object(mining, "mine_lattice", None),
            mock.patch.object(parts, "_read", parts._read if rows_go else None),
            mock.patch.object(parts, "_as_parquet", parts._as_parquet if rows_go else None),
        ):
            return rulebase.mine(data, client=client, rows_in=rows_in, **options)

    return on_cluster


def bag_of(*partitions):
    return dask.bag.from_delayed([dask.delayed(list)(dask.delayed(each, traverse=False)) for each in partitions])


@pytest.mark.parametrize("threshold", [{"min_count": 0}, {"min_count": 100}, {"min_support": 0.02}])
def test_skewed_and_empty_partitions(mine, threshold):
    partitions = [[], ROWS[:3], ROWS[3:2500], [], [["x", "y"]] * 120, ROWS[2500:]]
    rows = [row for partition in partitions for row in partition]
    model = mine(bag_of(*partitions), **threshold)
    assert_same_model(model, rulebase.mine(rows, **threshold))
    model.remove([0])
    model.add([["x"]])
    assert_same_model(model, rulebase.mine([*rows[1:], ["x"]], **threshold))


@pytest.mark.parametrize("max_items", [None, 5])
def test_a_frame_whose_transactions_cross_partitions(mine, max_items):
    lines = pd.DataFrame([(order, item) for order, row in enumerate(ROWS) for item in row], columns=["order", "item"])
    options = {"transaction": "order", "item": "item", "min_count": 40, "max_items": max_items}
    model = mine(dask.dataframe.from_pandas(lines, npartitions=7), rows_go=True, **options)
    assert_same_model(model, local := rulebase.mine(lines, **options))
    assert model.transactions().equals(local.transactions())


def test_customers_stores_and_values_come_back_from_the_workers(mine):
    sold = [(order, order % 70, order % 3, item, 0.5 + len(item)) for order, row in enumerate(ROWS) for item in row * 2]
    lines = pd.DataFrame(sold, columns=["order", "customer", "store", "item", "amount"])
    options = {"transaction": "order", "item": "item", "min_count": 400}
    model = mine(dask.dataframe.from_pandas(lines, npartitions=7), rows_go=True, **options)
    there, here = (each._snapshot for each in (model, rulebase.mine(lines, **options)))
    names = ["id", "customer", "within", "values"]
    assert there.history.whole.columns[names].equals(here.history.whole.columns[names])
    assert there.item_values.tolist() == [1 + 2 * len(item) for item in there.labels]


def test_files_with_one_twice(mine, tmp_path):
    paths = [tmp_path / f"{day}.csv" for day in range(3)]
    for day, path in enumerate(paths):
        path.write_text("".join(",".join(row) + "\n" for row in ROWS[day::3]))
    for given in (paths, [*paths, paths[0]]):
        model = mine(given, rows_go=len(given) > 3, min_count=40)
        assert_same_model(model, rulebase.mine(ROWS, min_count=40))
    assert model.add(paths[1]).transactions().is_empty()


def test_invoice_files_give_the_model_of_a_plain_mine(mine, tmp_path, caplog):
    """Receipt numbers start again, one invoice goes on past midnight, and one line has no number."""
    days = [
        "1,7,tea,2026-01-01 09:00\n1,8,jam,2026-01-01 09:00\n2,7,tae,2026-01-01 23:59\n",
        "2,9,ham,2026-01-02 00:01\n1,7.0,tea,2026-01-02 09:00\n,8,jam,2026-01-02 09:30\n",
        "1,8,jam,2026-01-03 09:00\n3,9,ham,2026-01-03 10:00\n",
    ]
    paths = [tmp_path / f"{day}.csv" for day in range(3)]
    for path, lines in zip(paths, days, strict=True):
        path.write_text(f"No,Code,Name,Time\n{lines}")
    options = {"transaction": "No", "item": "Code", "name": "Name", "time": "Time", "min_count": 1}

    def said():
        return sorted(each.message for each in caplog.records if each.name == "rulebase")

    caplog.set_level(logging.INFO, "rulebase")
    model, there = mine(paths, rows_go=True, **options), said()
    caplog.clear()
    local = rulebase.mine(paths, **options)
    assert there == said()
    assert model.transactions().equals(local.transactions())
    assert model.add(paths[2]).transactions().is_empty()


def test_orders_that_are_cut_or_scattered_leave_no_unused_part(client, tmp_path):
    lines = pd.DataFrame([(order, item) for order, row in enumerate(ROWS) for item in row], columns=["order", "item"])
    options = {"transaction": "order", "item": "item", "min_count": 40}
    frame = dask.dataframe.from_pandas(lines, npartitions=7)
    rulebase.mine(frame, client=client, rows_in=tmp_path / "rows", **options).save(tmp_path / "model.rb")
    assert rulebase.prune(tmp_path / "model.rb") == []


def test_ids_are_compared_by_the_caller_alone(mine, client):
    """Hashes differ between versions of Polars, as these workers' do."""
    lines = pd.DataFrame(
        [(f"o{order}", item) for order, row in enumerate(ROWS) for item in row], columns=["order", "item"]
    )
    frame = dask.dataframe.from_pandas(lines.sample(frac=1, random_state=0, ignore_index=True), npartitions=4)
    client.run(
        exec, "import os, polars as p; p.own = h = p.Series.hash; p.Series.hash = lambda s: h(s, os.getpid())", {}
    )
    try:
        model = mine(frame, rows_go=True, transaction="order", item="item", min_count=40)
    finally:
        client.run(exec, "import polars as p; p.Series.hash = p.own", {})
    assert_same_model(model, rulebase.mine(ROWS, min_count=40))


def test_two_shops_files_are_asked_about(mine, tmp_path):
    paths = [tmp_path / f"{shop}.csv" for shop in range(2)]
    for shop, path in enumerate(paths):
        path.write_text("No,Code\n" + "".join(f"{at},{item}\n" for at, row in enumerate(ROWS[shop::2]) for item in row))
    options = {"transaction": "No", "item": "Code", "min_count": 40}
    with pytest.raises(rulebase.InputError, match="repeats='different'"):
        mine(paths, rows_go=True, **options)
    assert_same_model(mine(paths, rows_go=True, repeats="different", **options), rulebase.mine(ROWS, min_count=40))


def test_an_arrays_chunks_of_columns(mine):
    matrix = np.random.default_rng(0).random((40, 6)) < 0.4
    model = mine(dask.array.from_array(matrix, chunks=(15, 2)), min_count=2)
    assert model.transactions().equals(rulebase.mine(matrix, min_count=2).transactions())


@pytest.mark.parametrize("names", ["wxyz", "wxwx", "wwyz"])
def test_an_index_gives_ids_only_if_it_would_for_the_whole_frame(mine, names):
    table = pd.DataFrame({"a": [True, False, True, True], "b": [True, True, False, True]}, index=list(names))
    frame = dask.dataframe.from_delayed([dask.delayed(table[:2]), dask.delayed(table[2:])], meta=table[:0])
    assert mine(frame, rows_go=True).transactions().equals(rulebase.mine(table).transactions())


def test_a_scheduler_that_stops_or_lacks_rulebase(tmp_path):
    address_file = tmp_path / "scheduler.json"
    starting = ["-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", "0", "--no-dashboard"]
    starting += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", address_file]
    with subprocess.Popen([sys.executable, *starting], stderr=subprocess.DEVNULL) as scheduler:
        try:
            own = distributed.Client(scheduler_file=address_file, set_as_default=False)
            joining = [
                "-m",
                "dask",
                "worker",
                own.scheduler.address,
                "--host",
                "127.0.0.1",
                "--no-nanny",
                "--no-dashboard",
            ]
            worker = subprocess.Popen(
                [sys.executable, *joining, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL
            )
            own.run_on_scheduler(exec, "import sys; sys.modules['rulebase'] = None", {})
            assert "need rulebase" in refusal("mine", BASKETS, "--scheduler", own.scheduler.address)
            own.run_on_scheduler(exec, "import sys; del sys.modules['rulebase']", {})
            pid = scheduler.pid
            with pytest.raises(rulebase.RulebaseError, match="scheduler has stopped"):
                rulebase.mine(bag_of(PAPER).map(lambda _: os.kill(pid, signal.SIGKILL) or ["a"]), client=own)
            own.close()
        finally:
            scheduler.kill(), worker.kill(), worker.wait()


def test_a_window_and_no_threshold(mine):
    assert_matches(mine(bag_of(PAPER[:4], PAPER[4:]), rows_go=True, window=6), PAPER[3:], 1)
    assert_matches(mine(bag_of([], [])), [], 1)


def test_rows_in_memory_are_scattered(client):
    with mock.patch.object(client, "scatter", wraps=client.scatter) as scatter:
        assert_same_model(rulebase.mine(ROWS, client=client, min_count=70), rulebase.mine(ROWS, min_count=70))
    assert sum(call.args[0][0].summary.n_rows for call in scatter.call_args_list) == len(ROWS)


def test_a_model_outlives_its_client(client, tmp_path):
    with workers.cluster(client.scheduler.address, None) as own:
        model = rulebase.mine(bag_of(PAPER[:4], PAPER[4:]), client=own, rows_in=tmp_path, min_count=2)
        twin = pickle.loads(pickle.dumps(model))
    assert model.transactions().rows() == twin.transactions().rows() == list(enumerate(PAPER))


def test_the_command_words_a_workers_error_in_its_own_way(client):
    on_cluster = ("--scheduler", client.scheduler.address)
    wrong = ("mine", BASKETS, MORE_BASKETS, "--layout", "lines")
    assert refusal(*wrong, *on_cluster) == refusal(*wrong)
    assert " --" in refusal(*wrong)
    assert command("mine", BASKETS, MORE_BASKETS, *on_cluster) == command("mine", BASKETS, MORE_BASKETS)


def test_a_local_cluster_keeps_to_this_machine_and_off_port_8787(client):
    server = client.cluster.scheduler.http_server
    assert (server.address, server.port == 8787) == ("127.0.0.1", False)


def test_a_partition_that_explodes_by_itself(client):
    wild = [[item for item in range(30) if item != lacking] for lacking in range(30)] * 5
    tame = [[100 + number % 5] for number in range(3000)]
    model = rulebase.mine(bag_of(wild, tame), client=client, min_count=151, max_size=10_000)
    assert_same_model(model, rulebase.mine(wild + tame, min_count=151))


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_worker_killed_in_mid_run(client, monkeypatch, tmp_path, in_folder):
    """It dies between mining and the merge's questions, or after reading and before its rows are written."""
    module, name = (intake, "_Place") if in_folder else (mining, "merge_lattices")
    original = getattr(module, name)

    def kill_first(*arguments):
        monkeypatch.undo()
        busiest = max((held := client.has_what()), key=lambda worker: len(held[worker]))
        os.kill(client.run(os.getpid)[busiest], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return original(*arguments)

    client.wait_for_workers(2)
    monkeypatch.setattr(module, name, kill_first)
    rows = sorted(ROWS)
    bag = bag_of(*(rows[start : start + 750] for start in range(0, 3000, 750)))
    model = rulebase.mine(bag, client=client, min_count=70, rows_in=tmp_path if in_folder else None)
    assert getattr(module, name) is original
    assert_same_model(model, rulebase.mine(rows, min_count=70))


def test_bad_rows_and_clients(client):
    with pytest.raises(rulebase.InputError, match="collection of items"):
        rulebase.mine(bag_of(PAPER, ["text"]), client=client)
    with pytest.raises(rulebase.InputError, match="Client"):
        rulebase.mine(PAPER, client="localhost")
    with pytest.raises(rulebase.InputError, match="client="):
        rulebase.mine(bag_of(PAPER))


def test_a_scheduler_that_does_not_answer():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(rulebase.RulebaseError, match="No Dask scheduler"), workers.cluster(address, None):
            pass


def test_without_dask():
    code = "import sys, rulebase; sys.modules['distributed'] = None; rulebase.mine([['a']], client=1)"
    assert (
        "pip install '.[dask]'" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
