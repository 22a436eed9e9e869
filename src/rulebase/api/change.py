"""What an update did to a model."""

from contextlib import AbstractContextManager
from importlib import import_module
from typing import Unpack

import polars as pl

from rulebase.analysis.changes.comparison import Comparison, reading
from rulebase.analysis.changes.concepts import ChangedConcepts
from rulebase.analysis.changes.evidence import evidence_of, search_in
from rulebase.analysis.changes.rules import RuleDiff
from rulebase.api import display
from rulebase.api.keywords import checked
from rulebase.data.thresholds import Share, whole_number
from rulebase.rules.filters import ShiftFilters
from rulebase.rules.query import Query
from rulebase.state.interrupts import interruptible
from rulebase.state.owner import Update


class ShiftKeywords(ShiftFilters, total=False):
    between_groups: bool


class Change:
    """The net effect of an add, a removal or a new threshold, or the difference between two models.

    It is worked out when it is read, which is quickest before the model's next update.
    """

    __slots__ = ("_source",)

    def __init__(self, source: Update | Comparison) -> None:
        self._source = source

    @interruptible
    def shifts(self, **filters: Unpack[ShiftKeywords]) -> pl.DataFrame:
        """The items and links whose change chance does not explain: news first, by `worth` or else the surest first.

        An add looks back over stretches from a day to a month, or without times over the last adds. A shift that an
        earlier add showed is `ongoing`, and an add that was made before gives the last add's shifts again. A removal
        compares the transactions that stay with those that went, and two models those that only one of them has.
        Where nothing changed, the chance of any shift at all is at most `alpha`, 5% by default.

        An item's own shift has an empty `antecedent`. `expected` is the `count_after` if nothing had shifted, `since`
        the day on which it began, and `also` lists the further items that the row stands for.

        >>> import rulebase
        >>> model = rulebase.mine([["tea"], ["jam"]] * 50, min_count=5)
        >>> model.add([["tea", "ice"], ["jam"]] * 20).shifts().select("kind", "consequent", "count_after").rows()
        [('appeared', ['ice'], 20)]
        """
        with comparison_of(self) as comparison:
            search = search_in(comparison, Query.of(**checked(Change.shifts, filters)))
            return evidence_of(comparison, search).shifts

    @interruptible
    def concepts(self) -> pl.DataFrame:
        """The concepts whose `status` is `new`, `modified`, `genitor` or `removed`.

        A modified concept changed its count, and a genitor its generators. In a batch one can do both; it is then
        listed as modified, with `is_genitor` set. `count` and `generators` are those after the change, beside
        `count_before` and `generators_before`.

        >>> import rulebase
        >>> rulebase.mine([["a", "b"]], min_count=1).add([["a"]]).concepts().select("status", "items").rows()
        [('new', ['a']), ('genitor', ['a', 'b'])]
        """
        with comparison_of(self) as comparison:
            return ChangedConcepts(comparison).frame()

    @interruptible
    def rules(
        self,
        basis: str = "compact",
        min_confidence: Share = 0.0,
        *,
        moved: bool = False,
        top: int | None = None,
        **filters: Unpack[ShiftFilters],
    ) -> pl.DataFrame:
        """The rules whose `status` is `added` or `removed`, the most important first.

        `count`, `support`, `confidence` and `lift` are a removed rule's figures before the change and any other's
        after it; each also stands with `_before` and `_after`. `importance` is the rule's interest, weighted by how
        far its figures moved. For an exact rule that no longer holds, `broken_by` lists the transactions that broke it.
        With `moved`, the rules that stayed while their count or confidence changed follow, as `moved`. With `top`,
        only so many of each status are built.

        >>> import rulebase
        >>> change = rulebase.mine([["a", "b"], ["c"]], min_count=1).add([["a"]])
        >>> change.rules("generic").select("status", "antecedent", "consequent").rows()
        [('removed', ['a'], ['b'])]
        """
        query = Query.of(basis, min_confidence=min_confidence, **checked(Change.rules, filters))
        with comparison_of(self) as comparison:
            diff = RuleDiff(comparison, query, bool(moved))
            return diff.frame(diff.rules if top is None else diff.best(diff.rules, whole_number("top", top, 1)))

    @interruptible
    def broken(self, basis: str = "generic") -> pl.DataFrame:
        """The exact rules that no longer hold, with the ids of the transactions that broke them in `broken_by`.

        >>> import rulebase
        >>> change = rulebase.mine([["a", "b"], ["c"]], min_count=1).add([["a"]])
        >>> change.broken().select("antecedent", "consequent", "broken_by").rows()
        [(['a'], ['b'], [2])]
        """
        with comparison_of(self) as comparison:
            diff = RuleDiff(comparison, Query.of(basis, min_confidence=1))
            return diff.frame(diff.broken())

    @interruptible
    def transactions(self) -> pl.DataFrame:
        """The `id` of each transaction that came or went, with the `status` `added` or `removed`.

        >>> import rulebase
        >>> rulebase.mine([["a"]], min_count=1, window=1).add([["b"]]).transactions().rows()
        [(1, 'added'), (0, 'removed')]
        """
        with comparison_of(self) as comparison:
            gone, come = comparison.rows()
        sides = (("added", come), ("removed", gone))
        return pl.concat([pl.DataFrame({"id": side.ids}).with_columns(status=pl.lit(status)) for status, side in sides])

    @interruptible
    def __str__(self) -> str:
        """The command's report. Its words lie in a higher layer."""
        return str(import_module("rulebase.render.changes").report_of(self))

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str | None:
        return display.as_html(self)


def comparison_of(change: Change) -> AbstractContextManager[Comparison]:
    """The two states of a change, for the package's other layers. A stream waits until the block ends."""
    return reading(change._source)
