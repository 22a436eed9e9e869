"""Read-only connections to each kind of database, whose rows come as frames of a few thousand."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from rulebase._core.messages import InputError
from rulebase.readers.addresses import Server

PASSWORD_VARIABLE = "RULEBASE_PASSWORD"
# So few rows are freed before Python's garbage collector goes through them again and again.
_ROWS_A_BATCH = 2000
# Only the group is the parameter. The rest passes over strings, quoted names and comments.
_LATEST = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--.*|/\*[\s\S]*?\*/|(?<![:\w])(:latest)\b""")
# The readers parse text a column at a time, which is several times quicker than by way of Python's objects.
_POSTGRESQL_TEXTS = ("numeric", "date", "time", "timestamp", "timestamptz", "interval", "uuid", "json", "jsonb")


class _Dialect(NamedTuple):
    kind: str
    driver: str
    set_up: tuple[str, ...]


_DIALECTS = {
    "postgresql": _Dialect(
        "PostgreSQL",
        "postgresql+psycopg",
        ("set transaction read only", "set local time zone 'UTC'", "set local datestyle = 'ISO'"),
    ),
    "mysql": _Dialect("MySQL", "mysql+pymysql", ("set session transaction read only", "set time_zone = '+00:00'")),
}


class Connection(NamedTuple):
    """`run` gives at least one frame for a query and its `:latest`. The query `tables` lists those of a file."""

    kind: str
    run: Callable[[str, datetime], Iterator[pl.DataFrame]]
    tables: str | None = None


def names_latest(query: str | None) -> bool:
    return any(_LATEST.findall(query or ""))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _bound(query: str, placeholder: str, latest: object) -> tuple[str, dict[str, Any]]:
    """The query in a driver's own spelling, and its parameters."""
    spelt = _LATEST.sub(lambda match: placeholder if match[1] else match[0], query)
    return spelt, {"latest": latest} if names_latest(query) else {}


@contextmanager
def sqlite(path: Path) -> Iterator[Connection]:
    import sqlite3  # Some builds of Python lack it.

    def run(query: str, latest: datetime) -> Iterator[pl.DataFrame]:
        # SQLite compares times as text, in which 2025-03-01 comes before 2025-03-01 00:00.
        shortest = re.sub(r"( 00:00)?:00$", "", latest.isoformat(" ", "seconds"))
        cursor = connection.execute(*_bound(query, ":latest", shortest))
        names = [column[0] for column in cursor.description or ()]
        return _frames(names, iter(lambda: cursor.fetchmany(_ROWS_A_BATCH), []))

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would write other files.
            tables = "select name from sqlite_master where type = 'table' and name not glob 'sqlite_*' order by 1"
            yield Connection("SQLite", run, tables)
    except sqlite3.Error as error:
        raise _failure(error) from None


@contextmanager
def duckdb(path: Path) -> Iterator[Connection]:
    import nanoarrow

    with _from_the_extra():
        import duckdb

    def run(query: str, latest: datetime) -> Iterator[pl.DataFrame]:
        query, parameters = _bound(query, "$latest", latest)
        result = connection.sql(query, params=parameters)
        names = _checked([] if result is None else result.columns)
        # Decimals come as text, as from a server. Polars cannot take an interval, even in a column that is not used.
        casts = ("::text" * (kind.id in ("decimal", "interval")) for kind in result.types)
        columns = (
            f"#{at}{cast} as {quoted(name)}" for at, (name, cast) in enumerate(zip(names, casts, strict=True), 1)
        )
        stream = nanoarrow.c_array_stream(result.project(", ".join(columns)))
        yield pl.DataFrame(schema=names)
        yield from map(pl.DataFrame, stream)

    try:
        # Without external access, a query can neither write other files nor fetch extensions.
        with duckdb.connect(path.absolute(), read_only=True, config={"enable_external_access": False}) as connection:
            connection.execute("set TimeZone = 'UTC'")
            tables = "select table_name from duckdb_tables() where schema_name = 'main' order by 1"
            yield Connection("DuckDB", run, tables)
    except (duckdb.Error, RuntimeError) as error:  # The second is how a stream fails halfway.
        raise _failure(error) from None


@contextmanager
def server(server: Server) -> Iterator[Connection]:
    with _from_the_extra():
        import sqlalchemy

    def run(query: str, latest: datetime) -> Iterator[pl.DataFrame]:
        streaming = connection.execution_options(yield_per=_ROWS_A_BATCH)
        result = streaming.exec_driver_sql(*_bound(query.replace("%", "%%"), "%(latest)s", latest))
        return _frames(list(result.keys()), result.partitions(_ROWS_A_BATCH))

    url = sqlalchemy.make_url(server.address + server.settings)
    dialect = _DIALECTS[url.drivername]
    url = url.set(drivername=dialect.driver, password=server.password or os.environ.get(PASSWORD_VARIABLE) or None)
    with _from_the_extra():
        try:
            connection = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect()
        except (sqlalchemy.exc.SQLAlchemyError, TypeError, ValueError) as error:  # The last two: a wrong setting.
            raise _failure(error) from None
    try:
        with connection:
            for statement in dialect.set_up:
                connection.exec_driver_sql(statement)
            if dialect.kind == "PostgreSQL":
                _load_as_text(connection.connection.driver_connection)
            yield Connection(dialect.kind, run)
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise _failure(error) from None


def _load_as_text(connection: Any) -> None:
    adapters = connection.adapters
    for name in _POSTGRESQL_TEXTS:
        adapters.register_loader(name, adapters.get_loader(adapters.types["text"].oid, 0))


@contextmanager
def _from_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError("This database needs the extra sql. In rulebase's folder, run: pip install '.[sql]'") from None


def _failure(error: BaseException) -> InputError:
    error = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's.
    cause = str(error.args[-1] if error.args else error).strip().partition("\n")[0].rstrip(".")
    advice = f" Put the password into the variable {PASSWORD_VARIABLE}." if "password" in cause else ""
    return InputError(f"The database cannot be read: {cause}.{advice}")


def _checked(names: list[str]) -> list[str]:
    if not names:
        raise InputError("The query gives no columns. Write one that begins with SELECT.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The query gives two columns called {repeated[0]!r}. Leave one out, or rename it with AS.")
    return names


def _frames(names: list[str], batches: Iterable[Sequence[Sequence[Any]]]) -> Iterator[pl.DataFrame]:
    getters = {name: itemgetter(at) for at, name in enumerate(_checked(names))}
    for rows in chain([[]], batches):
        yield pl.DataFrame({name: _column(list(map(get, rows))) for name, get in getters.items()})


def _column(cells: list[Any]) -> pl.Series:
    """Decimals, times and the like become the text that an export would hold. So does a mix of numbers and text."""
    first = next((cell for cell in cells if cell is not None), None)
    if not isinstance(first, int | float | str | list | None):
        cells = [cell if cell is None else cell.hex() if isinstance(cell, bytes) else str(cell) for cell in cells]
    try:
        return pl.Series(cells)
    except (TypeError, OverflowError):
        return pl.Series(cells, strict=False)
