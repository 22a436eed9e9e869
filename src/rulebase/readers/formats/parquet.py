"""Parquet."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.table import SAMPLE_ROWS, Table
from rulebase.readers.times import allow_zones_of


def recognises(file: DataFile) -> bool:
    # The first page header follows the signature at once, which tells it from an item called PAR1.
    return file.starts_with(b"PAR1\x15", b"PAR1\x26") or (file.suffix == ".parquet" and file.starts_with(b"PAR1"))


def _scan(file: DataFile) -> pl.LazyFrame:
    with suppress(ValueError):  # Polars says what is damaged.
        allow_zones_of(b64decode(pl.read_parquet_metadata(file.source).get("ARROW:schema", "")))
    return pl.scan_parquet(file.source, glob=False)


def read(file: DataFile, job: Job) -> Table:
    return Table.of("Parquet", _scan(file))


def pieces(file: DataFile, job: Job, size: int) -> Iterator[Table]:
    scan = _scan(file)
    n_rows, first = scan.select(pl.len()).collect().item(), scan.head(SAMPLE_ROWS).collect()
    step = 1 + int(size * first.height / max(first.estimated_size(), first.height, 1))
    for start in range(0, max(n_rows, 1), step):
        yield Table.of("Parquet", scan.slice(start, step))
