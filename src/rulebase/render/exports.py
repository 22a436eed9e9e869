"""Results in the forms that other tools take: table files and formal contexts."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.arrays import offsets_of
from rulebase._core.errors import InputError, TooLargeError
from rulebase.render.flat import flattened
from rulebase.render.workbook import write_workbook
from rulebase.state.interrupts import interruptible
from rulebase.state.storage.files import PathLike, replacing

if TYPE_CHECKING:
    from rulebase.api.model import Model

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

    A context of more than a billion cells is a `TooLargeError`.

    >>> rulebase.export_context(shop, "shop.cxt")
    >>> Path("shop.cxt").read_text().splitlines()[-4:]
    ['.XX', '.XX', '..X', 'X..']
    """
    from rulebase.api.model import snapshot_of

    items, n_objects = model.items()["item"], snapshot_of(model).history.n_rows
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
