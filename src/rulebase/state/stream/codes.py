"""Plain rows, coded through a dictionary of the model's labels. For a few rows that is far quicker than a reader."""

import re
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from rulebase._core.arrays import Ragged, offsets_of
from rulebase._core.itemsets import recode
from rulebase.data.items import Label, composed
from rulebase.data.spellings import RESPELT
from rulebase.data.transactions import Transactions
from rulebase.readers import Plan
from rulebase.readers.iterables import PLAIN_ROWS

# Columns in more pieces than this are slow to read.
MOST_CHUNKS = 64
# Beyond so many rows or items, the readers' kernels make up for their queries.
_MOST_PLAIN = 20_000
_may_be_respelt = re.compile(RESPELT).search


def keeps_lists_whole(plan: Plan) -> bool:
    """Whether no reading option drops an item or a row of a list."""
    return not (plan.options.max_items or plan.options.drop_if_has or plan.options.missing)


def is_plain_batch(data: Any, plan: Plan) -> bool:
    """Whether this is a short list of rows, of which the plan asks nothing but their items."""
    if type(data) is not list or len(data) > _MOST_PLAIN or not PLAIN_ROWS.issuperset(map(type, data)):
        return False
    return sum(map(len, data)) <= _MOST_PLAIN and keeps_lists_whole(plan)


class GrowingCodes(dict[Any, int]):
    """Gives a new label the next code. One that the readers must judge first is a KeyError."""

    def __init__(self, labels: pl.Series) -> None:
        super().__init__(zip(labels.to_list(), range(len(labels)), strict=True))
        self._kind = str if labels.dtype == pl.String else int
        self._labels, self._newer = labels, list[Label]()

    def of_plain_row(self, row: Any) -> list[int] | None:
        try:
            # True would pass for 1, and a row of 0 and 1 may be one-hot.
            if self._kind is int and (bool in map(type, row) or (len(row) > 2 and set(row) <= {0, 1})):
                return None
            return [*map(self.__getitem__, row)]
        except (KeyError, TypeError):
            return None

    def of_plain_batch(self, rows: list[Any]) -> Transactions | None:
        """The rows in these codes, whose labels need not be in label order."""
        if (codes := self.of_plain_row([*chain.from_iterable(rows)])) is None:
            return None
        lists = Ragged(offsets_of(np.array([*map(len, rows)], np.int64)), np.array(codes, np.int32))
        return Transactions(self.labels, recode(lists, np.arange(len(self))))

    def __missing__(self, label: Any) -> int:
        if type(label) is not self._kind or not _has_one_spelling(label) or self._has_odd_labels:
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
            self._labels, self._newer = labels.rechunk() if labels.n_chunks() > MOST_CHUNKS else labels, []
        return self._labels


def _has_one_spelling(label: Label) -> bool:
    if isinstance(label, int):
        return abs(label) < 2**63
    if not _may_be_respelt(label):
        return label != ""
    # Letters beyond ASCII have one spelling once they are composed.
    return composed(label) == label and not _may_be_respelt(label.encode("ascii", "replace").decode())
