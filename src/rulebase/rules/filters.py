"""The filters on rules, each declared once. `Query` applies them, and `docs/rules.md` describes them.

A keyword with a `FilterHelp` is also an option of the command, so this module must load without NumPy or Polars.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple, TypedDict

Items = str | int | Iterable[str | int]
Names = str | Iterable[str]
MeasureBounds = Mapping[str, float] | None


class FilterHelp(NamedTuple):
    metavar: str
    text: str


class ItemFilters(TypedDict, total=False):
    """The filters on what a rule is about."""

    has: Annotated[Items, FilterHelp("ITEM", "On either side.")]
    has_any: Annotated[Items, FilterHelp("ITEM", "Any of these items, on either side.")]
    has_group: Annotated[Names, FilterHelp("GROUP", "Any item of this group, on either side.")]
    has_column: Annotated[Names, FilterHelp("COLUMN", "Any value of this column, on either side.")]
    lacks: Annotated[Items, FilterHelp("ITEM", "On neither side.")]
    lacks_group: Annotated[Names, FilterHelp("GROUP", "No item of this group.")]
    lacks_column: Annotated[Names, FilterHelp("COLUMN", "No value of this column.")]
    antecedent_has: Annotated[Items, FilterHelp("ITEM", "On the left.")]
    antecedent_has_any: Annotated[Items, FilterHelp("ITEM", "Any of these on the left.")]
    antecedent_has_group: Annotated[Names, FilterHelp("GROUP", "Any of its items on the left.")]
    antecedent_has_column: Annotated[Names, FilterHelp("COLUMN", "Any of its values on the left.")]
    antecedent_lacks: Annotated[Items, FilterHelp("ITEM", "Not on the left.")]
    consequent_has: Annotated[Items, FilterHelp("ITEM", "On the right.")]
    consequent_has_any: Annotated[Items, FilterHelp("ITEM", "Any of these on the right.")]
    consequent_has_group: Annotated[Names, FilterHelp("GROUP", "Any of its items on the right.")]
    consequent_has_column: Annotated[Names, FilterHelp("COLUMN", "Any of its values on the right.")]
    consequent_lacks: Annotated[Items, FilterHelp("ITEM", "Not on the right.")]
    across_groups: Annotated[bool, FilterHelp("", "The two sides share no group.")]
    min_antecedent: Annotated[int | None, FilterHelp("N", "The fewest items on the left.")]
    max_antecedent: Annotated[int | None, FilterHelp("N", "The most items on the left. Findings have 3 by default.")]
    min_consequent: Annotated[int | None, FilterHelp("N", "The fewest items on the right.")]
    max_consequent: Annotated[int | None, FilterHelp("N", "The most items on the right.")]


class ShiftFilters(ItemFilters, total=False):
    alpha: float | None


class RuleFilters(ShiftFilters, total=False):
    """Those, with the filters on figures, the order and the choice of columns."""

    min_lift: Annotated[float | None, FilterHelp("X", "The least lift.")]
    at_least: Annotated[MeasureBounds, FilterHelp("MEASURE=X", "Such as lift=2 or support=1%.")]
    at_most: Annotated[MeasureBounds, FilterHelp("MEASURE=X", "Such as p_adjusted=0.05.")]
    base_rates: bool | None
    between_groups: bool
    by: str | None
    measures: Names
    max_size: int | None


class Filters(RuleFilters, total=False):
    """All keywords of `Model.rules` and `Model.findings`."""

    top: int | None
