"""JSON Lines: an object a line, which is a row of a table, or an array a line, which is a basket."""

import json
import re

import polars as pl

from rulebase._core.errors import InputError
from rulebase.readers.file import File
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import Table

_START = re.compile(r'\{\s*("|\}|$)|\[\s*(["\[{\]]|$|(null|-?\d+)\s*(,|\]$))')


def recognises(file: File) -> bool:
    return bool(file.first_lines and _START.match(file.first_lines[0]))


def read(file: File, recipe: Recipe) -> Table:
    lines = file.lines().str.strip_chars()
    rows = lines.filter(lines != "")
    if rows[0].startswith("["):
        rows = '{"items":' + rows + "}"
    try:
        frame = pl.read_ndjson(rows.str.join("\n").item().encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        _name_the_bad_line(lines)
        raise
    return Table.of("JSON Lines", frame)


def _name_the_bad_line(lines: pl.Series) -> None:
    kinds = set()
    for number, line in enumerate(lines, 1):
        try:
            # int() refuses NaN and Infinity, which Python writes but JSON does not have.
            kinds.update([type(json.loads(line, parse_constant=int))] if line else [])
        except (ValueError, RecursionError):
            kinds.add(type(None))
        if kinds not in (set(), {dict}, {list}):
            raise InputError(
                f"Line {number} does not fit JSON Lines, where each line is a whole object or each is a "
                f"whole array: {line:.60}"
            )
