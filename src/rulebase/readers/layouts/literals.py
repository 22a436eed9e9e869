"""A basket in one cell, as Python, NumPy, JSON, R or SQL write a list or a set."""

import ast
import json
import re
import warnings
from contextlib import suppress

import polars as pl

from rulebase._core.errors import InputError
from rulebase.readers.values import NOT_A_NUMBER, by_distinct

_BRACKETED = re.compile(r"""(?:frozenset\(|array\()?(\[.*\]|\{.*\}|\(\s*['"].*\)|\(\))\)?""", re.DOTALL)
# NumPy puts no commas between the strings, and Python would join them into one.
_STRING_AND_GAP = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")(\s+(?=['"]))?""")
_NO_MARKS = re.compile(r"""[^][{}'"]*""")
_NUL = "\0"


def literal_items(cell: str) -> list[str] | None:
    """The items in a cell, or None if it is no flat list."""
    if cell in ("set()", "frozenset()"):
        return []
    if not (match := _BRACKETED.fullmatch(cell)):
        return None
    inner = match[1][1:-1].replace("\xa0", " ")
    if _NO_MARKS.fullmatch(inner):
        return inner.split() if re.fullmatch(r"[\d\s]*", inner) else [part.strip() for part in inner.split(",")]
    values = _parsed(f"[{inner}]")
    if values is None or any(isinstance(value, list | tuple | set | dict) for value in values):
        return None
    return [str(value) for value in values if value is not None]


def _parsed(text: str) -> list[object] | None:
    # JSON's parser is ten times as quick, and Python's strings differ from its only in their quotes and escapes.
    with suppress(ValueError, RecursionError):
        return list(json.loads(text if '"' in text or "\\" in text else text.replace("'", '"'), strict=False))
    text = _STRING_AND_GAP.sub(lambda match: match[1] + "," * bool(match[2]), text)
    text = re.sub(
        r"(?<=[\[ ])nan(?=[,\]])|\bnp\.(?:str_|int64)(?=\()", lambda match: "None" * (match[0] == "nan"), text
    )
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return list(ast.literal_eval(text))
    return None


def literal_column(column: pl.Series) -> pl.Series:
    def joined(cell: str | None) -> str | None:
        if cell is None or cell.lower() in NOT_A_NUMBER:
            return None
        if (items := literal_items(cell)) is None:
            raise InputError(f"{cell!r:.60} in column {column.name!r} is not a list of items like the others.")
        return _NUL.join(items)

    return by_distinct(column, lambda cells: pl.Series(map(joined, cells), dtype=pl.String)).str.split(_NUL)
