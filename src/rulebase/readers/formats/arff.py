"""Weka's ARFF. SciPy's reader takes neither sparse rows nor string attributes, hence this one."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.messages import InputError
from rulebase._engine import MAX_ROWS
from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.reshape import from_pairs
from rulebase.readers.table import SAMPLE_ROWS, Finished, Table
from rulebase.readers.times import in_iso
from rulebase.readers.values import NO, YES, are_flags, as_text, by_distinct

KIND = "ARFF"
# Commas and spaces both separate values, and % starts a comment anywhere outside quotes.
_TOKEN = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+"""
# A longer number might lose digits as a float.
_FLOAT_DIGITS = 15
_TIME_CODES = {
    letters: code
    for code, spellings in {
        "%Y": "yyyy", "%y": "yy", "%m": "M MM", "%b": "MMM", "%B": "MMMM", "%d": "d dd", "%a": "E EEE", "%A": "EEEE",
        "%H": "H HH", "%I": "h hh", "%M": "m mm", "%S": "s ss", "%.f": ".SSS", "%p": "a", "%#z": "Z X XX XXX",
    }.items()
    for letters in spellings.split()
}  # fmt: skip
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Attribute(NamedTuple):
    """A sparse row leaves out the value `omitted`: the number 0, or the first of the nominal `values`."""

    name: str
    values: list[str | None] | None
    omitted: str | None
    time_format: str | None = None


def recognises(file: DataFile) -> bool:
    lines = (line for line in file.first_lines if not line.startswith("%"))
    return re.match(r"@(relation|attribute)\s", next(lines, ""), re.IGNORECASE) is not None


def read(file: DataFile, job: Job) -> Table | Finished:
    lines = file.lines().str.strip_chars()
    starts = lines.str.contains(r"(?i)^@data\s*(%|$)").arg_true()
    if starts.is_empty():
        raise InputError("The ARFF file has no @data line.")
    attributes = [_attribute(line) for line in lines[: starts[0]] if line.lower().startswith("@attribute")]
    names = [attribute.name for attribute in attributes]
    if not names or len(set(names)) < len(names):
        raise InputError("The ARFF file needs @attribute lines, each with a name of its own.")
    rows, weights = _rows(lines, starts[0] + 1)
    n, cells = rows.height, _cells(rows, attributes)
    if _is_sparse_one_hot(cells, attributes) and job.layout in (None, "one-hot") and not job.named:
        held = cells.filter(pl.col("value").str.to_lowercase().is_in(YES))
        transactions = from_pairs(n, held["row"].to_numpy(), held["column"].to_numpy(), pl.Series(names))
        return Finished(transactions.with_columns(weight=weights), "sparse ARFF", "one-hot")
    return Table(
        KIND,
        names,
        lambda wanted: _columns(n, cells, attributes, wanted),
        lambda: _columns(min(n, SAMPLE_ROWS), cells.filter(pl.col("row") < SAMPLE_ROWS), attributes, names),
        weights=weights,
    )


def _attribute(line: str) -> _Attribute:
    tokens = [token for token in re.findall(_TOKEN, line) if not token.startswith("%")]
    if len(tokens) >= 3 and (name := _value(tokens[1])):
        kind = tokens[2].lower()
        if kind == "{" and tokens[-1] == "}":
            values = [_value(token) for token in tokens[3:-1]]
            return _Attribute(name, values, values[0] if values else None)
        if kind == "date":
            return _Attribute(name, None, None, _time_format(" ".join(filter(None, map(_value, tokens[3:])))))
        if kind in ("numeric", "real", "integer", "string"):
            return _Attribute(name, None, None if kind == "string" else "0")
    raise InputError(f"An attribute must be nominal, numeric, string or date, with a name: {line:.80}")


def _time_format(declared: str) -> str | None:
    """A pattern of Java's SimpleDateFormat as `strptime` writes it, if it gives a whole date in known letters."""
    parts = re.findall(r"'[^']*'|y+|M+|d+|H+|h+|m+|s+|\.S+|E+|X+|.", declared)
    codes = [_TIME_CODES.get(part, part.strip("'")) for part in parts]
    is_known = all(part in _TIME_CODES or not part.isalpha() for part in parts)
    return "".join(codes) if is_known and {"y", "M", "d"} <= set(declared) else None


def _value(token: str) -> str | None:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return None if token == "?" else token


def _rows(lines: pl.Series, start: int) -> tuple[pl.DataFrame, pl.Series | None]:
    """The number, line and tokens of each row that counts, and the weights if any row ends in one such as {3}."""
    tokens, weight = pl.col("tokens"), pl.col("weight")
    rows = (
        lines.str.extract_all(_TOKEN)
        .to_frame("tokens")
        .with_row_index("line", 1)
        .slice(start)
        .with_columns(tokens.list.head(tokens.list.len() - tokens.list.last().str.starts_with("%").fill_null(False)))
        .filter(tokens.list.len() > 0)
    )
    has_weight = (tokens.list.len() > 3) & (tokens.list.get(-3, null_on_oob=True) == "{") & (tokens.list.last() == "}")
    if not rows.select(has_weight.any()).item():
        return rows.with_row_index("row"), None
    written = tokens.list.get(-2, null_on_oob=True).cast(pl.Float64, strict=False)
    rows = rows.with_columns(
        tokens.list.head(tokens.list.len() - 3 * has_weight.cast(pl.UInt32)),
        weight=pl.when(has_weight).then(written).otherwise(1),
    )
    _refuse(
        rows.filter(~(weight.is_between(0, MAX_ROWS) & (weight % 1 == 0)).fill_null(False)),
        f"has a weight that is no whole number from 0 to {MAX_ROWS:,}, so it cannot say how often the row occurred. "
        "Multiply all weights by one factor and round them, or take them out of the file to count each row once",
    )
    rows = rows.filter(weight > 0)
    return rows.with_row_index("row"), rows["weight"].cast(pl.Int64)


def _cells(rows: pl.DataFrame, attributes: list[_Attribute]) -> pl.DataFrame:
    """The row, column and value of each cell that is written out."""
    is_sparse = pl.col("tokens").list.first() == "{"
    cells = pl.concat(
        [_dense(rows.filter(~is_sparse), len(attributes)), _sparse(rows.filter(is_sparse), len(attributes))]
    )
    values = by_distinct(cells["value"], lambda tokens: pl.Series(map(_value, tokens), dtype=pl.String))
    # 1, 1.0 and 1.00 are one number.
    is_numeric = pl.col("column").is_in(
        [at for at, each in enumerate(attributes) if each.values is None and each.omitted]
    )
    plain = pl.lit(as_text(values.cast(pl.Float64, strict=False)))
    is_exact = is_numeric & plain.is_not_null() & (values.str.len_bytes() <= _FLOAT_DIGITS)
    cells = cells.with_columns(value=pl.when(is_exact).then(plain).otherwise(values))
    for column, value in cells.select("column", "value").drop_nulls().unique().iter_rows():
        name, declared, *_ = attributes[column]
        if declared is not None and value not in declared:
            raise InputError(f"The attribute {name!r} does not declare the value {value!r:.60}.")
    return cells


def _dense(rows: pl.DataFrame, width: int) -> pl.DataFrame:
    _refuse(rows.filter(pl.col("tokens").list.len() != width), f"does not have {width} values")
    cells = rows.explode("tokens", empty_as_null=False)
    return cells.select("row", column=pl.int_range(pl.len()) % width, value="tokens")


def _sparse(rows: pl.DataFrame, width: int) -> pl.DataFrame:
    tokens, fault = pl.col("tokens"), f"is not like {{0 a, 3 b}}, with positions below {width}"
    _refuse(rows.filter((tokens.list.last() != "}") | (tokens.list.len() % 2 == 1)), fault)
    inner = rows.with_columns(tokens.list.slice(1, tokens.list.len() - 2)).explode("tokens", empty_as_null=False)
    cells = inner.gather_every(2).with_columns(
        column=tokens.cast(pl.Int64, strict=False), value=inner["tokens"].gather_every(2, offset=1)
    )
    _refuse(cells.filter(~pl.col("column").is_between(0, width - 1).fill_null(False)), fault)
    return cells.select("row", "column", "value")


def _refuse(rows: pl.DataFrame, fault: str) -> None:
    if rows.height:
        raise InputError(f"Line {rows['line'][0]} {fault}.")


def _is_sparse_one_hot(cells: pl.DataFrame, attributes: list[_Attribute]) -> bool:
    omitted = [attribute.omitted or "" for attribute in attributes]
    is_sparse = cells.height < cells["row"].n_unique() * len(attributes)
    return is_sparse and all(each.lower() in NO for each in omitted) and are_flags(cells["value"].drop_nulls().unique())


def _columns(n: int, cells: pl.DataFrame, attributes: list[_Attribute], wanted: list[str]) -> pl.DataFrame:
    by_column, chosen = cells.partition_by("column", as_dict=True), set(wanted)
    columns = []
    for position, (name, _, omitted, time_format) in enumerate(attributes):
        if name in chosen:
            written = by_column.get((position,), cells.clear())
            source = np.full(n, written.height)
            source[written["row"].to_numpy()] = np.arange(written.height)
            column = written["value"].extend_constant(omitted, 1).gather(source).alias(name)
            columns.append(in_iso(column, time_format) if time_format else column)
    return pl.DataFrame(columns)
