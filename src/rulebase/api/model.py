"""The model: the public face of rulebase, with no algorithm in it."""

import os
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from rulebase._core.errors import InputError
from rulebase.analysis import questions
from rulebase.analysis.changes.comparison import WholeComparison
from rulebase.analysis.contexts.concepts import concepts_table
from rulebase.analysis.explain import Explanation, explain
from rulebase.analysis.hit_rate import HitRate, hit_rate
from rulebase.analysis.recommend import recommendations
from rulebase.analysis.score import score
from rulebase.api import display
from rulebase.api.change import Change
from rulebase.data.items import Label
from rulebase.data.thresholds import AUTOMATIC, Share, Threshold, Window, whole_number
from rulebase.readers import read
from rulebase.readers.iterables import PLAIN_ROWS
from rulebase.readers.recipe import OPTIONS
from rulebase.rules.frames import covers_frame
from rulebase.rules.highlights import highlights
from rulebase.rules.itemsets import Kind, itemsets_frame
from rulebase.rules.listing import Items, Query, rules_frame, select
from rulebase.state import storage, updates
from rulebase.state.edits import NO_ROWS, Edit, plan_add, plan_removal, rows_of_data, rows_of_ids
from rulebase.state.ledger import Id, id_list
from rulebase.state.snapshot import Snapshot
from rulebase.state.tracker import Tracker


class Model:
    """Transactions with their concepts, generators and covers. Get one from `mine`, `load` or `merge`.

    Every update is all or nothing, and threads may share a model.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._lock, self._tracker = threading.RLock(), Tracker(snapshot)

    @property
    def _snapshot(self) -> Snapshot:
        with self._lock:
            return self._tracker.snapshot()

    @property
    def n_transactions(self) -> int:
        with self._lock:
            return self._tracker.n

    @property
    def n_concepts(self) -> int:
        with self._lock:
            return self._tracker.n_concepts if self._tracker.min_count else self._snapshot.lattice("concept").n

    @property
    def n_generators(self) -> int:
        """At `min_count=0` this asks for the bottom concept's generators, which can be very many."""
        with self._lock:
            tracker = self._tracker
            return tracker.n_generators if tracker.min_count else self._snapshot.lattice("generators").generators.n

    @property
    def min_count(self) -> int:
        """The count that a concept needs now."""
        with self._lock:
            return self._tracker.min_count

    @property
    def min_support(self) -> float | None:
        """The share that the count follows, or None if the count is fixed."""
        threshold = self._tracker.settings.threshold
        return float(threshold.value) if threshold.kind == "support" else None

    @property
    def window(self) -> Window | None:
        return self._tracker.settings.window

    def info(self) -> dict[str, Any]:
        """The model's sizes and settings. `generators` leaves out those of a bottom that no transaction holds."""
        snapshot = self._snapshot
        return {
            "transactions": snapshot.n,
            "items": snapshot.n_items,
            "concepts": snapshot.lattice("concept").n,
            "generators": snapshot.lattice().generators.n,
            "min_count": snapshot.min_count,
            "threshold": str(snapshot.settings.threshold),
            "window": snapshot.settings.window,
            "max_size": snapshot.settings.max_size,
            "reading": _split(snapshot.settings.recipe.to_json())[0],
        }

    def items(self) -> pl.DataFrame:
        """Each `item` as results show it, with its `label` in the data and its `count`."""
        return questions.items_frame(self._snapshot)

    def concepts(
        self, *, generators: bool = True, extents: bool = False, stability: bool = False, top: int | None = None
    ) -> pl.DataFrame:
        """`id`, `items`, `count`, `support` and `generators`, by falling count. An id is a position in this list.

        `extents` adds the ids of each concept's transactions as `extent`. `stability` adds the share of the subsets
        of those that still have just the concept's items in common. `top` keeps only the first so many.

        >>> shop.concepts(extents=True).select("items", "extent").rows()
        [([], [0, 1, 2, 3]), (['tea'], [0, 1, 2]), (['milk', 'tea'], [0, 1]), (['jam'], [3])]
        """
        return concepts_table(self._snapshot, generators=generators, extents=extents, stability=stability, top=top)

    def itemsets(
        self, kind: Kind = "frequent", *, min_length: int = 1, max_length: int | None = None, top: int | None = None
    ) -> pl.DataFrame:
        """The `frequent`, `closed` or `maximal` itemsets as `items`, `count` and `support`, the commonest first.

        The limits on length choose among these sets: they do not change which are closed or maximal.

        >>> shop.itemsets("maximal").rows()
        [(['milk', 'tea'], 2, 0.5), (['jam'], 1, 0.25)]
        """
        return itemsets_frame(self._snapshot, kind, min_length, max_length, top)

    def covers(self) -> pl.DataFrame:
        """The ids of each `parent` and `child` with no concept between them. The child has more items."""
        return covers_frame(self._snapshot.lattice("concept"))

    def rules(self, basis: str = "compact", min_confidence: Share = 0.0, **filters: Any) -> pl.DataFrame:
        """A basis as `antecedent`, `consequent`, `count`, `support`, `confidence` and `lift`.

        Filters: `has`, `lacks`, `antecedent_has`, `antecedent_lacks`, `consequent_has`, `consequent_lacks` (items);
        `min_antecedent`, `max_antecedent`, `min_consequent`, `max_consequent` (lengths); `min_lift`, and
        `at_least` and `at_most` as `{measure: bound}`; `base_rates=False` to drop inexact rules with an empty
        antecedent; `by` a measure to sort, and `top` to keep the best. `measures` names more columns.
        """
        snapshot, query = self._snapshot, Query.of(basis=basis, min_confidence=min_confidence, **filters)
        columns = query.columns()
        return rules_frame(snapshot, select(snapshot, query), columns)

    def highlights(
        self, n: int = 20, basis: str = "compact", min_confidence: Share = 0.0, **filters: Any
    ) -> pl.DataFrame:
        """The rules to read first: those with the most interest, less near repeats of a better one."""
        return highlights(self._snapshot, n, Query.of(basis=basis, min_confidence=min_confidence, **filters))

    def count(self, items: Items) -> int:
        """The number of transactions that hold these items, frequent or not."""
        return len(questions.holders(self._snapshot, items))

    def closure(self, items: Items) -> list[Label]:
        """The items common to the transactions that hold these. If none does, that is all items."""
        return questions.closure(self._snapshot, items)

    def transactions(self, items: Items = (), *, without: Items = ()) -> pl.DataFrame:
        """The `id` and `items` of the transactions that hold `items` but not all of `without`.

        A rule's exceptions are `transactions(antecedent, without=consequent)`.
        """
        return questions.transactions_frame(self._snapshot, items, without)

    def explain(self, antecedent: Items, consequent: Items) -> Explanation:
        """Any rule's figures, and the rules of the compact basis that it follows from."""
        return explain(self._snapshot, antecedent, consequent)

    def recommend(self, baskets: Any, top: int = 5, **options: Any) -> pl.DataFrame:
        """For each `basket`, the `top` items that it lacks, best first, each with the rule behind it.

        The evidence of all a basket's items is combined, whatever the threshold. An item that no rule leads to is
        marked `popular`. `lacks` and `consequent_lacks` bar items. With `by`, a basis or another filter of `rules`,
        each item is ranked by its best listed rule alone. `baskets` is any data that `add` takes.

        >>> import rulebase
        >>> model = rulebase.mine([["tea", "cup"], ["tea", "cup"], ["jam"], ["jam"], ["jam"]])
        >>> model.recommend([["tea"]])["item", "popular"].rows()
        [('cup', False), ('jam', True)]
        """
        snapshot, (reading, filters) = self._snapshot, _split(options)
        return recommendations(snapshot, questions.read_alike(snapshot, baskets, reading), top, filters)

    def hit_rate(self, baskets: Any = None, top: int = 10, **options: Any) -> HitRate:
        """How often `recommend` finds an item that was hidden from a basket, beside how often popularity does.

        Without `baskets`, a fifth of the model's own are held out. `options` are those of `recommend`.

        >>> import rulebase
        >>> model = rulebase.mine([["tea", "cup"], ["tea", "cup"], ["jam"], ["jam"], ["jam"]])
        >>> model.hit_rate([["tea", "cup"]], top=1)
        HitRate(rules=1.0, popularity=0.0, baskets=1, top=1)
        """
        snapshot, (reading, filters) = self._snapshot, _split(options)
        batch = None if baskets is None else questions.read_alike(snapshot, baskets, reading)
        return hit_rate(snapshot, batch, top, filters)

    def score(self, data: Any, rules: Any = None, **options: Any) -> pl.DataFrame:
        """Rules with their figures on other data, as `test_count`, `test_confidence` and so on.

        They are the given frame of rules, ours or mlxtend's, or else what `rules` lists with the filters in `options`.
        """
        snapshot, (reading, filters) = self._snapshot, _split(options)
        if rules is not None and filters:
            raise InputError(f"Give either a frame of rules or filters such as {min(filters)}, not both.")
        rules = self.rules(**filters) if rules is None else rules
        return score(snapshot, questions.read_alike(snapshot, data, reading), rules)

    def add(self, data: Any, ids: Iterable[Id] | None = None, *, again: bool = False, **options: Any) -> Change:
        """Add transactions. Files and tables are read as the model's first were, unless `options` say otherwise.

        A known id with the same items is skipped. So is a file whose content was already added, unless `again`.
        """
        given = None if ids is None else id_list(ids)
        with self._lock:
            tracker = self._compacted()
            single = type(data) is list and len(data) == 1 and type(data[0]) in PLAIN_ROWS
            if single and not options and (given is None or len(given) == 1):
                if mark := updates.push(tracker, data[0], given[0] if given else None):
                    return Change(self._lock, (tracker, mark))
                tracker = self._compacted()
            batch, recipe = read(data, tracker.settings.recipe.updated(**options))
            return self._apply(plan_add(tracker, replace(tracker.settings, recipe=recipe), batch, given, again))

    def remove(self, ids: Iterable[Id]) -> Change:
        """Remove the transactions with these ids: the exact inverse of adding them."""
        given = id_list(ids)
        with self._lock:
            tracker = self._compacted()
            return self._apply(plan_removal(tracker, rows_of_ids(tracker, given)))

    def remove_data(self, data: Any, **options: Any) -> Change:
        """Remove the transactions in `data`: by their ids if they have any, and else by their content."""
        with self._lock:
            tracker = self._compacted()
            batch, _ = read(data, tracker.settings.recipe.updated(**options))
            return self._apply(plan_removal(tracker, rows_of_data(tracker, batch)))

    def set_threshold(self, *, min_support: Share | None = None, min_count: int | None = None) -> Change:
        """Move to a new threshold. With neither given, rulebase chooses one."""
        threshold = Threshold.given(min_support, min_count) or AUTOMATIC
        with self._lock:
            tracker = self._compacted()
            return self._apply(Edit(replace(tracker.settings, threshold=threshold), tracker.next_id, NO_ROWS))

    @property
    def max_size(self) -> int:
        """The size guard's limit on concepts and generators together, and on the rules in one listing."""
        return self._tracker.settings.max_size

    @max_size.setter
    def max_size(self, limit: int) -> None:
        with self._lock:
            settings = replace(self._tracker.settings, max_size=whole_number("max_size", limit, 1))
            self._tracker = Tracker(replace(self._snapshot, settings=settings))

    def copy(self) -> "Model":
        return Model(self._snapshot)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (replace(self._snapshot),)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file. Whatever happens, the file is afterwards the old one or the new one."""
        storage.save(self._snapshot, path)

    def __repr__(self) -> str:
        info = self.info()
        return "<rulebase.Model: {transactions:,} transactions, {concepts:,} concepts, {threshold}>".format(**info)

    def _repr_html_(self) -> str | None:
        return display.as_html(self)

    def _compacted(self) -> Tracker:
        if self._tracker.needs_compacting():
            self._tracker = Tracker(self._tracker.snapshot())
        return self._tracker

    def _apply(self, edit: Edit) -> Change:
        tracker = self._tracker
        if mark := updates.update_live(tracker, edit):
            return Change(self._lock, (tracker, mark))
        before = tracker.snapshot()
        after = updates.mined(updates.edited(tracker, edit), may_fall=len(edit.removed) > edit.added.n)
        change, chosen = (
            Change(self._lock, WholeComparison(before, after)),
            before.settings.threshold.kind == "auto",
        )
        updates.announce_threshold(after, before.min_count if chosen else None)
        self._tracker = Tracker(after)
        return change


def _split(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reading options, and the others."""
    reading = {name: value for name, value in options.items() if name in OPTIONS}
    return reading, {name: value for name, value in options.items() if name not in reading}
