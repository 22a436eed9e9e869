"""Items to add to a basket, each with the rule behind it."""

import numpy as np
import polars as pl

from rulebase._core.itemsets import recode
from rulebase._engine.counting.offers import best_offers
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import Transactions
from rulebase.rules.listing import Query, rules_frame, select
from rulebase.state.snapshot import Snapshot


def recommend(snapshot: Snapshot, batch: Transactions, top: int, query: Query) -> pl.DataFrame:
    top = whole_number("top", top, 1)
    # A rule that no transaction bears out recommends nothing.
    rules = select(snapshot, query)
    rules = rules.at(rules.both_count > 0)
    rows = recode(batch.rows, snapshot.vocabulary.find_all(batch.labels))
    numbers, items, used = best_offers(rules.antecedents(), rules.consequents(), rows, snapshot.n_items, top)
    needed = np.bincount(used, minlength=rules.n) > 0
    reasons = rules_frame(snapshot, rules.at(needed), query.columns()).rechunk()[(np.cumsum(needed) - 1)[used]]
    ids = pl.Series(numbers) if batch.ids is None else batch.ids[numbers]
    return pl.DataFrame({"basket": ids, "item": snapshot.vocabulary.shown[items]}).hstack(reasons)
