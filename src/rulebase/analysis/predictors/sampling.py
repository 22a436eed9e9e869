"""Which rows are evidence, and which are held out.

Rows that are not independent form a unit, which stays on one side of the split. A unit is a customer, whose rows the
tests discount by their design effect, or else a row and its copies, of which the search sees only one.

Equal rows need not be copies: few columns or small baskets make rows equal by nature. Shuffling tells the two apart,
since it leaves those about as they were, and breaks copies up.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Flags, Ints, Ragged
from rulebase._core.itemsets import recode
from rulebase._core.messages import notices, spelt
from rulebase._core.table import distinct_sets
from rulebase.data.identity import DIFFERENT

# So few distinct rows are a table of counts, such as passengers by class and sex.
_FEW_DISTINCT = 30
# Equal rows are copies if the data has less than this share of the variety that shuffling would give it. A table's
# variety also falls with every strong rule, so it needs more room.
_LEAST_VARIETY_OF_BASKETS, _LEAST_VARIETY_OF_TABLES = 0.75, 0.5
# A table that holds this share of the combinations of its values repeats them by nature.
_NEARLY_ALL = 0.9


class Units(NamedTuple):
    numbers: Ints  # of each row's unit, from 0 up
    are_customers: bool = False

    @property
    def n(self) -> int:
        return int(self.numbers.max(initial=-1)) + 1

    def split(self, kinds: Ints, holdout: float) -> tuple[Ints, Flags]:
        """The rows to search in random order, and which rows are held out. Each kind gives that share of its units."""
        random = np.random.default_rng(0)
        order = random.permutation(len(kinds))
        # One row at random stands for each unit. Drawn so, a unit's size has no bearing on its being held out.
        drawn = np.sort(order[np.unique(self.numbers[order], return_index=True)[1]])
        drawn, is_unit_held = random.permutation(drawn), np.empty(len(drawn), np.bool_)
        is_early = (pl.int_range(pl.len()) + 0.5 < holdout * pl.len()).over("kind")
        is_unit_held[self.numbers[drawn]] = pl.DataFrame({"kind": kinds[drawn]}).select(is_early).to_series()
        seen, is_held = order if self.are_customers else drawn, is_unit_held[self.numbers]
        return seen[~is_held[seen]], is_held


def customers_as_units(customers: pl.Series) -> Units:
    """A row of no known customer is its own."""
    own = pl.when(customers.is_null()).then(pl.int_range(len(customers))).otherwise(-1)
    return Units(_numbered(pl.select(pl.struct(own, customers.alias("id"))).to_series()), are_customers=True)


def copies_in_table(attributes: pl.DataFrame, target: pl.Series, repeats: str | None) -> Units:
    """Variety is the number of rows that have an equal row with another value of the target.

    Where there are copies, rows are joined whatever their targets, so that the target has no say in what is searched.
    """
    cells = _numbered(attributes.hash_rows()) if attributes.width else np.zeros(len(target), np.int64)
    values = _numbered(target.hash())
    rows, sizes = _numbered(pl.Series(cells * len(values) + values)), np.bincount(cells)
    variety = int(np.count_nonzero(np.bincount(rows)[rows] < sizes[cells]))
    shares, n_values = np.unique(np.bincount(values) / len(values), return_counts=True)
    sizes, n_cells = np.unique(sizes, return_counts=True)
    if_shuffled = float((n_cells * sizes) @ (1 - shares ** sizes[:, np.newaxis] @ n_values))
    lacks_variety = variety < _LEAST_VARIETY_OF_TABLES * if_shuffled and not _is_complete(attributes, cells.max() + 1)
    return _copies(rows, cells, lacks_variety, repeats)


def _is_complete(attributes: pl.DataFrame, n_distinct: int) -> bool:
    """Whether nearly every combination of several columns' values occurs, so that any further row must repeat one."""
    n_values = [column.n_unique() for column in attributes]
    return n_distinct > max(n_values, default=1) and n_distinct / math.prod(n_values) >= _NEARLY_ALL


def copies_in_baskets(baskets: Ragged, n_items: int, repeats: str | None) -> Units:
    """Variety is the number of distinct baskets."""
    distinct, rows = distinct_sets(baskets)
    shuffled = recode(baskets._replace(values=np.random.default_rng(0).permutation(baskets.values)), np.arange(n_items))
    numbers = rows.astype(np.int64)
    return _copies(numbers, numbers, distinct.n < _LEAST_VARIETY_OF_BASKETS * distinct_sets(shuffled)[0].n, repeats)


def _copies(rows: Ints, joined: Ints, lacks_variety: bool, repeats: str | None) -> Units:
    """`rows` numbers the distinct rows, and `joined` the units that they form if all equal rows are copies."""
    counts, units = np.bincount(rows), np.arange(len(rows))
    if repeats == DIFFERENT or (not repeats and len(counts) <= _FEW_DISTINCT):
        return Units(units)
    if repeats or lacks_variety:
        units = joined
    elif (factor := np.gcd.reduce(counts)) > 1:
        # Only data that was copied as a whole has a factor that all its counts share.
        units[np.argsort(rows, kind="stable")] = np.arange(len(rows)) // factor
    if (copies := Units(units)).n < len(rows):
        notices.info(
            f"Equal rows are no new evidence, so the {len(rows):,} rows count as {copies.n:,}. "
            f"If each is a case of its own, pass {spelt('repeats', DIFFERENT)}."
        )
    return copies


def _numbered(keys: pl.Series) -> Ints:
    return keys.rank("dense").to_numpy().astype(np.int64) - 1
