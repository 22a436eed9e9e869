"""A counter over parts: counts add up, and closures intersect."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from rulebase._core.arrays import Ints, Ragged
from rulebase._engine import Closures, Rows, united

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class PartsCounter:
    """Knows its totals, and reads the parts for all else."""

    total: int
    item_counts: Ints
    size_counts: Ints
    go_through: Callable[[Callable[[Rows], object]], Iterable[object]]
    latest: Callable[[int], Rows]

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
        answers = self.map(partial(Rows.close, sets=sets, bounds=bounds)) if sets.n else ()
        return reduce(united, answers, Closures(np.zeros(sets.n, np.int64), bounds))
