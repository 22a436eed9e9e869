"""A counter over parts: counts add up, and closures intersect."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from rulebase._core.arrays import Ints, Ragged
from rulebase._core.itemsets import subtract
from rulebase._engine.counting.rows import Closures, Rows

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class PartsCounter:
    """Knows its totals, and reads the parts for all else."""

    total: int
    item_counts: Ints
    size_counts: Ints
    go_through: Callable[[Callable[[Rows], object]], Iterable[object]]

    @property
    def n_items(self) -> int:
        return len(self.item_counts)

    def map(self, work: Callable[[Rows], _Result]) -> Iterable[_Result]:
        return self.go_through(work)  # type: ignore[return-value]

    def count(self, sets: Ragged) -> Ints:
        counts = np.zeros(sets.n, np.int64)
        for more in self.map(partial(Rows.count, sets=sets)) if sets.n else ():
            counts += more
        return counts

    def close(self, sets: Ragged, bounds: Ragged) -> Closures:
        counts, common, each = np.zeros(sets.n, np.int64), bounds, np.arange(sets.n)
        for more in self.map(partial(Rows.close, sets=sets, bounds=bounds)) if sets.n else ():
            counts += more.counts
            lost = subtract(common, each, more.items, each)
            common = subtract(common, each, lost, each)
        return Closures(counts, common)
