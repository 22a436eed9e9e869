"""Parquet."""

import polars as pl

from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.table import Table


def recognises(file: DataFile) -> bool:
    # The first page header follows the signature at once, which tells it from an item called PAR1.
    return file.starts_with(b"PAR1\x15", b"PAR1\x26") or (file.suffix == ".parquet" and file.starts_with(b"PAR1"))


def read(file: DataFile, job: Job) -> Table:
    return Table.of("Parquet", pl.scan_parquet(file.source, glob=False))
