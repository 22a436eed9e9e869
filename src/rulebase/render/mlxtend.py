"""Rules as the pandas frame that mlxtend gives."""

import gc
from itertools import pairwise
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulebase._core.arrays import Ragged, concatenate
from rulebase._core.messages import InputError
from rulebase._core.table import distinct_sets
from rulebase.api.model import Model, snapshot_of
from rulebase.data.thresholds import Share
from rulebase.rules.figures import check_fits, counts_of
from rulebase.rules.filters import Filters
from rulebase.rules.listing import select
from rulebase.rules.query import Query
from rulebase.state.interrupts import interruptible
from rulebase.stats.measures import columns_of

if TYPE_CHECKING:
    import pandas as pd

# mlxtend's columns in its order. It writes 0 or infinity where a measure is undefined.
_MLXTEND = {
    "antecedent support": pl.col("antecedent_support"),
    "consequent support": pl.col("consequent_support"),
    "support": pl.col("support"),
    "confidence": pl.col("confidence"),
    "lift": pl.col("lift"),
    "representativity": pl.lit(1.0),
    "leverage": pl.col("leverage"),
    "conviction": pl.col("conviction").fill_null(np.inf),
    "zhangs_metric": pl.col("zhang").fill_null(0),
    "jaccard": pl.col("jaccard"),
    "certainty": pl.col("certainty").fill_null(0),
    "kulczynski": pl.col("kulczynski"),
}


def _frozensets(sets: Ragged, items: pl.Series) -> NDArray[np.object_]:
    """Equal itemsets share one object."""
    distinct, numbers = distinct_sets(sets)
    cells = np.array(items.to_list(), object)[distinct.values].tolist()
    # They cannot form cycles, and the collector would spend most of the time looking for some.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        made = (frozenset(cells[start:stop]) for start, stop in pairwise(distinct.offsets.tolist()))
        return np.fromiter(made, object, distinct.n)[numbers]
    finally:
        if was_collecting:
            gc.enable()


@interruptible
def to_mlxtend(
    model: Model, basis: str = "all", min_confidence: Share = 0.0, **filters: Unpack[Filters]
) -> "pd.DataFrame":
    """Rules as mlxtend's `association_rules` returns them. `filters` are those of `Model.rules`.

    >>> rulebase.to_mlxtend(shop, min_confidence=0.8)["antecedents"].tolist()
    [frozenset({'milk'})]
    """
    try:
        import pandas as pd
    except ImportError:
        raise InputError("This needs pandas. In rulebase's folder, run: pip install '.[pandas]'") from None
    snapshot, query = snapshot_of(model), Query.of(basis=basis, min_confidence=min_confidence, **filters)
    rules = select(snapshot, query)
    check_fits(rules, query.limit(snapshot.settings))
    consequents = rules.consequents()
    sides = _frozensets(concatenate([rules.antecedents(), consequents]), snapshot.vocabulary.shown)
    needed = tuple(name for column in _MLXTEND.values() for name in column.meta.root_names())
    measures = pl.DataFrame(columns_of(needed, counts_of(snapshot, rules, consequents))).select(**_MLXTEND)
    columns = {"antecedents": sides[: rules.n], "consequents": sides[rules.n :]}
    return pd.DataFrame(columns | {each.name: each.to_numpy(writable=True) for each in measures}, copy=False)
