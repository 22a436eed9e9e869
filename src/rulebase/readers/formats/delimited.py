"""CSV, TSV, FIMI and other text with one separator."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from rulebase._core.errors import InputError
from rulebase._core.tokens import split_lines
from rulebase.data.items import itemset_column, text_column
from rulebase.readers.file import File
from rulebase.readers.recipe import SEPARATORS, Recipe
from rulebase.readers.separator import choose_separator
from rulebase.readers.table import Grid, Row, sample_of

# No text holds it: `File` takes it out.
_NUL = "\0"


def recognises(file: File) -> bool:
    return not re.match(r"\s*(<\?xml|<!doctype|<html|<table|%PDF-|\{\\rtf)", file.head, re.IGNORECASE)


def read(file: File, recipe: Recipe) -> Grid:
    return _Text(file, choose_separator(file, recipe))


class _Text(Grid):
    def __init__(self, file: File, separator: str) -> None:
        self._file = file
        self._separator = separator
        sample = sample_of(self._records(file.head))
        if sample and file.head.lower().startswith("sep="):
            sample[0] = []
        name = {mark: name for name, mark in SEPARATORS.items()}.get(separator, repr(separator))
        splits = any(len(row) > 1 for row in sample)
        super().__init__(f"{name}-separated text" if splits else "text", sample, separator if splits else None)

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
        raise InputError(f"Line {start} has a quote that is never closed, or a cell that is far too long.")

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
        rows, cells = split_lines(text.removesuffix("\n").encode() + b"\n", marks.encode())
        labels = text_column(*cells)
        return itemset_column(rows, labels.cast(pl.Enum(labels.unique())))

    def columns(self, start: int, width: int, positions: Sequence[int]) -> list[pl.Series]:
        if self._suits_polars(start):
            try:
                *columns, surplus = self._scan(start, width + 1, [*positions, width])
                if not (surplus.drop_nulls().str.strip_chars() != "").any():
                    return columns
            except pl.exceptions.PolarsError:
                pass  # Polars stops at a quote inside a cell, as in 12" pizza, and never names the line.
        return super().columns(start, width, positions)

    def _suits_polars(self, start: int) -> bool:
        """To Polars, a quote after a space opens nothing, and any quote in the rows that it skips opens a cell."""
        mark = re.escape(self._separator)
        spaced = self._separator == " " or re.search(rf'{mark} +"[^{mark}\n"]', self._file.head)
        return not spaced and not any('"' in cell for row in self.sample[:start] for cell in row)

    def _scan(self, start: int, width: int, positions: Sequence[int]) -> list[pl.Series]:
        scan = pl.scan_csv(
            self._file.utf8(),
            has_header=False,
            separator=self._separator,
            skip_rows=start,
            schema={str(position): pl.String for position in range(width)},
            missing_columns="insert",
            glob=False,
        )
        return scan.select(map(str, positions)).collect(engine="streaming").get_columns()
