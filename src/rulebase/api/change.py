"""What an update did to a model."""

from typing import Any

import polars as pl

from rulebase.analysis.changes.comparison import Comparison, LocalComparison, reading
from rulebase.analysis.changes.differences import changed_concepts, changed_rules
from rulebase.api import display
from rulebase.data.thresholds import Share
from rulebase.state.owner import Update


class Change:
    """The net effect of an add, a removal or a new threshold, or the difference between two models.

    It is worked out when it is read, which is quickest before the model's next update.
    """

    __slots__ = ("_source",)

    def __init__(self, source: Update | Comparison, earlier: Any = None) -> None:
        self._source = source if earlier is None else LocalComparison(*earlier) if type(earlier) is tuple else earlier

    def concepts(self) -> pl.DataFrame:
        """The concepts whose `status` is `new`, `modified`, `genitor` or `removed`.

        A modified concept changed its count, and a genitor its generators. In a batch one can do both; it is then
        listed as modified, with `is_genitor` set. `count` and `generators` are those after the change, beside
        `count_before` and `generators_before`.
        """
        with reading(self._source) as comparison:
            return changed_concepts(comparison)

    def rules(self, basis: str = "compact", min_confidence: Share = 0.0, *, moved: bool = False) -> pl.DataFrame:
        """The rules whose `status` is `added` or `removed`, the most important first.

        `count`, `support`, `confidence` and `lift` are a removed rule's figures before the change and any other's
        after it; each also stands with `_before` and `_after`. `importance` is the rule's interest, weighted by how
        far its figures moved. For an exact rule that no longer holds, `broken_by` lists the transactions that broke it.
        With `moved`, the rules that stayed while their count or confidence changed follow, as `moved`.
        """
        with reading(self._source) as comparison:
            return changed_rules(comparison, basis, min_confidence, moved)

    def broken(self, basis: str = "generic") -> pl.DataFrame:
        """The exact rules that no longer hold, with the ids of the transactions that broke them in `broken_by`."""
        return self.rules(basis, 1).filter(pl.col("broken_by").list.len() > 0)

    def transactions(self) -> pl.DataFrame:
        """The `id` of each transaction that came or went, with the `status` `added` or `removed`."""
        with reading(self._source) as comparison:
            gone, come = comparison.rows()
        sides = (("added", come), ("removed", gone))
        return pl.concat([pl.DataFrame({"id": side.ids}).with_columns(status=pl.lit(status)) for status, side in sides])

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str | None:
        return display.as_html(self)
