"""Questions to a model: about an itemset, a rule, baskets or other data."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulebase._engine.covers import NOT_A_LATTICE
from rulebase._engine.itemsets import count_items, count_marked, recode, take
from rulebase._engine.lattice import Lattice
from rulebase._engine.measure import count_in, count_with_help
from rulebase._engine.recommend import best_offers
from rulebase._engine.table import find_all, table_over
from rulebase.arrays import Ints, Ragged, ragged
from rulebase.bases.rules import Rules
from rulebase.errors import InputError, ModelFileError, notices
from rulebase.items import Label, Vocabulary
from rulebase.listing import Items, Query, item_list, rules_frame, select
from rulebase.measures import MEASURES, STANDARD, Counts, columns_of
from rulebase.readers import read
from rulebase.snapshot import Snapshot
from rulebase.thresholds import whole_number
from rulebase.transactions import Transactions

# Highlights are chosen among this many times as many rules.
_CANDIDATES_EACH = 250


def items_frame(snapshot: Snapshot) -> pl.DataFrame:
    counts = count_items(snapshot.rows, snapshot.n_items)
    return pl.DataFrame({"item": snapshot.vocabulary.shown, "label": snapshot.labels, "count": counts})


def _hold(sets: Ragged, codes: list[int], n_items: int) -> Ints:
    """The positions of the sets that hold all these items."""
    marked = np.zeros(n_items, np.bool_)
    marked[codes] = True
    return np.flatnonzero(count_marked(sets, marked) == len(codes))


def holders(snapshot: Snapshot, items: Items) -> Ints:
    """The rows that hold the items. None holds an unknown item, but that is more often a slip, so it is noted."""
    labels = item_list(items)
    try:
        return _hold(snapshot.rows, snapshot.vocabulary.codes(labels), snapshot.n_items)
    except InputError as error:
        notices.warning("%s", error)
        return np.zeros(0, np.int64)


def _common_items(snapshot: Snapshot, rows: Ints) -> list[int]:
    counts = count_items(take(snapshot.rows, rows), snapshot.n_items)
    return np.flatnonzero(counts == len(rows)).tolist()


def closure(snapshot: Snapshot, items: Items) -> list[Label]:
    labels, vocabulary = item_list(items), snapshot.vocabulary
    strangers = [label for label in dict.fromkeys(labels) if vocabulary.find(label) < 0]
    return vocabulary.shown.gather(_common_items(snapshot, holders(snapshot, labels))).to_list() + strangers


def transactions_frame(snapshot: Snapshot, items: Items, without: Items) -> pl.DataFrame:
    rows = holders(snapshot, items)
    if lacking := item_list(without):
        rows = np.setdiff1d(rows, holders(snapshot, lacking), assume_unique=True)
    return pl.DataFrame(
        {"id": snapshot.ledger["id"][rows], "items": snapshot.vocabulary.column(take(snapshot.rows, rows))}
    )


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
        if not len(onward := parents[_hold(take(lattice.intents, parents), wanted, n_items)]):
            raise ModelFileError(NOT_A_LATTICE)
        chain.append(int(onward.min()))
    return chain[::-1]


def _steps(snapshot: Snapshot, left: list[int], whole: list[int]) -> Rules:
    lattice, pairs = snapshot.lattice("generators"), []
    closures = ragged(_common_items(snapshot, _hold(snapshot.rows, codes, snapshot.n_items)) for codes in (left, whole))
    top, bottom = find_all(table_over(lattice.intents), closures).tolist()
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


def read_alike(snapshot: Snapshot, data: Any, options: dict[str, Any]) -> Transactions:
    """Data to ask about is read as the model's was, but with its long transactions."""
    return read(data, replace(snapshot.settings.recipe, max_items=None).updated(**options))[0]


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


def score(snapshot: Snapshot, batch: Transactions, rules: pl.DataFrame) -> pl.DataFrame:
    if not isinstance(rules, pl.DataFrame) or not {"antecedent", "consequent"} <= set(rules.columns):
        raise InputError("rules must be a Polars frame with the list columns antecedent and consequent.")
    known, other = snapshot.vocabulary, Vocabulary(batch.labels, {})
    sides = (pl.concat_list("antecedent", "consequent"), pl.col("antecedent"), pl.col("consequent"))
    counts = []
    for side in (Transactions.from_lists(rules.select(each).to_series()) for each in sides):
        # Rules show names, and the data has labels.
        codes, texts = known.find_all(side.labels), side.labels.cast(pl.String)
        labels = texts.scatter(np.flatnonzero(codes >= 0), known.labels.cast(pl.String)[codes[codes >= 0]])
        sets = recode(side.rows, other.find_all(labels))
        known_counts = np.where(sets.lengths == side.rows.lengths, -1, 0)
        counts.append(count_with_help(sets, known_counts, partial(count_in, batch.rows, len(batch.labels))))
    sizes = rules.select(sides[0].list.len()).to_series().to_numpy()
    figures = Counts(batch.n, len(batch.labels), counts[0], counts[1], counts[2].copy, sizes)
    columns = columns_of(
        tuple(dict.fromkeys([*STANDARD, *(name for name in rules.columns if name in MEASURES)])), figures
    )
    # Data in which the antecedent never occurs says nothing about a rule.
    columns["confidence"] = columns["confidence"].scatter(np.flatnonzero(counts[1] == 0), None)
    return rules.with_columns(**{f"test_{name}": column for name, column in columns.items()})
