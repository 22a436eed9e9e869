"""One reading: its options and facts, what its caller asks for besides, and the columns that these name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from rulebase.readers.conditions import Condition
from rulebase.readers.facts import Instructions, requested_cuts


@dataclass(frozen=True)
class Job(Instructions):
    """`rulebase.readers.read` explains the fields."""

    known: pl.Series | None = None
    extra: str | None = None
    partial: bool = False
    latest: int | None = None

    def with_options(self, **options: Any) -> Self:
        return replace(self, options=self.options.updated(**options))

    def knows(self, items: Sequence[str]) -> bool:
        """Whether most of these are items of the earlier data."""
        if self.known is None or not items:
            return False
        return 2 * pl.Series(items).is_in(self.known.cast(pl.String).implode()).sum() > len(items)

    @cached_property
    def conditions(self) -> list[Condition]:
        return [Condition.parse(text) for text in self.options.where]

    @cached_property
    def claimed(self) -> list[str]:
        """The columns that have another job than to hold items."""
        names = (*self.key, *self.options.claimed, self.extra)
        return [name for name in names if name]

    @cached_property
    def named(self) -> list[str]:
        """The columns that the options name."""
        tested = [condition.column for condition in self.conditions]
        cut = [request.column for request in requested_cuts(self.options) if request.column]
        return [*self.claimed, *self.options.item, *self.options.columns, *tested, *cut]

    @property
    def expected(self) -> list[str]:
        """The columns that the options name, or that the earlier data had."""
        return [*self.named, *self.earlier_columns]
