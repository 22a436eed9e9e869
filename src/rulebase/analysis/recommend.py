"""Items to add to a basket, each with the rule behind it.

The method "links" combines all that a basket's items say, and fills the list up with popular items. A link is a rule
between two items, and an item's popularity is a rule with nothing on its left, so the filters of a listing apply to
both. The method "rules" ranks each item by the best listed rule that leads to it.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Ints, Ragged, compacted, offsets_of, ragged
from rulebase._core.itemsets import count_items, recode, singletons, unite
from rulebase._core.messages import InputError, spelt, unknown
from rulebase._engine import Choices, Counter, Links, Rows, apply_rules, best_choices, stacked, strongest_links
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


# The rules with these rising numbers, which are the `reasons` of some choices. A hit rate never asks for them.
Reasons = Callable[[Ints], Rules]


def query_for(options: Mapping[str, Any]) -> tuple[Query, bool]:
    """The filters, and whether the method is "links". `options` are `method` and a listing's, or None if not given."""
    given = {name: value for name, value in options.items() if value is not None}
    only_for_rules = [name for name in ("by", "basis") if name in given]
    method = given.pop("method", "rules" if only_for_rules else "links")
    if method not in _METHODS:
        raise unknown("method", method, _METHODS)
    if method == "links" and only_for_rules:
        raise InputError(f"{spelt(only_for_rules[0])} is for listed rules. Use it with {spelt('method', 'rules')}.")
    defaults = {"base_rates": False, "min_lift": options.get("min_lift", 1)} if method == "rules" else {}
    return Query.of(**{"by": "confidence_floor"} | defaults | given), method == "links"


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
    query, is_linked = query_for(options)
    found, as_rules = (
        by_links(snapshot, links_of(snapshot, top), baskets, top, query)
        if is_linked
        else by_rules(snapshot, baskets, top, query)
    )
    used, which = compacted(found.reasons, found.reasons.max(initial=-1) + 1)
    rules = as_rules(used)
    is_popular = pl.Series("popular", (rules.lefts.lengths_at(rules.left) == 0) & is_linked)
    reasons = rules_frame(snapshot, rules, query.columns()).hstack([is_popular]).rechunk()[which]
    ids = pl.Series(found.baskets) if batch.ids is None else batch.ids[found.baskets]
    items = {"item": snapshot.vocabulary.shown} | ({"code": snapshot.labels} if "consequent_codes" in reasons else {})
    return pl.DataFrame([ids.alias("basket"), *pl.DataFrame(items)[found.items], *reasons])


def by_rules(snapshot: Snapshot, baskets: Ragged, top: int, query: Query) -> tuple[Choices, Reasons]:
    """A rule that no transaction bears out recommends nothing."""
    rules = select(snapshot, query)
    rules = rules.at(rules.both_count > 0)
    return apply_rules(rules.antecedents(), rules.consequents(), baskets, snapshot.n_items, top), rules.at


def by_links(subject: Subject, links: Links, baskets: Ragged, top: int, query: Query) -> tuple[Choices, Reasons]:
    """The filters and the reasons have the figures of the `subject`."""
    if query.options.keys() - {"by", "measures", "max_size"}:
        links = _filtered(subject, links, baskets, query)
    return best_choices(links, baskets, _slots(subject), top), partial(_as_rules, subject, links)


def _filtered(subject: Subject, links: Links, baskets: Ragged, query: Query) -> Links:
    """The links from these baskets' items, and the popular items, that pass the filters."""
    is_asked = (count_items(baskets, subject.n_items) > 0).repeat(links.targets.lengths)
    reasons = np.flatnonzero(np.append(is_asked, links.shares > 0))
    passed = passing(subject, query, _as_rules(subject, links, reasons).with_columns(reason=reasons))["reason"]
    is_kept, is_popular = np.split(np.bincount(passed, minlength=len(is_asked) + subject.n_items) > 0, [len(is_asked)])
    return links.at(is_kept)._replace(popular=links.popular[is_popular[links.popular]])


def _as_rules(subject: Subject, links: Links, reasons: Ints) -> Rules:
    """The links among the reasons, and then each popular item as a rule with nothing on its left."""
    n_links, item_counts = len(links.counts), subject.counter.item_counts
    chosen, popular = reasons[reasons < n_links], reasons[reasons >= n_links] - n_links
    sources = (links.targets.offsets.searchsorted(chosen, side="right") - 1).astype(np.int32)
    items = np.concatenate([links.targets.values[chosen], popular])
    lefts = Ragged(offsets_of(reasons < n_links), sources)
    wholes = unite(lefts, singletons(items))
    both = subject.count(wholes.between(0, len(chosen))) if links.total < subject.n else links.counts[chosen]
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


# A service asks about one basket after another, so links last as long as their snapshot, with their most an item.
_learned = WeakKeyDictionary[Snapshot, tuple[int, Links]]()


def links_of(snapshot: Snapshot, top: int) -> Links:
    most, learned = links_an_item(top), _learned.get(snapshot)
    if learned is None or learned[0] != most:
        learned = _learned[snapshot] = most, strongest_links(rows_in_memory(snapshot.counter), most)
    return learned[1]


def links_an_item(top: int) -> int:
    return max(_LINKS_AN_ITEM, 2 * top)


def rows_in_memory(counter: Counter, most_cells: int = _MOST_CELLS) -> Rows:
    """All rows, or an even sample of them if they are too many."""
    if isinstance(counter, Rows) and len(counter.sets.values) <= most_cells:
        return counter
    n_cells = int(counter.item_counts.sum())
    if n_cells > most_cells:
        n_cells = sum(counter.map(_n_cells))  # Weighted rows take less room than they stand for.
    return stacked(list(counter.map(partial(_sample, most_cells / max(n_cells, 1)))), counter.n_items)


def _n_cells(rows: Rows) -> int:
    return len(rows.sets.values)


def _sample(share: float, rows: Rows) -> Rows:
    return rows.take(np.flatnonzero(np.random.default_rng(rows.n).random(rows.n) < share))
