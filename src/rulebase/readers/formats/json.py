"""JSON and JSON Lines. An object is a row of a table, and an array is a basket."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from rulebase._core.messages import InputError
from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.table import Table

_START = re.compile(r'\{\s*("[^"]*"\s*:|\}|$)|\[\s*(["\[{\]]|$|(null|-?\d+)\s*(,|\]$))')
_BY_LINE = (".jsonl", ".ndjson")
# From here on, floats skip whole numbers.
_LARGEST_EXACT = 2**53
# Python writes NaN for a missing number, though JSON does not have it.
_parse = json.JSONDecoder(parse_constant=lambda _: None).decode


def recognises(file: DataFile) -> bool:
    return bool(file.first_lines and _START.match(file.first_lines[0]))


def read(file: DataFile, job: Job) -> Table:
    try:
        document = _parse(file.text)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and error.msg != "Extra data" and error.lineno > 1:
            raise InputError(f"Line {file.n_before + error.lineno} is not valid JSON: {error.msg}.") from None
        return Table.of("JSON Lines", _frame(file.lines().str.strip_chars(), file.n_before))
    rows = [document] if file.suffix in _BY_LINE and isinstance(document, dict) else _rows_of(document)
    return Table.of("JSON", _frame(pl.Series(map(json.dumps, rows), dtype=pl.String)))


def pieces(file: DataFile, job: Job, size: int) -> Iterator[Table]:
    return (read(each, job) for each in (file.pieces(size) if file.suffix in _BY_LINE else [file]))


def _rows_of(document: Any) -> list[Any]:
    """The rows of an array, of an object that wraps one, as in {"orders": [...]}, or of an object of them by id."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) and all(map(_is_row, document)) else [document]
    if len(document) > 1 and {type(value) for value in document.values()} in ({list}, {dict}):
        rows = [row if isinstance(row, dict) else {"items": row} for row in document.values()]
        if not any(any(map(_is_row, row)) for row in document.values() if isinstance(row, list)):
            return [{"id": key, **row} for key, row in zip(document, rows, strict=True)]
    tables = [key for key, value in document.items() if isinstance(value, list) and value and all(map(_is_row, value))]
    if len(tables) > 1:
        raise InputError(f"The JSON holds several arrays of rows: {', '.join(tables[:5])}. Save one by itself.")
    return list(document[tables[0]]) if tables else [document]


def _is_row(value: object) -> bool:
    return isinstance(value, list | dict)


def _frame(lines: pl.Series, n_before: int = 0) -> pl.DataFrame:
    rows = lines.filter(lines != "")
    if rows.is_empty():
        return pl.DataFrame(schema={"items": pl.List(pl.String)})
    text = ('{"items":' + rows + "}" if rows[0].startswith("[") else rows).str.join("\n").item().encode()
    try:
        frame = pl.read_ndjson(text, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        if (strict := pl.Series(_rewritten(lines, n_before))).equals(rows):
            raise
        return _frame(strict)
    # One float among large ids makes floats of them all, and merges neighbours.
    flat = Table.of("", frame)
    if any(map(_is_inexact, flat.load(flat.names))):
        return pl.read_ndjson(text, schema={name: _floats_as_text(kind) for name, kind in frame.schema.items()})
    return frame


def _is_inexact(column: pl.Series) -> bool:
    if column.dtype == pl.List(pl.Float64):
        column = column.explode()
    return column.dtype.is_float() and (column.abs() >= _LARGEST_EXACT).any()


def _floats_as_text(kind: Any) -> Any:
    if isinstance(kind, pl.Struct):
        return pl.Struct({each.name: _floats_as_text(each.dtype) for each in kind.fields})
    if isinstance(kind, pl.List):
        return pl.List(_floats_as_text(kind.inner))
    return pl.String if kind.is_float() else kind


def _rewritten(lines: pl.Series, n_before: int) -> Iterator[str]:
    """The lines in the strict JSON that Polars reads, or an error that names the first bad one."""
    kinds = set()
    for number, line in filter(lambda each: each[1], enumerate(lines, n_before + 1)):
        try:
            row = _parse(line)
        except (ValueError, RecursionError):
            row = None
        kinds.add(type(row))
        if kinds not in ({dict}, {list}):
            raise InputError(
                f"Line {number} does not fit JSON Lines, where each line is a whole object or each is a "
                f"whole array: {line:.60}"
            )
        yield json.dumps(row)
