"""Excel and OpenDocument workbooks, through fastexcel. Every cell is read as text."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from typing import Literal

import numpy as np
import polars as pl

from rulebase._core.messages import AmbiguousError, InputError, Offer, counted, spelt, unknown
from rulebase._core.threads import in_pieces
from rulebase.readers.file import DataFile
from rulebase.readers.grid import PADDING, Grid, Row, sample_of
from rulebase.readers.job import Job
from rulebase.readers.options import fold
from rulebase.readers.table import FEWEST_SAMPLE_ROWS, SAMPLE_ROWS, ColumnNames

# A few lines in one column, beside a sheet with more, are notes.
_MOST_NOTES = 10
# Excel shows so many significant digits, which hides the noise in a sum such as 0.1 + 0.2.
_DIGITS_SHOWN = 15
_WHOLE_NUMBER = re.compile(rb"<c( [^>]*[^/])>(?:<f>[^<]*</f>)?<v>(\d+)</v>")


class _Sheet(Grid):
    def __init__(self, name: str, cells: pl.DataFrame) -> None:
        self.name, self.cells = name, cells.fill_null("")
        super().__init__(f"sheet {name!r}", sample_of(self.cells.head(SAMPLE_ROWS).iter_rows()))

    def rows(self) -> pl.Series:
        return self.cells.select(pl.concat_list(pl.all())).to_series()

    def last_row(self) -> Row:
        return next(filter(any, sample_of(self.cells.tail(FEWEST_SAMPLE_ROWS).reverse().iter_rows())), [])

    def unpadded(self) -> Grid:
        return _Sheet(self.name, self.cells.select(pl.all().replace(list(PADDING), "")))


def recognises(file: DataFile) -> bool:
    return file.starts_with(b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(file: DataFile, job: Job) -> Grid:
    import fastexcel

    try:
        content = _with_shown_zeros(file.content())
        # One load gives the texts and another all digits of the numbers. Side by side, they take the time of one.
        texts, numbers = in_pieces(lambda at, _: _load(content, ("string", "float")[at], job), 2, 1)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"This is no readable workbook ({str(error).splitlines()[0]}). If it is a zip archive, unpack it."
        ) from None
    filled = {name: pl.DataFrame(list(map(_with_digits, texts[name], numbers[name]))) for name in texts}
    if not filled:
        raise InputError("The sheet is empty.")
    sheets = [_Sheet(name, cells) for name, cells in filled.items()]
    wanted = set(map(fold, job.expected))
    fitting = [sheet for sheet in sheets if any(wanted.issubset(map(fold, row)) for row in sheet.sample)]
    fitting = [sheet for sheet in fitting if sheet.cells.width > 1 or sheet.cells.height > _MOST_NOTES] or fitting
    # Order lines outnumber the orders, products and customers that stand beside them.
    sheets = sorted(fitting or sheets, key=lambda sheet: -sheet.cells.height)
    if len(sheets) > 1:
        rows = {each: [list(filter(None, row)) for row in each.sample if any(row)] for each in sheets}
        offers = [Offer({"sheet": each.name}, counted(each.cells.height, "row"), rows[each]) for each in sheets]
        raise AmbiguousError.among(offers, "Several sheets hold data, so this")
    return sheets[0]


def _with_shown_zeros(content: bytes) -> bytes:
    """The workbook with text in place of each number that a format such as 000 shows as 007.

    fastexcel knows nothing of such formats.
    """
    with suppress(zipfile.BadZipFile, zlib.error, KeyError, OSError, EOFError, RuntimeError, ValueError):
        book = zipfile.ZipFile(io.BytesIO(content))
        if not (widths := _padded_styles(book.read("xl/styles.xml"))):
            return content

        def as_shown(cell: re.Match[bytes]) -> bytes:
            style = re.search(rb' s="(\d+)"', cell[1])
            if not style or int(style[1]) not in widths or re.search(rb' t="(?!n")', cell[1]):
                return cell[0]
            return b'<c%s t="str"><v>%s</v>' % (cell[1].replace(b' t="n"', b""), cell[2].zfill(widths[int(style[1])]))

        changed = io.BytesIO()
        with zipfile.ZipFile(changed, "w") as copy:
            for name in book.namelist():
                copy.writestr(name, _WHOLE_NUMBER.sub(as_shown, book.read(name)))
        return changed.getvalue()
    return content  # It is another kind of workbook, or fastexcel will say what is wrong.


def _padded_styles(styles: bytes) -> dict[int, int]:
    """The number of digits that each style fills up to."""
    widths = {}
    for each in re.findall(rb"<numFmt [^>]*>", styles):
        if (zeros := re.search(rb'formatCode="(00+)"', each)) and (number := re.search(rb'numFmtId="\d+"', each)):
            widths[number[0]] = len(zeros[1])
    formats = re.findall(rb"<xf\b[^>]*>", styles.partition(b"<cellXfs")[2].partition(b"</cellXfs")[0])
    return {at: width for at, each in enumerate(formats) for number, width in widths.items() if number in each}


def _load(content: bytes, dtype: Literal["string", "float"], job: Job) -> dict[str, pl.DataFrame]:
    """The cells of the named sheet, or of all visible ones, unless they are empty."""
    import fastexcel

    book, wanted = fastexcel.read_excel(content), job.options.sheet
    names = book.sheet_names if wanted is None else [_sheet_name(book.sheet_names, wanted)]
    sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype) for name in names)
    return {each.name: each.to_polars() for each in sheets if each.height and (wanted or each.visible == "visible")}


def _with_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel writes nine decimals: too few for 1e-10, and too many for 98765432.17, which gets a noisy end."""
    written = texts.cast(pl.Float64, strict=False)
    long = ((texts.str.len_bytes() > _DIGITS_SHOWN + 1) & (written % 1 != 0)).arg_true()
    # A cell of text may have many digits too, but hardly the very ones that fastexcel would write.
    noisy = [at for at in long if texts[at] == f"{written[at]:.9f}".rstrip("0")]
    odd = sorted({*(written != numbers).arg_true(), *noisy})
    return texts.scatter(odd, list(map(_in_digits, numbers[odd].to_list()))) if odd else texts


def _in_digits(number: float) -> str:
    """Python's own format is several times quicker than NumPy's, but it may use an exponent."""
    text = f"{number:.{_DIGITS_SHOWN}g}"
    return np.format_float_positional(float(text), trim="-") if "e" in text else text


def _sheet_name(names: list[str], wanted: str) -> str:
    if (name := ColumnNames(names).get(wanted)) is not None:
        return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{unknown('sheet', wanted, names)} Name it with {spelt('sheet')}.")
