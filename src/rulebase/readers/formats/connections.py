"""A query's rows from each kind of database, over a read-only connection, as one or more frames of a few thousand."""

import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from rulebase._core.messages import InputError, listing, spelt
from rulebase.readers.addresses import Server

Frames = Generator[pl.DataFrame, None, None]
PASSWORD_VARIABLE = "RULEBASE_PASSWORD"
# So few rows are freed before Python's garbage collector goes through them again and again.
_ROWS_A_BATCH = 2000
# Only the group is the parameter. The rest passes over strings, quoted names and comments.
_LATEST = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--.*|/\*[\s\S]*?\*/|(?<![:\w])(:latest)\b""")
# The readers parse text a column at a time, which is several times quicker than by way of Python's objects.
_POSTGRESQL_TEXTS = ("numeric", "date", "time", "timestamp", "timestamptz", "interval", "uuid", "json", "jsonb")


def names_latest(query: str | None) -> bool:
    return any(_LATEST.findall(query or ""))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _bound(query: str, placeholder: str, latest: object) -> tuple[str, dict[str, Any]]:
    """The query in a driver's own spelling, and its parameters."""
    escaped = query.replace("%", "%%") if "%" in placeholder else query
    own = _LATEST.sub(lambda match: placeholder if match[1] else match[0], escaped)
    return own, {"latest": latest} if names_latest(query) else {}


def _only_table(tables: Iterable[tuple[str]]) -> str:
    """The query for a database that was given none."""
    names = sorted(name for (name,) in tables)
    query = f"select * from {_quoted(names[0]) if names else 'sales'}"
    if len(names) != 1:
        choice = f" The tables are: {listing(names)}." if names else ""
        raise InputError(f"Say which rows to read, as in {spelt('query', query)}.{choice}")
    return query


def sqlite(path: Path, query: str | None, latest: datetime) -> Frames:
    import sqlite3  # Some builds of Python lack it.

    # SQLite compares times as text, in which 2025-03-01 comes before 2025-03-01 00:00.
    shortest = re.sub(r"( 00:00)?:00$", "", latest.isoformat(" ", "seconds"))
    tables = "select name from sqlite_master where type = 'table' and name not glob 'sqlite_*'"
    with _explaining(sqlite3.Error), closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as file:
        file.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would write other files.
        with closing(file.execute(*_bound(query or _only_table(file.execute(tables)), ":latest", shortest))) as rows:
            yield from _frames([column[0] for column in rows.description or ()], rows)


def duckdb(path: Path, query: str | None, latest: datetime) -> Frames:
    import nanoarrow

    with _from_the_extra():
        import duckdb

    # A stream that fails halfway raises a RuntimeError. External access would let a query write other files.
    with (
        _explaining(duckdb.Error, RuntimeError),
        duckdb.connect(path.absolute(), read_only=True, config={"enable_external_access": False}) as file,
    ):
        file.execute("set TimeZone = 'UTC'")
        tables = "select table_name from duckdb_tables() where schema_name = 'main'"
        query, parameters = _bound(query or _only_table(file.execute(tables).fetchall()), "$latest", latest)
        result = file.sql(query, params=parameters)
        names = _checked([] if result is None else result.columns)
        # Decimals come as text, as from a server. Polars cannot take an interval, even in a column that is not used.
        casts = ["::text" * (kind.id in ("decimal", "interval")) for kind in result.types]
        columns = ", ".join(f"#{at + 1}{casts[at]} as {_quoted(name)}" for at, name in enumerate(names))
        yield pl.DataFrame(schema=names)
        yield from map(pl.DataFrame, nanoarrow.c_array_stream(result.project(columns)))


def postgresql(server: Server, query: str | None, latest: datetime) -> Frames:
    """The rows come straight from the driver, since SQLAlchemy's own take as long again."""
    set_up = ("set transaction read only", "set local time zone 'UTC'", "set local datestyle = 'ISO'")
    with _connected(server, "postgresql+psycopg", set_up) as connection:
        driver, bound = connection.connection.driver_connection, _bound(query or _only_table([]), "%(latest)s", latest)
        for name in _POSTGRESQL_TEXTS:
            driver.adapters.register_loader(name, driver.adapters.get_loader(driver.adapters.types["text"].oid, 0))
        # Declaring a cursor runs nothing. It names the columns even of no rows, and refuses all but a query.
        with driver.cursor("columns") as declared:
            names = [column.name for column in declared.execute(*bound).description or ()]
        with closing(driver.cursor().stream(*bound, size=_ROWS_A_BATCH)) as rows:
            yield from _frames(names, rows)


def mysql(server: Server, query: str | None, latest: datetime) -> Frames:
    set_up = ("set session transaction read only", "set time_zone = '+00:00'")
    with _connected(server, "mysql+pymysql", set_up) as connection:
        streaming = connection.execution_options(yield_per=_ROWS_A_BATCH)
        with streaming.exec_driver_sql(*_bound(query or _only_table([]), "%(latest)s", latest)) as rows:
            yield from _frames(list(rows.keys()), rows)


@contextmanager
def _connected(server: Server, driver: str, set_up: Sequence[str]) -> Iterator[Any]:
    with _from_the_extra():
        import sqlalchemy

        password = server.password or os.environ.get(PASSWORD_VARIABLE) or None
        url = sqlalchemy.make_url(server.address + server.settings).set(drivername=driver, password=password)
        with _explaining(sqlalchemy.exc.SQLAlchemyError, TypeError, ValueError):  # The last two: a wrong setting.
            connection = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect()
    with _explaining(sqlalchemy.exc.SQLAlchemyError, connection.dialect.loaded_dbapi.Error):
        try:
            for statement in set_up:
                connection.exec_driver_sql(statement)
            yield connection
        finally:
            connection.invalidate()  # This closes it without a rollback, which would fail if it is lost.


@contextmanager
def _from_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError("This database needs the extra sql. In rulebase's folder, run: pip install '.[sql]'") from None


@contextmanager
def _explaining(*faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except faults as fault:
        error = getattr(fault, "orig", fault)  # SQLAlchemy wraps the driver's.
        cause = str(error.args[-1] if error.args else error).strip().partition("\n")[0].rstrip(".")
        advice = f" Put the password into the variable {PASSWORD_VARIABLE}." if "password" in cause else ""
        raise InputError(f"The database cannot be read: {cause}.{advice}") from None


def _checked(names: list[str]) -> list[str]:
    if not names:
        raise InputError("The query gives no columns. Write one that begins with SELECT.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The query gives two columns called {repeated[0]!r}. Leave one out, or rename it with AS.")
    return names


def _frames(names: list[str], rows: Iterable[Sequence[Any]]) -> Iterator[pl.DataFrame]:
    getters, rest = {name: itemgetter(at) for at, name in enumerate(_checked(names))}, iter(rows)
    for batch in chain([[]], iter(lambda: list(islice(rest, _ROWS_A_BATCH)), [])):
        yield pl.DataFrame({name: _column(list(map(get, batch))) for name, get in getters.items()})


def _column(cells: list[Any]) -> pl.Series:
    """Decimals, times and the like become the text that an export would hold. So does a mix of numbers and text."""
    first = next((cell for cell in cells if cell is not None), None)
    if not isinstance(first, int | float | str | list | None):
        cells = [cell if cell is None else cell.hex() if isinstance(cell, bytes) else str(cell) for cell in cells]
    try:
        return pl.Series(cells)
    except (TypeError, OverflowError):
        return pl.Series(cells, strict=False)
