"""Databases. The tests of a server need the URL of one in which they may make and drop the table `sold`."""

import logging
import os
import re
import sqlite3
import sys
import traceback
from contextlib import closing
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import quote

import duckdb
import pytest
import sqlalchemy
from support.cli import attempt, command, refusal

import rulebase
from rulebase.api.model import snapshot_of
from rulebase.readers import Plan, expand_paths
from rulebase.state.intake import pieces_of, taken_in
from rulebase.state.snapshot import Settings

SERVERS = {"postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
KEY = {"transaction": "receipt", "item": "item", "min_count": 1}
NIGHTLY = {"query": "select * from sold where sold_at >= :latest", "time": "sold_at", **KEY}
on_servers = pytest.mark.parametrize("shop", SERVERS, indirect=True)
on_sqlite = pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("shop", ["postgresql"], indirect=True)


class Shop(NamedTuple):
    kind: str
    address: str

    def execute(self, statement):
        if self.kind in SERVERS:
            url = sqlalchemy.make_url(self.address).set(drivername=SERVERS[self.kind])
            with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
                result = connection.exec_driver_sql(statement.replace("%", "%%"))
                return result.all() if result.returns_rows else None
        with closing({"sqlite": sqlite3, "duckdb": duckdb}[self.kind].connect(self.address)) as connection:
            rows = connection.execute(statement).fetchall()
            connection.commit()
            return rows

    def sell(self, *lines):
        """Each line is a receipt, an item, a time and perhaps a price."""
        rows = (", ".join("null" if cell is None else repr(cell) for cell in (*line, 1)[:4]) for line in lines)
        values = "), (".join(rows)
        if self.kind == "mysql":  # MariaDB takes no offset within a time.
            values = re.sub(r"('[\d :.-]{19,})([+-]\d\d:\d\d')", r"convert_tz(\1', '\2, @@time_zone)", values)
        self.execute(f"insert into sold values ({values})")

    def mined(self, query="select * from sold", **options):
        return rulebase.mine(self.address, query=query, **KEY | options)


@pytest.fixture(params=["sqlite", "duckdb", *SERVERS])
def shop(request, tmp_path):
    kind, variable = request.param, f"RULEBASE_TEST_{request.param.upper()}"
    if kind in SERVERS and not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a server")
    shop = Shop(kind, os.environ[variable] if kind in SERVERS else str(tmp_path / "shop #1.db"))
    zoned = "timestamp null" if kind == "mysql" else "timestamptz"
    shop.execute("drop table if exists sold")
    shop.execute(f"create table sold (receipt integer, item varchar(20), sold_at {zoned}, price decimal(20, 2))")
    return shop


def at(hours):
    return f"{datetime(2025, 3, 1) + timedelta(hours=hours)}+00:00"


def receipts(model):
    return dict(model.transactions()["id", "items"].rows())


def test_nulls_and_decimals(shop):
    shop.sell((None, "oil", at(0)), (1, "tea", at(1), 0.1), (1, None, at(1)), (1, "crème", at(1), 0.3))
    shop.sell((2, "tea", at(2), None), (2, "jam", at(2), 0.3), (3, "rice", None, -2.5))
    assert receipts(shop.mined()) == {1: ["crème", "tea"], 2: ["jam", "tea"], 3: ["rice"]}
    assert receipts(shop.mined(where="price = 0.3")) == {1: ["crème"], 2: ["jam"]}
    assert receipts(shop.mined(where="price < 0")) == {3: ["rice"]}


def test_an_empty_result_adds_nothing(shop):
    model = shop.mined(**NIGHTLY)
    assert model.n_transactions == 0
    shop.sell((1, "tea", at(1)))
    model.add(shop.address)
    model.add(shop.address, query="select * from sold where 1 = 0")
    assert receipts(model) == {1: ["tea"]}


def test_a_nightly_add_fetches_what_is_new_and_completes_open_orders(shop, tmp_path):
    shop.sell((1, "tea", at(0)), (2, "jam", at(20)), (3, "oil", at(20.5)), (3, "salt", at(22)), (4, "tea", at(21)))
    shop.sell((5, "figs", at(21)))
    shop.mined(**NIGHTLY).save(tmp_path / "shop.rb")
    shop.sell((6, "rice", at(21)), (2, "milk", at(23)), (4, "jam", at(21)), (7, "eggs", at(40)))
    shop.sell((8, "late", at(20.9)))
    for _ in range(2):
        command("add", tmp_path / "shop.rb", shop.address)
        assert receipts(rulebase.load(tmp_path / "shop.rb")) == {
            **{1: ["tea"], 2: ["jam", "milk"], 3: ["oil", "salt"], 4: ["jam", "tea"]},
            **{5: ["figs"], 6: ["rice"], 7: ["eggs"]},
        }


@on_sqlite
def test_the_last_lines_of_an_order_may_repeat_its_items(shop):
    shop.sell((1, "tea", at(1)), (2, "jam", at(2)), (1, "tea", at(3)))
    model = shop.mined(**NIGHTLY)
    model.add(shop.address)
    assert receipts(model) == {1: ["tea"], 2: ["jam"]}


@pytest.mark.parametrize("shop", ["duckdb", *SERVERS], indirect=True)
def test_times_with_zones_are_compared_in_utc(shop):
    shop.sell((1, "tea", "2025-03-01 10:00:00+05:30"), (2, "jam", "2025-03-01 01:00:00-08:00"))
    model = shop.mined(**NIGHTLY)
    shop.sell((3, "late", at(8.99)), (4, "oil", at(9)))
    model.add(shop.address)
    times = {1: datetime(2025, 3, 1, 4, 30), 2: datetime(2025, 3, 1, 9), 4: datetime(2025, 3, 1, 9)}
    assert dict(snapshot_of(model).history.whole.columns["id", "time"].rows()) == times


@on_sqlite
@pytest.mark.parametrize("time", ["2025-03-01", "2025-03-01 10:00", "2025-03-01T10:00:00.250Z"])
def test_sqlite_fetches_the_rest_of_the_latest_time_however_it_is_written(shop, time):
    shop.sell((1, "tea", time))
    model = shop.mined(**NIGHTLY)
    shop.sell((2, "jam", time))
    model.add(shop.address)
    assert model.n_transactions == 2


@on_sqlite
@pytest.mark.parametrize("time", ["25/03/2025 10:00", "2025-03-01 10:00:00-05:00"])
def test_sqlite_times_that_do_not_sort_as_text_are_refused(shop, time):
    shop.sell((1, "tea", time))
    with pytest.raises(rulebase.InputError, match="compares times as text"):
        shop.mined(**NIGHTLY)


@on_sqlite
@pytest.mark.parametrize("lacking", [{"time": None}, {"transaction": None, "layout": "baskets"}])
def test_latest_needs_times_and_ids(shop, lacking):
    shop.sell((1, "tea", at(1)))
    with pytest.raises(rulebase.InputError, match="needs each transaction's time"):
        shop.mined(**NIGHTLY | lacking)


def test_the_text_of_a_query_stays_as_it_is(shop):
    shop.sell((1, " :latest 5%", at(1)), (2, "tea", at(1)))
    query = "select * from sold -- isn't :latest\nwhere item = ' :latest 5%'"
    assert receipts(shop.mined(query)) == {1: [":latest 5%"]}
    assert receipts(shop.mined(f"{query} and sold_at > :latest;", time="sold_at")) == {1: [":latest 5%"]}


def test_a_query_cannot_write(shop, tmp_path):
    shop.sell((1, "tea", at(1)))
    copying = {"sqlite": "vacuum into '{}'", "duckdb": "copy sold to '{}'"}.get(shop.kind, "drop table sold")
    for query in ("delete from sold", "select 1; commit; delete from sold", copying.format(tmp_path / "copy")):
        with pytest.raises(rulebase.InputError, match="The database cannot be read"):
            shop.mined(query)
    assert shop.execute("select count(*) from sold") == [(1,)]
    assert not (tmp_path / "copy").exists()


@on_postgresql
def test_postgresql_is_read_only_even_within_a_select(shop):
    shop.sell((1, "tea", at(1)))
    with pytest.raises(rulebase.InputError, match="read-only transaction"):
        shop.mined("select * from sold for update")


def test_faults_of_a_query_are_named(shop):
    with pytest.raises(rulebase.InputError, match="nowhere"):
        shop.mined("select * from nowhere")
    with pytest.raises(rulebase.InputError, match="two columns called 'item'"):
        shop.mined("select receipt, item, item from sold")


@pytest.mark.parametrize("shop", ["sqlite", "duckdb"], indirect=True)
def test_a_file_with_one_table_needs_no_query(shop):
    shop.sell((1, "tea", at(1)))
    shop.execute('alter table sold rename to "my ""sales"""')
    assert receipts(rulebase.mine(f"{shop.kind}:///{shop.address}", **KEY)) == {1: ["tea"]}
    shop.execute("create table staff (name text)")
    assert 'The tables are: my "sales", staff.' in refusal("mine", shop.address)


@pytest.mark.parametrize("shop", ["duckdb", "postgresql"], indirect=True)
def test_an_array_is_a_basket_and_unused_types_do_no_harm(shop):
    query = """select gen_random_uuid() as id, array['tea', 'jam'] as "a.b", interval '1 day' as wait"""
    assert rulebase.mine(shop.address, query=query, transaction="id", item="a.b").count(["tea", "jam"]) == 1


def test_a_query_needs_a_database(tmp_path):
    (tmp_path / "a.csv").write_text("tea,milk\n")
    assert "--query needs a database" in refusal("mine", tmp_path / "a.csv", "--query", "select 1")


@on_sqlite
def test_only_sqlite_does_without_the_extra(shop, monkeypatch):
    for name in ("sqlalchemy", "duckdb"):
        monkeypatch.setitem(sys.modules, name, None)
    assert shop.mined().n_transactions == 0
    assert "pip install '.[sql]'" in refusal("mine", "postgresql://127.0.0.1/shop", "--query", "select 1")


@pytest.mark.parametrize("shop", ["sqlite", *SERVERS], indirect=True)
def test_rows_arrive_in_pieces(shop):
    shop.sell(*((n // 3, f"item {n % 7}", at(n // 3), None if n < 4500 else 2.5) for n in range(7000)))
    plan = Plan.from_options(query="select * from sold", transaction="receipt", item="item")
    pieces = pieces_of(shop.address, plan, size=20_000)
    each = list(pieces.each)
    assert len(each) == 4
    rows = taken_in(pieces._replace(each=each), Settings(plan=plan)).history.whole
    expected = [sorted(f"item {n % 7}" for n in range(start, min(start + 3, 7000))) for start in range(0, 7000, 3)]
    assert rows.as_lists().to_list() == expected == shop.mined().transactions()["items"].to_list()


@on_sqlite
def test_a_column_of_sqlite_may_mix_numbers_and_text(shop):
    numbers = "with recursive n(i) as (select 0 union all select i + 1 from n where i < 4999) "
    model = shop.mined(numbers + "select i as receipt, iif(i < 4999, 7, '7A') as item from n")
    assert (model.count("7"), model.count("7A")) == (4999, 1)


@on_sqlite
def test_a_refusal_leaves_the_database_unlocked(shop):
    shop.sell(*((n, "tea", at(1)) for n in range(5000)))
    plan = Plan.from_options(transaction="receipt", item="misspelt")
    with pytest.raises(rulebase.InputError, match="no column") as kept:
        taken_in(pieces_of(shop.address, plan, size=1000), Settings(plan=plan))
    assert kept.traceback
    shop.sell((1, "jam", at(1)))


@on_postgresql
@pytest.mark.parametrize("in_folder", [False, True])
def test_a_lost_connection_changes_nothing(shop, tmp_path, in_folder):
    shop.sell((1, "tea", at(1)))
    shop.mined().save(path := tmp_path / "shop.rb")
    before = path.read_bytes()
    query = (
        "select n as receipt, 'jam' as item, case when n = 9000 then pg_terminate_backend(pg_backend_pid()) end as cut "
        "from generate_series(2, 20000) n"
    )
    again = ["mine", shop.address, "--save", path, "--rows-in", tmp_path / "rows"]
    message = refusal(*(again if in_folder else ["add", path, shop.address]), "--query", query)
    assert "The database cannot be read" in message
    assert "connection" in message
    assert path.read_bytes() == before


@on_servers
@pytest.mark.parametrize("way", ["in the URL", "as a setting", "in the environment"])
def test_no_password_is_kept_or_shown(shop, tmp_path, monkeypatch, caplog, way):
    def address_with(password):
        bare = url._replace(password=None)
        monkeypatch.setenv("RULEBASE_PASSWORD", password if way == "in the environment" else "")
        if way == "in the URL":
            return str(bare).replace("@", f":{password}@")
        return f"{bare}?password={quote(password)}" if way == "as a setting" else str(bare)

    url, path = sqlalchemy.make_url(shop.address), tmp_path / "shop.rb"
    shop.sell((1, "tea", at(1)))
    for name in ("", "sqlalchemy", "psycopg"):
        caplog.set_level(logging.DEBUG, name)
    reading = ("--query", "select * from sold", "--transaction", "receipt", "--item", "item")
    right = address_with(url.password)
    seen = [
        command("mine", right, *reading, "--rows-in", tmp_path / "rows", "--save", path),
        command("add", path, right),
    ]
    seen += [attempt(*words) for words in (["add", right, path], ["info", path, right], ["remove", path, right])]
    seen += [attempt("mine", right, "--query", "wrong"), attempt("contrast", right, "--by", "item", *reading[:2])]
    seen += [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    wrong = address_with(f"wrong@/{url.password}")
    with pytest.raises(rulebase.InputError, match="password") as raised:
        rulebase.mine(wrong, query="select 1")
    assert url.password not in f"{seen}{caplog.text}{traceback.format_exception(raised.value)}"


@pytest.mark.parametrize(
    ("url", "address", "password"),
    [
        ("postgres://ann:p%40ss@db:5433/shop", "postgresql://ann@db:5433/shop", "p@ss"),
        ("postgresql+psycopg2://ann:p@s/s:#?@db/shop?sslmode=require", "postgresql://ann@db/shop", "p@s/s:#?"),
        ("mariadb://ann@corp:12/3@[::1]/shop", "mysql://ann@corp@[::1]/shop", "12/3"),
        ("postgresql://db:5432/shop?password=a@b", "postgresql://db:5432/shop", ""),
        ("postgresql:///shop", "postgresql:///shop", ""),
    ],
)
def test_a_password_is_set_apart_from_its_url(url, address, password):
    (server,) = expand_paths(url)
    assert (str(server), server.password, repr(server)) == (address, password, f"Server(address={address!r})")


@pytest.mark.parametrize("url", ["oracle://ann:secret@db/shop", "postgresql://ann:secret/shop", "jdbc:mysql://secret"])
def test_a_url_that_is_not_understood_is_not_repeated(url):
    assert "secret" not in (message := refusal("mine", url))
    assert "not one that rulebase reads" in message
