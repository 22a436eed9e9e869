"""CSV, TSV, FIMI and other text with one separator."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Words
from rulebase._core.intrinsics import popcount
from rulebase._core.itemsets import ONE, ZERO
from rulebase._core.jit import inline, kernel
from rulebase._core.messages import InputError
from rulebase._core.tokens import split_lines
from rulebase.data.items import itemset_column, text_column
from rulebase.readers.file import DataFile
from rulebase.readers.grid import PADDING, Grid, Row, sample_of, separator_name
from rulebase.readers.job import Job
from rulebase.readers.options import SEPARATORS

# No text holds it: `DataFile` takes it out.
_NUL = "\0"
_QUOTE, _NEWLINE, _SPACE = b'"\n '
_ONES, _LOW_BITS = np.uint64(0x0101010101010101), np.uint64(0x7F7F7F7F7F7F7F7F)
_DOCUMENT = re.compile(
    r"\s*(<\?xml|<!doctype|<html|<table|<svg|%PDF-|\{\\rtf|digraph \w+ \{|(%.*\n)*\\begin\{tikzpicture)", re.IGNORECASE
)
_BOM = "\ufeff".encode()


def recognises(file: DataFile) -> bool:
    return not _DOCUMENT.match(file.head)


def read(file: DataFile, job: Job) -> DataFile:
    """Sniffing finds the separator, and makes a `Text` with it."""
    return file


def pieces(file: DataFile, job: Job, size: int) -> Iterator[DataFile]:
    """A quoted cell may hold line ends. The separator is not known yet, so a quote opens a cell after any usual one."""
    marks = re.escape("".join(SEPARATORS.values()) + (job.options.separator or "") + "\n")
    rows = re.compile(rf'(?:(?:[^"\n]++|(?<![^{marks}])"(?:[^"]++|"")*+"|(?<=[^{marks}])")*+\n)*+')
    return file.pieces(size, lambda text: rows.match(text).end() if '"' in text else 0)  # type: ignore[union-attr]


class Text(Grid):
    def __init__(self, file: DataFile, separator: str) -> None:
        self._file = file
        self._separator = separator
        sample = sample_of(self._records(file.head))
        if sample and file.head[:4].lower() == "sep=":
            sample[0] = []
        name = separator_name(separator) if separator in SEPARATORS.values() else repr(separator)
        splits = any(len(row) > 1 for row in sample)
        super().__init__(f"{name}-separated text" if splits else "text", sample, separator if splits else None)
        self.n_before = file.n_before

    def _records(self, text: str) -> Iterator[Row]:
        """The rows by the standard library: slower than Polars, but it takes quotes as people use them."""
        lines = (line[0] for line in re.finditer(r".*\n|.+", text))
        tidy = (line.replace("\t", " ").strip() + "\n" for line in lines) if self._separator == " " else lines
        reader = csv.reader(chain(tidy, [_NUL]), delimiter=self._separator, skipinitialspace=True)
        start = 1
        try:
            for row in reader:
                if row and row[-1].endswith(_NUL):
                    break
                yield row
                start = reader.line_num + 1
            # The head of a long file may well end inside quotes.
            if row == [_NUL] or text is not self._file.text:
                return
        except csv.Error:
            pass  # A cell has run over the library's limit.
        raise InputError(
            f"Line {self._file.n_before + start} has a quote that is never closed, or a cell that is far too long."
        )

    def last_row(self) -> Row:
        return sample_of(csv.reader([self._file.last_line().replace("\r", "")], delimiter=self._separator))[0]

    def unpadded(self) -> Grid:
        mark = re.escape(self._separator)
        bare = re.compile(rf'("(?:[^"]|"")*")|(?<![^{mark}\n]) *(?:{"|".join(PADDING)}) *(?![^{mark}\n])')
        text = bare.sub(lambda match: match[1] or "", self._file.text)
        return Text(self._file.with_text(text, self.n_before), self._separator)

    def rows(self) -> pl.Series:
        text = self._file.text
        if '"' in text:
            return pl.Series(map(_NUL.join, self._records(text)), dtype=pl.String).str.split(_NUL)
        lines = self._file.lines()
        if self._separator == " ":
            lines = lines.str.strip_chars()
            if "\t" in text or "  " in text:
                lines = lines.str.replace_all(r"[ \t]+", " ")
        return lines.str.split(self._separator)

    def baskets(self) -> pl.Series:
        """Numbering the cells where they stand is several times quicker than splitting them out."""
        text, marks = self._file.text, self._separator + "\t" * (self._separator == " ")
        if '"' in text or not marks.isascii():
            return self.rows()
        rows, cells = split_lines((text if text.endswith("\n") else text + "\n").encode(), marks.encode())
        labels = text_column(*cells)
        return itemset_column(rows, labels.cast(pl.Enum(labels.unique())))

    def columns(self, start: int, width: int, positions: Sequence[int]) -> list[pl.Series]:
        # Polars takes the number of columns from its first row, so it starts at the header if that has them all.
        top = list(islice(self._records(self._file.text), 1)) if self.n_before else self.sample
        first = start - 1 if 0 < start <= len(top) and len(top[start - 1]) >= width else start
        n_cells = len(top[first]) if first < len(top) else 0
        if self._separator != " " and n_cells >= width:
            source = self._file.utf8()
            text = np.frombuffer(source, np.uint8) if isinstance(source, bytes) else np.memmap(source, mode="r")
            text = np.asarray(text[len(_BOM) * (text[: len(_BOM)].tobytes() == _BOM) :])
            if _is_regular(text, text[: len(text) & ~7].view("<u8"), ord(self._separator), width):
                scan = pl.scan_csv(
                    source,
                    has_header=False,
                    separator=self._separator,
                    skip_rows=first,
                    schema={str(position): pl.String for position in range(n_cells)},
                    truncate_ragged_lines=True,
                    glob=False,
                )
                # What else stops Polars is told better below, with its line.
                with suppress(pl.exceptions.PolarsError):
                    return scan.select(map(str, positions)).collect(engine="streaming")[start - first :].get_columns()
        return super().columns(start, width, positions)


@inline
def _places_of(byte: int, word: np.uint64) -> np.uint64:
    """One bit for each byte of the word that equals `byte`."""
    word ^= _ONES * np.uint64(byte)
    return ~(((word & _LOW_BITS) + _LOW_BITS) | word | _LOW_BITS)


@kernel
def _is_regular(text: NDArray[Any], words: Words, separator: int, width: int) -> bool:
    """Whether Polars reads the text right: a quote opens only at a cell's start, and no row has surplus cells.

    Polars itself takes a quote after a space for a letter, and overlooks surplus cells when it reads only some columns.
    Of `words`, the text eight bytes at a time, most need only their separators counted.
    """
    position, quoted = 0, False
    for at in range(len(words) + 1):
        if at < len(words) and not quoted and not _places_of(_QUOTE, words[at]):
            cuts, ends = _places_of(separator, words[at]), _places_of(_NEWLINE, words[at])
            reached = position + popcount(cuts & (ends - ONE))
            after = position + popcount(cuts) - reached * (ends != ZERO)
            if max(reached, after) < width and ends & (ends - ONE) == ZERO:
                position = after
                continue
        for i in range(8 * at, min(8 * at + 8, len(text))):
            byte, before = text[i], text[i - 1] if i else _NEWLINE
            if byte == _QUOTE and not quoted and before != separator and before != _NEWLINE and before != _QUOTE:
                return False
            quoted ^= byte == _QUOTE
            if not quoted:
                position = (position + (byte == separator)) * (byte != _NEWLINE)
            if position >= width and byte > _SPACE and byte != separator and byte != _QUOTE:
                return False
    return True
