"""Labels and a ledger that grow by one row at a time, far faster than a column can."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Ints
from rulebase.data.items import Label, composed
from rulebase.data.spellings import RESPELT
from rulebase.state.history import Id
from rulebase.state.history.block import new_ledger, stacked
from rulebase.state.planning.ids import as_number

# Columns in more pieces than this are slow to read.
_MOST_CHUNKS = 64
_may_be_respelt = re.compile(RESPELT).search


class GrowingCodes(dict[Any, int]):
    """Gives a new label the next code. One that the readers must judge first is a KeyError."""

    def __init__(self, labels: pl.Series) -> None:
        super().__init__(zip(labels.to_list(), range(len(labels)), strict=True))
        self._kind = str if labels.dtype == pl.String else int
        self._labels, self._newer = labels, list[Label]()
        self.is_closed = False  # to all new labels in plain rows, as when each needs a group

    def of_plain_row(self, row: Any) -> list[int] | None:
        try:
            # True would pass for 1, and a row of 0 and 1 may be one-hot.
            if self._kind is int and (bool in map(type, row) or (len(row) > 2 and set(row) <= {0, 1})):
                return None
            return [*map(self.__getitem__, row)]
        except (KeyError, TypeError):
            return None

    def __missing__(self, label: Any) -> int:
        if self.is_closed or type(label) is not self._kind or not _has_one_spelling(label) or self._has_odd_labels:
            raise KeyError(label)
        return self._append(label)

    @cached_property
    def _has_odd_labels(self) -> bool:
        """Whether a new label may be another spelling of a known one."""
        labels = self.labels
        return self._kind is str and not all(map(_has_one_spelling, labels.filter(labels.str.contains(RESPELT))))

    def code_of(self, label: Label) -> int:
        if label in self:
            return self[label]
        self._has_odd_labels |= not _has_one_spelling(label)
        return self._append(label)

    def _append(self, label: Label) -> int:
        self._newer.append(label)
        code = self[label] = len(self)
        return code

    @property
    def labels(self) -> pl.Series:
        if self._newer:
            labels = pl.concat([self._labels, pl.Series(self._newer, dtype=self._labels.dtype)])
            self._labels, self._newer = labels.rechunk() if labels.n_chunks() > _MOST_CHUNKS else labels, []
        return self._labels


def _has_one_spelling(label: Label) -> bool:
    if isinstance(label, int):
        return abs(label) < 2**63
    if not _may_be_respelt(label):
        return label != ""
    # Letters beyond ASCII have one spelling once they are composed.
    return composed(label) == label and not _may_be_respelt(label.encode("ascii", "replace").decode())


class GrowingLedger:
    """Entries for a base of rows and for those stored since, whether they are still present or not."""

    def __init__(self, base: pl.DataFrame) -> None:
        self._base, self._pieces, self.n = base, [base], base.height
        self._pushed: list[tuple[Id, bool]] = []
        self._recent: dict[Id, int] = {}
        self.text_ids = base["id"].dtype == pl.String

    def push(self, id_: Id, given: bool) -> None:
        """One entry, whose id is of the ledger's kind."""
        self._pushed.append((id_, given))
        self._recent[id_] = self.n
        self.n += 1

    def extend(self, more: pl.DataFrame) -> None:
        """Entries whose ids are of the ledger's kind."""
        self._flush()
        self._pieces.append(more)
        self._recent.update(zip(more["id"].to_list(), range(self.n, self.n + more.height), strict=True))
        self.n += more.height

    def _flush(self) -> None:
        if self._pushed:
            ids, given = map(pl.Series, zip(*self._pushed, strict=True))
            self._pieces, self._pushed = [*self._pieces, new_ledger(ids, given=given, added=True)], []

    @property
    def frame(self) -> pl.DataFrame:
        self._flush()
        if len(self._pieces) > 1:
            whole = stacked(self._pieces)
            self._pieces = [whole.rechunk() if whole.n_chunks() > _MOST_CHUNKS else whole]
        return self._pieces[0]

    @cached_property
    def _index(self) -> tuple[NDArray[Any], Ints]:
        order = self._base["id"].arg_sort()
        return self._base["id"].gather(order).to_numpy(), order.to_numpy().astype(np.int64)

    def locate(self, ids: list[Id]) -> list[int]:
        """The latest row stored under each id, or -1."""
        keys = [str(each) for each in ids] if self.text_ids else [as_number(each) for each in ids]
        rows = [self._recent.get(key, -1) for key in keys]
        older = [i for i, key in enumerate(keys) if rows[i] < 0 and (self.text_ids or isinstance(key, int))]
        if older and self._base.height:
            known, order = self._index
            wanted = np.array([keys[i] for i in older], object if self.text_ids else None)
            at = np.minimum(known.searchsorted(wanted), len(known) - 1)
            for i, row in zip(older, np.where(known[at] == wanted, order[at], -1).tolist(), strict=True):
                rows[i] = row
        return rows
