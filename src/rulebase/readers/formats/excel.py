"""Excel and OpenDocument workbooks, through fastexcel. Every cell is read as text."""

from typing import TYPE_CHECKING

import polars as pl

from rulebase._core.errors import InputError, unknown
from rulebase.readers.file import File
from rulebase.readers.header import known_columns
from rulebase.readers.recipe import Recipe
from rulebase.readers.table import SAMPLE_ROWS, Grid, fold, listing, sample_of

if TYPE_CHECKING:
    from fastexcel import ExcelReader


class _Sheet(Grid):
    def __init__(self, name: str, cells: pl.DataFrame) -> None:
        self._cells = cells.fill_null("")
        super().__init__(f"sheet {name!r}", sample_of(map(list, self._cells.head(SAMPLE_ROWS).iter_rows())))

    def rows(self) -> pl.Series:
        return self._cells.select(pl.concat_list(pl.all())).to_series()


def recognises(file: File) -> bool:
    return file.starts_with(b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(file: File, recipe: Recipe) -> Grid:
    import fastexcel

    try:
        book = fastexcel.read_excel(file.content())
        names = book.sheet_names if recipe.sheet is None else [_sheet_name(book.sheet_names, recipe.sheet)]
        filled = {name: cells for name in names if (cells := _cells(book, name, recipe)).height}
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"This is no readable workbook ({str(error).splitlines()[0]}). If it is a zip archive, unpack it."
        ) from None
    if not filled:
        raise InputError("The sheet is empty.")
    sheets = [_Sheet(name, cells) for name, cells in filled.items()]
    wanted = set(map(fold, known_columns(recipe)))
    fitting = [sheet for sheet in sheets if any(wanted.issubset(map(fold, row)) for row in sheet.sample)]
    if len(fitting or sheets) > 1:
        raise InputError(f"Several sheets hold data: {listing(filled)}. Choose one with --sheet.")
    return (fitting or sheets)[0]


def _cells(book: "ExcelReader", name: str, recipe: Recipe) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    return sheet.to_polars() if sheet.visible == "visible" or recipe.sheet else pl.DataFrame()


def _sheet_name(names: list[str], wanted: str) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if fold(name) == fold(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{unknown('sheet', wanted, names)} Name it with --sheet.")
