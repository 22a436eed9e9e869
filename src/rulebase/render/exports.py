"""Results in the forms that other tools take: table files and formal contexts.

In a format without lists, an itemset becomes `{a, b}`, and several become `{a, b}; {c}`. The braces show the empty set,
and keep a spreadsheet from taking a lone item for a number, a date or a formula.
"""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import offsets_of
from rulebase._core.messages import InputError, TooLargeError
from rulebase.render.terminal.words import NEEDS_QUOTES
from rulebase.state.interrupts import interruptible
from rulebase.state.storage.files import PathLike, replacing

if TYPE_CHECKING:
    from rulebase.api.model import Model


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(_text(column).alias(column.name) for column in frame if column.dtype == pl.List)


def _text(column: pl.Series) -> pl.Expr:
    items = column.explode()
    is_nested = items.dtype == pl.List
    distinct = (items.explode() if is_nested else items).unique().cast(pl.String)
    # Testing each distinct item once is far cheaper than testing every cell, and most data needs no quotes.
    quote = bool(distinct.str.contains(NEEDS_QUOTES).any())
    if is_nested:
        return pl.col(column.name).list.eval(_braced(pl.element(), quote)).list.join("; ")
    return _braced(pl.col(column.name), quote)


def _braced(itemsets: pl.Expr, quote: bool) -> pl.Expr:
    itemsets, item = itemsets.cast(pl.List(pl.String)), pl.element()
    if quote:
        quoted = '"' + item.str.replace_all('"', '""', literal=True) + '"'
        itemsets = itemsets.list.eval(pl.when(item.str.contains(NEEDS_QUOTES)).then(quoted).otherwise(item))
    return "{" + itemsets.list.join(", ") + "}"


MAX_ROWS = 1_048_575  # Below the header.
MAX_CELL_LENGTH = 32_767
# Excel keeps 15 digits of a number.
_LARGEST_EXACT = 10**15
_OTHER_FORMATS = "Write .csv or .parquet instead, or filter."


def write_workbook(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Polars' own `write_excel` turns `{=A1}` into a formula, a URL into a link and infinity into an error."""
    from xlsxwriter import Workbook

    if frame.height > MAX_ROWS:
        raise TooLargeError(f"An Excel sheet holds {MAX_ROWS:,} rows, but there are {frame.height:,}. {_OTHER_FORMATS}")
    frame, content = flattened(frame), BytesIO()
    widths = [_width(column) for column in frame]
    with TemporaryDirectory() as scratch:
        workbook = Workbook(content, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        _fill(workbook.add_worksheet(), frame, widths, workbook.add_format({"bold": True}))
        workbook.close()
    file.write(content.getbuffer())


def _width(column: pl.Series) -> int:
    # Excel counts in UTF-16 units, of which a character such as an emoji takes two.
    texts = column.str if column.dtype == pl.String else None
    longest = texts and (texts.len_chars() + texts.count_matches(r"[\x{10000}-\x{10ffff}]")).max()
    longest = longest if isinstance(longest, int) else 0
    if longest > MAX_CELL_LENGTH:
        raise TooLargeError(
            f"An Excel cell holds {MAX_CELL_LENGTH:,} characters, but one in the column {column.name} needs "
            f"{longest:,}. {_OTHER_FORMATS}"
        )
    return min(max(longest, len(column.name) + 2, 8), 60) + 2


def _fill(sheet: Any, frame: pl.DataFrame, widths: list[int], bold: Any) -> None:
    for position, (name, width) in enumerate(zip(frame.columns, widths, strict=True)):
        sheet.set_column(position, position, width)
        sheet.write_string(0, position, name, bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, frame.height, frame.width - 1)
    for number, row in enumerate(frame.iter_rows(), 1):
        for position, value in enumerate(row):
            if value is not None:
                _write_cell(sheet, number, position, value)
        if number % 4096 == 0:
            progress.report("Writing", number / frame.height)


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (
        isinstance(value, int) and abs(value) < _LARGEST_EXACT
    ):
        sheet.write_number(row, column, value)
    elif (text := str(value)).startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such text into the sheet as XML.
        sheet.write_rich_string(row, column, *text[:2], text[2:])
    else:
        sheet.write_string(row, column, text)


# A .cxt file takes a byte for each object and attribute, however few crosses there are.
MAX_CONTEXT_CELLS = 10**9
_ROWS_A_PIECE = 1 << 17
_ITEMS_A_PIECE = 1 << 18
_CROSSES_A_PIECE = 1 << 24
_FORMULA_START = r"^[=+\-@\t\r]"


def _pieces(frame: pl.DataFrame, most_rows: int = _ROWS_A_PIECE) -> Iterator[pl.DataFrame]:
    """Text is made a piece at a time, which bounds its memory and lets Ctrl-C through."""
    lengths = [column.list.len().fill_null(0).to_numpy() for column in frame if column.dtype == pl.List]
    items_before, start = offsets_of(sum(lengths, np.zeros(frame.height, np.int64))), 0
    while start < frame.height:
        progress.report("Writing", start / frame.height)
        stop = int(items_before.searchsorted(items_before[start] + _ITEMS_A_PIECE))
        yield (piece := frame.slice(start, min(stop - start, most_rows)))
        start += piece.height


def write_csv(frame: pl.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    frame = frame.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$0"))
    file.write(flattened(frame.clear()).write_csv(separator=separator).encode())
    for piece in _pieces(frame):
        # Through a buffer, since Polars loses the kind of an error in writing, such as a closed pipe.
        text = BytesIO()
        flattened(piece).write_csv(text, separator=separator, include_header=False)
        file.write(text.getbuffer())


def _write_json_lines(frame: pl.DataFrame, file: BinaryIO) -> None:
    """JSON has no infinity and Polars would write null, so it becomes the text that `float` and `Number` read."""

    def member(name: str) -> pl.Expr:
        text = pl.struct(name).struct.json_encode().str.strip_prefix("{").str.strip_suffix("}")
        if not frame.schema[name].is_float():
            return text
        infinity = pl.when(pl.col(name) > 0).then(pl.lit('"Infinity"')).otherwise(pl.lit('"-Infinity"'))
        return pl.when(pl.col(name).is_infinite()).then(f"{json.dumps(name)}:" + infinity).otherwise(text)

    line = "{" + pl.concat_str(map(member, frame.columns), separator=",") + "}"
    for piece in _pieces(frame):
        piece.select(line).write_csv(file, include_header=False, quote_style="never")


def _write_parquet(frame: pl.DataFrame, file: BinaryIO) -> None:
    try:
        frame.write_parquet(file)
    except pl.exceptions.ComputeError as error:  # What Polars makes of a full disk.
        raise OSError(str(error)) from None


WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".xlsx": write_workbook,
}


def checked_suffix(path: PathLike, suffixes: tuple[str, ...] = tuple(WRITERS)) -> str:
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise InputError(f"Cannot tell which format to write from the name {path}. End it in {' or '.join(suffixes)}.")
    return suffix


@interruptible
def export(frame: pl.DataFrame, path: PathLike) -> None:
    """Write rules, concepts, changes or any other result as CSV, TSV, Parquet, JSON Lines or Excel, by extension.

    >>> rulebase.export(shop.itemsets("maximal"), "sets.csv")
    >>> Path("sets.csv").read_text().splitlines()
    ['items,count,support', '"{milk, tea}",2,0.5', '{jam},1,0.25']
    """
    write = WRITERS[checked_suffix(path)]
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"Expected a Polars frame such as model.rules(), not {type(frame).__name__}.")
    with replacing(path) as draft, draft.open("wb") as file:
        write(frame, file)


@interruptible
def export_context(model: "Model", path: PathLike) -> None:
    """Write the model's transactions as a formal context in Burmeister's format, named by their ids.

    A context of more than a billion cells is a `TooLargeError`. The format has no weights, so those are refused too.

    >>> rulebase.export_context(shop, "shop.cxt")
    >>> Path("shop.cxt").read_text().splitlines()[-4:]
    ['.XX', '.XX', '..X', 'X..']
    """
    from rulebase.api.model import snapshot_of

    items, n_objects = model.items()["item"], snapshot_of(model).history.n_rows
    if n_objects != model.n_transactions:
        raise InputError(
            f"A .cxt file has no weights, so these {model.n_transactions:,} transactions would become {n_objects:,}. "
            "Export a table instead, such as .csv or .parquet, which has a column of weights."
        )
    if (n_cells := n_objects * len(items)) > MAX_CONTEXT_CELLS:
        raise TooLargeError(
            f"A .cxt file has a cell for each of {n_objects:,} transactions and {len(items):,} items, which would take "
            f"{n_cells / 1e9:,.1f} GB; the limit is {MAX_CONTEXT_CELLS / 1e9:.0f} GB. Export a table instead, such as "
            ".csv or .parquet, which lists only the items that each transaction holds."
        )
    transactions = model.transactions()
    names = pl.concat([transactions["id"].cast(pl.String), items.cast(pl.String)])
    if len(unfit := names.filter(names.str.contains(r"^$|^\s|\s$|[\r\n\x00\x{feff}]"))):
        raise InputError(
            f"A .cxt file has one trimmed name a line, so it cannot hold {unfit[0]!r}. Export a table instead."
        )
    header = ["B", "", str(transactions.height), str(len(items)), "", *names, ""]
    with replacing(path) as draft, draft.open("wb") as file:
        file.write("\n".join(header).encode())
        for piece in _pieces(transactions, max(_CROSSES_A_PIECE // (len(items) + 1), 1)):
            file.write(_crosses(piece["items"], items))


def _crosses(rows: pl.Series, items: pl.Series) -> bytes:
    held = rows.to_frame("item").with_row_index("row").explode("item").drop_nulls()
    cells = held.join(items.to_frame("item").with_row_index("column"), on="item")
    grid = np.full((len(rows), len(items) + 1), ord("."), np.uint8)
    grid[cells["row"].to_numpy(), cells["column"].to_numpy()] = ord("X")
    grid[:, -1] = ord("\n")
    return grid.tobytes()
