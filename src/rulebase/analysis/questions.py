"""Questions to a model about its items, an itemset or a rule."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import Ragged, ragged
from rulebase._core.itemsets import hold_all, take
from rulebase._core.messages import InputError, ModelFileError, notices
from rulebase._core.table import find_all, table_over
from rulebase._engine import NOT_A_LATTICE, Lattice
from rulebase.data.items import Label
from rulebase.data.transactions import Transactions
from rulebase.readers import read
from rulebase.rules.figures import rules_frame
from rulebase.rules.filters import Items
from rulebase.rules.findings.verdict import verdict_on
from rulebase.rules.query import item_list
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import MEASURES, STANDARD


def _known_codes(snapshot: Snapshot, items: Items) -> list[int] | None:
    """No transaction holds an unknown item, but that is more often a slip, so it is noted."""
    labels = item_list(items)
    try:
        return snapshot.vocabulary.codes(labels)
    except InputError as error:
        notices.warning("%s", error)
        return None


def count(snapshot: Snapshot, items: Items) -> int:
    codes = _known_codes(snapshot, items)
    return 0 if codes is None else int(snapshot.count(ragged([codes]))[0])


def closures_of(snapshot: Snapshot, itemsets: list[list[int]]) -> Ragged:
    return snapshot.counter.close(ragged(itemsets), ragged([range(snapshot.n_items)] * len(itemsets))).items


def closure(snapshot: Snapshot, items: Items) -> list[Label]:
    labels, vocabulary = item_list(items), snapshot.vocabulary
    if (codes := _known_codes(snapshot, labels)) is None:
        return vocabulary.shown.to_list() + [label for label in dict.fromkeys(labels) if vocabulary.find(label) < 0]
    return vocabulary.shown.gather(closures_of(snapshot, [codes]).values).to_list()


def transactions_frame(snapshot: Snapshot, items: Items, without: Items) -> pl.DataFrame:
    codes, history = _known_codes(snapshot, items), snapshot.history
    found = (
        history.take(np.zeros(0, np.int64))
        if codes is None
        else history.holding(codes, _known_codes(snapshot, without))
    )
    ids = found["id"].cast(pl.String if history.text_ids else pl.Int64)
    frame = pl.DataFrame({"id": ids, "items": snapshot.vocabulary.column(found.rows)})
    return frame.with_columns(weight=found.weights) if history.is_weighted else frame


def read_alike(snapshot: Snapshot, data: Any, options: Mapping[str, Any]) -> Transactions:
    """Data to ask about is read as the model's was, but it may lack columns, and its long transactions stay."""
    return read(
        data, snapshot.settings.plan.without("max_items"), options, known=snapshot.labels, partial=True
    ).transactions


class Explanation(NamedTuple):
    """`rule` has one row with every measure. `steps` are the basis rules that it follows from.

    Each step's antecedent lies within what is known by then, and the steps' confidences multiply to the rule's.
    There are none for a rule below the threshold.

    `expected` and `p_chance` are as for findings. `explained_by` is null for a finding, and otherwise names the cause.
    """

    rule: pl.DataFrame
    steps: pl.DataFrame


def _chain(lattice: Lattice, top: int, bottom: int, n_items: int) -> list[int]:
    """Concepts from `top` down to `bottom`, each covering the next."""
    chain, wanted = [bottom], lattice.intents.at(top).tolist()
    while chain[-1] != top:
        parents = lattice.parents.at(chain[-1])
        if not len(onward := parents[hold_all(take(lattice.intents, parents), wanted, n_items)]):
            raise ModelFileError(NOT_A_LATTICE)
        chain.append(int(onward.min()))
    return chain[::-1]


def _steps(snapshot: Snapshot, left: list[int], whole: list[int]) -> Rules:
    lattice, pairs = snapshot.lattice("generators"), []
    top, bottom = find_all(table_over(lattice.intents), closures_of(snapshot, [left, whole])).tolist()
    if min(top, bottom) >= 0:
        own = range(lattice.first_generator[top], lattice.first_generator[top + 1])
        start = max(own, key=lambda each: set(lattice.generators.at(each).tolist()) <= set(left))
        chain = _chain(lattice, top, bottom, snapshot.n_items)
        pairs = [(start if above == top else lattice.first_generator[above], below) for above, below in pairwise(chain)]
        pairs = pairs or [(start, top)]
    generators, concepts = np.array(pairs, np.int64).reshape(-1, 2).T
    left_counts = lattice.counts[lattice.concept_of[generators]]
    return Rules(lattice.generators, lattice.intents, generators, concepts, left_counts, lattice.counts[concepts])


def explain(snapshot: Snapshot, antecedent: Items, consequent: Items) -> Explanation:
    left, right = (snapshot.vocabulary.codes(item_list(items)) for items in (antecedent, consequent))
    if not right or set(left) & set(right):
        raise InputError("A rule needs a consequent, and its two sides must share no item.")
    sets = ragged([left, whole := sorted(left + right)])
    counts = snapshot.count(sets)
    rule = Rules(sets, sets, np.array([0]), np.array([1]), counts[:1], counts[1:])
    return Explanation(
        rules_frame(snapshot, rule, tuple(MEASURES)).with_columns(verdict_on(snapshot, left, right)),
        rules_frame(snapshot, _steps(snapshot, left, whole), STANDARD),
    )
