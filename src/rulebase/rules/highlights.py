"""The rules to read first."""

from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.itemsets import take
from rulebase.data.thresholds import whole_number
from rulebase.rules.listing import Query, rules_frame, select
from rulebase.state.snapshot import Snapshot

# Highlights are chosen among this many times as many rules.
_CANDIDATES_EACH = 250


def highlights(snapshot: Snapshot, n: int, query: Query) -> pl.DataFrame:
    n = whole_number("n", n, 1)
    query = replace(query, top=n * _CANDIDATES_EACH, base_rates=False)
    rules = select(snapshot, query)
    itemsets, shown, repeats = take(rules.wholes, rules.whole), list[set[int]](), []
    chosen: list[int] = []
    for position in range(rules.n):
        items = set(itemsets.at(position).tolist())
        if any(2 * len(items & other) >= len(items | other) for other in shown):
            repeats.append(position)
        else:
            shown.append(items)
            chosen.append(position)
            if len(chosen) == n:
                break
    # With too few distinct findings, near repeats are better than a short list.
    chosen = sorted(chosen + repeats[: n - len(chosen)])
    return rules_frame(snapshot, rules.at(np.array(chosen, np.int64)), query.columns())
