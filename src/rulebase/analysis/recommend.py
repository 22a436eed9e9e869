"""Items to add to a basket, each with the rule behind it.

The method "links" combines all that a basket's items say, and fills the list up with popular items. A link is a rule
between two items, and an item's popularity is a rule with nothing on its left, so the filters of a listing apply to
both. The method "rules" ranks each item by the best listed rule that leads to it.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Indices, Ints, Ragged, compacted, concatenate, offsets_of, ragged
from rulebase._core.itemsets import count_items, recode, singletons, unite
from rulebase._core.messages import InputError, spelt, unknown
from rulebase._engine import NO_LINK, Counter, Links, Rows, apply_rules, best_choices, strongest_links
from rulebase.analysis.questions import read_alike
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import Transactions
from rulebase.readers import expand_paths
from rulebase.rules.figures import rules_frame
from rulebase.rules.groups import Subject
from rulebase.rules.listing import passing, select
from rulebase.rules.query import Query, item_list
from rulebase.rules.rules import Rules
from rulebase.state.snapshot import Snapshot

_METHODS = ("links", "rules")
# More links an item gave no better hit rate, and each costs time for every basket.
_LINKS_AN_ITEM = 24
# Links are learned in memory, from an even sample if the rows hold more items than this: about 600 MB of work.
_MOST_CELLS = 30_000_000


class Recommended(NamedTuple):
    """Items for baskets, basket by basket and best first, each with the number of its reason."""

    baskets: Ints
    items: Indices
    reasons: Indices
    as_rules: Callable[[Ints], Rules]  # takes rising numbers. A hit rate never asks for the rules.


class LearnedLinks(NamedTuple):
    links: Links
    most: int  # links an item
    total: int  # of the transactions that they were learned from


class Method(NamedTuple):
    name: str
    query: Query


def method_for(options: Mapping[str, Any]) -> Method:
    """`options` are `method` and those of a listing of rules, and None means not given."""
    given = {name: value for name, value in options.items() if value is not None}
    only_for_rules = [name for name in ("by", "basis") if name in given]
    name = given.pop("method", "rules" if only_for_rules else "links")
    if name not in _METHODS:
        raise unknown("method", name, _METHODS)
    if name == "links" and only_for_rules:
        raise InputError(f"{spelt(only_for_rules[0])} is for listed rules. Use it with {spelt('method', 'rules')}.")
    defaults = {"base_rates": False, "min_lift": options.get("min_lift", 1)} if name == "rules" else {}
    return Method(name, Query.of(**{"by": "confidence_floor"} | defaults | given))


def baskets_in(snapshot: Snapshot, data: Any, reading: Mapping[str, Any]) -> Transactions:
    """An item or a flat list of items is one basket, unless it names files. Other data is read as the model's was."""
    cells = data if isinstance(data, list | tuple | set | frozenset) else [data]
    if cells and all(isinstance(cell, str | Integral) for cell in cells):
        items, vocabulary = item_list(cells), snapshot.vocabulary
        others = [str(item) for item in items if vocabulary.find(item) < 0]
        if not others:
            return Transactions(snapshot.labels, ragged([vocabulary.codes(items)]))
        for name in others:
            if expand_paths([os.path.expanduser(name)]) is None:
                raise unknown("item or file", name, vocabulary.shown)
    return read_alike(snapshot, data, reading)


def recommendations(snapshot: Snapshot, batch: Transactions, top: int, options: Mapping[str, Any]) -> pl.DataFrame:
    top, baskets = whole_number("top", top, 1), recode(batch.rows, snapshot.vocabulary.find_all(batch.labels))
    method = method_for(options)
    columns, found = method.query.columns(), recommended(snapshot, baskets, top, method)
    used, which = compacted(found.reasons, found.reasons.max(initial=-1) + 1)
    rules = found.as_rules(used)
    is_popular = pl.Series("popular", (rules.lefts.lengths_at(rules.left) == 0) & (method.name == "links"))
    reasons = rules_frame(snapshot, rules, columns).hstack([is_popular]).rechunk()[which]
    ids = pl.Series(found.baskets) if batch.ids is None else batch.ids[found.baskets]
    items = {"item": snapshot.vocabulary.shown} | ({"code": snapshot.labels} if "consequent_codes" in reasons else {})
    return pl.DataFrame([ids.alias("basket"), *pl.DataFrame(items)[found.items], *reasons])


def recommended(snapshot: Snapshot, baskets: Ragged, top: int, method: Method) -> Recommended:
    if method.name == "links":
        return by_links(snapshot, learned_from(snapshot, top), baskets, top, method.query)
    # A rule that no transaction bears out recommends nothing.
    rules = select(snapshot, method.query)
    rules = rules.at(rules.both_count > 0)
    numbers, items, chosen = apply_rules(rules.antecedents(), rules.consequents(), baskets, snapshot.n_items, top)
    return Recommended(numbers, items, chosen, rules.at)


def by_links(subject: Subject, learned: LearnedLinks, baskets: Ragged, top: int, query: Query) -> Recommended:
    """The filters and the reasons have the figures of the `subject`."""
    if query.options.keys() - {"by", "measures", "max_size"}:
        learned = _filtered(subject, learned, baskets, query)
    numbers, items, links = best_choices(learned.links, baskets, _slots(subject), top)
    # Reasons are numbered with all links first, and then each item's popularity.
    n_links = len(learned.links.counts)

    def as_rules(reasons: Ints) -> Rules:
        return _as_rules(subject, learned, reasons[reasons < n_links], reasons[reasons >= n_links] - n_links)

    return Recommended(numbers, items, np.where(links == NO_LINK, n_links + items, links), as_rules)


def _filtered(subject: Subject, learned: LearnedLinks, baskets: Ragged, query: Query) -> LearnedLinks:
    """The links from these baskets' items, and the popular items, that pass the filters."""
    links, popular = learned.links, learned.links.popular
    is_kept = (count_items(baskets, subject.n_items) > 0).repeat(links.targets.lengths)
    rules = _as_rules(subject, learned, np.flatnonzero(is_kept), popular)
    passed = passing(subject, query, rules.with_columns(number=np.arange(rules.n)))["number"]
    is_kept[is_kept], is_popular = np.split(np.bincount(passed, minlength=rules.n) > 0, [rules.n - len(popular)])
    return learned._replace(links=links.at(is_kept)._replace(popular=popular[is_popular]))


def _as_rules(subject: Subject, learned: LearnedLinks, chosen: Ints, popular: Indices) -> Rules:
    """The chosen links, and then each popular item as a rule with nothing on its left."""
    targets, item_counts = learned.links.targets, subject.counter.item_counts
    sources = (targets.offsets.searchsorted(chosen, side="right") - 1).astype(np.int32)
    items = np.append(targets.values[chosen], popular)
    lefts = Ragged(offsets_of(np.arange(len(items)) < len(chosen)), sources)
    wholes = unite(lefts, singletons(items))
    is_from_sample = learned.total < subject.n
    both = subject.count(wholes.between(0, len(chosen))) if is_from_sample else learned.links.counts[chosen]
    left_count = np.append(item_counts[sources], np.full(len(popular), subject.n))
    return Rules.of(lefts, wholes, left_count, np.append(both, item_counts[popular]), right_count=item_counts[items])


def _slots(subject: Subject) -> Codes:
    """The values of one column of a table share a slot, since a row that has one cannot take another."""
    slots = np.arange(subject.n_items, dtype=np.int32)
    if subject.settings.plan.layout == "categorical":
        first_item: dict[str, int] = {}
        scaled = subject.vocabulary.scaled
        for item, column in enumerate(subject.vocabulary.columns):
            if column is not None and column not in scaled:
                slots[item] = first_item.setdefault(column, item)
    return slots


_learned: WeakKeyDictionary[Snapshot, LearnedLinks] = WeakKeyDictionary()


def learned_from(snapshot: Snapshot, top: int) -> LearnedLinks:
    """Kept for as long as the snapshot, since a service asks about one basket after another."""
    learned = _learned.get(snapshot)
    if learned is None or learned.most != _links_for(top):
        learned = _learned[snapshot] = learn(rows_in_memory(snapshot.counter), top)
    return learned


def learn(rows: Rows, top: int) -> LearnedLinks:
    return LearnedLinks(strongest_links(rows, _links_for(top)), _links_for(top), rows.total)


def _links_for(top: int) -> int:
    return max(_LINKS_AN_ITEM, 2 * top)


def rows_in_memory(counter: Counter, most_cells: int = _MOST_CELLS) -> Rows:
    """All rows, or an even sample of them if they are too many."""
    if isinstance(counter, Rows) and len(counter.sets.values) <= most_cells:
        return counter
    n_cells = int(counter.item_counts.sum())
    if n_cells > most_cells:
        n_cells = sum(counter.map(_n_cells))  # Weighted rows take less room than they stand for.
    parts = list(counter.map(partial(_sample, most_cells / max(n_cells, 1))))
    weights = [part.all_weights for part in parts]
    return Rows(concatenate([part.sets for part in parts]), counter.n_items, np.concatenate(weights))


def _n_cells(rows: Rows) -> int:
    return len(rows.sets.values)


def _sample(share: float, rows: Rows) -> Rows:
    return rows.take(np.flatnonzero(np.random.default_rng(rows.n).random(rows.n) < share))
