"""Rules and concepts as the page's script reads them: compressed columns of numbers. See assets/scripts/data.js."""

import base64
import zlib
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Ints, Ragged, concatenate, spans
from rulebase._core.itemsets import take
from rulebase._core.table import distinct_sets
from rulebase._engine import Lattice
from rulebase.render.quoting import NEEDS_QUOTES
from rulebase.render.wording import visible
from rulebase.rules.bases.rules import Rules
from rulebase.rules.figures import counts_of
from rulebase.rules.groups import groups_of
from rulebase.rules.listing import search, select
from rulebase.rules.query import Query
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import values_of

MAX_CONCEPTS = 30_000
# About so many items stand in all the rules of a list, or in all concepts, so that very long ones cannot swell it.
MAX_ITEMS = 4_000_000
_MOST_GENERATORS = 12
_SHORT_LENGTHS = (2, 1)
# The search for findings leaves out a length that would take more steps than this, which is some seconds.
_MOST_STEPS = 3e9
# A low level, since the time to write matters more than the last few percent of size.
_COMPRESSION = 3

Columns = dict[str, dict[str, str]]


class RuleList(TypedDict):
    """A list that `isPart` still has every rule with up to `wholeUpTo` items on the left, unless that is None."""

    name: str
    unit: str
    isPart: bool
    wholeUpTo: int | None
    columns: Columns


def rule_list(snapshot: Snapshot, query: Query, most: int) -> RuleList | None:
    """The best rules of a query, if it has any. Findings come in each direction, for the reader's filters to pick."""
    is_findings = query.is_for_findings
    # One rule more than fits tells whether the page holds them all.
    query = replace(query, top=most + 1, base_rates=False, every_direction=is_findings)
    found, whole_up_to = search(snapshot, query, _MOST_STEPS) if is_findings else (select(snapshot, query), None)
    if not found.n:
        return None
    rules = found.at(np.s_[: _fitting(found.sizes()[:most])])
    is_part = rules.n < found.n or whole_up_to is not None
    if rules.n < found.n:
        rules, whole_up_to = (rules, None) if is_findings else _with_the_short(snapshot, query, rules)
    name, unit = ("findings", "finding") if is_findings else ("rules", "rule")
    columns = _rule_columns(snapshot, rules, is_findings)
    return RuleList(name=name, unit=unit, isPart=is_part, wholeUpTo=whole_up_to, columns=columns)


def _with_the_short(snapshot: Snapshot, query: Query, best: Rules) -> tuple[Rules, int | None]:
    """Readers ask for short rules most, so all of those come in, if they need no more than half of the room."""
    for length in _SHORT_LENGTHS:
        short = select(snapshot, replace(query, max_antecedent=length, top=best.n // 2 + 1))
        if short.n <= best.n // 2 and short.sizes().sum() <= MAX_ITEMS // 2:
            is_long = best.lefts.lengths_at(best.left) > length
            stays = ~is_long | (is_long.cumsum() <= best.n - short.n)
            # Both are in the same order, so the short rules that are missing are the last, and come after all others.
            return _end_to_end(best.at(stays), short.at(np.s_[np.count_nonzero(~is_long) :])), length
    return best, None


def _end_to_end(*parts: Rules) -> Rules:
    lefts = concatenate([part.antecedents() for part in parts])
    wholes = concatenate([take(part.wholes, part.whole) for part in parts])
    left_count = np.concatenate([part.left_count for part in parts])
    both_count = np.concatenate([part.both_count for part in parts])
    return Rules(lefts, wholes, np.arange(lefts.n), np.arange(lefts.n), left_count, both_count)


def _rule_columns(snapshot: Snapshot, rules: Rules, is_findings: bool) -> Columns:
    consequents = rules.consequents()
    counts = counts_of(snapshot, rules, consequents)
    columns = _itemsets("antecedent", rules.antecedents()) | _itemsets("consequent", consequents)
    columns |= {"count": counts.both, "leftCount": counts.left, "rightCount": counts.right}
    if is_findings:
        columns["itemset"] = distinct_sets(take(rules.wholes, rules.whole))[1]
    measures = ("expected", "p_chance") if is_findings else ("interest",)
    return _packed(columns | {name: values_of(name, counts) for name in measures})


def n_concepts_held(lattice: Lattice) -> int:
    """Concepts come by falling count, so the first ones are a lattice's top, with every parent of each."""
    return _fitting(lattice.intents.lengths[:MAX_CONCEPTS])


def page_data(snapshot: Snapshot, lists: list[RuleList], noun: str) -> dict[str, Any]:
    shown, labels = snapshot.vocabulary.shown.to_list(), snapshot.labels.to_list()
    groups = groups_of(snapshot.vocabulary, snapshot.settings) if snapshot.settings.groups else None
    return {
        "transactions": snapshot.n,
        "noun": noun,
        "names": list(map(visible, shown)),
        "labels": [] if labels == shown else list(map(visible, labels)),
        "groupNames": list(map(visible, groups.names)) if groups else [],
        "groupOf": groups.number_of.tolist() if groups else [],
        "itemCounts": snapshot.counter.item_counts.tolist(),
        "needsQuotes": NEEDS_QUOTES,
        "lists": lists,
        "concepts": _concepts(snapshot.lattice("concept")),
    }


def _concepts(lattice: Lattice) -> Columns:
    n = n_concepts_held(lattice)
    held = np.minimum(lattice.n_generators_of[:n], _MOST_GENERATORS)
    columns = _itemsets("intent", lattice.intents.between(0, n)) | _itemsets("parent", lattice.parents.between(0, n))
    columns |= _itemsets("generator", take(lattice.generators, spans(lattice.first_generator[:n], held)))
    columns |= {"count": lattice.counts[:n], "generatorsHeld": held, "generatorTotal": lattice.n_generators_of[:n]}
    return _packed(columns | {"childTotal": np.bincount(lattice.parents.values, minlength=n)[:n]})


def _fitting(sizes: Ints) -> int:
    return int(np.searchsorted(sizes.cumsum(), MAX_ITEMS, side="right"))


def _itemsets(name: str, sets: Ragged) -> dict[str, NDArray[Any]]:
    return {f"{name}Sizes": sets.lengths, f"{name}Items": sets.values}


def _packed(columns: dict[str, NDArray[Any]]) -> Columns:
    """Whole numbers take the narrowest type that holds them."""

    def packed(column: NDArray[Any]) -> dict[str, str]:
        kind = column.dtype if column.dtype.kind == "f" else np.min_scalar_type(column.max(initial=0))
        deflated = zlib.compress(column.astype(kind.newbyteorder("<")).tobytes(), _COMPRESSION)
        return {"type": kind.name, "deflated": base64.b64encode(deflated).decode()}

    return {name: packed(column) for name, column in columns.items()}
