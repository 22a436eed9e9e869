"""Order lines from a database to a table, and on to transactions, against the driver's `fetchall` of the same query.

The lines are the year's invoices, or else generated ones. Transactions have names, times, customers and values.
PostgreSQL is timed if `RULEBASE_TEST_POSTGRESQL` names a server in which the table `timed` may be made.
"""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import duckdb
import polars as pl
import psycopg

from benchmarks.files import order_lines
from benchmarks.timing import best, table
from rulebase.readers import Plan, expand_paths, read
from rulebase.readers.formats.registry import content_of
from rulebase.readers.job import Job

_TABLE = """create table timed (InvoiceNo text, StockCode text, Description text, Quantity integer,
    InvoiceDate timestamp, UnitPrice decimal(10, 3), CustomerID decimal(10, 0), Country text)"""
_QUERY = "select * from timed"


def _databases(folder: str, lines: pl.DataFrame) -> Iterator[tuple]:
    lines.write_csv(text := f"{folder}/lines.csv", include_header=False)
    with closing(sqlite3.connect(path := f"{folder}/shop.db")) as connection, connection:
        connection.execute(_TABLE).executemany(f"insert into timed values ({','.join('?' * 8)})", lines.iter_rows())
    yield "SQLite", sqlite3, path
    with duckdb.connect(path := f"{folder}/shop.duckdb") as connection:
        connection.execute(_TABLE).execute(f"copy timed from '{text}'")
    yield "DuckDB", duckdb, path
    if url := os.environ.get("RULEBASE_TEST_POSTGRESQL"):
        with psycopg.connect(url, autocommit=True) as connection:
            with connection.execute(_TABLE).copy("copy timed from stdin csv") as copy:
                copy.write(lines.write_csv(include_header=False))
            try:
                yield "PostgreSQL", psycopg, url
            finally:
                connection.execute("drop table timed")


def _fetch_all(driver, address: str) -> list:
    with closing(driver.connect(address)) as connection:
        return connection.execute(_QUERY).fetchall()


def _row(name: str, driver, address: str) -> list:
    plan = Plan.from_options(query=_QUERY, transaction="InvoiceNo", item="StockCode", name="Description")
    theirs = best(partial(_fetch_all, driver, address))
    fetching = best(partial(content_of, *expand_paths(address), Job(plan.options)))
    reading = best(partial(read, address, plan))
    return [name, theirs, fetching, fetching / theirs, reading, reading / theirs]


def run() -> None:
    lines = order_lines()
    with tempfile.TemporaryDirectory() as folder:
        headings = [
            f"{lines.height:,} lines in",
            "driver, s",
            "to a table, s",
            "×as long",
            "to transactions, s",
            "×as long",
        ]
        table(headings, (_row(*each) for each in _databases(folder, lines)), mean=False)
