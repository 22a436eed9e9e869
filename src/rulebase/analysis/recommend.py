"""Items to add to a basket, each with the rule behind it."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from rulebase._core.arrays import Codes, Flags, Ints, Ragged, concatenate, offsets_of
from rulebase._core.itemsets import recode
from rulebase._core.unions import singletons
from rulebase._engine import NO_LINK, Choices, Counter, Links, Rows, best_choices, best_offers, strongest_links
from rulebase.data.thresholds import whole_number
from rulebase.data.transactions import Transactions
from rulebase.rules.figures import rules_frame
from rulebase.rules.listing import select
from rulebase.rules.query import Query, item_list
from rulebase.state.snapshot import Snapshot
from rulebase.stats.measures import Counts, columns_of

# More links an item gave no better hit rate, and each costs time for every basket.
_LINKS_AN_ITEM = 24
# Links are learned in memory, from an even sample if the rows hold more items than this: about 600 MB of work.
_MOST_CELLS = 30_000_000
# Any other option chooses among the model's listed rules.
_OPTIONS_OF_LINKS = frozenset({"lacks", "consequent_lacks", "measures", "max_size"})


class _Learned(NamedTuple):
    links: Links
    most: int  # links an item
    is_whole: bool  # whether the links' counts are those of all rows


_learned: WeakKeyDictionary[Snapshot, _Learned] = WeakKeyDictionary()


def recommendations(snapshot: Snapshot, batch: Transactions, top: int, options: Mapping[str, Any]) -> pl.DataFrame:
    """`options` are those of a listing of rules, and None means not given."""
    top, baskets = whole_number("top", top, 1), recode(batch.rows, snapshot.vocabulary.find_all(batch.labels))
    numbers, offers = offers_for(snapshot, baskets, top, options)
    return offers.insert_column(0, (pl.Series(numbers) if batch.ids is None else batch.ids[numbers]).alias("basket"))


class Offers(NamedTuple):
    baskets: Ints
    frame: pl.DataFrame


def offers_for(snapshot: Snapshot, baskets: Ragged, top: int, options: Mapping[str, Any]) -> Offers:
    if is_for_listed_rules(options):
        ranking = {"base_rates": False, "min_lift": 1, **options, "by": options.get("by") or "confidence_floor"}
        return _by_best_rule(snapshot, baskets, top, Query.of(**ranking))
    columns = Query.of(**{**options, "min_lift": None, "by": "confidence_floor"}).columns()
    learned = _learned_from(snapshot, top)
    choices = choices_by(learned.links, snapshot, baskets, top, options)
    links, items = choices.links, choices.items
    # Reasons are numbered with all links first, and then each item's popularity.
    n_links = len(learned.links.counts)
    used, which = _distinct(np.where(links == NO_LINK, n_links + items, links), n_links + snapshot.n_items)
    reasons = _reasons(snapshot, learned, used[used < n_links], used[used >= n_links] - n_links, columns)
    return Offers(choices.baskets, reasons[which])


def is_for_listed_rules(options: Mapping[str, Any]) -> bool:
    given = {name for name, value in options.items() if value is not None}
    return bool(given - _OPTIONS_OF_LINKS - {"min_lift"}) or options.get("min_lift", 1) != 1


def _by_best_rule(snapshot: Snapshot, baskets: Ragged, top: int, query: Query) -> Offers:
    # A rule that no transaction bears out recommends nothing.
    rules = select(snapshot, query)
    rules = rules.at(rules.both_count > 0)
    numbers, items, chosen = best_offers(rules.antecedents(), rules.consequents(), baskets, snapshot.n_items, top)
    used, which = _distinct(chosen, rules.n)
    reasons = rules_frame(snapshot, rules.at(used), query.columns()).rechunk()[which]
    return Offers(numbers, reasons.select(snapshot.vocabulary.shown[items].alias("item"), pl.all(), popular=False))


def _distinct(numbers: Ints, bound: int) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, without the sort."""
    occurs = np.bincount(numbers, minlength=bound) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[numbers]


def links_of(rows: Rows, top: int) -> Links:
    return strongest_links(rows, _links_for(top))


def _links_for(top: int) -> int:
    return max(_LINKS_AN_ITEM, 2 * top)


def _learned_from(snapshot: Snapshot, top: int) -> _Learned:
    """Kept for as long as the snapshot, since a service asks about one basket after another."""
    learned = _learned.get(snapshot)
    if learned is None or learned.most != _links_for(top):
        rows = rows_in_memory(snapshot.counter)
        learned = _learned[snapshot] = _Learned(links_of(rows, top), _links_for(top), rows.total == snapshot.n)
    return learned


def rows_in_memory(counter: Counter) -> Rows:
    """All rows, or an even sample of them if they are too many."""
    if isinstance(counter, Rows) and len(counter.sets.values) <= _MOST_CELLS:
        return counter
    n_cells = int(counter.item_counts.sum())
    if n_cells > _MOST_CELLS:
        n_cells = sum(counter.map(_n_cells))  # Weighted rows take less room than they stand for.
    parts = list(counter.map(partial(_sample, _MOST_CELLS / max(n_cells, 1))))
    weights = [np.ones(part.n, np.int64) if part.weights is None else part.weights for part in parts]
    return Rows(concatenate([part.sets for part in parts]), counter.n_items, np.concatenate(weights))


def _n_cells(rows: Rows) -> int:
    return len(rows.sets.values)


def _sample(share: float, rows: Rows) -> Rows:
    return rows.take(np.flatnonzero(np.random.default_rng(rows.n).random(rows.n) < share))


def choices_by(links: Links, snapshot: Snapshot, baskets: Ragged, top: int, options: Mapping[str, Any]) -> Choices:
    def marked(option: str) -> Flags:
        return np.isin(np.arange(snapshot.n_items), snapshot.vocabulary.codes(item_list(options.get(option))))

    ignored = marked("lacks")
    if ignored.any():
        baskets = recode(baskets, np.where(ignored, -1, np.arange(snapshot.n_items)))
    return best_choices(links, baskets, _slots(snapshot), ignored | marked("consequent_lacks"), top)


def _slots(snapshot: Snapshot) -> Codes:
    """The values of one column of a table share a slot, since a row that has one cannot take another."""
    plan, slots = snapshot.settings.plan, np.arange(snapshot.n_items, dtype=np.int32)
    if plan.layout == "categorical":
        first_item: dict[str, int] = {}
        for item, column in enumerate(plan.columns_of(snapshot.labels)):
            if column is not None and column not in plan.scaled:
                slots[item] = first_item.setdefault(column, item)
    return slots


def _reasons(
    snapshot: Snapshot, learned: _Learned, used: Ints, popular: Ints, columns: tuple[str, ...]
) -> pl.DataFrame:
    """The rules of the used links, and then each popular item as a rule with nothing on its left."""
    links, item_counts, vocabulary = learned.links, snapshot.counter.item_counts, snapshot.vocabulary
    sources, items = links.targets.owners()[used], np.append(links.targets.values[used], popular).astype(np.int32)
    both = links.counts[used]
    if not learned.is_whole:
        pairs = np.sort(np.column_stack([sources, items[: len(used)]]))
        both = snapshot.count(Ragged(2 * np.arange(len(used) + 1), pairs.ravel()))
    has_link = np.arange(len(items)) < len(used)
    counts = Counts(
        snapshot.n,
        snapshot.n_items,
        np.append(both, item_counts[popular]),
        np.append(item_counts[sources], np.full(len(popular), snapshot.n)),
        item_counts[items].copy,
        1 + has_link,
    )
    sides = {
        "item": vocabulary.shown[items],
        "antecedent": vocabulary.column(Ragged(offsets_of(has_link), sources)),
        "consequent": vocabulary.column(singletons(items)),
    }
    return pl.DataFrame(sides | columns_of(columns, counts) | {"popular": ~has_link})
