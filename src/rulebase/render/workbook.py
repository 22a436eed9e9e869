"""A frame as an Excel workbook in which text is always text."""

import math
from io import BytesIO
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from rulebase._core import progress
from rulebase._core.errors import TooLargeError
from rulebase.render.flat import flattened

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
