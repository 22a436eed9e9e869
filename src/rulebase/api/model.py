"""The model: the public face of rulebase, with no algorithm in it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from rulebase._core.messages import InputError
from rulebase.analysis import questions
from rulebase.analysis.contexts import concepts_table
from rulebase.analysis.hit_rate import HitRate, hit_rate
from rulebase.analysis.questions import Explanation, explain
from rulebase.analysis.recommend import baskets_in, recommendations
from rulebase.analysis.score import score
from rulebase.analysis.trend import trend_frame
from rulebase.api import display
from rulebase.api.change import Change
from rulebase.api.keywords import RecommendOptions, ScoreOptions, checked, split
from rulebase.api.trend import Trend
from rulebase.data.ids import Id, id_list
from rulebase.data.items import Label
from rulebase.data.thresholds import Share, Threshold, Window, whole_number
from rulebase.readers.options import ReadingOptions
from rulebase.rules.filters import Filters, Items
from rulebase.rules.frames import Kind, covers_frame, items_frame, itemsets_frame
from rulebase.rules.highlights import first_basis, highlights
from rulebase.rules.listing import rules_table
from rulebase.rules.query import Query
from rulebase.state.interrupts import interruptible
from rulebase.state.owner import Owner
from rulebase.state.policy import Policy
from rulebase.state.snapshot import Snapshot
from rulebase.state.storage import saving


class Model:
    """Transactions with their concepts, generators and covers. Get one from `mine`, `load` or `merge`.

    Every update is all or nothing, and threads may share a model. The examples in its methods use this one:

    >>> shop = rulebase.mine([["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]], min_count=1)
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._owner = Owner(snapshot)

    @property
    def _snapshot(self) -> Snapshot:
        return self._owner.snapshot

    @property
    def n_transactions(self) -> int:
        return self._owner.now.n

    @property
    def n_concepts(self) -> int:
        now = self._owner.now
        return now.n_concepts if now.min_count else self._snapshot.lattice("concept").n

    @property
    def n_generators(self) -> int:
        """At `min_count=0` this asks for the bottom concept's generators, which can be very many."""
        now = self._owner.now
        return now.n_generators if now.min_count else self._snapshot.lattice("generators").generators.n

    @property
    def min_count(self) -> int:
        """The count that a concept needs now."""
        return self._owner.now.min_count

    @property
    def min_support(self) -> float | None:
        """The share that the count follows, or None if the count is fixed."""
        threshold = self._owner.now.settings.threshold
        return float(threshold.value) if threshold.kind == "support" else None

    @property
    def window(self) -> Window | None:
        return self._owner.now.settings.window

    @interruptible
    def info(self) -> dict[str, Any]:
        """The model's sizes and settings, which take no work.

        At `min_count=0`, `generators` is therefore None, and `occurring_generators` counts those that some
        transaction holds. `n_generators` counts all.

        >>> shop.info()["threshold"]
        'min count 1'
        """
        return saving.describe(self._snapshot)

    @interruptible
    def items(self) -> pl.DataFrame:
        """Each `item` as results show it, with its `code` in the data and its `count`.

        >>> shop.items().select("item", "code", "count").rows()
        [('jam', 'jam', 1), ('milk', 'milk', 2), ('tea', 'tea', 3)]
        """
        return items_frame(self._snapshot)

    @interruptible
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

    @interruptible
    def itemsets(
        self, kind: Kind = "frequent", *, min_length: int = 1, max_length: int | None = None, top: int | None = None
    ) -> pl.DataFrame:
        """The `frequent`, `closed` or `maximal` itemsets as `items`, `count` and `support`, the commonest first.

        The limits on length choose among these sets: they do not change which are closed or maximal.

        >>> shop.itemsets("maximal").rows()
        [(['milk', 'tea'], 2, 0.5), (['jam'], 1, 0.25)]
        """
        return itemsets_frame(self._snapshot, kind, min_length, max_length, top)

    @interruptible
    def covers(self) -> pl.DataFrame:
        """The ids of each `parent` and `child` with no concept between them. The child has more items.

        >>> shop.covers().rows()
        [(0, 1), (1, 2), (0, 3)]
        """
        return covers_frame(self._snapshot.lattice("concept"))

    @interruptible
    def rules(self, basis: str = "compact", min_confidence: Share = 0.0, **filters: Unpack[Filters]) -> pl.DataFrame:
        """A basis as `antecedent`, `consequent`, `count`, `support`, `confidence` and `lift`.

        The filters are on items (`has`, `lacks`, `consequent_has`, …), on lengths (`max_antecedent`, …) and on measures
        (`min_lift`, and `at_least` and `at_most` as `{measure: bound}`). `by` names a measure to sort by, `top` keeps
        the best, and `measures` adds columns. `docs/rules.md` lists them all. `rules("findings")` is `findings()`.

        >>> shop.rules(min_confidence=1).select("antecedent", "consequent", "count").rows()
        [(['milk'], ['tea'], 2)]
        """
        return rules_table(self._snapshot, Query.of(basis=basis, min_confidence=min_confidence, **filters))

    @interruptible
    def findings(self, *, min_confidence: Share = 0.0, **filters: Unpack[Filters]) -> pl.DataFrame:
        """The rules that chance does not explain, the surest first, with `expected` and `p_chance`.

        The filters and the other columns are those of `rules`. `top` makes the search quicker, and `alpha` is the
        accepted chance of any false finding, 5% by default.

        >>> model = rulebase.mine([["tea", "milk"]] * 50 + [["jam"]] * 50)
        >>> model.findings(top=10).select("antecedent", "consequent", "count").rows()
        [(['milk'], ['tea'], 50)]
        """
        query = Query.findings(min_confidence=min_confidence, **checked(Model.findings, filters))
        return rules_table(self._snapshot, query)

    @interruptible
    def highlights(
        self, n: int = 20, basis: str | None = None, min_confidence: Share = 0.0, **filters: Unpack[Filters]
    ) -> pl.DataFrame:
        """The rules to read first: the best findings between different products, and then some between `variants`.

        A `family` of items that all go together is one row, and near repeats are left out. A named basis, or the
        compact one of a formal context, is ranked by interest.

        >>> model = rulebase.mine([["tea", "milk"]] * 50 + [["jam"]] * 50)
        >>> model.highlights().select("antecedent", "consequent", "count").rows()
        [(['milk'], ['tea'], 50)]
        """
        snapshot = self._snapshot
        query = Query.of(basis=basis or first_basis(snapshot), min_confidence=min_confidence, **filters)
        return highlights(snapshot, n, query)

    @interruptible
    def count(self, items: Items) -> int:
        """The number of transactions that hold these items, frequent or not.

        >>> shop.count(["tea", "milk"])
        2
        """
        return questions.count(self._snapshot, items)

    @interruptible
    def closure(self, items: Items) -> list[Label]:
        """The items common to the transactions that hold these. If none does, that is all items.

        >>> shop.closure("milk")
        ['milk', 'tea']
        """
        return questions.closure(self._snapshot, items)

    @interruptible
    def transactions(self, items: Items = (), *, without: Items = ()) -> pl.DataFrame:
        """The `id` and `items` of the transactions that hold `items` but not all of `without`.

        A rule's exceptions are `transactions(antecedent, without=consequent)`.

        >>> shop.transactions("tea", without="milk").rows()
        [(2, ['tea'])]
        """
        return questions.transactions_frame(self._snapshot, items, without)

    @interruptible
    def explain(self, antecedent: Items, consequent: Items) -> Explanation:
        """Any rule's figures, and the rules of the compact basis that it follows from.

        >>> shop.explain("tea", "milk").rule.select("count", "antecedent_support").row(0)
        (2, 0.75)
        """
        return explain(self._snapshot, antecedent, consequent)

    @interruptible
    def trend(self, antecedent: Items, consequent: Items = (), *, every: str | None = None) -> pl.DataFrame:
        """A rule's `count`, `confidence` and `expected` count in each `period` that has `transactions`.

        `every` is `1d`, `1w` or `1mo`, and by default suits the model's span. Without a consequent this gives the
        `support` of an item or itemset, whose count is expected to follow the number and sizes of the transactions.

        >>> import polars as pl
        >>> sales = pl.DataFrame({"day": ["2026-03-02", "2026-03-03"], "items": [["tea", "milk"], ["tea"]]})
        >>> rulebase.mine(sales, time="day").trend("tea", "milk")["count", "confidence"].rows()
        [(1, 1.0), (0, 0.0)]
        """
        return Trend(trend_frame(self._snapshot, antecedent, consequent, every))

    @interruptible
    def recommend(self, baskets: Any, top: int = 5, **options: Unpack[RecommendOptions]) -> pl.DataFrame:
        """For each `basket`, the `top` items that it lacks, best first, each with the rule behind it.

        The evidence of all a basket's items is combined, whatever the threshold. An item that no rule leads to is
        marked `popular`. The filters of `rules` choose among these links and popular items. With `method="rules"`,
        which `by` or a `basis` implies, each item is ranked by its best listed rule alone. `baskets` is an item, a list
        of items, or any data that `add` takes.

        >>> model = rulebase.mine([["tea", "cup"]] * 20 + [["jam"]] * 30)
        >>> model.recommend("tea")["item", "popular"].rows()
        [('cup', False), ('jam', True)]
        """
        snapshot, (reading, filters) = self._snapshot, split(checked(Model.recommend, options))
        return recommendations(snapshot, baskets_in(snapshot, baskets, reading), top, filters)

    @interruptible
    def hit_rate(self, baskets: Any = None, top: int = 10, **options: Unpack[RecommendOptions]) -> HitRate:
        """How often `recommend` finds an item that was hidden from a basket, beside how often popularity does.

        Without `baskets`, a fifth of the model's own are held out. `options` are those of `recommend`.

        >>> model = rulebase.mine([["tea", "cup"]] * 20 + [["jam"]] * 30)
        >>> model.hit_rate([["tea", "cup"]], top=1)
        HitRate(rules=1.0, popularity=0.0, baskets=1, top=1)
        """
        snapshot, (reading, filters) = self._snapshot, split(checked(Model.hit_rate, options))
        batch = None if baskets is None else questions.read_alike(snapshot, baskets, reading)
        return hit_rate(snapshot, batch, top, filters)

    @interruptible
    def score(self, data: Any, rules: Any = None, **options: Unpack[ScoreOptions]) -> pl.DataFrame:
        """Rules with their figures on other data, as `test_count`, `test_confidence` and so on.

        They are the given frame of rules, ours or mlxtend's, or else what `rules` lists with the filters in `options`.

        >>> shop.score([["milk", "tea"], ["milk"]], min_confidence=1)["test_confidence"].to_list()
        [0.5]
        """
        snapshot, (reading, filters) = self._snapshot, split(checked(Model.score, options))
        if rules is not None and filters:
            raise InputError(f"Give either a frame of rules or filters such as {min(filters)}, not both.")
        rules = self.rules(**filters) if rules is None else rules
        return score(snapshot, questions.read_alike(snapshot, data, reading), rules)

    @interruptible
    def add(
        self,
        data: Any,
        ids: Iterable[Id] | None = None,
        *,
        again: bool = False,
        expire: bool = False,
        **options: Unpack[ReadingOptions],
    ) -> Change:
        """Add transactions. Files and tables are read as the model's first were. `options` hold for this add.

        A known id with the same items and time is skipped. So is what a file has already brought, unless `again`.
        A jump in the dates by which most of a window in time would expire is refused, unless `expire`.

        >>> shop.add([["milk"]]).broken().select("antecedent", "consequent", "broken_by").rows()
        [(['milk'], ['tea'], [4])]
        """
        if options:
            checked(Model.add, options)
        return Change(self._owner.add(data, None if ids is None else id_list(ids), again, options, expire))

    @interruptible
    def remove(self, ids: Iterable[Id] | None = None, *, of_customer: Id | float | None = None) -> Change:
        """Remove the transactions with these ids, or all those of one customer. Expired ones do not return.

        >>> shop.remove([3]).transactions().rows()
        [(3, 'removed')]
        """
        if (ids is None) == (of_customer is None):
            raise InputError("Give either the ids of the transactions to remove, or of_customer=.")
        return Change(
            self._owner.remove(id_list(ids)) if of_customer is None else self._owner.remove_customer(of_customer)
        )

    @interruptible
    def remove_data(self, data: Any, *, again: bool = False, **options: Unpack[ReadingOptions]) -> Change:
        """Remove the transactions in `data`: by their ids if they have any, and else by their content.

        A file that was removed already removes nothing more, unless `again`.

        >>> shop.remove_data([["tea"]]).transactions().rows()
        [(2, 'removed')]
        """
        return Change(self._owner.remove_data(data, again, checked(Model.remove_data, options)))

    @interruptible
    def set_threshold(self, *, min_support: Share | None = None, min_count: int | None = None) -> Change:
        """Move to a new threshold. With neither given, rulebase chooses one.

        >>> shop.set_threshold(min_count=2).concepts().select("status", "items").rows()
        [('removed', ['jam'])]
        """
        return Change(self._owner.set_threshold(Threshold.given(min_support, min_count)))

    @interruptible
    def set_reading(self, *, forget: Iterable[str] = (), **options: Unpack[ReadingOptions]) -> None:
        """Change how later data is read. `forget` names options to drop. The model's transactions stay as they are.

        >>> model = rulebase.mine([["tea"]], min_count=1)
        >>> model.set_reading(max_items=50)
        >>> model.info()["reading"]
        {'max_items': 50}
        """
        self._owner.remember(checked(Model.set_reading, options), [forget] if isinstance(forget, str) else list(forget))

    @property
    def max_size(self) -> int:
        """The size guard's limit on concepts and generators together, and on the rules in one listing."""
        return self._owner.now.settings.max_size

    @max_size.setter
    def max_size(self, limit: int) -> None:
        self._owner.set_max_size(whole_number("max_size", limit, 1))

    @interruptible
    def copy(self) -> "Model":
        """A model that later updates of this one leave alone.

        >>> earlier, _ = shop.copy(), shop.add([["jam"]])
        >>> earlier.n_transactions
        4
        """
        return Model(self._snapshot)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (replace(self._snapshot),)

    @interruptible
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file. Whatever happens, the file is afterwards the old one or the new one.

        >>> shop.save("shop.rb")
        """
        saving.save(self._owner.written(), path)

    def __repr__(self) -> str:
        info = self.info()
        return "<rulebase.Model: {transactions:,} transactions, {concepts:,} concepts, {threshold}>".format(**info)

    def _repr_html_(self) -> str | None:
        return display.as_html(self)


# The package's other layers reach a model's state through these functions, which users' `Model` need not show.


def snapshot_of(model: Model) -> Snapshot:
    """The model at this moment. Later updates leave it as it is."""
    return model._snapshot


def known_ids(model: Model, ids: list[str]) -> list[str]:
    return model._owner.known_ids(ids)


def with_policy(model: Model, policy: Policy) -> Model:
    """A copy whose updates take the routes that this policy chooses."""
    copy = model.copy()
    copy._owner = Owner(copy._snapshot, policy)
    return copy
