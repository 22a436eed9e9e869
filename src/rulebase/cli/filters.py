"""The options that choose rules."""

from dataclasses import dataclass
from typing import Annotated, Any

from rulebase._core.errors import InputError
from rulebase.cli.groups import Group
from rulebase.cli.options import MaxSize, option, switch

_BASES = "findings, compact, generic, duquenne-guigues, luxenburger, informative, min-max or all."


@dataclass
class FirstBasis(Group):
    """For a command that shows findings unless it is told otherwise."""

    basis: Annotated[
        str | None, option("NAME", f"{_BASES} By default findings on the screen, and compact in a file.")
    ] = None
    min_confidence: Annotated[str | None, option("SHARE", "The least confidence: 60% or 0.6.")] = None
    alpha: Annotated[float | None, option("RATE", "The accepted chance of any false finding: 0.05 by default.")] = None

    def __post_init__(self) -> None:
        """These are used last, so they are checked before the work that they would waste."""
        from rulebase.data.thresholds import exact_share
        from rulebase.rules.bases.names import checked_basis
        from rulebase.stats.corrections import checked_alpha

        if self.basis is not None:
            checked_basis(self.basis)
        if self.min_confidence is not None:
            exact_share("--min-confidence", self.min_confidence)
        if self.alpha is not None:
            checked_alpha(self.alpha)


@dataclass
class Basis(Group):
    basis: Annotated[str, option("NAME", _BASES)] = "compact"
    min_confidence: Annotated[str | None, option("SHARE", "The least confidence: 60% or 0.6.")] = None

    def __post_init__(self) -> None:
        FirstBasis(self.basis, self.min_confidence)


_PANEL = "Filters (items, groups, columns and bounds are repeatable)"


def _filter(metavar: str, help_: str) -> Any:
    return option(metavar, help_, _PANEL)


@dataclass
class ItemFilters(Group):
    has: Annotated[list[str] | None, _filter("ITEM", "On either side.")] = None
    has_any: Annotated[list[str] | None, _filter("ITEM", "Any of these items, on either side.")] = None
    has_group: Annotated[list[str] | None, _filter("GROUP", "Any item of this group, on either side.")] = None
    has_column: Annotated[list[str] | None, _filter("COLUMN", "Any value of this column, on either side.")] = None
    lacks: Annotated[list[str] | None, _filter("ITEM", "On neither side.")] = None
    lacks_group: Annotated[list[str] | None, _filter("GROUP", "No item of this group.")] = None
    lacks_column: Annotated[list[str] | None, _filter("COLUMN", "No value of this column.")] = None
    antecedent_has: Annotated[list[str] | None, _filter("ITEM", "On the left.")] = None
    antecedent_has_any: Annotated[list[str] | None, _filter("ITEM", "Any of these on the left.")] = None
    antecedent_has_group: Annotated[list[str] | None, _filter("GROUP", "Any of its items on the left.")] = None
    antecedent_has_column: Annotated[list[str] | None, _filter("COLUMN", "Any of its values on the left.")] = None
    antecedent_lacks: Annotated[list[str] | None, _filter("ITEM", "Not on the left.")] = None
    consequent_has: Annotated[list[str] | None, _filter("ITEM", "On the right.")] = None
    consequent_has_any: Annotated[list[str] | None, _filter("ITEM", "Any of these on the right.")] = None
    consequent_has_group: Annotated[list[str] | None, _filter("GROUP", "Any of its items on the right.")] = None
    consequent_has_column: Annotated[list[str] | None, _filter("COLUMN", "Any of its values on the right.")] = None
    consequent_lacks: Annotated[list[str] | None, _filter("ITEM", "Not on the right.")] = None
    across_groups: Annotated[bool | None, switch("--across-groups", "The two sides share no group.", _PANEL)] = None
    min_antecedent: Annotated[int | None, _filter("N", "The fewest items on the left.")] = None
    max_antecedent: Annotated[int | None, _filter("N", "The most items on the left. Findings have 3 by default.")] = (
        None
    )
    min_consequent: Annotated[int | None, _filter("N", "The fewest items on the right.")] = None
    max_consequent: Annotated[int | None, _filter("N", "The most items on the right.")] = None


@dataclass
class Filters(ItemFilters):
    min_lift: Annotated[float | None, _filter("X", "The least lift.")] = None
    at_least: Annotated[list[str] | None, _filter("MEASURE=X", "Such as lift=2 or support=1%.")] = None
    at_most: Annotated[list[str] | None, _filter("MEASURE=X", "Such as p_adjusted=0.05.")] = None
    measures: Annotated[list[str] | None, option("MEASURE", "Add this column. Repeatable.", None, "--measure")] = None
    max_size: MaxSize = None

    def given(self) -> dict[str, Any]:
        # Of two bounds on one measure, the stricter comes last and stays.
        bounds = {
            "at_least": dict(sorted(map(_bound, self.at_least or ()))),
            "at_most": dict(sorted(map(_bound, self.at_most or ()), reverse=True)),
        }
        return super().given() | {name: value for name, value in bounds.items() if value}


def _bound(text: str) -> tuple[str, float]:
    measure, _, number = (part.strip() for part in text.partition("="))
    try:
        # Through the exponent, 7% is exactly the float 0.07.
        return measure, float(f"{number[:-1]}e-2" if number.endswith("%") else number)
    except ValueError:
        raise InputError(f"A bound is a measure and a number, such as lift=2, not {text!r}.") from None
