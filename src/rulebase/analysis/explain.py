"""Any rule's figures, and the rules of the basis that it follows from."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from rulebase._core.arrays import ragged
from rulebase._core.errors import InputError, ModelFileError
from rulebase._core.itemsets import hold_all, take
from rulebase._core.table import find_all, table_over
from rulebase._engine import NOT_A_LATTICE, Lattice
from rulebase.analysis.questions import closures_of
from rulebase.rules.figures import rules_frame
from rulebase.rules.filters import Items
from rulebase.rules.query import item_list
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import MEASURES, STANDARD


class Explanation(NamedTuple):
    """`rule` has one row with every measure. `steps` are the basis rules that it follows from.

    Each step's antecedent lies within what is known by then, and the steps' confidences multiply to the rule's.
    There are none for a rule below the threshold.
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
        rules_frame(snapshot, rule, tuple(MEASURES)),
        rules_frame(snapshot, _steps(snapshot, left, whole), STANDARD),
    )
