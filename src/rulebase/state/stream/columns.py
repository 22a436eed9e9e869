"""The columns of a stream's transactions, which grow by one row at a time, far faster than a frame can."""

from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Ints
from rulebase.data.ids import Id, as_number
from rulebase.data.transactions import stacked
from rulebase.state.stream.codes import MOST_CHUNKS


class GrowingColumns:
    """Entries for a base of rows and for those stored since, whether they are still present or not."""

    def __init__(self, base: pl.DataFrame) -> None:
        self._base, self._pieces, self.n = base, [base], base.height
        self._pushed: list[tuple[Id, bool]] = []
        self._recent: dict[Id, int] = {}
        self.text_ids = base["id"].dtype == pl.String

    def push(self, id_: Id, given: bool) -> None:
        """One entry, whose id is of the stream's kind."""
        self._pushed.append((id_, given))
        self._recent[id_] = self.n
        self.n += 1

    def extend(self, more: pl.DataFrame) -> None:
        """Entries whose ids are of the stream's kind."""
        self._flush()
        self._pieces.append(more)
        self._recent.update(zip(more["id"].to_list(), range(self.n, self.n + more.height), strict=True))
        self.n += more.height

    def _flush(self) -> None:
        if self._pushed:
            ids, given = map(pl.Series, zip(*self._pushed, strict=True))
            self._pieces, self._pushed = (
                [*self._pieces, pl.DataFrame({"id": ids, "given": given}).with_columns(added=True)],
                [],
            )

    @property
    def frame(self) -> pl.DataFrame:
        self._flush()
        if len(self._pieces) > 1:
            whole = stacked([each for each in self._pieces if each.height])
            self._pieces = [whole.rechunk() if whole.n_chunks() > MOST_CHUNKS else whole]
        return self._pieces[0]

    @cached_property
    def _index(self) -> tuple[NDArray[Any], Ints]:
        order = self._base["id"].arg_sort()
        return self._base["id"].gather(order).to_numpy(), order.to_numpy().astype(np.int64)

    def row_of(self, id_: Id) -> int:
        """The latest row stored under the id, or -1."""
        key = str(id_) if self.text_ids else as_number(id_)
        if key in self._recent:
            return self._recent[key]
        if isinstance(key, str) != self.text_ids:
            return -1
        rising, rows = self._index
        at = bisect_left(rising, key)
        return int(rows[at]) if at < len(rising) and rising[at] == key else -1
