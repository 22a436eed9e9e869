"""Small files of order lines with one header, read as one text. A file costs as much to set up as 50,000 lines do.

The result must be that of reading them one by one. So at anything irregular this gives up, and the caller does that.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, offsets_of
from rulebase._core.messages import InputError
from rulebase.data.identity import DIFFERENT
from rulebase.data.transactions import FIRST, LAST, Transactions
from rulebase.readers.addresses import Origin
from rulebase.readers.facts import Facts
from rulebase.readers.file import DataFile, blaming
from rulebase.readers.job import Job
from rulebase.readers.layouts.prepare import Settled
from rulebase.readers.table import ColumnNames

_SMALL_FILE, _MOST_TEXT = 4 << 20, 32 << 20


class JoinedFiles(NamedTuple):
    """`starts` says at which row of the joined `file` each of the files begins, and then how many rows there are."""

    file: DataFile
    starts: Ints

    @classmethod
    def after(cls, paths: Sequence[Origin], facts: Facts | None, job: Job) -> Self | None:
        """The next files that begin like the first, which was read by these `facts`. None unless there are several."""
        is_plain = facts and facts.layout == "lines" and facts.separator and facts.header and len(facts.columns) == 1
        files = _small_texts(paths, job.options.encoding)
        if not is_plain or len(paths) < 3 or job.options.repeats == DIFFERENT or not (first := next(files, None)):
            return None
        header, bodies, size = first.text.partition("\n")[0], [], 0
        for file in files:
            own, _, body = file.text.rstrip("\n").partition("\n")
            if (own, file.suffix) != (header, first.suffix) or (size := size + len(body)) > _MOST_TEXT:
                break
            bodies.append(body and body + "\n")
        starts = offsets_of(np.array([body.count("\n") for body in bodies], np.int64))
        return cls(first.with_text("".join([header, "\n", *bodies]), 0), starts) if len(bodies) > 1 else None

    @property
    def n(self) -> int:
        return len(self.starts) - 1

    def checked(self, settled: Settled) -> Settled:
        """Each line must be a row, no file may end in a row of totals, and no two files may share a key."""
        table, _, facts, (item,) = settled
        key, lengths = list(map(ColumnNames(table.names).find, facts.key)), np.diff(self.starts)

        def load(wanted: list[str]) -> pl.DataFrame:
            rows = table.load(wanted)
            if rows.height != self.starts[-1] or rows[item][self.starts[1:][lengths > 0] - 1].has_nulls():
                raise InputError("Not every line is an order line.")
            keys = pl.select(key=rows[key].hash_rows(), file=np.arange(self.n).repeat(lengths))
            if keys.n_unique() > keys["key"].n_unique():
                raise InputError("The files share a key.")
            return rows

        return settled._replace(table=replace(table, load=load))

    def parted(self, runs: Transactions, first_number: int, known: pl.Series | None) -> Transactions:
        """The runs of lines, each with its own file's number, line and edges."""
        codes = pl.concat([each.cast(pl.String) for each in (runs.labels, known) if each is not None]).str.extract(
            "^([0-9]+)$"
        )
        if codes.str.contains("^0.").any() and codes.drop_nulls().str.len_bytes().n_unique() > 1:
            raise InputError("Some file may have lost the leading zeros of its codes.")
        lines = runs["line"].to_numpy()
        files = self.starts.searchsorted(lines, "right") - 1
        edges = FIRST * (np.diff(files, prepend=-1) > 0) + LAST * (np.diff(files, append=self.n) > 0)
        return runs.with_columns(source=first_number + files, line=lines - self.starts[files], edge=edges)


def _small_texts(paths: Sequence[Origin], encoding: str | None) -> Iterator[DataFile]:
    """The first files, for as long as they are small and hold text."""
    with suppress(InputError), blaming(None):
        for path in paths:
            if not (isinstance(path, Path) and path.is_file() and path.stat().st_size <= _SMALL_FILE):
                return
            if not (file := DataFile(path, encoding)).text:
                return
            yield file
