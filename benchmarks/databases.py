"""Reading order lines from a database, against its driver alone, in CPU seconds of this process.

    python benchmarks/databases.py DATABASE QUERY TRANSACTION ITEM TIME

DATABASE is a SQLite file, a file that ends in .duckdb, or a postgresql:// URL.
"""

import sqlite3
import sys
import time
from contextlib import closing

import duckdb
import psycopg

from rulebase.readers import Plan, read

database, query, transaction, item, when = sys.argv[1:]
plan = Plan.from_options(query=query, transaction=transaction, item=item, time=when)
driver = psycopg if "://" in database else duckdb if database.endswith(".duckdb") else sqlite3


def fetch_all():
    with closing(driver.connect(database)) as connection:
        connection.execute(query).fetchall()


def fetch_and_drop():
    with closing(driver.connect(database)) as connection:
        cursor = connection.execute(query)
        while cursor.fetchmany(2000):
            pass


def read_transactions():
    read(database, plan)


seconds = {work: [] for work in (fetch_all, fetch_and_drop, read_transactions)}
for _ in range(3):
    for work, taken in seconds.items():
        start = time.process_time()
        work()
        taken.append(time.process_time() - start)
for work, taken in seconds.items():
    print(f"{work.__name__:18}{min(taken):6.2f}")
