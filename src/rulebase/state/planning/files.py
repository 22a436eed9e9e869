"""Files: a model knows each by the digest of its content, and it counts as added while any of its rows are there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import offsets_of
from rulebase._core.threads import in_pieces
from rulebase.data.transactions import Source, Transactions
from rulebase.state.planning import Held


class File(NamedTuple):
    source: Source
    digest: str
    rows: slice  # of its batch


def files_of(batch: Transactions) -> list[File]:
    ends = offsets_of(np.array([source.n_rows for source in batch.sources], np.int64)).tolist()

    def file(number: int, _: int) -> File:
        start, stop = ends[number : number + 2]
        return File(batch.sources[number], batch.between(start, stop).digest(), slice(start, stop))

    return in_pieces(file, len(batch.sources), 1) if batch.sources else []


class Register:
    """The files that a model has seen. A row's `source` is a position among their digests."""

    def __init__(self, digests: tuple[str, ...], held: Held) -> None:
        self.digests, self.present = list(digests), set(held.sources)
        self._numbers: dict[str, list[int]] = {}
        for number, digest in enumerate(digests):
            self._numbers.setdefault(digest, []).append(number)

    def has_seen(self, file: File) -> bool:
        return file.digest in self._numbers

    def latest_copy(self, file: File) -> int | None:
        """The number of the last copy of the file that still has rows."""
        return max(self.present.intersection(self._numbers.get(file.digest, ())), default=None)

    def vacant_number(self, file: File) -> int:
        """A number for the file that no row has."""
        numbers = self._numbers.setdefault(file.digest, [])
        if not numbers or numbers[-1] in self.present:
            numbers.append(len(self.digests))
            self.digests.append(file.digest)
        return numbers[-1]


def entries_from(held: Held, numbers: set[int]) -> Iterator[pl.DataFrame]:
    for ledger in held.entries(lambda part: not numbers.isdisjoint(part.sources)) if numbers else ():
        yield ledger.filter(pl.col("source").is_in(numbers))
