"""Rows outside the model: Parquet files that never change, each named after its checksum."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from rulebase._core import progress
from rulebase._core.messages import InputError, ModelFileError, spelt
from rulebase._engine import are_itemsets
from rulebase.data.transactions import Transactions
from rulebase.state.history import History, PartStore, Summary
from rulebase.state.storage.container import require
from rulebase.state.storage.files import Access, PathLike, replacing
from rulebase.state.storage.header import part_name
from rulebase.state.storage.model_list import Claim, joining, make_folder

# Rows and their items in one part. It then reads in a twentieth of a second, and is cheap to write again.
PART_CELLS = 6_000_000
# When a whole folder is gone, more names would only bury the advice.
_FAULTS_NAMED = 5
# Under the first key, Polars notes each part's labels as an Enum of its own, and then refuses to read parts together.
# Under the second, other readers see plain text, while ours still gets the codes, which is nine times as quick.
_POLARS_KEY, _OWN_KEY = b"ARROW:schema", b"RULES:schema"


@dataclass(frozen=True)
class StoredPart:
    folder: Path = field(compare=False)
    sha256: str
    n_bytes: int
    summary: Summary = field(compare=False)

    @property
    def path(self) -> Path:
        return self.folder / part_name(self.sha256)

    def to_json(self) -> dict[str, Any]:
        return {"sha256": self.sha256, "bytes": self.n_bytes, **self.summary.figures()}

    @classmethod
    def from_json(cls, folder: Path, stored: Mapping[str, Any]) -> Self:
        summary = Summary.stored(stored)
        numbers = (summary.n_rows, summary.total, summary.n_added, summary.n_untimed, *summary.sources)
        times = (summary.earliest, summary.latest) if summary.n_untimed != summary.n_rows else ()
        require(all(type(each) is int for each in (*numbers, *times)), "parts")
        require(0 < summary.n_rows <= summary.total, "parts")
        require({type(summary.first_id), type(summary.last_id)} in ({int}, {str}), "parts")
        return cls(folder, stored["sha256"], stored["bytes"], summary)

    def read(self) -> Transactions:
        return _read(self, self.path, self.stat().st_mtime_ns)

    def columns(self) -> pl.DataFrame:
        return pl.scan_parquet(self.content()).select(~pl.selectors.list()).collect()

    def stat(self) -> os.stat_result:
        """The quick check, that the file is there and has its size."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            raise _missing(f"The part {self.path}") from None
        if status.st_size != self.n_bytes:
            raise self.changed()
        return status

    def content(self) -> bytes:
        self.stat()
        content = self.path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise self.changed()
        return content

    def changed(self) -> ModelFileError:
        return ModelFileError(f"The part {self.path} was changed or damaged. Restore it from a backup.")


def _missing(what: str) -> ModelFileError:
    return ModelFileError(
        f"{what} is missing. Restore it from a backup. If the folder was moved, tell the model with: "
        "rulebase parts MODEL --rows-in FOLDER"
    )


@lru_cache(2)
def _read(part: StoredPart, _path: Path, _modified: int) -> Transactions:
    """An update reads the parts at its edges more than once."""
    frame = pl.read_parquet(_with_key(part.content(), _OWN_KEY, _POLARS_KEY))
    lists = frame["items"]
    rows = Transactions.from_lists(lists) if lists.dtype == pl.List(pl.Int64) else Transactions.from_dictionary(lists)
    if rows.n != part.summary.n_rows or not are_itemsets(rows.rows, len(rows.labels)):
        raise part.changed()
    return rows.with_columns(**frame.drop("items").to_dict())


def _as_parquet(rows: Transactions) -> bytes:
    """A list of votes names only those that these rows have, so nothing of a removed transaction is written."""
    votes = {each.name: Transactions.from_dictionary(each).as_lists() for each in rows.votes}
    frame = rows.with_columns(**votes, follows=rows["follows"], items=rows.as_lists()).columns
    frame.write_parquet(content := BytesIO(), compression="lz4", statistics=False)
    return _with_key(content.getvalue(), _POLARS_KEY, _OWN_KEY)


def _with_key(parquet: bytes, old: bytes, new: bytes) -> bytes:
    """With a key of the metadata renamed. A Parquet file ends in its footer, that one's length, and a signature."""
    footer = len(parquet) - 8 - int.from_bytes(parquet[-8:-4], "little")
    return parquet[:footer] + parquet[footer:].replace(old, new)


def in_even_runs(rows: Transactions, n_runs: int) -> list[Transactions]:
    """Runs of rows with about equally many cells. None is empty."""
    cells = rows.rows.offsets + np.arange(rows.n + 1)
    bounds = np.unique(np.searchsorted(cells, np.linspace(0, cells[-1], n_runs + 1)))
    return [rows.between(start, stop) for start, stop in pairwise(bounds.tolist())]


@dataclass(eq=False)
class PartsFolder(PartStore):
    """A model shares this object only with its copies, so a claim lasts until the model is saved or dropped."""

    path: Path
    _claim: Claim | None = field(default=None, init=False)

    @property
    def folder(self) -> Path:
        return self.path

    def __reduce__(self) -> tuple[Any, ...]:
        return PartsFolder, (self.path,)

    def claim(self) -> Claim:
        """To be called before a part is written."""
        self._claim = self._claim or Claim(self.path)
        return self._claim

    @contextmanager
    def saving(self, path: PathLike, parts: Sequence[StoredPart], access: Access | None) -> Iterator[None]:
        """For the block that writes a model with these parts."""
        with joining(self.path, self._claim, path, [part.path for part in parts], access):
            for part in parts:
                part.stat()
            yield
        if self._claim:
            self._claim.release()
        self._claim = None

    def write(self, rows: Transactions) -> Sequence[StoredPart]:
        if not self.path.is_dir():
            raise _missing(f"The folder of parts {self.path}")
        n_parts = -(-(rows.n + len(rows.rows.values)) // PART_CELLS)
        return [self._write_one(each) for each in in_even_runs(rows, n_parts)]

    def _write_one(self, rows: Transactions) -> StoredPart:
        content, summary = _as_parquet(rows), Summary.stored(Summary(rows.columns).figures())
        part = StoredPart(self.path, hashlib.sha256(content).hexdigest(), len(content), summary)
        with replacing(part.path, self.claim().access) as draft:
            draft.write_bytes(content)
        return part


def stored_parts(history: History) -> list[StoredPart]:
    """The files of a history that has a folder. What is still in memory is written first."""
    return [part for part in history.written().parts if isinstance(part, StoredPart)]


def check_parts(history: History, thoroughly: bool) -> None:
    """Name each part that is missing or changed: by its size, or `thoroughly` by its checksum."""
    parts, faults = stored_parts(history), []
    for done, part in enumerate(parts):
        progress.report("Checking", done / len(parts))
        try:
            part.content() if thoroughly else part.stat()
        except ModelFileError as fault:
            faults.append(str(fault))
    if faults:
        more = f" The same goes for {len(faults) - _FAULTS_NAMED:,} more." if len(faults) > _FAULTS_NAMED else ""
        raise ModelFileError(" ".join(faults[:_FAULTS_NAMED]) + more)


def new_folder(path: PathLike, data: object = None) -> PartsFolder:
    """The folder for a new model's rows, which is made if need be. `data` is what the model is mined from."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"{spelt('rows_in')} needs the name of a folder, not {path!r:.60}.")
    folder = Path(path).expanduser().resolve()
    for source in data if isinstance(data, list | tuple) else [data]:
        if not isinstance(source, str | os.PathLike):
            break
        if folder in ((named := Path(source).expanduser().resolve()), named.parent):
            raise InputError(
                f"{spelt('rows_in')} needs another folder than the data's, where its parts would later be read as data."
            )
    make_folder(folder)
    return PartsFolder(folder)
