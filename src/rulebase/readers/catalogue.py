"""A file that gives each item its group."""

import os
from pathlib import Path

from rulebase._core.messages import InputError, spelt
from rulebase.readers.file import blaming
from rulebase.readers.job import Job
from rulebase.readers.layouts.prepare import chosen_rows
from rulebase.readers.options import Options
from rulebase.readers.sniffing.settling import plain_table
from rulebase.readers.values import as_text


def read_catalogue(path: str | os.PathLike[str]) -> dict[str, str]:
    """Two columns, item and group. A header does no harm, as it names no item."""
    job = Job(Options(layout="categorical", header=False, skip_rows=0))
    with blaming(os.fspath(path)):
        table = plain_table(Path(path), job)
        if table is None or len(table.names) != 2:
            raise InputError(f"A file for {spelt('group')} has two columns: an item and its group.")
        items, groups = map(as_text, chosen_rows(table, table.names, job)[table.names].drop_nulls())
        pairs = dict(zip(items, groups, strict=True))
        for item, group in zip(items, groups, strict=True):
            if pairs[item] != group:
                raise InputError(f"The item {item!r} has two groups, {group!r} and {pairs[item]!r}.")
    return pairs
